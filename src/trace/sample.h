// Where an event happened in the code: as addresses still to be resolved, or as names.
#pragma once

#include "trace/event.h"

enum code_space { SPACE_UNKNOWN, SPACE_KERNEL, SPACE_USER, SPACE_HYPERVISOR, SPACE_GUEST };

// A frame that the trace has already named. Either name may be unknown.
struct named_frame {
	uint64_t address;
	struct str symbol; // without "+0x1c"
	struct str binary; // as the trace spells it, usually a path
};

// Valid until the next call of `event_sample`, or the next batch.
struct sample {
	int64_t count; // 1, except in a format that holds totals
	int64_t period; // or UNKNOWN
	int64_t rate_hz; // at which the event was sampled, or 0 if it was by a fixed period
	struct str application; // in a format that names programs, and no tasks

	// Named frames, leaf first. `has_stack` tells a stack of one frame from a bare location.
	const struct named_frame *frames;
	size_t frame_count;
	bool has_stack;

	// Otherwise the address, and perf's call chain: 64-bit words, leaf first, with its markers
	// of context among them.
	uint64_t address;
	enum code_space space;
	struct cursor chain;

	// For unwinding: one word of `registers` for each bit of the mask, and the top of the
	// stack.
	uint64_t register_mask;
	bool is_32_bit;
	struct cursor registers, user_stack;
};

// Compilers clear a struct of this size with a slow string instruction, but copy it with moves.
extern const struct sample blank_sample;

static inline bool event_sample(const struct event *ev, struct sample *out)
{
	*out = blank_sample;
	return ev->type->ops && ev->type->ops->sample && ev->type->ops->sample(ev, out);
}
