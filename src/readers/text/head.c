#include "readers/text/head.h"

#include "base/limits.h"

const char *head_time_before(const char *start, const char *end, int64_t *time_ns)
{
	enum { NS_DIGITS = 9 };
	const char *fraction = scan_back_digits(start, end);
	size_t digits = MIN((size_t)(end - fraction), NS_DIGITS);
	uint64_t seconds, part;

	if (fraction == start || fraction[-1] != '.')
		return NULL;

	const char *whole = scan_back_digits(start, fraction - 1);

	if (!scan_decimal(whole, end, &seconds) || seconds >= LATEST_TIME_NS / NS_PER_S ||
	    !scan_decimal(fraction, fraction + digits, &part))
		return NULL;
	*time_ns = (int64_t)(seconds * NS_PER_S + part * scan_power_of_ten(NS_DIGITS - digits));
	return whole;
}

const char *head_id_before(const char *start, const char *end, int32_t *id)
{
	const char *digits = scan_back_digits(start, end);
	uint64_t value;

	if (!scan_decimal(digits, end, &value) || value > INT32_MAX)
		return NULL;
	*id = (int32_t)value;
	return digits;
}

const char *head_cpu_before(const char *start, const char *end, int32_t *cpu)
{
	int32_t number;

	if (end == start || end[-1] != ']')
		return NULL;

	const char *at = head_id_before(start, end - 1, &number);

	// perf prints "[-01]" for a sample that has no CPU.
	if (at && at > start && at[-1] == '-') {
		number = NO_ID;
		at--;
	}
	if (!at || at == start || at[-1] != '[' || number >= LIMIT_CPUS)
		return NULL;
	*cpu = number;
	return at - 1;
}
