// Turns lines into events. What the dialects share is in parser.c; perf_lines.c and ftrace_lines.c
// each know one's kinds of line.
#pragma once

#include "base/map.h"
#include "readers/text/damage.h"
#include "readers/text/head_templates.h"
#include "readers/text/types.h"
#include "readers/text/window.h"

// Where a line is in a systrace page. A plain text is all PAGE_NONE.
enum page_place { PAGE_NONE, PAGE_OUTSIDE, PAGE_BLOCK_START, PAGE_IN_TRACE };

// What the start of a text says about all of it.
struct layout {
	enum dialect dialect;
	struct perf_columns columns;
	enum page_place page;
};

struct text_cpu {
	int64_t time_ns; // of its last event
	int64_t switched_ns, running; // its last switch, or 0; and the tid that got the CPU
	int32_t graph_tid; // the task that function_graph last said had come
	bool has_graph_tid;
	bool went_idle; // its last switch was to the idle task
	bool is_switching; // its last switch record was the first of a pair
};

struct parsed_line;

struct parser {
	struct trace *trace;
	struct layout layout;
	struct text_types types;
	struct window window;
	struct text_damage damage;
	struct head_templates templates;

	uint64_t line_number;
	const struct parsed_line *parsed; // what is known of this line already, or NULL
	bool may_be_cut; // the line is the last, and has no end
	int64_t time_ns; // of the last line that had one
	ARRAY(struct text_cpu) cpus;
	kind_set kinds_seen; // sideband aside

	// The last event, while frames may follow, and its block.
	struct record *open;
	struct block *open_block;
	size_t open_frames;

	struct map tasks; // by tid: the name and pid that its lines last had
	struct intern names;
	const struct event_type *sideband_types[EVENT_KIND_COUNT];

	// ftrace
	bool saw_trace; // in a page

	// perf
	bool saw_binary; // a line ended with one
	bool is_double_spaced; // an empty line came before the open event's first frame

	int unseen_idle_exits;
	int64_t lost_records, lost_samples;
};

void parser_init(struct parser *parser, struct trace *trace, struct layout layout);
void parser_deinit(struct parser *parser);

// A line has no blanks at its end.
struct error *parser_read_perf_line(struct parser *parser, struct str line) MUST_USE;
struct error *parser_read_ftrace_line(struct parser *parser, struct str line) MUST_USE;

// The same for a line whose head is parsed.
struct error *parser_read_perf_event(struct parser *parser, struct head *head) MUST_USE;
struct error *parser_read_ftrace_event(struct parser *parser, struct head *head) MUST_USE;

// Adds the event of a line, after a name for its task if that is news. It is then the open one,
// unless the line was refused.
struct error *parser_add_event(struct parser *parser, const struct head *head) MUST_USE;

// The quick way to read parsed lines that follow each other and have nothing unusual. Returns the
// first that it has not read, which may be `line`.
const struct parsed_line *parser_add_plain_lines(struct parser *parser,
						 const struct parsed_line *line,
						 const struct parsed_line *end);

// Adds a sideband event in the context of `head`. The caller sets every argument of the kind.
union arg_value *parser_add_sideband(struct parser *parser, const struct head *head,
				     enum event_kind kind);

// Starts a gap on the CPU of `head`. The count may be UNKNOWN.
void parser_add_loss(struct parser *parser, struct head head, int64_t count);

// Names a task, unless its lines already had this name and pid.
void parser_name_task(struct parser *parser, const struct head *head);

// Adds a line to the open event's stack.
void parser_add_frame(struct parser *parser, struct str line);

// The same for a line that only says more of the last frame, or of the sample's own address.
void parser_extend_stack(struct parser *parser, struct str line);

// Counts the line as unreadable. The frames that follow it belong to no event.
void parser_skip_line(struct parser *parser, struct str line);
