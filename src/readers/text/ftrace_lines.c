// The lines of the kernel's `trace` and `trace_pipe`, of `trace-cmd report`, and of systrace.
#include <inttypes.h>

#include "base/limits.h"
#include "readers/text/graph.h"
#include "readers/text/parser.h"

static void set_machine_cpus(struct trace *trace, struct str text)
{
	int64_t cpus;

	if (str_to_int(text, &cpus) && cpus > 0 && cpus <= LIMIT_CPUS)
		trace->machine_cpus = cpus;
}

// "# entries-in-buffer/entries-written: 4837/9000   #P:4"
static struct error *read_comment(struct parser *parser, struct str line)
{
	struct str rest, kept_text, written_text;
	int64_t kept, written;

	if (str_starts(line, "# tracer: "))
		damage_meet_header(parser);
	if (!str_cut(line, "entries-written:", NULL, &rest))
		return NULL;
	if (str_cut(str_next_word(&rest), "/", &kept_text, &written_text) &&
	    str_to_int(kept_text, &kept) && str_to_int(written_text, &written) && kept >= 0) {
		damage_expect_events(parser, kept);
		trace_note(parser->trace, ANOMALY_OVERWRITTEN, MAX(written, kept) - kept,
			   "line %" PRIu64, parser->line_number);
		parser->trace->is_broken |= written > kept;
	}
	if (str_cut(rest, "#P:", NULL, &rest))
		set_machine_cpus(parser->trace, rest);
	return NULL;
}

// "CPU:2 [LOST 40 EVENTS]" or "CPU:2 [40 EVENTS DROPPED]", each also without the number.
static bool read_loss(struct parser *parser, struct str line)
{
	struct head head = HEAD_UNKNOWN;
	int64_t count = UNKNOWN;
	struct str rest;
	uint64_t cpu;

	if (!str_cut(line, "CPU:", NULL, &rest) || !str_to_uint(str_next_word(&rest), &cpu) ||
	    cpu >= LIMIT_CPUS ||
	    !(str_eat(&rest, " [LOST ") ||
	      (str_eat(&rest, " [") && str_ends(rest, "EVENTS DROPPED]"))))
		return false;
	if (str_to_int(str_next_word(&rest), &count) && count >= 0)
		trace_note(parser->trace, ANOMALY_LOST_EVENTS, count, "line %" PRIu64 ": on CPU %d",
			   parser->line_number, (int)cpu);
	else
		trace_note(parser->trace, ANOMALY_UNCOUNTED_LOSS, 1, "line %" PRIu64 ": on CPU %d",
			   parser->line_number, (int)cpu);
	head.cpu = (int32_t)cpu;
	parser_add_loss(parser, head, known_if(count >= 0, count));
	return true;
}

// What trace-cmd and atrace print besides the events.
static bool read_remark(struct parser *parser, struct str line)
{
	static const char *const starts[] = {
		"version = ",         "TRACE:",
		"capturing trace...", "Average wakeup latency:",
		"Maximum Latency:",   "Minimum Latency:",
		"RT task timings:",
	};
	struct str unprefixed = line = str_trim(line);

	// A report of several files starts each line with a file's name.
	str_cut(line, ": ", NULL, &unprefixed);
	if (str_eat(&unprefixed, "cpus=")) {
		damage_meet_header(parser);
		set_machine_cpus(parser->trace, unprefixed);
		return true;
	}
	for (size_t i = 0; i < COUNT_OF(starts); i++)
		if (str_starts(line, starts[i]) || str_starts(unprefixed, starts[i]))
			return true;
	return str_starts(unprefixed, "CPU") &&
	       (str_ends(line, " is empty") || str_contains(line, " [SUBBUFFER START]"));
}

// A stack has its frames on the lines that follow it, and a message may have several lines.
static bool read_continuation(struct parser *parser, struct str line)
{
	if (!parser->open || parser->may_be_cut)
		return false;

	const struct text_type *type = window_last(&parser->window)->type->reader_data;
	struct str *payload = &parser->open->payload;

	if (type->is_stack && str_starts(str_trim(line), "=>")) {
		parser_add_frame(parser, line);
		return true;
	}
	if (!type->is_message || str_contains(line, ": "))
		return false;
	if (parser->open_block == window_block(&parser->window))
		*payload = scan_span(payload->data, line.data + line.length);
	return true;
}

