#include "readers/text/damage.h"

#include <inttypes.h>

#include "base/limits.h"
#include "base/lines.h"
#include "base/units.h"
#include "readers/text/parser.h"

void damage_strip_colours(struct buffer *text)
{
	struct str all = {text->data, text->length};
	char *out = all.length ? memchr(text->data, '\x1b', text->length) : NULL;

	if (!out || !(str_contains(all, "\x1b[m\x1b[K") || str_contains(all, "\x1b[0m\x1b[1m")))
		return;
	for (const char *at = out, *end = all.data + all.length; at < end;) {
		// The slack behind the text ends the scan.
		const char *last = at[0] == '\x1b' && at[1] == '['
					   ? at + 2 + strspn(at + 2, "0123456789;")
					   : NULL;

		if (last && (*last == 'm' || *last == 'K'))
			at = last + 1;
		else
			*out++ = *at++;
	}
	text->length = (size_t)(out - text->data);
	memset(out, 0, LINE_SLACK);
}

// All CPUs share a text, so what is missing from it is missing from each.
static void add_gap(struct parser *parser, int64_t from_ns)
{
	struct head head = HEAD_UNKNOWN;

	head.time_ns = MAX(from_ns, parser->window.released_ns);
	parser_add_loss(parser, head, UNKNOWN);
}

void damage_skip_zeros(struct parser *parser, struct str line)
{
	size_t zeros = 0;

	for (size_t i = 0; i < line.length; i++)
		zeros += !line.data[i];
	trace_note(parser->trace, ANOMALY_BAD_LINE, 1, "line %" PRIu64 " has %s%s zeroed bytes",
		   parser->line_number, zeros > LIMIT_LINE_BYTES / 4 ? "at least " : "",
		   format_count((int64_t)zeros).text);
	add_gap(parser, parser->time_ns);
}

void damage_meet_header(struct parser *parser)
{
	// A page has further blocks for its clocks.
	if (parser->damage.events && !parser->damage.joint_line && parser->layout.page == PAGE_NONE)
		parser->damage.joint_line = parser->line_number;
}

static void check_count(struct parser *parser)
{
	const struct text_damage *damage = &parser->damage;
	struct trace *trace = parser->trace;

	if (damage->promised > 0 && !trace->anomalies[ANOMALY_TRUNCATED].count &&
	    !trace->anomalies[ANOMALY_BAD_LINE].count && !trace_has_losses(trace))
		trace_note(trace, ANOMALY_TRUNCATED, 1,
			   "its header counts %s events, and %s follow",
			   format_count(damage->header_count).text,
			   format_count(damage->header_count - damage->promised).text);
}

void damage_expect_events(struct parser *parser, int64_t count)
{
	// Perfetto's converter writes this count above every trace.
	enum { PLACEHOLDER = 30624 };

	if (!parser->damage.events && count != PLACEHOLDER)
		parser->damage.promised = parser->damage.header_count = count;
}

// The first event under a further header.
static void cross_joint(struct parser *parser, const struct head *head)
{
	struct text_damage *damage = &parser->damage;
	uint64_t line = damage->joint_line;
	bool overlaps = head->time_ns < damage->last_ns;

	damage->joint_line = 0;
	// The files of tracefs's per_cpu folders are one recording.
	if (head->cpu != NO_ID && !ARRAY_AT(parser->cpus, head->cpu).time_ns &&
	    (overlaps || damage->promised > 0))
		return;
	damage->leaves_rest_out = overlaps;
	damage->promised = 0;
	trace_note(parser->trace, ANOMALY_JOINED, 1, "line %" PRIu64 " is a second header%s", line,
		   overlaps ? "; what follows starts before the first ends, and is left out" : "");
	if (!overlaps)
		add_gap(parser, damage->last_ns);
}

// Takes back the event of one of the last lines.
static void drop_wild(struct parser *parser, int64_t wild_ns, int64_t sound_ns, const char *which)
{
	trace_note(parser->trace, ANOMALY_WILD_TIME, 1, "%s %" PRIu64 ": %s s, beside %s s", which,
		   parser->damage.last_line, format_time(wild_ns).text, format_time(sound_ns).text);
	window_take_back(&parser->window, wild_ns, sound_ns);
	ARRAY_EACH(cpu, parser->cpus)
		if (cpu->time_ns == wild_ns)
			cpu->time_ns = sound_ns;
	parser->damage.silence_is_suspect = false;
	parser->time_ns = parser->damage.last_ns = sound_ns;
	parser->open = NULL;
}

// Judges the last lines, now that one of them has stepped back and `next_ns` follows.
static RARE void judge_step(struct parser *parser, int64_t next_ns)
{
	struct text_damage *damage = &parser->damage;
	int64_t earlier_ns = damage->earlier_ns, last_ns = damage->last_ns;

	if (damage->events > 1 && time_is_wild(earlier_ns, last_ns, next_ns))
		drop_wild(parser, last_ns, earlier_ns, "line");
	else if (damage->events == 2 && last_ns <= next_ns && earlier_ns - next_ns > WILD_EDGE_NS)
		drop_wild(parser, earlier_ns, last_ns, "before line");
}

