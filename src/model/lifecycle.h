// The rules by which a task is born, named, moved to a cgroup, and ends. For model.c alone.
#pragma once

#include "model/model.h"

// `self` is the model.
void lifecycle_name(void *self, const struct event *ev);
void lifecycle_fork(void *self, const struct event *ev);
void lifecycle_exit(void *self, const struct event *ev);
void lifecycle_exec(void *self, const struct event *ev);
void lifecycle_cgroup(void *self, const struct event *ev);
