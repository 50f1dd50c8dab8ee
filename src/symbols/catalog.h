// Every binary that a trace names, and every place in them at which a frame has been seen.
#pragma once

#include "base/map.h"
#include "symbols/finder.h"
#include "trace/trace.h"

// A function; or all of a binary that has no symbol. Either may be unknown.
struct place {
	const struct binary *binary;
	struct str symbol;
};

// The place without a binary or a symbol.
enum { PLACE_UNKNOWN };

// Starts zeroed.
struct catalog {
	struct finder finder;
	const struct trace *trace; // borrowed; set it before the first look-up
	ARRAY(struct place) places; // by id
	ARRAY(struct binary *) binaries; // by id
	struct binary *kernel;

	struct intern binary_keys, place_keys;
	struct map places_by_symbol; // one more than the id, by the address of a `struct symbol`
	struct intern recorded_paths; // of the trace's build ids
	ARRAY(struct str) recorded_ids;
	size_t ids_seen, loaded_symbols;
	struct buffer scratch;
	struct arena arena;
};

// The arguments are those of `finder_init`. `catalog_deinit` is due even after a failure.
struct error *catalog_init(struct catalog *catalog, const char *symfs, const char *kallsyms)
	MUST_USE;
void catalog_deinit(struct catalog *catalog);

// What an EV_MAPPING maps, and where. No file is opened yet.
struct mapping catalog_mapping(struct catalog *catalog, const struct event *ev);

// Looks for the binary's symbols, unless that has been done.
void catalog_load(struct catalog *catalog, struct binary *binary);

// The id of the place at an address in a mapping, and that of a frame which the trace has named.
uint32_t catalog_place_at(struct catalog *catalog, const struct mapping *mapping, uint64_t address);
uint32_t catalog_named_place(struct catalog *catalog, struct str binary, struct str symbol);
