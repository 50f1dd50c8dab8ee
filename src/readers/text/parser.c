#include "readers/text/parser.h"

#include <inttypes.h>

#include "base/limits.h"
#include "base/lines.h"
#include "base/name_equal.h"
#include "readers/text/line_parser.h"

enum { QUOTED_BYTES = 60, MOST_STACK_BYTES = 8 << 20 };

struct named_task {
	struct str name;
	char comm[COMM_BYTES]; // its start, which spares a visit to the text
	int32_t pid;
};

void parser_init(struct parser *parser, struct trace *trace, struct layout layout)
{
	*parser = (struct parser){
		.trace = trace,
		.layout = layout,
		.types = {.trace = trace, .dialect = layout.dialect},
	};
}

void parser_deinit(struct parser *parser)
{
	text_types_deinit(&parser->types);
	window_deinit(&parser->window);
	map_deinit(&parser->tasks);
	intern_deinit(&parser->names);
	head_templates_deinit(&parser->templates);
	free(parser->cpus.items);
}

static void note_line(struct parser *parser, enum anomaly_kind kind, struct str text)
{
	text = str_trim(text);
	if (parser->may_be_cut)
		trace_note(parser->trace, ANOMALY_TRUNCATED, 1, "line %" PRIu64 " is cut short",
			   parser->line_number);
	else
		trace_note(parser->trace, kind, 1, "line %" PRIu64 ": '%.*s%s'",
			   parser->line_number, STR_ARGS(str_head(text, QUOTED_BYTES)),
			   text.length > QUOTED_BYTES ? "..." : "");
}

void parser_skip_line(struct parser *parser, struct str line)
{
	note_line(parser, ANOMALY_BAD_LINE, line);
	parser->damage.skipped_line = parser->line_number;
	parser->open = NULL;
}

static ALWAYS_INLINE struct event *add(struct parser *parser, const struct head *head,
				       const struct event_type *type, const union arg_value *args)
{
	bool is_timed = head->time_ns != UNKNOWN;
	struct event *ev = window_add(&parser->window, is_timed ? head->time_ns : parser->time_ns);

	if (head->cpu != NO_ID)
		ARRAY_AT(parser->cpus, head->cpu).time_ns = ev->time_ns;
	*ev = (struct event){
		.time_ns = ev->time_ns,
		.type = type,
		.args = args,
		.tid = head->tid,
		.pid = head->pid,
		.cpu = head->cpu,
		.kind = type->kind,
		.flags = head->flags | (is_timed ? 0 : EVENT_UNTIMED),
	};
	return ev;
}

union arg_value *parser_add_sideband(struct parser *parser, const struct head *head,
				     enum event_kind kind)
{
	union arg_value *args =
		arena_alloc(&window_block(&parser->window)->arena, EVENT_MAX_ARGS * sizeof(*args));

	if (!parser->sideband_types[kind])
		parser->sideband_types[kind] = trace_sideband_type(parser->trace, kind);
	add(parser, head, parser->sideband_types[kind], args)->flags |= EVENT_SIDEBAND;
	parser->open = NULL;
	return args;
}

void parser_add_loss(struct parser *parser, struct head head, int64_t count)
{
	// The line stands where the gap ends, and the event belongs where it starts.
	if (head.cpu != NO_ID)
		head.time_ns =
			MAX(ARRAY_AT(parser->cpus, head.cpu).time_ns, parser->window.released_ns);
	parser_add_sideband(parser, &head, EV_LOST)[LOST_COUNT].number = count;
}

static inline bool has_name(const struct named_task *task, struct str name)
{
	return name_equal(name.length <= COMM_BYTES ? (struct str){task->comm, task->name.length}
						    : task->name,
			  name);
}

