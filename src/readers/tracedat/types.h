// The event types of a trace.dat, made from its formats on first use, and their fields.
#pragma once

#include "readers/tracedat/file.h"
#include "readers/tracepoint/addresses.h"
#include "readers/tracepoint/tracepoint.h"

// Starts zeroed but for `file`.
struct dat_types {
	struct dat_file *file;
	ARRAY(const struct tracepoint *) by_id;

	// Only read when fields are asked for.
	struct address_table symbols, strings;
	bool has_symbols, has_strings;
	struct buffer message;
};

void dat_types_deinit(struct dat_types *types);

// Adds the type with this id, which has none yet. An id without a format gets one without fields.
// Its events' `source` must point to the `struct str` that names their instance.
struct error *dat_types_add(struct dat_types *types, uint16_t id) MUST_USE;

static inline const struct tracepoint *dat_types_find(const struct dat_types *types, uint16_t id)
{
	return id < types->by_id.count ? types->by_id.items[id] : NULL;
}
