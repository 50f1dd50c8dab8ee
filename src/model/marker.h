// What a marker says: atrace's text, a driver's event, or a track event.
#pragma once

#include "trace/event.h"

struct marker {
	bool begins; // otherwise it ends a slice
	struct str name; // unknown in most ends; borrowed from the event
	int64_t frame; // a number that was taken off the name, or UNKNOWN

	// A slice nests on its thread, nests on a track, or has a key and may overlap others.
	enum { MARKER_ON_THREAD, MARKER_ON_TRACK, MARKER_BY_KEY } matching;
	uint64_t key; // or the track
};

// Takes an EV_MARKER. False for a counter, an instant or free text.
bool marker_read(const struct event *ev, struct marker *out);
