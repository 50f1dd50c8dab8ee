// The lines of `perf script`: samples, their frames, the --header block and the --show-* records.
#include "base/limits.h"
#include "base/units.h"
#include "readers/text/frames.h"
#include "readers/text/parser.h"
#include "readers/text/perf_records.h"

// Whether a cluster of `perf record`'s one-letter options, such as "-ag", has one of `letters`.
static bool has_short_option(struct str word, const char *letters)
{
	for (size_t i = 1; i < word.length && word.data[i]; i++) {
		if (strchr(letters, word.data[i]))
			return true;
		if (!strchr("abBdgiNnPqRsTvW", word.data[i])) // the rest is this option's value
			break;
	}
	return false;
}

// The options end at "--", or at the command: a word that follows no option that may take a value.
static enum trace_scope scope_of_command(struct str rest)
{
	bool is_record = false, may_be_value = false;

	for (struct str word; (word = str_next_word(&rest)).length;) {
		if (!is_record) {
			is_record = str_is(word, "record");
		} else if (str_is(word, "--") || (word.data[0] != '-' && !may_be_value) ||
			   str_starts(word, "--pid") || str_starts(word, "--tid") ||
			   str_starts(word, "--uid") || has_short_option(word, "ptu")) {
			return SCOPE_TASKS;
		} else if (str_is(word, "--all-cpus") || str_starts(word, "--cpu") ||
			   (word.data[0] == '-' && has_short_option(word, "aC"))) {
			return SCOPE_SYSTEM;
		} else {
			may_be_value = word.data[0] == '-';
		}
	}
	return SCOPE_UNKNOWN;
}

// "# reference time: DATE TIME = 1930226587.978516 (TOD) = 38.129802160 (monotonic)"
static void note_reference_time(struct trace *trace, struct str line)
{
	struct str wall;
	int64_t wall_ns, own_ns;

	if (str_eat(&line, "# reference time: ") && str_cut(line, " = ", NULL, &line) &&
	    str_cut(line, " (TOD) = ", &wall, &line) && decimal_parse(wall, 9, &wall_ns) &&
	    decimal_parse(str_next_word(&line), 9, &own_ns))
		trace->wall_offset_ns = wall_ns - own_ns;
}

static void read_comment(struct parser *parser, struct str line)
{
	struct trace *trace = parser->trace;
	struct str key, value;
	int64_t cpus;

	note_reference_time(trace, line);
	if (str_starts(line, "# captured on"))
		damage_meet_header(parser);
	if (!str_cut(str_skip(line, 1), " : ", &key, &value))
		return;
	key = str_trim(key);
	if (str_is(key, "hostname") && !trace->host.data)
		trace->host = arena_copy(&trace->arena, value);
	else if (str_is(key, "os release") && !trace->kernel.data)
		trace->kernel = arena_copy(&trace->arena, value);
	else if (str_is(key, "arch") && !trace->arch.data)
		trace->arch = arena_copy(&trace->arena, value);
	else if (str_is(key, "nrcpus avail") && str_to_int(value, &cpus) && cpus > 0 &&
		 cpus <= LIMIT_CPUS)
		trace->machine_cpus = cpus;
	else if (str_is(key, "cmdline") && trace->scope == SCOPE_UNKNOWN)
		trace->scope = scope_of_command(value);
}

// `-F +srcline` adds a line like "  main.c:12" or "  libc.so.6[7f1a]", and simpleperf adds a
// tracepoint's fields, indented by tabs.
static bool is_annotation(struct str line)
{
	return line.data[0] == '\t'
		       ? str_is(line, "\ttracing data:") || str_starts(line, "\t\t")
		       : str_starts(line, "  ") && !str_starts(line, "   ") &&
				 !str_contains(line, ": ") && !str_contains(line, " [0");
}

// A recording of chosen tasks sees CPUs go idle, but never sees them stop being so.
static void infer_scope(struct parser *parser, const struct event *ev)
{
	enum { CONVINCING = 3 };

	if (ev->kind != EV_SWITCH || ev->cpu == NO_ID)
		return;

	bool *went_idle = &ARRAY_AT(parser->cpus, ev->cpu).went_idle;

	if (event_id(ev, SWITCH_PREV_TID) == 0)
		parser->trace->scope = SCOPE_SYSTEM;
	else if (*went_idle && ++parser->unseen_idle_exits == CONVINCING)
		parser->trace->scope = SCOPE_TASKS;
	*went_idle = event_id(ev, SWITCH_NEXT_TID) == 0;
}

