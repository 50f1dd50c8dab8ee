// Adds up samples. Each is added to every entry on its stack as it comes, so memory follows the
// number of rows; whole stacks are kept only on request.
//
// A place is a function or a line. Places that agree in the requested keys are one entry. Samples
// that agree in event, CPU, task and idleness are one bucket. There are sums for each pair of a
// bucket and an entry, and a place remembers the pair that it was last added to.
#pragma once

#include "facts/samples.h"

// A key that is not needed is left out.
struct bucket {
	uint32_t index;
	struct sampled_event *event;
	int32_t cpu;
	const struct task *task;
	bool is_idle;
	struct sample_sum all, chosen;
};

struct entry {
	uint32_t place; // the first that it was made for
	bool is_inlined;
};

struct entry_sums {
	struct bucket *bucket;
	uint32_t entry;
	struct sample_sum self, total;
	uint64_t last_sample; // so that recursion counts once
};

struct task_usage {
	const struct task *task; // NULL unless the filter chooses tasks
	struct binary_usage usage;
};

// Starts zeroed but for what it borrows.
struct sample_sums {
	const struct samples_request *request;
	const struct filter *filter;
	struct sample_facts *facts;

	struct intern event_names, entry_keys;
	ARRAY(struct event_buckets) by_event;
	ARRAY(struct bucket *) buckets;
	ARRAY(struct entry) entries;
	ARRAY(struct site) sites; // by place
	struct map sums; // by bucket and entry
	struct map usages; // by task and binary
	uint64_t sample_number;
	struct stack_tree stacks; // a root's frame is a bucket's index

	frame_list frames;
	struct buffer key;
	struct arena arena;
};

void sample_sums_deinit(struct sample_sums *self);

// The event of this name, which is added to the facts at first need.
struct sampled_event *sample_sums_event(struct sample_sums *self, struct str name);

// One sample, with its stack resolved.
struct observation {
	struct sampled_event *event;
	int32_t cpu;
	bool is_idle;
	const struct task *task; // may be NULL
	struct sample_sum sum; // the period may be UNKNOWN
	struct place_list stack;
	size_t leaf; // the frame that gets it as its own
	size_t foreign; // so many frames at the start are another task's, and get nothing
	uint64_t cookie; // of the user half of its stack, if that is deferred; otherwise 0
};

void sample_sums_add(struct sample_sums *self, const struct observation *seen);

// The group of a task, which may be NULL; false if the filter hides it.
bool sample_sums_group(const struct sample_sums *self, const struct groups *groups,
		       const struct task *task, const struct group **group);

// Makes the rows, `hidden` and `binaries` of the facts.
void sample_sums_finish(struct sample_sums *self, const struct groups *groups);
