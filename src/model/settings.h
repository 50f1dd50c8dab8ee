// What `record` stored of a task; see trace/machine.h. Ask after the task's last event, or in a
// later pass.
#pragma once

#include "model/model.h"
#include "trace/machine.h"

// NULL if nothing is.
const struct machine_task *task_settings(const struct model *model, const struct task *task);

// The command line of its process, quoted as for a shell; or unknown.
struct str task_command(const struct model *model, const struct task *task);
