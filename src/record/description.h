// Stores in a recording what its events do not show; see trace/machine.h.
#pragma once

#include "record/inventory.h"

// It starts zeroed, and then needs `machine_init`. The caller sets what it knows of the machine.
struct description {
	struct machine machine;
	int64_t max_bytes; // of the recording with it; 0 for no limit
	struct str without_frame_pointers; // see record/stack_symbols.h
	struct arena arena;
};

void description_deinit(struct description *self);

// Adds the inventory, which must then stay as it is, and the symbols of the recording at `path` if
// it has addresses. After a failure all but the symbols is there.
struct error *description_gather(struct description *self, struct inventory *inventory,
				 const char *path, bool has_addresses) MUST_USE;

// As it is stored, with these names.
void description_encode(struct description *self, const struct vm_threads *threads,
			struct buffer *out);

// Puts it into the recording, with these names, in place of an earlier one. A failure leaves the
// recording as it was.
struct error *description_store(struct description *self, const struct vm_threads *threads,
				const char *path) MUST_USE;
