// Completes the deferred events (see block.h), on the thread that owns the trace.
#pragma once

#include "readers/perf/header.h"

// Starts zeroed but for the header.
struct decoder {
	struct header *header;
	struct arena args; // of the batch's sideband events
	const struct event_type *sideband_types[EVENT_KIND_COUNT];
	int64_t lost, lost_samples;

	size_t attrs_examined;
	bool has_switch_tracepoint;
	ARRAY(bool) switching; // by CPU: a switch's first record has come, and its second is due
};

void decoder_deinit(struct decoder *decoder);

// Works in place: a deferred event becomes one event, or none.
struct error *decoder_run(struct decoder *decoder, struct batch *batch) MUST_USE;

// For decode.c: any record but a sample. Its event is appended to the batch.
struct error *decode_sideband(struct decoder *decoder, const struct event *deferred,
			      struct batch *batch) MUST_USE;
