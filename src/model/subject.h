// Whom a trace is about, and which of its tasks only recorded it or are the kernel's. Ask after the
// last event.
#pragma once

#include "model/model.h"

// Whether a task is in the tree of `model->subject`, or in the cgroup that `record` was given.
bool task_is_subject(const struct model *model, const struct task *task);
bool task_is_recorder(const struct model *model, const struct task *task);
bool task_is_kernel_thread(const struct task *task);

// Whether it is a command that only keeps a recording going, such as `sleep`.
bool task_only_waits(const struct model *model, const struct task *task);

// For model.c, before a task takes a new name. That is unknown for an exec.
void subject_see_rename(struct model *model, const struct task *task, struct str name);

// For model.c, after the last event: sets `model->subject`.
void subject_settle(struct model *model);
