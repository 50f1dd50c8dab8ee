// The durations that heat maps count, from whatever a trace has for each kind.
#pragma once

#include "model/filter.h"
#include "model/pairs.h"

enum duration_kind {
	DURATION_RUN, // a slice with both ends in the trace
	DURATION_WAIT,
	DURATION_SLEEP, // asleep or blocked
	DURATION_GUEST, // from a KVM entry to the next exit
	DURATION_HOST, // of an exit: without halts and waits, where the trace tells those
	DURATION_KINDS
};

struct duration {
	enum duration_kind kind;
	const struct task *task;
	int64_t start_ns, end_ns;
	int64_t ns; // the time between those, or for DURATION_HOST a part of it
	struct str reason; // of an exit
};

// Tells `found` of each duration that ends in the filter's window and on one of its CPUs.
struct duration_source {
	void (*found)(void *self, const struct duration *duration);
	void *self;
	const struct filter *filter;
	const struct trace *known; // from an earlier pass

	struct model *model;
	struct pair_matcher *matcher;
};

// The events that give durations without any task's state being known.
static inline kind_set duration_kinds(void)
{
	return KIND(EV_STAT_SLEEP) | KIND(EV_STAT_IOWAIT) | pair_event_kinds(PAIR_KIND(PAIR_KVM));
}

// The caller has set the members above the gap. The source must not move afterwards.
void duration_source_observe(struct duration_source *source, struct model *model);
void duration_source_deinit(struct duration_source *source);
