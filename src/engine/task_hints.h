// --task is a regular expression, which surprises whoever types `g++` or `[gc]`.
#pragma once

#include "model/model.h"
#include "model/naming.h"
#include "table/result.h"

// Adds a note for each --task that seems to be meant as a name, and chooses otherwise as a pattern.
void hint_at_task_patterns(const struct options *options, const struct naming *naming,
			   const struct model *model, struct result *result);
