// What every run tells the user, whatever its analyses: of the map, of damage, and of a filter that
// does not fit the trace.
#pragma once

#include "model/filter.h"
#include "model/model.h"
#include "table/result.h"

void tell_of_map(const struct naming *naming, struct result *result);
void tell_of_suspends(const struct model *model, struct result *result);

// A filter that leaves nothing gets a warning, and one that the trace cannot obey an error.
struct error *check_window(const struct filter *filter, const struct trace *trace,
			   struct result *result) MUST_USE;
struct error *check_cpus(const struct filter *filter, const struct model *model,
			 struct result *result) MUST_USE;

// After the analyses, which may know of tasks that the model does not.
void check_tasks(struct filter *filter, const struct model *model, struct result *result);
