// A line of the kernel's `trace` file or of `trace-cmd report`, in the usual or the latency layout:
//	instance: comm-tid (tgid) [cpu] flags time: event: payload
//	instance: comm-tid cpuflags time: event: payload
#include "base/limits.h"
#include "readers/text/head_templates.h"

enum { COMM_WIDTH = 16, LATENCY_COMM_WIDTH = 8, MOST_FLAGS = 12 };

// The kernel's latency layout ends a time with "us" and a mark for the gap to the next line.
static bool ends_in_microseconds(const char *start, const char *colon)
{
	return colon - start > 3 && colon[-3] == 'u' && colon[-2] == 's' && !is_word(colon[-1]);
}

static const char *time_before(const char *start, const char *colon, struct head *head)
{
	const char *at = head_time_before(start, colon, &head->time_ns);
	int64_t unit_ns = 1;
	uint64_t count;

	if (LIKELY(at))
		return at;
	if (ends_in_microseconds(start, colon)) {
		colon -= 3;
		unit_ns = NS_PER_US;
	}
	at = scan_back_digits(start, colon);
	if (!scan_decimal(at, colon, &count) || count > (uint64_t)(LATEST_TIME_NS / unit_ns))
		return NULL;
	head->time_ns = (int64_t)count * unit_ns;
	head->is_raw_clock = unit_ns == 1;
	return at;
}

// The third flag is the context. Real-time kernels put another letter before it.
static uint8_t context_of(struct str flags)
{
	for (size_t i = 2; i < MIN(flags.length, 4); i++) {
		char letter = flags.data[i];

		if (letter == 'H')
			return EVENT_HARDIRQ | EVENT_SOFTIRQ;
		if (letter == 'h' || letter == 'z' || letter == 'Z')
			return EVENT_HARDIRQ;
		if (letter == 's')
			return EVENT_SOFTIRQ;
	}
	return 0;
}

// "[003] d.h1.", "[003]" or "3d.h1.". Sets the width to which the layout pads a task's name.
static const char *cpu_before(const char *start, const char *end, struct head *head,
			      size_t *comm_width)
{
	const char *flags = end;
	uint64_t cpu;

	while (flags > start && end - flags < MOST_FLAGS &&
	       (is_word(flags[-1]) || flags[-1] == '.'))
		flags--;

	const char *at = head_cpu_before(start, scan_back_blanks(start, flags), &head->cpu);

	*comm_width = at ? COMM_WIDTH : LATENCY_COMM_WIDTH;
	if (!at) {
		at = flags;
		flags = scan_decimal(at, end, &cpu);
		if (!flags || flags == end || cpu >= LIMIT_CPUS)
			return NULL;
		head->cpu = (int32_t)cpu;
	}
	head->flags = context_of(scan_span(flags, end));
	return at;
}

// "(  610)", or "(-----)" if the kernel has forgotten it.
static const char *tgid_before(const char *start, const char *end, struct head *head)
{
	if (end == start || end[-1] != ')')
		return end;

	const char *at = head_id_before(start, end - 1, &head->pid);

	for (at = at ? at : end - 1; at > start && (at[-1] == '-' || at[-1] == ' ');)
		at--;
	return at > start && at[-1] == '(' ? scan_back_blanks(start, at - 1) : NULL;
}

// trace-cmd puts "instance: " before the padded name, and a name may hold ": " itself.
static struct str task_in(struct str column, size_t comm_width)
{
	struct str rest;

	while (column.length > comm_width + 1 && str_cut(column, ": ", NULL, &rest) &&
	       rest.length >= comm_width)
		column = rest;

	const char *end = column.data + column.length;
	struct str task = scan_span(scan_skip_blanks(column.data, end), end);

	return !task.length || str_is(task, "<...>") || str_is(task, "<idle>") ? STR_UNKNOWN : task;
}

