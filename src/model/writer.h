// The task that wrote an event, for lists of events.
#pragma once

#include "model/model.h"

// As `model_current`. If the event gives that task a new name, the result is `renamed`, a copy.
const struct task *event_writer(struct model *model, const struct event *ev, struct task *renamed);
