// What happens to a text on its way to us, beyond a line that cannot be read: colours, zeroed
// blocks, wild times, stretches that are missing, recordings that were joined, and wrong states.
#pragma once

#include "base/buffer.h"
#include "readers/text/head.h"
#include "trace/wild.h"

struct parser;

// Starts zeroed.
struct text_damage {
	int64_t events; // with a time
	int64_t earlier_ns, last_ns; // of the last two
	uint64_t last_line;

	// The longest time without a line so far. It may be a stretch that was removed.
	int64_t silence_from_ns, silence_ns;
	bool silence_is_suspect, gap_is_due;
	uint64_t skipped_line; // the last that could not be read

	int64_t promised; // events that the header counts, less those read since
	int64_t header_count;
	uint64_t joint_line; // of a further header that no event has followed yet, or 0
	bool leaves_rest_out;

	int64_t idle_exits, idle_sleeps; // switches from the idle task, and those that say it slept
	uint64_t idle_sleep_line; // the first
};

// Removes the colours of grep and ripgrep. Other escape codes may be part of a name.
void damage_strip_colours(struct buffer *text);

void damage_skip_zeros(struct parser *parser, struct str line);

// For a line that starts a header, and for one that says how many events follow.
void damage_meet_header(struct parser *parser);
void damage_expect_events(struct parser *parser, int64_t count);

// Before the event of a line with a time is added. False if it is to be left out.
bool damage_check_time(struct parser *parser, const struct head *head);

// Whether `damage_check_time` would do no more than `damage_pass_time`.
static inline bool damage_expects_time(const struct text_damage *damage, int64_t time_ns)
{
	return (uint64_t)time_ns - (uint64_t)damage->last_ns <= (uint64_t)damage->silence_ns &&
	       damage->last_ns >= damage->earlier_ns &&
	       !(damage->joint_line | damage->leaves_rest_out | damage->gap_is_due);
}

static inline void damage_pass_time(struct text_damage *damage, int64_t time_ns, uint64_t line)
{
	damage->earlier_ns = damage->last_ns;
	damage->last_ns = time_ns;
	damage->last_line = line;
	damage->events++;
}

// For the event just added, if its line is the last and has no end.
void damage_check_last_line(struct parser *parser);

// For a switch whose arguments were read from `text`.
void damage_check_switch(struct parser *parser, const struct event *ev, union arg_value *args,
			 struct str text);

// Before events leave the window.
void damage_check_states(struct parser *parser);

// After the last line.
void damage_finish(struct parser *parser);