void parser_name_task(struct parser *parser, const struct head *head)
{
	if (head->tid == NO_ID || (!head->task.data && head->pid == NO_ID))
		return;

	struct named_task *task = map_get(&parser->tasks, (uint64_t)head->tid);

	if (UNLIKELY(!task)) {
		task = ARENA_NEW(&parser->trace->arena, struct named_task);
		task->pid = NO_ID;
		map_put(&parser->tasks, (uint64_t)head->tid, task);
	}
	if (LIKELY((!head->task.data || has_name(task, head->task)) &&
		   (head->pid == NO_ID || head->pid == task->pid)))
		return;
	task->name = head->task.data ? intern_copy(&parser->names, head->task) : task->name;
	task->pid = head->pid;
	if (task->name.data)
		memcpy(task->comm, task->name.data, MIN(task->name.length, COMM_BYTES));

	// The kernel looks names up when the trace is read, so ftrace's may be of a later task.
	union arg_value *args = parser_add_sideband(
		parser, head, parser->layout.dialect == DIALECT_PERF ? EV_NAME : EV_NAME_HINT);

	args[TASK_TID].number = head->tid;
	args[TASK_NAME].text = head->task.data ? task->name : STR_UNKNOWN;
	args[TASK_PID].number = known_if(head->pid != NO_ID, head->pid);
}

static void decode(struct parser *parser, struct text_type *type, struct record *record,
		   struct event *ev)
{
	const struct parsed_line *parsed = parser->parsed;

	if (LIKELY(parsed))
		type->plan.last_form = parsed->form;
	if (UNLIKELY(parsed ? !parsed->is_decoded
			    : !record_decode(record, &type->plan, parser->layout.dialect,
					     parser->may_be_cut,
					     &window_block(&parser->window)->arena))) {
		note_line(parser, ANOMALY_BAD_PAYLOAD, record_text(record));
		ev->kind = EV_OTHER;
		return;
	}
	if (ev->kind == EV_SWITCH)
		damage_check_switch(parser, ev, record->args, record->payload);
	if (ev->kind == EV_NAME && record->args[TASK_TID].number == UNKNOWN)
		record->args[TASK_TID].number = ev->tid;
}

struct error *parser_add_event(struct parser *parser, const struct head *head)
{
	struct block *block = window_block(&parser->window);
	const struct parsed_line *parsed = parser->parsed;
	struct text_type *type = parsed ? parsed->type->type : NULL;

	if (UNLIKELY(head->name.length > LONGEST_EVENT_NAME)) {
		parser_skip_line(parser, head->name);
		return NULL;
	}
	if (head->time_ns != UNKNOWN && !damage_check_time(parser, head)) {
		parser->open = NULL;
		return NULL;
	}
	parser->damage.promised--;
	if (UNLIKELY(!type)) {
		TRY(text_types_find(&parser->types, head, &type));
		if (parsed)
			parsed->type->type = type;
	}
	parser_name_task(parser, head);

	size_t arg_count = type->plan.arg_count;
	struct record *record =
		parsed ? parsed->record : record_create(&block->arena, head, arg_count);
	struct event *ev = add(parser, head, type->type, record->args);

	ev->source = record;
	if (arg_count && parser->trace->request.kinds & KIND(ev->kind))
		decode(parser, type, record, ev);
	else if (arg_count)
		ev->kind = EV_OTHER;
	if (UNLIKELY(parser->may_be_cut))
		damage_check_last_line(parser);

	// Only a recording of whole CPUs has events of the idle task.
	if (UNLIKELY(parser->trace->scope == SCOPE_UNKNOWN) && head->tid == 0)
		parser->trace->scope = SCOPE_SYSTEM;
	parser->kinds_seen |= KIND(type->type->kind);
	parser->time_ns = ev->time_ns;
	parser->open = record;
	parser->open_block = block;
	parser->open_frames = 0;
	return NULL;
}

// Whether the events of this type need nothing but `parser_add_event`.
static bool is_plain_type(const struct parser *parser, const struct chunk_type *type)
{
	return type->type && type->name.data[0] != 'P' && !type->type->is_stack &&
	       !type->type->is_message && type->type->type->kind != EV_NAME &&
	       parser->kinds_seen & KIND(type->type->type->kind);
}