static bool parse_columns(const char *start, const char *colon, struct head *head)
{
	size_t comm_width;

	*head = HEAD_UNKNOWN;

	const char *at = time_before(start, colon, head);

	if (!at || at == start || at[-1] == '.' ||
	    !(at = cpu_before(start, scan_back_blanks(start, at), head, &comm_width)) ||
	    !(at = tgid_before(start, scan_back_blanks(start, at), head)) ||
	    !(at = head_id_before(start, at, &head->tid)) || at == start || at[-1] != '-')
		return false;
	head->task = task_in(scan_span(start, at - 1), comm_width);
	return true;
}

// The lines that the kernel prints without "name:".
static NEVER_INLINE bool parse_unnamed(struct str text, struct head *head)
{
	struct str name, rest;

	head->payload = text;
	if (str_starts(text, "<stack trace")) {
		head->name = STR("kernel_stack");
	} else if (str_starts(text, "<user stack trace")) {
		head->name = STR("user_stack");
	} else if (str_starts(text, "sys_") && str_cut(text, " -> ", &name, &rest) &&
		   !str_contains(name, "(")) {
		head->shape = SHAPE_RETURN;
		head->name = name;
		head->payload = rest;
	} else if (str_starts(text, "sys_") && str_ends(text, ")") &&
		   str_cut(text, "(", &name, &rest)) {
		head->shape = SHAPE_CALL;
		head->name = name;
		head->payload = str_head(rest, rest.length - 1);
	} else if (str_starts(text, "#") && str_contains(text, " timer_latency ")) {
		head->name = STR("timerlat");
	} else if (str_contains(text, " <-")) {
		head->name = STR("function");
	}
	return head->name.length > 0;
}

bool ftrace_event_parse(struct str text, struct head *head)
{
	const char *end = text.data + text.length, *at = scan_skip_blanks(text.data, end);

	// `trace-cmd report --ts-diff` adds "(+59)".
	if (end - at > 2 && at[0] == '(' && at[1] == '+')
		at = scan_skip_blanks(scan_find(at, end, ' '), end);

	const char *after = scan_find(at, end, ' ');

	if (UNLIKELY(after - at < 2 || after[-1] != ':' ||
		     (*at == 's' && at[1] == 'y' && scan_find(at, after, '(') < after)))
		return parse_unnamed(scan_span(at, end), head);
	head->name = scan_span(at, after - 1);
	head->payload = scan_span(after, end);
	return true;
}

// Parses up to the time, and returns the colon after it, or NULL.
static NEVER_INLINE const char *find_time(struct str line, struct head *head)
{
	enum { MOST_TRIES = 64 };
	const char *end = line.data + line.length, *colon = scan_find(line.data, end, ':');

	for (int tries = 0; colon < end && tries < MOST_TRIES; tries++) {
		// A task's name fills the start of the line, so the columns cannot end inside it.
		bool may_be_name = colon - line.data < COMM_WIDTH;

		if (!may_be_name && colon + 1 < end && is_blank(colon[1]) &&
		    parse_columns(line.data, colon, head))
			return colon;
		colon = scan_find(colon + 1, end, ':');
	}
	return NULL;
}

// Whether no earlier colon could end a time, whatever the digits before it.
static bool has_no_choice(struct str line, const char *colon)
{
	for (const char *at = line.data + COMM_WIDTH; at < colon; at++)
		if (*at == ':' && is_blank(at[1]) &&
		    (is_digit(at[-1]) || ends_in_microseconds(line.data, at)))
			return false;
	return true;
}

const char *ftrace_columns_parse(struct str line, struct head_templates *templates,
				 struct head *head)
{
	const char *colon = find_time(line, head);

	if (colon && head_is_worth_learning(templates, line, colon) && has_no_choice(line, colon))
		head_learn(templates, line, colon, head, TID_THEN_PID);
	return colon;
}

bool ftrace_head_parse(struct str line, struct head_templates *templates, struct head *head)
{
	const char *colon =
		head_recall(templates, line, head) ?: ftrace_columns_parse(line, templates, head);

	return colon && ftrace_event_parse(scan_span(colon + 1, line.data + line.length), head);
}
