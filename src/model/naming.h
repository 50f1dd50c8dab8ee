// The names under which tasks are reported, and which tasks share a row.
#pragma once

#include "base/options.h"
#include "model/name_map.h"
#include "model/task.h"

extern const struct option_spec naming_options[];

struct naming {
	bool by_name, merge_per_cpu;
	struct name_map map;
	char *map_path; // or NULL
	bool map_was_found; // beside the trace, and not named by the user
};

// Reads the --map, or else TRACE.map.csv if it lies beside the trace. `naming_deinit` is due even
// after a failure.
struct error *naming_init(struct naming *naming, const struct options *options,
			  const char *trace_path) MUST_USE;
void naming_deinit(struct naming *naming);

// The name to show, or unknown. It lives as long as both the naming and the model.
struct str naming_label(const struct naming *naming, const struct task *task);

// The VM to which the map gives this task, or unknown.
struct str naming_vm(const struct naming *naming, const struct task *task);

// Whether this task shares a row with the others that have its label.
bool naming_merges(const struct naming *naming, const struct task *task);
