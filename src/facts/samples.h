// Where the samples of a trace fell: sums by event, CPU, task and code, and a tree of whole stacks.
// Create it before the trace is read, and call `samples_finish` before asking anything of it.
#pragma once

#include "facts/samples/event.h"
#include "facts/samples/stack_tree.h"
#include "model/groups.h"
#include "model/model.h"
#include "symbols/symbolizer.h"

enum samples_mode {
	SAMPLES_SELF, // only where counters and timers fired, which spares naming the callers
	SAMPLES_ON_CPU, // with callers, and also tracepoints that have stacks
	SAMPLES_OFF_CPU, // the stack at each switch, weighed by the time until its task ran again
	SAMPLES_WALL, // all of each task's time; see samples/wall.h and `samples_add_time_off`
};

// What tells one row from another, beside the event.
struct sample_keys {
	bool cpu, task, binary, module, symbol, line;
};

struct samples_request {
	enum samples_mode mode;
	struct sample_keys by;
	bool keeps_stacks;
	struct symbol_request symbols;

	// Each may be NULL, which chooses all. They are asked once for each event and place.
	bool (*has_event)(const void *chooser, struct str name);
	bool (*has_place)(const void *chooser, const struct place *place);
	const void *chooser;
};

// The samples that agree in the requested keys, and pass the filters.
struct sample_row {
	const struct sampled_event *event;
	int32_t cpu; // NO_ID unless it is a key
	const struct group *group; // NULL unless the task is a key
	const struct place *place; // any of those that it stands for
	bool is_inlined; // some of them are
	struct sample_sum self, total; // the second with callees
	struct sample_sum busy_self, busy_total; // the parts of those that are not idle time
};

// What the filters hide of an event on a CPU.
struct hidden_samples {
	const struct sampled_event *event;
	int32_t cpu; // NO_ID unless it is a key
	struct sample_sum sum;
};

// A binary on the stacks of the chosen tasks and CPUs, and the samples that fell in it.
struct binary_usage {
	const struct binary *binary;
	int64_t samples, unnamed_samples;
};

// What was left out, or is less than whole.
struct sample_gaps {
	int64_t stacks; // in the window and on the chosen CPUs
	int64_t cut_stacks, cut_depth; // at the recorder's limit on frames, which is the second
	int64_t half_unwound, not_unwound; // copied stacks: followed only in part, or not at all
	int64_t without_user_stack; // whose deferred half never came
	int64_t untimed; // totals of off-CPU time, which no window can divide

	int64_t switches; // that had a stack
	int64_t unfinished, unfinished_ns; // times off the CPU that the trace does not see end
	int64_t uncertain; // those whose end is in a gap
};

struct sample_facts {
	ARRAY(struct sampled_event *) events; // in the window, in order of first sight
	bool has_chosen_event; // anywhere in the trace
	ARRAY(struct sample_row) rows; // by event, and then heaviest first
	ARRAY(struct hidden_samples) hidden;
	ARRAY(struct binary_usage) binaries; // most samples first
	struct sample_gaps gaps;
	const struct catalog *catalog;
};

// What the stacks under one root of the tree have in common.
struct stack_owner {
	const struct sampled_event *event;
	const struct group *group; // NULL in a trace without tasks
	bool is_chosen;
};

struct samples;

// Observes the model. The reader must be asked for `samples`. The request is copied.
struct error *samples_create(struct model *model, const struct filter *filter,
			     const struct samples_request *request, struct samples **out) MUST_USE;
void samples_destroy(struct samples *self);
DEFINE_SCOPED(samples)

// A part of an interval off the CPU that has one cause.
struct time_off_part {
	int64_t start_ns, end_ns;
	const char *cause;
	const struct task *culprit; // or NULL
};

// For SAMPLES_WALL. Call it with the parts of every interval that is not a run, as that ends.
void samples_add_time_off(struct samples *self, const struct interval *interval,
			  const struct time_off_part *part);

// After the last event. `filter` is the same as before; it now judges tasks, by their last names.
const struct sample_facts *samples_finish(struct samples *self, struct filter *filter);

// With `keeps_stacks`: the stacks on which some place is chosen. Frames are ids of the catalog's
// places, but the first is the argument for `samples_stack_owner`. The caller may empty the tree.
struct stack_tree *samples_stacks(struct samples *self);
struct stack_owner samples_stack_owner(const struct samples *self, uint32_t root_frame);

// The row with a symbol that has most of an event's busy time, or NULL.
const struct sample_row *samples_hottest(const struct sample_facts *facts,
					 const struct sampled_event *event);
