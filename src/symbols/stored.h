// The symbols that a recording carries along: those in which its stacks have a frame.
#pragma once

#include "symbols/catalog.h"
#include "trace/machine.h"

// Adds every symbol that the catalog has found at some address. The text is copied to the arena.
void stored_symbols_add(const struct catalog *catalog, struct machine *machine,
			struct arena *arena);

// Gives a binary its stored symbols, if there are any. `machine` may be NULL.
bool stored_symbols_load(const struct machine *machine, struct binary *binary);
