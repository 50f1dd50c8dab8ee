// Source lines and inlined calls, from a binary's DWARF. A compilation unit is indexed when the
// first address falls in it, so the cost follows the code that was sampled and not the binary.
#pragma once

#include "base/memory.h"
#include "base/str.h"

// One level of the code at an address. The text lives as long as the `debug_info`.
struct source_frame {
	const char *name; // of an inlined function, perhaps mangled; NULL if unknown
	const char *file; // NULL if unknown
	uint32_t line;
};

typedef ARRAY(struct source_frame) source_frame_list;

// NULL unless the file is ELF with debug information.
struct debug_info *debug_info_open(const char *path);
void debug_info_destroy(struct debug_info *self);

// Replaces `frames` by the function that the compiler emitted, which gets no name, and then each
// that is inlined in the one before. A frame's line is where it calls the next, and for the last
// that of the address. Lines are left out unless `with_lines`.
void debug_info_frames(struct debug_info *self, uint64_t address, bool with_lines,
		       source_frame_list *frames);
