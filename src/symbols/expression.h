// The DWARF expressions that call frame information uses, evaluated on a sample's copy of the
// stack.
#pragma once

#include <elfutils/libdw.h>

#include "base/arena.h"
#include "base/cursor.h"

enum { MOST_REGISTERS = 32 };

struct frame_state {
	uint64_t registers[MOST_REGISTERS]; // by DWARF's numbers
	uint64_t known; // a bit for each
	uint64_t frame_address;
	struct cursor stack;
	uint64_t stack_start; // its address
	unsigned word_bytes;
};

// False if the word is not in the copy of the stack.
bool frame_state_load(const struct frame_state *state, uint64_t address, uint64_t *out);

struct expression {
	const Dwarf_Op *ops;
	size_t count;
};

// One that is absurdly long becomes empty, and then has no value.
struct expression expression_copy(struct arena *arena, const Dwarf_Op *ops, size_t count);

// What it computes; and what is in the place that it describes. False if that cannot be known.
bool expression_value(struct expression expression, const struct frame_state *state, uint64_t *out);
bool expression_contents(struct expression expression, const struct frame_state *state,
			 uint64_t *out);
