// A row of pieces in time, packed as they come: the time since the piece before, a length, and
// what the piece holds. Times count from the start of the window.
#pragma once

#include "base/pack.h"

struct track {
	struct buffer packed;
	int64_t end_ns; // of the latest piece
};

static inline void track_add(struct track *track, int64_t start_ns, int64_t end_ns, uint32_t holds)
{
	pack_int(&track->packed, start_ns - track->end_ns);
	pack_uint(&track->packed, (uint64_t)(end_ns - start_ns));
	pack_uint(&track->packed, holds);
	track->end_ns = end_ns;
}
