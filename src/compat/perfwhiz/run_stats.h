// What perfmap learns from one cdict, in one pass over the rows of the window.
#pragma once

#include "base/intern.h"
#include "base/pattern.h"
#include "compat/perfwhiz/source.h"

enum { SERIES_POINTS = 50000 };

struct run_stats_request {
	struct name_map map;
	bool merges, appends_tid;
	int64_t from_us, end_us; // both inclusive

	// The tasks to look into: by a pattern, a tid or a name. With none, rows are only counted.
	struct pattern *pattern;
	int64_t tid; // or UNKNOWN
	struct str name; // with a tid, what its task is called; or unknown

	bool keeps_points, keeps_successors;
};

// A tid under one name.
struct member {
	int64_t tid, rows;
	struct str name;
	struct task_stats *task; // NULL unless it is chosen
};

struct placement {
	int64_t cpu, run_us, switches;
};

struct exit_count {
	int64_t code, count; // the code may be UNKNOWN
};

struct series {
	int64_t count; // with those that were not kept
	int64_t last_us;
	struct buffer numbers; // for each point: the time since the last, its duration and its CPU
};

// The chosen rows of one name.
struct task_stats {
	struct str name;
	int64_t run_us, switches;
	struct map placements, exits; // by CPU, and by code
	struct series series[CDICT_RUNTIME]; // by event
};

struct successor {
	struct str name;
	int64_t count;
};

// Starts zeroed.
struct run_stats {
	struct str name, short_name; // of the run; the caller's
	int64_t last_us; // of the file
	int64_t window_first_us, window_last_us; // or UNKNOWN
	ARRAY(struct member *) members; // in order of first sight
	ARRAY(struct task_stats *) tasks; // by name
	ARRAY(struct successor) successors;

	struct intern spellings, member_keys, task_names, successor_names;
	ARRAY(struct member *) spelt_members; // by id in `spellings`
	struct arena arena;
};

typedef ARRAY(struct run_stats) run_stats_list;

void run_stats_deinit(struct run_stats *stats);

// The time of a file's last row. It is an error if it has none.
struct error *run_stats_find_end(const char *name, int64_t *last_us) MUST_USE;

struct error *run_stats_read(struct run_stats *stats, const struct run_stats_request *request,
			     const char *name) MUST_USE;
