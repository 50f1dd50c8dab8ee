// Where an event happened in the code: as addresses still to be resolved, or as names.
#pragma once

#include "trace/event.h"

// The most frames that perf records and prints, unless it is told otherwise.
enum { PERF_MAX_STACK = 127 };

// The markers in a call chain are small negative numbers.
enum { CONTEXT_KERNEL = -128, CONTEXT_USER = -512, CONTEXT_DEFERRED = -640, CONTEXT_LAST = -4095 };

enum code_space { SPACE_UNKNOWN, SPACE_KERNEL, SPACE_USER, SPACE_HYPERVISOR, SPACE_GUEST };

// A frame that the trace has already named. Either name may be unknown.
struct named_frame {
	uint64_t address;
	struct str symbol; // without "+0x1c"
	struct str binary; // as the trace spells it, usually a path
	struct str file; // of the source, if there is a line
	uint32_t line; // or 0
	bool is_inlined; // into the next frame
};

// The value of one counter of a group, which was read at a sample of the group's leader.
struct counter_reading {
	struct str event;
	uint32_t event_index; // dense
	int32_t tid; // if each thread has its own value; otherwise NO_ID
	uint64_t id, value;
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
	bool is_half_unwound; // the trace says that unwinding stopped before the root
	bool is_past_limit; // which shows that the limit below was raised
	uint16_t cut_depth; // the recorder's limit on frames, if this stack has reached it; or 0

	// Otherwise the address, and perf's call chain: 64-bit words, leaf first, with its markers
	// of context among them.
	uint64_t address;
	enum code_space space;
	struct cursor chain;

	// Not 0 if the user half of the stack follows later: as a sideband EV_OTHER of this thread,
	// whose sample has the same cookie.
	uint64_t cookie;

	const struct counter_reading *readings; // they stand in for the period
	size_t reading_count;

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