static void suspect_silence(struct parser *parser)
{
	if (parser->damage.silence_is_suspect)
		add_gap(parser, parser->damage.silence_from_ns);
	parser->damage.silence_is_suspect = parser->damage.gap_is_due = false;
}

static RARE void note_silence(struct parser *parser, int64_t end_ns)
{
	enum { ENOUGH_TO_COMPARE = 100 };
	struct text_damage *damage = &parser->damage;

	damage->silence_from_ns = damage->last_ns;
	damage->silence_ns = end_ns - damage->last_ns;
	damage->silence_is_suspect = damage->events >= ENOUGH_TO_COMPARE;
	if (damage->skipped_line > damage->last_line)
		suspect_silence(parser);
}

bool damage_check_time(struct parser *parser, const struct head *head)
{
	struct text_damage *damage = &parser->damage;

	if (UNLIKELY(damage->joint_line))
		cross_joint(parser, head);
	if (UNLIKELY(damage->leaves_rest_out))
		return false;
	if (UNLIKELY(head->time_ns < damage->last_ns || damage->last_ns < damage->earlier_ns))
		judge_step(parser, head->time_ns);
	if (UNLIKELY(damage->gap_is_due))
		suspect_silence(parser);
	if (UNLIKELY(head->time_ns - damage->last_ns > damage->silence_ns) && damage->events)
		note_silence(parser, head->time_ns);
	damage_pass_time(damage, head->time_ns, parser->line_number);
	return true;
}

static size_t count_fields(const struct event *ev)
{
	struct str payload = ((const struct record *)ev->source)->payload;
	size_t count = 0;

	for (size_t i = 0; i < payload.length; i++)
		count += payload.data[i] == '=';
	return count;
}

// It is cut if it has fewer fields than all the recent lines of its event.
void damage_check_last_line(struct parser *parser)
{
	const struct event *last = window_last(&parser->window);
	size_t fewest = SIZE_MAX, alike = 0;

	for (const struct event *ev = parser->window.events.items; ev < last; ev++) {
		if (ev->type != last->type)
			continue;
		fewest = MIN(fewest, count_fields(ev));
		alike++;
	}
	if (alike > 2 && count_fields(last) < fewest &&
	    !((const struct text_type *)last->type->reader_data)->is_message &&
	    !parser->trace->anomalies[ANOMALY_TRUNCATED].count)
		trace_note(parser->trace, ANOMALY_TRUNCATED, 1, "line %" PRIu64 " is cut short",
			   parser->line_number);
}

// Tools that decode a state by another kernel's bits shift every letter. Only the idle task, which
// never sleeps, gives that away.
void damage_check_states(struct parser *parser)
{
	struct text_damage *damage = &parser->damage;

	if (4 * damage->idle_sleeps <= 3 * damage->idle_exits)
		return;
	trace_note(parser->trace, ANOMALY_BAD_STATE,
		   damage->idle_sleeps - parser->trace->anomalies[ANOMALY_BAD_STATE].count,
		   "line %" PRIu64, damage->idle_sleep_line);
	ARRAY_EACH(ev, parser->window.events)
		if (ev->kind == EV_SWITCH && !(ev->flags & EVENT_SIDEBAND))
			((struct record *)ev->source)->args[SWITCH_PREV_STATE].number =
				LEAVE_UNKNOWN;
}

void damage_check_switch(struct parser *parser, const struct event *ev, union arg_value *args,
			 struct str text)
{
	int64_t *state = &args[SWITCH_PREV_STATE].number, prev = args[SWITCH_PREV_TID].number;

	if (UNLIKELY(*state == LEAVE_UNKNOWN) && str_contains(text, "==&gt;"))
		trace_note(parser->trace, ANOMALY_BAD_PAYLOAD, 1,
			   "line %" PRIu64 ": the text is HTML-escaped, with '&gt;' for '>'; "
			   "save it as plain text",
			   parser->line_number);
	else if (UNLIKELY(*state == LEAVE_UNKNOWN) && str_contains(text, "prev_state="))
		trace_note(parser->trace, ANOMALY_BAD_PAYLOAD, 1,
			   "line %" PRIu64 ": prev_state is no task state", parser->line_number);
	parser->damage.idle_exits += !prev;
	if (UNLIKELY(!prev & (*state == LEAVE_ASLEEP)) && !parser->damage.idle_sleeps++)
		parser->damage.idle_sleep_line = parser->line_number;
	if (ev->cpu == NO_ID)
		return;

	struct text_cpu *cpu = &ARRAY_AT(parser->cpus, ev->cpu);
	bool contradicts = cpu->switched_ns && cpu->running != prev &&
			   cpu->switched_ns <= parser->damage.silence_from_ns;

	cpu->running = args[SWITCH_NEXT_TID].number;
	cpu->switched_ns = ev->time_ns;
	// The other CPUs have lost the same lines, but need not show it.
	if (UNLIKELY(contradicts) && parser->trace->scope == SCOPE_SYSTEM)
		parser->damage.gap_is_due = true;
}

void damage_finish(struct parser *parser)
{
	struct text_damage *damage = &parser->damage;

	if (damage->events > 2 && damage->earlier_ns - damage->last_ns > WILD_EDGE_NS)
		drop_wild(parser, damage->last_ns, damage->earlier_ns, "line");
	check_count(parser);
}
