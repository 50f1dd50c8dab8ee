// Single records of a ferret trace.
#pragma once

#include "base/buffer.h"

// Takes a decimal integer, and the white space before it, off `*rest`.
static inline bool ferret_take_int(struct str *rest, int64_t *out)
{
	enum { MOST_DIGITS = 18 }; // so that neither it nor the sum of two overflows
	const char *at = rest->data, *end = at + rest->length;
	uint64_t value = 0;

	while (at < end && is_space(*at))
		at++;

	bool is_negative = at < end && *at == '-';
	const char *digits = at += is_negative;

	for (; at < end && is_digit(*at); at++)
		value = value * 10 + (uint64_t)(*at - '0');
	if (at == digits || at - digits > MOST_DIGITS || (at < end && !is_space(*at)))
		return false;
	*out = is_negative ? -(int64_t)value : (int64_t)value;
	*rest = (struct str){at, (size_t)(end - at)};
	return true;
}

struct ferret_status {
	int32_t tid, cpu;
	struct str name;
	int64_t ticks, start;
};

// What follows the "S".
bool ferret_parse_status(struct str text, struct ferret_status *out);

// Whether a line starts as those of version 1 do.
bool ferret_is_version_1(struct str line);

// Appends a line of version 1 as records of version 2, after an "I CPUList" if `lists_cpus`; or
// nothing, for a line of fewer than three records. Returns what is wrong with it, or NULL.
const char *ferret_upgrade_line(struct str line, bool lists_cpus, struct buffer *out);
