#include "readers/text/graph.h"

#include "base/units.h"

// " 3)", which is taken off the text.
static bool take_cpu(struct str *text, int32_t *cpu)
{
	struct str number, rest;
	uint64_t value;

	if (!str_cut(*text, ")", &number, &rest) || !str_to_uint(str_trim(number), &value) ||
	    value >= LIMIT_CPUS)
		return false;
	*cpu = (int32_t)value;
	*text = rest;
	return true;
}

// "sshd-1755"
static bool parse_task(struct str text, struct head *head)
{
	text = str_trim(text);

	const char *at = head_id_before(text.data, text.data + text.length, &head->tid);

	if (at && at > text.data && at[-1] == '-') {
		// The name is cut to the column, and so is not worth having if any other is known.
		head->task = str_starts(text, "<") ? STR_UNKNOWN : scan_span(text.data, at - 1);
		return true;
	}
	head->tid = NO_ID;
	return false;
}

// "+ 12.345 us", where the mark says how long that is. Blank is a duration too: an unknown one.
static bool parse_duration(struct str text, int64_t *out_ns)
{
	enum { NS_DIGITS_OF_US = 3 };
	struct str number;

	*out_ns = UNKNOWN;
	text = str_trim(text);
	if (text.length && !is_digit(text.data[0]))
		text = str_skip(text, strchr("+!#*@$", text.data[0]) != NULL);
	// trace-cmd may put the depth after it.
	if (!text.length || text.data[0] == '(')
		return true;
	return str_cut(text, "us", &number, NULL) &&
	       decimal_parse(str_trim(number), NS_DIGITS_OF_US, out_ns);
}

static bool is_call(struct str text)
{
	return text.length && (is_word(text.data[0]) || text.data[0] == '.') &&
	       (str_contains(text, ") {") || str_contains(text, ");"));
}

// "/* sched_wakeup: comm=... */", or a message.
static void parse_comment(struct str text, struct head *head)
{
	struct str name, payload;

	text = str_trim(str_head(text, text.length - (str_ends(text, "*/") ? 2 : 0)));

	bool is_event = str_cut(text, ": ", &name, &payload) && name.length;

	for (size_t i = 0; is_event && i < name.length; i++)
		is_event = is_word(name.data[i]);
	head->name = is_event ? name : STR("print");
	head->payload = is_event ? payload : text;
}

bool graph_head_parse(struct str line, struct head *head)
{
	enum { MOST_COLUMNS = 5 };
	struct str rest = line, column, after;
	bool has_duration = false;
	int64_t number;

	*head = HEAD_UNKNOWN;
	if (str_cut(rest, "|", &column, &after) &&
	    decimal_parse(str_trim(column), NS_DIGITS, &number)) {
		head->time_ns = event_time((uint64_t)number);
		rest = after;
	}
	take_cpu(&rest, &head->cpu);
	head->payload = rest;
	for (int i = 0; i < MOST_COLUMNS && !str_starts(str_trim(rest), "/*") &&
			str_cut(rest, "|", &column, &after) && !is_call(str_trim(column));
	     i++, rest = after) {
		// The column of relative times looks like that of durations, and comes before the
		// CPU.
		has_duration = parse_duration(column, &number);
		head->payload = has_duration ? rest : after;
		if (head->cpu == NO_ID && take_cpu(&after, &head->cpu))
			head->payload = after;
		else if (!has_duration && head->tid == NO_ID)
			parse_task(column, head);
	}
	rest = str_trim(rest);
	if (head->cpu == NO_ID && !has_duration)
		return false;
	if (str_eat(&rest, "/*"))
		parse_comment(rest, head);
	else if (str_is(rest, "}") || str_starts(rest, "} /*"))
		head->name = STR("funcgraph_exit");
	else if (is_call(rest))
		head->name = STR("funcgraph_entry");
	return head->name.length > 0;
}

bool graph_switch_parse(struct str line, struct head *head)
{
	struct str from, to;

	*head = HEAD_UNKNOWN;
	return take_cpu(&line, &head->cpu) && str_cut(line, " => ", &from, &to) &&
	       parse_task(from, head) && parse_task(to, head);
}

bool graph_is_decoration(struct str line)
{
	return str_starts(str_trim(line), "----------") || str_contains(line, "==========> |") ||
	       str_contains(line, "<========== |");
}

bool graph_payload_decode(struct str text, union arg_value *args)
{
	struct str column, call = text, name;
	int64_t duration_ns = UNKNOWN, depth = UNKNOWN;

	if (str_cut(text, "|", &column, &call) && parse_duration(column, &duration_ns))
		depth = (scan_skip_blanks(call.data, call.data + call.length) - call.data - 1) / 2;
	else
		call = text;
	call = str_trim(call);
	if (str_eat(&call, "}")) {
		// The comment is "foo", "foo = 0x0", or "ret=0x0" from trace-cmd.
		name = str_eat(&call, " /*") ? str_next_word(&call) : STR_UNKNOWN;
		name = str_contains(name, "=") ? STR_UNKNOWN : name;
	} else if (is_call(call)) {
		str_cut(call, "(", &call, NULL);
		name = str_next_word(&call); // without "[module]"
	} else {
		return false;
	}
	args[FUNCTION_NAME].text = name;
	args[FUNCTION_ADDRESS].number = UNKNOWN;
	args[FUNCTION_DEPTH].number = depth;
	args[FUNCTION_NS].number = duration_ns;
	return true;
}
