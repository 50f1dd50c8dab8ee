// The columns that start an event's line. A task's name comes first and may hold anything, so each
// parser finds the timestamp and works outwards from it. Lines must have LINE_SLACK behind them.
#pragma once

#include "base/limits.h"
#include "readers/text/scan.h"
#include "trace/event.h"

// What follows an ftrace timestamp, where that is not "name: fields".
enum head_shape {
	SHAPE_NAMED,
	SHAPE_CALL, // "sys_read(fd: 3, ...)"; the name is "sys_read"
	SHAPE_RETURN, // "sys_read -> 0x10"
};

struct head {
	struct str task; // unknown where the text has none, or only a placeholder
	int32_t tid, pid, cpu; // or NO_ID
	int64_t time_ns, period; // or UNKNOWN
	struct str name; // as spelt, without its colon; empty without an event column
	struct str payload;
	enum head_shape shape;
	uint8_t flags; // EVENT_HARDIRQ, EVENT_SOFTIRQ
	bool is_raw_clock; // the time had no unit
};

#define HEAD_UNKNOWN                                                                               \
	((struct head){                                                                            \
		.tid = NO_ID, .pid = NO_ID, .cpu = NO_ID, .time_ns = UNKNOWN, .period = UNKNOWN})

enum { NS_DIGITS = 9 };

// The longest name that the kernel keeps for a task.
enum { LONGEST_COMM = 15 };

// What `perf script -F` left in the lines, as far as one line cannot tell.
struct perf_columns {
	enum { ANCHOR_TIME, ANCHOR_EVENT, ANCHOR_NONE } anchor; // the first of these that it has
	bool lacks_tid, lacks_cpu; // so a "7" or "[7]" that ends a task's name is part of it
};

struct head_templates;

// `templates` may be NULL.
bool perf_head_parse(struct str line, struct perf_columns columns, struct head_templates *templates,
		     struct head *head);

// A task's name may start with '#' too.
bool perf_line_is_comment(struct str line);

// `templates` may be NULL.
bool ftrace_head_parse(struct str line, struct head_templates *templates, struct head *head);

// The two halves of those, for a line with a time. The first returns the colon after the time, or
// NULL; it follows a `head_recall` that has failed. The second takes what follows that colon.
const char *perf_columns_parse(struct str line, struct perf_columns columns,
			       struct head_templates *templates, struct head *head);
void perf_event_parse(struct str text, struct head *head);
const char *ftrace_columns_parse(struct str line, struct head_templates *templates,
				 struct head *head);
bool ftrace_event_parse(struct str text, struct head *head);

// Each of these reads one column backwards from `end`, and returns where it starts, or NULL.

// "12.000345"
static inline const char *head_time_before(const char *start, const char *end, int64_t *time_ns)
{
	uint64_t seconds, part;
	const char *fraction = scan_decimal_before(start, end, &part);

	if (!fraction || fraction == start || fraction[-1] != '.')
		return NULL;

	const char *whole = scan_decimal_before(start, fraction - 1, &seconds);
	size_t digits = (size_t)(end - fraction);

	if (!whole || seconds >= LATEST_TIME_NS / NS_PER_S)
		return NULL;
	for (; digits > NS_DIGITS; digits--)
		part /= 10;
	*time_ns = (int64_t)(seconds * NS_PER_S + part * scan_power_of_ten(NS_DIGITS - digits));
	return whole;
}

// "1234"
static inline const char *head_id_before(const char *start, const char *end, int32_t *id)
{
	uint64_t value;
	const char *digits = scan_decimal_before(start, end, &value);

	if (!digits || value > INT32_MAX)
		return NULL;
	*id = (int32_t)value;
	return digits;
}

// "[003]"
static inline const char *head_cpu_before(const char *start, const char *end, int32_t *cpu)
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