// All this may be in another core's cache.
static ALWAYS_INLINE void prefetch_after(const struct parser *parser,
					 const struct parsed_line *line,
					 const struct parsed_line *end)
{
	enum { LINES = 16 };

	if (end - line <= 2 * LINES)
		return;
	__builtin_prefetch(line + 2 * LINES);
	__builtin_prefetch((const char *)(line + 2 * LINES) + 64);
	if (line[LINES].record)
		prefetch_bytes(line[LINES].record->args, 2 * 64);
	if (UNLIKELY(!line[LINES].same_name_back))
		__builtin_prefetch(line[LINES].start);
	if (LIKELY(parser->tasks.count <= MAP_ENTRIES_IN_CACHE))
		return;
	if (!line[LINES].same_name_back)
		map_prefetch(&parser->tasks, (uint64_t)line[LINES].head.tid);
	if (!line[LINES / 2].same_name_back)
		prefetch_bytes(map_get(&parser->tasks, (uint64_t)line[LINES / 2].head.tid)
				       ?: parser,
			       sizeof(struct named_task));
}

const struct parsed_line *parser_add_plain_lines(struct parser *parser,
						 const struct parsed_line *line,
						 const struct parsed_line *end)
{
	const struct parsed_line *first = line;
	bool is_perf = parser->layout.dialect == DIALECT_PERF;

	for (const char *at = line->start; line < end && line->start == at; at = line++->next) {
		const struct head *head = &line->head;
		struct chunk_type *own = line->type;

		prefetch_after(parser, line, end);
		if (UNLIKELY(!own ||
			     !(own->is_plain || (own->is_plain = is_plain_type(parser, own))) ||
			     (own->is_wanted && !line->is_decoded) || !head->time_ns ||
			     head->is_raw_clock ||
			     !damage_expects_time(&parser->damage, head->time_ns)))
			break;

		struct text_type *type = own->type;
		const struct event_type *shown = type->type;

		if (UNLIKELY(parser->trace->scope == SCOPE_UNKNOWN) &&
		    ((is_perf && shown->kind == EV_SWITCH) || !head->tid))
			break;
		damage_pass_time(&parser->damage, head->time_ns, ++parser->line_number);
		if (UNLIKELY(line->same_name_back - 1U >= (size_t)(line - first)))
			parser_name_task(parser, head);

		struct event *ev = add(parser, head, shown, line->record->args);

		ev->source = line->record;
		parser->time_ns = ev->time_ns;
		parser->saw_binary |= is_perf & line->ends_in_bracket;
		if (!own->is_wanted) {
			ev->kind = type->plan.arg_count ? EV_OTHER : ev->kind;
			continue;
		}
		type->plan.last_form = line->form;
		if (ev->kind == EV_SWITCH)
			damage_check_switch(parser, ev, line->record->args, line->record->payload);
	}
	if (line == first)
		return line;
	parser->damage.promised -= line - first;
	parser->open = is_perf ? line[-1].record : NULL;
	parser->open_block = window_block(&parser->window);
	parser->open_frames = 0;
	parser->is_double_spaced = false;
	return line;
}

void parser_extend_stack(struct parser *parser, struct str line)
{
	struct str *stack = &parser->open->stack;
	struct buffer *spill = &parser->open_block->spill;

	if (UNLIKELY(parser->open_frames > LIMIT_STACK_DEPTH || stack->length > MOST_STACK_BYTES)) {
		note_line(parser, ANOMALY_BAD_LINE, line);
	} else if (LIKELY(parser->open_block == window_block(&parser->window))) {
		*stack = scan_span(stack->data ? stack->data : line.data, line.data + line.length);
	} else {
		if (!spill->length)
			buffer_str(spill, *stack);
		if (spill->length)
			buffer_char(spill, '\n');
		buffer_str(spill, line);
		memset(buffer_reserve(spill, LINE_SLACK), 0, LINE_SLACK);
		*stack = (struct str){spill->data, spill->length};
	}
}

void parser_add_frame(struct parser *parser, struct str line)
{
	parser->trace->has_stacks = true;
	parser->open_frames++;
	parser_extend_stack(parser, line);
}
