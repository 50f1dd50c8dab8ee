// Quantities as people write and read them. Parsing is exact: no double is involved.
#pragma once

#include "base/str.h"

// Unsigned decimal text such as "12.5", times 10 to the power `digits`. Finer digits are cut.
bool decimal_parse(struct str text, unsigned digits, int64_t *out);

// "1.5s", "200ms", "50us", "10ns", "2m" or "1h". Only zero may go without a unit.
bool duration_parse(struct str text, int64_t *out_ns);

// Returned by value, so that `format_duration(ns).text` can be an argument of printf.
struct short_text {
	char text[32];
};

// UNKNOWN is "-" in each.
struct short_text format_duration(int64_t ns); // three digits: "52.1 ms"
struct short_text format_duration_fine(int64_t ns); // three decimals: "52.135 ms"
struct short_text format_time(int64_t ns); // seconds, exactly: "31.812855432"
struct short_text format_count(int64_t count); // "13,181"
struct short_text format_bytes(int64_t bytes); // "1.88 MB"
struct short_text format_share(double share); // "41.7%"; NaN is "-"

// "s" unless the count is one.
static inline const char *plural(int64_t count)
{
	return count == 1 ? "" : "s";
}