// Without an event column, a sample has nothing but its address.
static struct str name_of_unnamed(struct str payload)
{
	bool is_sample = !payload.length || location_starts(str_skip(payload, 1)) ||
			 location_starts(str_skip(payload, 2));

	return is_sample ? STR(UNNAMED_SAMPLE) : STR(UNNAMED_TRACEPOINT);
}

struct error *parser_read_perf_event(struct parser *parser, struct head *head)
{
	if (UNLIKELY(!head->name.length || head->name.data[0] == 'P') &&
	    perf_record_read(parser, head))
		return NULL;
	if (UNLIKELY(!head->name.length))
		head->name = name_of_unnamed(head->payload);
	TRY(parser_add_event(parser, head));
	parser->is_double_spaced = false;
	if (UNLIKELY(parser->trace->scope == SCOPE_UNKNOWN) && parser->open)
		infer_scope(parser, window_last(&parser->window));
	return NULL;
}

// A frame or a sample without the "(binary)" that the others end with has lost part of a name.
static bool is_cut_location(const struct parser *parser, struct str text)
{
	return parser->may_be_cut && parser->saw_binary && !str_ends(text, ")");
}

// Whether a line that may have been cut still tells which event it is, and where a sample was.
static bool is_whole_enough(const struct parser *parser, const struct head *head)
{
	if (location_find(head->payload).length)
		return !is_cut_location(parser, head->payload);
	if (!head->name.length)
		return str_contains(head->payload, "PERF_RECORD_");
	// "sched:" may be the start of "sched:sched_switch:".
	return head->payload.length || !parser->kinds_seen || text_types_know(&parser->types, head);
}

static struct error *read_frame(struct parser *parser, struct str line)
{
	// With only `-F ip,sym`, nothing but an empty line stands between stacks.
	if (!parser->open && parser->layout.columns.anchor == ANCHOR_NONE) {
		struct head head = HEAD_UNKNOWN;

		head.payload = str_head(line, 0);
		TRY(parser_read_perf_event(parser, &head));
	}
	if (parser->open && !is_cut_location(parser, line))
		parser_add_frame(parser, line);
	else
		parser_skip_line(parser, line);
	return NULL;
}

// Without a timestamp to tell them apart, a frame could pass for the start of an event.
static bool is_surely_frame(const struct parser *parser, struct str line)
{
	struct named_frame frame;

	if (line.data[0] == '\t' && location_starts(str_skip(line, 1)))
		return true;
	return parser->layout.columns.anchor != ANCHOR_TIME && parser->open &&
	       !parser->open->payload.length && str_ends(line, ")") &&
	       frame_parse_perf(line, &frame);
}

// Frames are not always indented. A damaged line of a task called "dd" or "cc1" is no frame.
static bool may_be_frame(struct str line)
{
	enum { FEWEST_DIGITS = 6 };
	struct named_frame frame;
	struct str rest = line;

	return frame_parse_perf(line, &frame) && (line.data[0] == '\t' || str_ends(line, ")") ||
						  str_next_word(&rest).length >= FEWEST_DIGITS);
}

// An empty line ends a stack, unless the text has one after every line.
static void read_empty_line(struct parser *parser)
{
	if (!parser->open_frames)
		parser->is_double_spaced = true;
	else if (!parser->is_double_spaced)
		parser->open = NULL;
}

struct error *parser_read_perf_line(struct parser *parser, struct str line)
{
	struct head head;

	parser->saw_binary |= str_ends(line, ")");
	if (!line.length) {
		read_empty_line(parser);
		return NULL;
	}
	if (UNLIKELY(line.data[0] == '#') && perf_line_is_comment(line)) {
		read_comment(parser, line);
		return NULL;
	}

	bool is_frame = is_surely_frame(parser, line);

	if (!is_frame && perf_head_parse(line, parser->layout.columns, &parser->templates, &head) &&
	    (LIKELY(!parser->may_be_cut) || is_whole_enough(parser, &head)))
		return parser_read_perf_event(parser, &head);
	if (is_frame || may_be_frame(line))
		return read_frame(parser, line);
	if (parser->open && is_annotation(line)) {
		if (line.data[0] == ' ')
			parser_extend_stack(parser, line);
	} else if (!str_starts(line, "PERF_RECORD_")) {
		parser_skip_line(parser, line);
	}
	return NULL;
}
