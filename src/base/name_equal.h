// `str_equal` for the per-event path. For names of the usual lengths, a few loads that overlap take
// a fraction of the time of a call to memcmp().
#pragma once

#include "base/cursor.h"
#include "base/str.h"

static inline bool name_equal(struct str a, struct str b)
{
	size_t length = a.length;

	if (length != b.length)
		return false;
	if (length >= 8) {
		for (size_t at = 0; at < length - 8; at += 8)
			if (load_u64(a.data + at, false) != load_u64(b.data + at, false))
				return false;
		return load_u64(a.data + length - 8, false) == load_u64(b.data + length - 8, false);
	}
	if (length >= 4)
		return load_u32(a.data, false) == load_u32(b.data, false) &&
		       load_u32(a.data + length - 4, false) == load_u32(b.data + length - 4, false);
	return !length || (a.data[0] == b.data[0] && a.data[length / 2] == b.data[length / 2] &&
			   a.data[length - 1] == b.data[length - 1]);
}
