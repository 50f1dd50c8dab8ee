// What `record` stored of a task; see trace/machine.h. Ask after the task's last event, or in a
// later pass.
#pragma once

#include "model/model.h"
#include "trace/machine.h"

// NULL if nothing is.
const struct machine_task *task_settings(const struct model *model, const struct task *task);

// For model.c, after the last event: gives each task its stored cgroup, where the events tell none
// or only the root, as they do under cgroup v1.
void settings_settle(struct model *model);

// The command line of its process, quoted as for a shell; or unknown.
struct str task_command(const struct model *model, const struct task *task);
