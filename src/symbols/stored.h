// The symbols that a recording carries along: those in which its stacks have a frame.
#pragma once

#include "symbols/catalog.h"
#include "trace/machine.h"

// Adds every symbol that the catalog has found at some address. The text is copied to the arena.
void stored_symbols_add(const struct catalog *catalog, struct machine *machine,
			struct arena *arena);

// Whether simpleperf has stored symbols under a path, which need not be that of a file.
bool stored_symbols_name(const struct machine *machine, struct str path);

// Gives a binary its stored symbols, if there are any. `machine` may be NULL.
bool stored_symbols_load(const struct machine *machine, struct binary *binary);
