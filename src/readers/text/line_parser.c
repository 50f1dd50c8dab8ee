#include "readers/text/line_parser.h"

#include "base/name_equal.h"
#include "readers/text/event_templates.h"

enum { AHEAD = 8 }; // lines

void line_parser_deinit(struct line_parser *parser)
{
	for (size_t shape = 0; shape < COUNT_OF(parser->names); shape++) {
		intern_deinit(&parser->names[shape]);
		free(parser->types[shape].items);
	}
	arena_deinit(&parser->plans);
	head_templates_deinit(&parser->heads);
	templates_destroy(parser->events);
}

bool layout_has_plain_lines(const struct layout *layout)
{
	return layout->page == PAGE_NONE &&
	       (layout->dialect != DIALECT_PERF || layout->columns.anchor == ANCHOR_TIME);
}

static struct chunk_type *find_type(struct line_parser *parser, const struct head *head)
{
	enum { MOST_TYPES = 1024 };
	struct intern *names = &parser->names[head->shape];
	uint32_t id;

	if (LIKELY(intern_find(names, head->name, &id)))
		return parser->types[head->shape].items[id];
	if (names->texts.count == MOST_TYPES || head->name.length > LONGEST_EVENT_NAME)
		return NULL;

	struct chunk_type *type = ARENA_NEW(&parser->plans, struct chunk_type);

	id = intern_id(names, head->name);
	text_plan_init(&type->plan, &parser->plans, parser->layout.dialect, head);
	type->name = intern_text(names, id);
	type->is_wanted = type->plan.arg_count && parser->kinds & KIND(type->plan.meaning.kind);
	return ARRAY_AT(parser->types[head->shape], id) = type;
}

static ALWAYS_INLINE void add_record(struct parsed_line *line, struct arena *records)
{
	line->record = record_create(records, &line->head, line->type->plan.arg_count);
	__builtin_prefetch((char *)line->record + AHEAD * 128, 1);
	__builtin_prefetch((char *)line->record + AHEAD * 128 + 64, 1);
}

static void learn(struct line_parser *parser, struct str text, const struct parsed_line *line)
{
	struct chunk_type *type = line->type;
	struct event_template template;

	if (!event_template_init(&template, text, &line->head, type->name) ||
	    (type->is_wanted &&
	     !(line->is_decoded &&
	       event_template_place_args(&template, text, &type->plan, line->record))))
		return;
	template.type = type;
	templates_add(parser->events, &template);
}

// `text` follows the time. False if it is no event's.
static NEVER_INLINE bool parse_event(struct line_parser *parser, struct str text,
				     struct parsed_line *line, struct arena *records)
{
	enum dialect dialect = parser->layout.dialect;

	if (dialect == DIALECT_PERF)
		perf_event_parse(text, &line->head);
	else if (!ftrace_event_parse(text, &line->head))
		return false;

	struct chunk_type *type = line->type =
		line->head.name.length ? find_type(parser, &line->head) : NULL;

	line->record = NULL;
	if (!type)
		return true;
	add_record(line, records);
	if (type->is_wanted) {
		line->is_decoded =
			record_decode(line->record, &type->plan, dialect, false, records);
		line->form = type->plan.last_form;
	}
	if (templates_want(parser->events))
		learn(parser, text, line);
	return true;
}

static ALWAYS_INLINE bool recall_event(struct line_parser *parser, struct str text,
				       struct parsed_line *line, struct arena *records)
{
	const struct event_template *template = templates_find(parser->events, text);

	if (UNLIKELY(!template || !event_template_read_head(template, text, &line->head)))
		return false;
	line->type = template->type;
	add_record(line, records);
	line->is_decoded = true;
	line->form = template->form;
	if (template->form)
		event_template_read_args(template, text, &line->type->plan, line->record->args,
					 records);
	return true;
}

// Accepts only lines that the parser would take for events in any state.
static ALWAYS_INLINE const char *parse_columns(struct line_parser *parser, struct str text,
					       struct head *head)
{
	bool is_perf = parser->layout.dialect == DIALECT_PERF;

	if (!text.length || text.data[0] == '#' || text.data[0] == '\t' ||
	    (!is_perf && text.data[text.length - 1] == '\\'))
		return NULL;

	const char *colon = head_recall(&parser->heads, text, head);

	if (LIKELY(colon))
		return colon;
	return is_perf ? perf_columns_parse(text, parser->layout.columns, &parser->heads, head)
		       : ftrace_columns_parse(text, &parser->heads, head);
}

// The parser would have to fetch the text from this core's cache to see that.
static ALWAYS_INLINE uint16_t find_same_name(struct line_parser *parser, const parsed_lines *lines,
					     const struct head *head)
{
	uint32_t *namer = &parser->namers[(uint32_t)head->tid % COUNT_OF(parser->namers)];
	const struct head *earlier = *namer < lines->count ? &lines->items[*namer].head : NULL;
	size_t back = lines->count - *namer;

	*namer = (uint32_t)lines->count;
	return earlier && back <= UINT16_MAX && earlier->tid == head->tid &&
			       earlier->pid == head->pid && name_equal(earlier->task, head->task)
		       ? (uint16_t)back
		       : 0;
}

void line_parser_run(struct line_parser *parser, struct str all, parsed_lines *lines,
		     struct arena *records)
{
	const char *at = all.data, *end = at + all.length;

	if (!parser->events)
		parser->events =
			templates_create(LONG_TEMPLATE_BYTES, sizeof(struct event_template),
					 parser->heads.is_portable);
	for (struct str text; at < end && chunk_split_line(&at, end, &text);) {
		ARRAY_RESERVE(*lines, lines->count + 1);

		struct parsed_line *line = &lines->items[lines->count];

		// The consumer's core read these last.
		__builtin_prefetch(line + AHEAD, 1);
		__builtin_prefetch((char *)(line + AHEAD) + 64, 1);

		const char *colon = parse_columns(parser, text, &line->head);

		if (!colon)
			continue;

		struct str event = scan_span(colon + 1, text.data + text.length);

		if (!recall_event(parser, event, line, records) &&
		    !parse_event(parser, event, line, records))
			continue;
		line->same_name_back = find_same_name(parser, lines, &line->head);
		lines->count++;
		line->start = text.data;
		line->next = at;
		line->ends_in_bracket = text.data[text.length - 1] == ')';
	}
}
