#include "base/units.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/ascii.h"
#include "base/memory.h"
#include "base/number.h"

static bool push_digit(int64_t *value, char digit)
{
	return is_digit(digit) && !__builtin_mul_overflow(*value, 10, value) &&
	       !__builtin_add_overflow(*value, digit - '0', value);
}

bool decimal_parse(struct str text, unsigned digits, int64_t *out)
{
	int64_t value = 0;
	size_t at = 0;

	if (!text.length || str_is(text, "."))
		return false;
	for (; at < text.length && text.data[at] != '.'; at++)
		if (!push_digit(&value, text.data[at]))
			return false;
	for (at++; digits > 0; digits--, at++)
		if (!push_digit(&value, at < text.length ? text.data[at] : (char)'0'))
			return false;
	for (; at < text.length; at++)
		if (!is_digit(text.data[at]))
			return false;
	*out = value;
	return true;
}

bool duration_parse(struct str text, int64_t *out_ns)
{
	static const struct {
		const char *name;
		unsigned digits, factor;
	} units[] = {
		{"ns", 0, 1}, {"us", 3, 1},  {"µs", 3, 1}, {"μs", 3, 1},   {"ms", 6, 1},
		{"s", 9, 1},  {"sec", 9, 1}, {"m", 9, 60}, {"min", 9, 60}, {"h", 9, 3600},
	};
	size_t length = 0;
	int64_t value;

	text = str_trim(text);
	while (length < text.length && (is_digit(text.data[length]) || text.data[length] == '.'))
		length++;

	struct str number = str_head(text, length), unit = str_trim(str_skip(text, length));

	if (!unit.length && decimal_parse(number, 9, &value) && value == 0) {
		*out_ns = 0;
		return true;
	}
	for (size_t i = 0; i < COUNT_OF(units); i++) {
		if (str_is_any_case(unit, units[i].name) &&
		    decimal_parse(number, units[i].digits, &value) &&
		    !__builtin_mul_overflow(value, units[i].factor, &value)) {
			*out_ns = value;
			return true;
		}
	}
	return false;
}

static const struct short_text unknown_text = {"-"};

// With `decimals` below zero, there are three significant digits.
static struct short_text format_scaled(int64_t amount, const char *const units[4], int decimals)
{
	struct short_text out;
	double value = (double)amount;
	size_t unit = 0;

	if (amount == UNKNOWN)
		return unknown_text;
	for (; unit < 3 && fabs(value) >= (decimals < 0 ? 999.5 : 999.9995); unit++)
		value /= 1000;
	if (decimals < 0)
		decimals = fabs(value) >= 99.95 ? 0 : fabs(value) >= 9.995 ? 1 : 2;
	snprintf(out.text, sizeof(out.text), "%.*f %s", unit ? decimals : 0, value, units[unit]);
	return out;
}

static const char *const time_units[] = {"ns", "us", "ms", "s"};

struct short_text format_duration(int64_t ns)
{
	return ns ? format_scaled(ns, time_units, -1) : (struct short_text){"0"};
}

struct short_text format_duration_fine(int64_t ns)
{
	return format_scaled(ns, time_units, 3);
}

struct short_text format_bytes(int64_t bytes)
{
	return format_scaled(bytes, (const char *const[]){"B", "kB", "MB", "GB"}, -1);
}

struct short_text format_time(int64_t ns)
{
	struct short_text out = {"-"};

	if (ns == UNKNOWN)
		return unknown_text;

	// By hand, because `events` prints millions of these.
	char *at = ascii_put_uint(out.text + (ns < 0), (uint64_t)(llabs(ns) / NS_PER_S));
	uint32_t fraction = (uint32_t)(llabs(ns) % NS_PER_S);

	*at++ = '.';
	*ascii_put_digits(at, fraction / 10, 8) = (char)('0' + fraction % 10);
	return out;
}

struct short_text format_count(int64_t count)
{
	struct short_text out = {{0}};
	char digits[24];
	size_t at = 0;

	if (count == UNKNOWN)
		return unknown_text;

	int length = snprintf(digits, sizeof(digits), "%" PRId64, count);

	for (int i = 0; i < length; i++) {
		out.text[at++] = digits[i];
		if (digits[i] != '-' && i < length - 1 && (length - 1 - i) % 3 == 0)
			out.text[at++] = ',';
	}
	return out;
}

struct short_text format_share(double share)
{
	struct short_text out = {"<0.1%"};

	if (isnan(share))
		return unknown_text;
	if (share <= 0 || share >= 0.0005)
		snprintf(out.text, sizeof(out.text), "%.1f%%", share * 100);
	return out;
}
