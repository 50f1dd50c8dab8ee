// Recovers a stack from the registers and the copy of the stack's top that
// `perf record --call-graph dwarf` keeps, by the call frame information in the binaries.
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "symbols/binary.h"
#include "trace/sample.h"

typedef ARRAY(uint64_t) address_list;

// Starts zeroed but for `find` and its context.
struct unwinder {
	// The mapping at an address of the sample's process, with its binary loaded; or NULL.
	const struct mapping *(*find)(void *context, uint64_t address);
	void *context;

	ARRAY(struct frame_tables *) tables; // by binary id
	struct arena arena;
};

void unwinder_deinit(struct unwinder *unwinder);

enum unwinding {
	UNWOUND_NOTHING, // we do not know the architecture's registers
	UNWOUND_PART, // the copy of the stack ran out, or a binary's tables are missing
	UNWOUND_ALL,
};

// Appends an address inside each frame, leaf first, as far as the copy of the stack reaches. `arch`
// is as uname spells it.
enum unwinding unwinder_run(struct unwinder *unwinder, struct str arch, const struct sample *sample,
			    address_list *out);
