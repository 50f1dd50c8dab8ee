// Reads a recording of this machine for the symbols that it will need on another.
#pragma once

#include "trace/machine.h"

// Adds them to `machine`, with their text in the arena. `*without_frame_pointers` becomes the name
// of the busiest binary whose samples have no callers, if there is one.
struct error *stack_symbols_collect(const char *path, struct machine *machine, struct arena *arena,
				    struct str *without_frame_pointers) MUST_USE;
