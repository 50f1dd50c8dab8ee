#include "readers/text/perf_records.h"

#include <inttypes.h>

// The next run of digits, with its sign, or NO_ID.
static int32_t next_id(struct str *rest)
{
	const char *end = rest->data + rest->length, *at = rest->data;
	uint64_t value;

	while (at < end && !is_digit(*at) && *at != '-')
		at++;
	at = scan_integer(at, end, &value);
	*rest = scan_span(at ? at : end, end);
	return at && value <= INT32_MAX ? (int32_t)value : NO_ID;
}

static int64_t id_argument(int32_t id)
{
	return known_if(id != NO_ID, id);
}

// ": name:pid/tid", or " exec: name:pid/tid"
static bool read_comm(struct parser *parser, struct head head, struct str text)
{
	const char *colon;

	if (!str_cut(text, ": ", NULL, &text) || !(colon = memrchr(text.data, ':', text.length)))
		return false;
	head.task = scan_span(text.data, colon);
	text = str_skip(text, head.task.length);
	head.pid = next_id(&text);
	head.tid = next_id(&text);
	parser_name_task(parser, &head);
	return head.tid != NO_ID;
}

// "(pid:tid):(parent's pid:parent's tid)"
static bool read_task(struct parser *parser, const struct head *head, struct str text,
		      enum event_kind kind)
{
	int32_t pid = next_id(&text), tid = next_id(&text);

	next_id(&text);

	int32_t parent_tid = next_id(&text);

	// perf makes up a fork, at time 0, for each task that was there before it.
	if (!str_is(text, ")") || tid == NO_ID || head->time_ns == 0)
		return str_is(text, ")");

	// A task's own events end at its exit, so no record tells of its last switch.
	if (kind == EV_EXIT && parser->trace->has_half_switches) {
		struct head own = *head;

		own.pid = pid;
		own.tid = tid;
		parser_add_sideband(parser, &own, EV_SWITCH_OUT)[SWITCH_PREV_STATE].number =
			LEAVE_DEAD;
		return true;
	}

	union arg_value *args = parser_add_sideband(parser, head, kind);

	args[TASK_TID].number = tid;
	args[TASK_NAME].text = STR_UNKNOWN;
	args[TASK_PID].number = id_argument(pid);
	args[FORK_PARENT_TID].number = id_argument(parent_tid);
	return true;
}

// " lost 73". Both kinds of record can report the same events, so the larger total counts.
static bool read_lost(struct parser *parser, const struct head *head, struct str text)
{
	bool is_samples = str_eat(&text, "_SAMPLES");
	int64_t before = MAX(parser->lost_records, parser->lost_samples), count;

	if (!str_cut(text, "lost ", NULL, &text) || !str_to_int(str_next_word(&text), &count) ||
	    count < 0)
		return false;
	accumulate(is_samples ? &parser->lost_samples : &parser->lost_records, count);
	trace_note(parser->trace, ANOMALY_LOST_EVENTS,
		   MAX(parser->lost_records, parser->lost_samples) - before, "line %" PRIu64,
		   parser->line_number);
	if (!is_samples)
		parser_add_loss(parser, *head, count);
	return true;
}

// Each switch gives two records, one from each task; the second counts only without the first. The
// tracepoint tells all that they do, and more.
static void add_cpu_switch(struct parser *parser, const struct head *head, enum leave_state state,
			   int32_t other_tid)
{
	bool leaves = state != LEAVE_UNKNOWN;

	if (head->cpu == NO_ID || parser->kinds_seen & KIND(EV_SWITCH))
		return;

	struct text_cpu *cpu = &ARRAY_AT(parser->cpus, head->cpu);
	bool repeats = cpu->is_switching && !leaves;

	cpu->is_switching = leaves;
	if (repeats)
		return;

	union arg_value *args = parser_add_sideband(parser, head, EV_SWITCH);

	args[SWITCH_PREV_TID].number = leaves ? head->tid : other_tid;
	args[SWITCH_NEXT_TID].number = leaves ? other_tid : head->tid;
	args[SWITCH_PREV_STATE].number = state;
	args[SWITCH_PREV_PRIO].number = args[SWITCH_NEXT_PRIO].number = UNKNOWN;
}

// " IN", " OUT preempt", or "_CPU_WIDE OUT preempt  next pid/tid: 15/15"
static bool read_switch(struct parser *parser, const struct head *head, struct str text)
{
	bool is_cpu_wide = str_eat(&text, "_CPU_WIDE");
	struct str direction = str_next_word(&text);
	enum leave_state state = LEAVE_UNKNOWN;

	if (str_is(direction, "OUT"))
		state = str_contains(text, "preempt") ? LEAVE_PREEMPTED : LEAVE_VOLUNTARY;
	else if (!str_is(direction, "IN"))
		return false;
	parser->trace->scope = is_cpu_wide ? SCOPE_SYSTEM : SCOPE_TASKS;
	parser->trace->has_half_switches = !is_cpu_wide;
	parser_name_task(parser, head);
	if (is_cpu_wide) {
		if (!str_cut(text, "pid/tid:", NULL, &text) || !str_cut(text, "/", NULL, &text))
			return false;
		add_cpu_switch(parser, head, state, next_id(&text));
	} else {
		enum event_kind kind = state == LEAVE_UNKNOWN ? EV_SWITCH_IN : EV_SWITCH_OUT;

		parser_add_sideband(parser, head, kind)[SWITCH_PREV_STATE].number = state;
	}
	return true;
}

static bool read_record(struct parser *parser, const struct head *head, struct str text)
{
	if (str_eat(&text, "COMM"))
		return read_comm(parser, *head, text);
	if (str_eat(&text, "FORK"))
		return read_task(parser, head, text, EV_FORK);
	if (str_eat(&text, "EXIT"))
		return read_task(parser, head, text, EV_EXIT);
	if (str_eat(&text, "LOST"))
		return read_lost(parser, head, text);
	if (str_eat(&text, "SWITCH"))
		return read_switch(parser, head, text);
	trace_count(parser->trace, ANOMALY_THROTTLED, str_starts(text, "THROTTLE"));
	return true;
}

bool perf_record_read(struct parser *parser, const struct head *head)
{
	const char *end = head->payload.data + head->payload.length;
	struct str whole =
		str_trim(head->name.length ? scan_span(head->name.data, end) : head->payload);
	struct str text = whole;

	if (!str_eat(&text, "PERF_RECORD_"))
		return false;
	if (!read_record(parser, head, text))
		parser_skip_line(parser, whole);
	parser->open = NULL;
	return true;
}
