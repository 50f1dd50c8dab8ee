// What one run produces: tables, and the few sentences that go with them. It owns all its text, so
// it outlives the trace. A result starts zeroed.
#pragma once

#include "base/health.h"
#include "table/table.h"

typedef ARRAY(struct str) sentence_list;

// What one analysis has to say against its own tables.
struct caveat {
	const struct table_spec *const *tables; // ending in NULL
	struct str text;
};

typedef ARRAY(struct caveat) caveat_list;

bool caveat_concerns(const struct caveat *caveat, const char *table);

// The command or process that a trace was recorded for.
struct result_subject {
	struct str name; // unknown if the trace does not tell of one
	int32_t pid; // or 0, where only its length marks a task as the job
	bool is_whole_job; // the recording ended because the work did, and not after a fixed time
	int64_t wall_ns; // of a whole job
};

struct listed_task {
	int64_t id, tid;
	struct str name;
	int64_t unknown_ns; // in the window
};

// The tasks that pass the filters, by rising id, so that a rule on a few of them is not held up by
// the holes of others.
struct task_list {
	bool is_wanted; // set by the caller; otherwise the rest stays empty
	ARRAY(struct listed_task) all;
	int64_t unknown_ns; // of these tasks, or of the CPUs if that is more and no task is chosen
};

struct result {
	ARRAY(struct table *) tables; // the first is the main one
	int64_t window_ns; // the part of the trace that they cover; UNKNOWN if it has no times
	bool is_of_nothing; // the filters name a time, CPUs or tasks that the trace does not have
	unsigned lacks; // of `enum evidence`
	struct health health; // in the job's own result, and before any analysis finishes
	struct result_subject subject;
	struct result *of_subject; // the same tables for only its tasks, if the job asked; or NULL
	struct task_list tasks;
	sentence_list recorders; // the names of the tasks that only made the recording

	// All of these may hold text from the trace, unescaped.
	struct str heading; // text output starts with it
	struct str opening; // a paragraph that follows the heading
	sentence_list remarks; // text output ends with them
	sentence_list warnings; // go to stderr, whatever the format
	sentence_list notes; // likewise, but say that nothing is wrong
	struct str next_command, next_purpose; // what is worth running next, quoted for a shell

	// Of a job that is lenient: why an analysis was left out. Of one that withholds warnings:
	// those of its analyses.
	caveat_list refusals, withheld;

	struct row_sink *sink; // offered by the caller for one streamed table
	const char *sink_table; // only for this table, if it is set
	bool keeps_lesser_rows; // asked by the caller: a table that ranks its rows drops none
	struct arena arena;
};

void result_deinit(struct result *result);

struct table *result_add_table(struct result *result, const struct table_spec *spec);

// A table with a row for each event or instance. Add it before the first event: its rows go
// straight to the output if the caller allows, and otherwise are kept as usual.
struct table *result_stream_table(struct result *result, const struct table_spec *spec);

// Takes over the tables of `from`, which must not destroy them, and copies its sentences.
void result_adopt(struct result *result, const struct result *from);

// NULL if there is none.
struct table *result_find_table(const struct result *result, const char *name);

// Whether the output wants no more rows, so that reading can stop.
bool result_is_satisfied(const struct result *result);

// Sentences are formatted as by printf. A warning that is already there is not repeated.
#define result_remark(result, ...)                                                                 \
	ARRAY_PUSH((result)->remarks, arena_format(&(result)->arena, __VA_ARGS__))
#define result_note(result, ...)                                                                   \
	ARRAY_PUSH((result)->notes, arena_format(&(result)->arena, __VA_ARGS__))
#define result_warn(result, ...)                                                                   \
	result_add_warning((result), arena_format(&(result)->arena, __VA_ARGS__))

void result_add_warning(struct result *result, struct str text);
