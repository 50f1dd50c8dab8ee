// An analysis answers one question: it observes the model while the trace is read, and then makes
// tables. The folder src/analyses/NAME exports it from analysis.c as `NAME_analysis`, which
// registers it and makes it a command.
#pragma once

#include "base/options.h"
#include "facts/facts.h"
#include "table/result.h"

// What the analyses of one run share. All of it outlives them.
struct context {
	const char *trace_path; // as the user gave it
	const struct options *options;
	void *argument; // of the job
	struct model *model;
	struct filter *filter;
	struct naming *naming;
	struct facts *facts;
	struct result *result;
	bool for_people; // the output is text
	size_t shown_rows, most_rows; // as in `struct job`; see `struct table`

	// `create` sets `fields`, `samples` and `type_counts` here if it will use them; kinds
	// follow the observers.
	struct trace_request request;

	// Set this in `create` to be able to call `replay` in `finish`.
	bool rereads;

	// Reads the trace again into a new model, to which the caller has added its observers.
	struct error *(*replay)(struct context *context, struct model *model);

	void *engine;
};

// How well a trace that has been read answers a question.
struct coverage {
	bool available;
	const char *missing; // the events that it lacks, or NULL; it may be available all the same
	const char *remedy; // how to record them: "perf record -a -e ..."
};

// A further run of an analysis for `report`, with one more of its options.
struct page_variant {
	const char *suffix; // of its tables' names
	const char *option, *value;
	bool has_all_tables; // and not only the first
};

struct analysis {
	struct manual manual;
	const struct table_spec *const *tables; // every table that it can make, ending in NULL

	// NULL if every trace will do.
	struct coverage (*coverage)(const struct trace *trace);

	// Whether the user's options name the events to measure. `finish` is then called whatever
	// the coverage, and checks for those itself. May be NULL.
	bool (*names_events)(const void *self);

	// Before the trace is opened: checks options, and adds observers to `context->model`. It
	// sets `*self` first, since `destroy` is called even if it fails.
	struct error *(*create)(struct context *context, void **self);

	// After the last event, if the trace covers it: adds tables to `result`.
	struct error *(*finish)(void *self, struct result *result);

	// Once every analysis has finished, or one has failed to: `finish` may then not have been
	// called. May be NULL.
	struct error *(*conclude)(void *self, struct result *result);

	void (*destroy)(void *self); // may be NULL

	// `report` runs every analysis that is not left out.
	struct {
		bool is_left_out; // it needs a question, or lists every event
		bool precedes_pictures; // they need its tables, or it reads the resolved log
		const char *flag; // an option of its own that the page needs; may be NULL
		const struct page_variant *variants; // ending in {0}; may be NULL
	} page;
};

// Every analysis, ending in NULL.
extern const struct analysis *const analyses[];

const struct analysis *analysis_find(const char *name);

// The analyses of some names, for a job. Both lists end in NULL; the caller frees the result.
const struct analysis **analyses_named(const char *const *names);

struct coverage analysis_coverage(const struct analysis *analysis, const struct trace *trace);

// The coverage of an analysis that needs switches, and is better with wakes.
struct coverage scheduler_coverage(const struct trace *trace);

// The part of the trace that the filter leaves, or UNKNOWN for a trace without times.
int64_t context_window_ns(const struct context *context);

// "coresift COMMAND TRACE ARGUMENTS", in the result's memory. `arguments` is already quoted.
struct str context_command(const struct context *context, struct result *result,
			   const char *command, const char *arguments);

// Names the command that is worth running next.
void context_suggest(const struct context *context, struct result *result, const char *command,
		     const char *arguments, const char *purpose);

// For an analysis of scheduler states: warns if only chosen tasks or CPUs were recorded.
void context_warn_of_scope(const struct context *context, struct result *result);

// For an analysis of pairs: warns if so many events matched nothing for want of their thread.
void context_warn_of_threadless(const struct context *context, struct result *result,
				int64_t count);
