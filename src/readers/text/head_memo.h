// A task's lines on one CPU all start alike, so the columns before the time are parsed once and
// then looked up. So are the whole seconds, while they stay the same:
//
//	         make-4711 [002] d..2.  120.000345: sched_waking: ...
//	|----------- an entry ----------|---|
//	                                 seconds
#pragma once

#include "readers/text/head.h"

enum { MEMO_LEAST_BYTES = 24, MEMO_BYTES = 64, MEMO_SECONDS_BYTES = 16 };

// Starts zeroed.
struct head_memo {
	// Of the last line that was parsed in full.
	size_t time_at, fraction_at, colon_at;
	char seconds[MEMO_SECONDS_BYTES]; // with the point
	int64_t seconds_ns, fraction_unit_ns;

	struct memo_entry {
		char text[MEMO_BYTES];
		int32_t tid, pid, cpu;
		uint8_t length, task_at, task_length, flags;
	} entries[512];
};

static inline struct memo_entry *head_memo_entry(struct head_memo *memo, const char *line)
{
	const char *end = line + memo->time_at;
	uint64_t mixed = scan_load(end - 8) ^ scan_load(end - 16) * 3 ^ scan_load(end - 24) * 5 ^
			 scan_load(end - MIN(memo->time_at, 32)) * 7;

	return &memo->entries[((mixed ^ mixed >> 32) * 0x9e3779b97f4a7c15 >> 48) %
			      COUNT_OF(memo->entries)];
}

// Sets the columns up to the time of a line that starts as an earlier one did. Returns the colon
// after the time, or NULL. `memo` may be NULL.
static ALWAYS_INLINE const char *head_memo_recall(struct head_memo *memo, struct str line,
						  struct head *head)
{
	if (!memo || !memo->colon_at || memo->colon_at + 1 >= line.length)
		return NULL;

	const char *colon = line.data + memo->colon_at;
	const struct memo_entry *entry = head_memo_entry(memo, line.data);
	uint64_t fraction;

	if (colon[0] != ':' || colon[1] != ' ' || entry->length != memo->time_at ||
	    !scan_equal(line.data, entry->text, memo->time_at) ||
	    !scan_equal(line.data + memo->time_at, memo->seconds,
			memo->fraction_at - memo->time_at) ||
	    scan_decimal(line.data + memo->fraction_at, colon, &fraction) != colon)
		return NULL;
	head->task = (struct str){entry->task_length ? line.data + entry->task_at : NULL,
				  entry->task_length};
	head->tid = entry->tid;
	head->pid = entry->pid;
	head->cpu = entry->cpu;
	head->time_ns = memo->seconds_ns + (int64_t)fraction * memo->fraction_unit_ns;
	head->period = UNKNOWN;
	head->name = head->payload = STR_UNKNOWN;
	head->shape = SHAPE_NAMED;
	head->flags = entry->flags;
	head->is_raw_clock = false;
	return colon;
}

// For a line whose columns would be read alike with any other time, so that what is remembered
// never changes a result. `memo` may be NULL.
static inline void head_memo_add(struct head_memo *memo, struct str line, const char *colon,
				 const struct head *head)
{
	const char *fraction = memo ? scan_back_digits(line.data, colon) : colon;

	if (fraction == colon || colon - fraction > NS_DIGITS || fraction == line.data ||
	    fraction[-1] != '.')
		return;

	const char *time = scan_back_digits(line.data, fraction - 1);

	if (time - line.data < MEMO_LEAST_BYTES || time - line.data > MEMO_BYTES ||
	    fraction - time > MEMO_SECONDS_BYTES)
		return;
	memo->time_at = (size_t)(time - line.data);
	memo->fraction_at = (size_t)(fraction - line.data);
	memo->colon_at = (size_t)(colon - line.data);
	memcpy(memo->seconds, time, MEMO_SECONDS_BYTES);
	memo->seconds_ns = head->time_ns - head->time_ns % NS_PER_S;
	memo->fraction_unit_ns =
		(int64_t)scan_power_of_ten((size_t)(NS_DIGITS - (colon - fraction)));

	struct memo_entry *entry = head_memo_entry(memo, line.data);

	memcpy(entry->text, line.data, MEMO_BYTES);
	entry->tid = head->tid;
	entry->pid = head->pid;
	entry->cpu = head->cpu;
	entry->length = (uint8_t)memo->time_at;
	entry->task_at = (uint8_t)(head->task.data ? head->task.data - line.data : 0);
	entry->task_length = (uint8_t)head->task.length;
	entry->flags = head->flags;
}
