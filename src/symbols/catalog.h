// Every binary that a trace names, and every place in them at which a frame has been seen.
#pragma once

#include "base/map.h"
#include "symbols/dwarf.h"
#include "symbols/finder.h"
#include "trace/sample.h"
#include "trace/trace.h"

// A function, or one line of it; or all of a binary that has no symbol. Any part may be unknown.
struct place {
	const struct binary *binary;
	struct str symbol;
	struct str file; // of the source; only if lines were requested
	uint32_t line; // or 0
	uint32_t function; // the place without a line, of the function that the compiler emitted
	bool is_inlined;
	uint32_t inlined_into; // the place of the call, if DWARF tells it; or PLACE_UNKNOWN
};

// The place without a binary or a symbol.
enum { PLACE_UNKNOWN };

// Starts zeroed.
struct catalog {
	struct finder finder;
	bool inlines, lines, parameters; // as requested
	const struct trace *trace; // borrowed; set it before the first look-up
	ARRAY(struct place) places; // by id
	ARRAY(struct binary *) binaries; // by id
	struct binary *kernel;

	struct intern binary_keys, place_keys, names; // the last of symbols and source files
	struct map names_by_text; // one more than the id, by the address of a name in DWARF
	struct map places_by_symbol; // one more than the id, by the address of a `struct symbol`
	struct intern recorded_paths; // of the trace's build ids
	ARRAY(struct str) recorded_ids;
	size_t ids_seen, loaded_symbols;
	source_frame_list frames;
	struct buffer scratch;
	struct arena arena;
};

// `catalog_deinit` is due even after a failure.
struct error *catalog_init(struct catalog *catalog, const struct symbol_request *request) MUST_USE;
void catalog_deinit(struct catalog *catalog);

// What an EV_MAPPING maps, and where. No file is opened yet.
struct mapping catalog_mapping(struct catalog *catalog, const struct event *ev);

// Looks for the binary's symbols, unless that has been done.
void catalog_load(struct catalog *catalog, struct binary *binary);

// The id of the place at an address in a mapping. A return address may lie past the line and the
// inlined function that made the call, so those are sought just before it.
uint32_t catalog_place_at(struct catalog *catalog, const struct mapping *mapping, uint64_t address,
			  bool is_return);

// The id of a place that the trace has named.
uint32_t catalog_frame_place(struct catalog *catalog, const struct named_frame *frame);
uint32_t catalog_named_place(struct catalog *catalog, struct str binary, struct str symbol);
