// Turns records into events.
#pragma once

#include "readers/perf/order.h"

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

// Appends at most one event for each record.
struct error *decoder_run(struct decoder *decoder, const struct ordered_record *records,
			  size_t count, struct batch *batch) MUST_USE;

// For decode.c: any record but a sample.
struct error *decode_sideband(struct decoder *decoder, const struct ordered_record *record,
			      struct batch *batch) MUST_USE;