// The open event is a stack, which belongs to the event that its task wrote just before it.
static void lend_stack(struct parser *parser)
{
	enum { MOST_EVENTS_BETWEEN = 1024 };
	const struct event *first = parser->window.events.items;
	const struct event *stack = window_last(&parser->window);

	for (const struct event *ev = stack; ev > first && stack - ev < MOST_EVENTS_BETWEEN;) {
		if ((--ev)->cpu != stack->cpu || ev->flags & EVENT_SIDEBAND)
			continue;
		if (ev->tid == stack->tid && ev->type != stack->type) {
			((struct record *)ev->source)->next_stack = parser->open;
			parser->open->lends_stack = true;
		}
		return;
	}
}

struct error *parser_read_ftrace_event(struct parser *parser, struct head *head)
{
	// systrace makes this line up, where the kernel wrote none.
	if (UNLIKELY(!head->time_ns) && str_contains(head->payload, "trace_event_clock_sync"))
		head->time_ns = UNKNOWN;
	if (UNLIKELY(head->is_raw_clock) && !parser->trace->anomalies[ANOMALY_UNKNOWN_CLOCK].count)
		trace_note(parser->trace, ANOMALY_UNKNOWN_CLOCK, 1,
			   "line %" PRIu64 ": the time is a bare count", parser->line_number);

	TRY(parser_add_event(parser, head));
	if (UNLIKELY(!parser->open))
		return NULL;

	const struct text_type *type = window_last(&parser->window)->type->reader_data;

	if (UNLIKELY(type->is_stack))
		lend_stack(parser);
	else if (!type->is_message)
		parser->open = NULL;
	return NULL;
}

// Unless each line has a task, function_graph's text tells only when it changes.
static struct error *read_graph_event(struct parser *parser, struct head *head)
{
	const struct text_cpu *cpu = &ARRAY_AT(parser->cpus, MAX(head->cpu, 0));

	if (head->tid == NO_ID && head->cpu != NO_ID && cpu->has_graph_tid)
		head->tid = cpu->graph_tid;
	return parser_read_ftrace_event(parser, head);
}

static bool read_graph_remark(struct parser *parser, struct str line)
{
	struct head head;

	if (!graph_switch_parse(line, &head))
		return graph_is_decoration(line);
	ARRAY_AT(parser->cpus, head.cpu).graph_tid = head.tid;
	parser->cpus.items[head.cpu].has_graph_tid = true;
	parser_name_task(parser, &head);
	return true;
}

// Follows the blocks of a systrace page, of which some hold JSON or a list of processes, and
// returns what this line has of the trace.
static struct str trace_in_page(struct parser *parser, struct str line)
{
	enum page_place *place = &parser->layout.page;
	struct str text = str_trim(line);
	struct head head;

	if (*place == PAGE_OUTSIDE) {
		if ((str_starts(text, "<script") && str_contains(text, "\"trace-data\"")) ||
		    str_starts(text, "var linuxPerfData = "))
			*place = PAGE_BLOCK_START;
		return STR_UNKNOWN;
	}
	if (*place == PAGE_BLOCK_START && text.length) {
		bool is_trace = text.data[0] == '#' || ftrace_head_parse(line, NULL, &head);

		*place = is_trace ? PAGE_IN_TRACE : PAGE_OUTSIDE;
		parser->saw_trace |= is_trace;
	}
	if (str_is(text, "</script>") || str_is(text, "\\n\";") || str_is(text, "\";"))
		*place = PAGE_OUTSIDE;
	if (*place != PAGE_IN_TRACE)
		return STR_UNKNOWN;
	if (str_ends(line, "  </script>") || str_ends(line, "\\n\";")) {
		*place = PAGE_OUTSIDE;
		line.length -= str_ends(line, ";") ? strlen("\\n\";") : strlen("  </script>");
	}
	return line;
}

struct error *parser_read_ftrace_line(struct parser *parser, struct str line)
{
	struct head head;

	// The old systrace wrote its text as a JavaScript string.
	if (UNLIKELY(str_ends(line, "\\n\\")))
		line.length -= strlen("\\n\\");
	if (parser->layout.page != PAGE_NONE)
		line = trace_in_page(parser, line);
	if (!line.length)
		return NULL;
	// A task's name may start with '#', but is then padded, or cut to fill the latency layout.
	if (UNLIKELY(line.data[0] == '#') && (line.length < 2 || line.data[1] == ' '))
		return read_comment(parser, line);
	if (LIKELY(ftrace_head_parse(line, &parser->templates, &head)))
		return parser_read_ftrace_event(parser, &head);
	if (graph_head_parse(line, &head))
		return read_graph_event(parser, &head);
	if (line.data[0] != '#' && !read_loss(parser, line) && !read_graph_remark(parser, line) &&
	    !read_continuation(parser, line) && !read_remark(parser, line))
		parser_skip_line(parser, line);
	return NULL;
}
