// The durations that heat maps count, from whatever a trace has for each kind.
#pragma once

#include "model/filter.h"
#include "model/pairs.h"

enum duration_kind {
	DURATION_RUN, // a slice with both ends in the trace
	DURATION_WAIT,
	DURATION_SLEEP, // asleep or blocked
	DURATION_GUEST, // from a KVM entry to the next exit
	DURATION_HOST, // and back
	DURATION_KINDS
};

// Tells `found` of each duration that ends in the filter's window and on one of its CPUs.
struct duration_source {
	void (*found)(void *self, enum duration_kind kind, const struct task *task, int64_t end_ns,
		      int64_t duration_ns);
	void *self;
	const struct filter *filter;
	const struct trace *known; // from an earlier pass, or NULL

	struct model *model;
	struct pair_matcher *matcher;
};

// The caller has set the members above the gap. The source must not move afterwards.
void duration_source_observe(struct duration_source *source, struct model *model);
void duration_source_deinit(struct duration_source *source);
