// A trace's events one by one, for a drop-in whose old tool applied rules of its own to them.
#pragma once

#include "model/model.h"

struct listener {
	void *self;
	kind_set decoded; // the kinds whose arguments it reads
	bool reads_fields, reads_samples;

	// For every event but the sideband. An error ends the reading.
	struct error *(*event)(void *self, struct model *model, const struct event *ev);

	// After the last event. May be NULL.
	struct error *(*finish)(void *self, const struct trace *trace);
};

// Reads a trace of any format, with progress and warnings on stderr.
struct error *listener_run(const struct listener *listener, const char *path) MUST_USE;

// Appends "SUBSYSTEM:EVENT", or the event alone where the trace tells no subsystem.
void write_full_name(struct buffer *out, const struct event_type *type);
