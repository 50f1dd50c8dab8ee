// What the finding about a quota needs of its cause.
#pragma once

#include "causes/cause.h"
#include "causes/common/quota.h"

// The group that a task was last throttled with, or NULL. Ask after the last event.
const struct quota_group *throttled_group_of(struct facts *facts, const struct task *task);
