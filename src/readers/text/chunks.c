#include "readers/text/chunks.h"

enum { AHEAD = 8 }; // lines

static bool read_chunk(void *self, size_t slot)
{
	struct chunks *chunks = self;
	struct chunk *chunk = &chunks->slots[slot];

	chunk->failure = lines_next_chunk(&chunks->lines, &chunk->text);
	chunk->is_ahead = pipeline_runs_ahead(&chunks->pipeline);
	chunk->is_last = chunks->lines.at_end;
	return !chunk->failure && !chunk->is_last;
}

static struct chunk_type *find_type(const struct chunks *chunks, struct chunk *chunk,
				    const struct head *head)
{
	enum { MOST_TYPES = 1024 };
	struct intern *names = &chunk->names[head->shape];
	uint32_t id;

	if (LIKELY(intern_find(names, head->name, &id)))
		return chunk->types[head->shape].items[id];
	if (names->texts.count == MOST_TYPES || head->name.length > LONGEST_EVENT_NAME)
		return NULL;

	struct chunk_type *type = ARENA_NEW(&chunk->plans, struct chunk_type);

	text_plan_init(&type->plan, &chunk->plans, chunks->layout.dialect, head);
	type->is_wanted = type->plan.arg_count && chunks->kinds & KIND(type->plan.meaning.kind);
	return ARRAY_AT(chunk->types[head->shape], intern_id(names, head->name)) = type;
}

// Accepts only lines that the parser would take for events in any state.
static bool parse_head(const struct layout *layout, struct head_memo *memo, struct str line,
		       struct head *head)
{
	if (!line.length || line.data[0] == '#' || line.data[0] == '\t')
		return false;
	if (layout->dialect == DIALECT_PERF)
		return perf_head_parse(line, layout->columns, memo, head);
	return line.data[line.length - 1] != '\\' && ftrace_head_parse(line, memo, head);
}

static void parse_payload(const struct chunks *chunks, struct chunk *chunk,
			  struct parsed_line *line)
{
	struct chunk_type *type = line->type;

	line->record = record_create(&chunk->records, &line->head, type->plan.arg_count);
	__builtin_prefetch((char *)line->record + AHEAD * 128, 1);
	__builtin_prefetch((char *)line->record + AHEAD * 128 + 64, 1);
	if (!type->is_wanted)
		return;
	line->is_decoded = record_decode(line->record, &type->plan, chunks->layout.dialect, false,
					 &chunk->records);
	line->form = type->plan.last_form;
}

static void parse_lines(const struct chunks *chunks, struct chunk *chunk)
{
	const char *at = chunk->text.data, *end = at + chunk->text.length;

	for (struct str text; at < end && chunk_split_line(&at, end, &text);) {
		ARRAY_RESERVE(chunk->lines, chunk->lines.count + 1);

		struct parsed_line *line = &chunk->lines.items[chunk->lines.count];

		// The consumer's core read these last.
		__builtin_prefetch(line + AHEAD, 1);
		__builtin_prefetch((char *)(line + AHEAD) + 64, 1);
		if (!parse_head(&chunks->layout, &chunk->memo, text, &line->head))
			continue;
		chunk->lines.count++;
		line->start = text.data;
		line->next = at;
		line->ends_in_bracket = str_ends(text, ")");
		line->type = line->head.name.length ? find_type(chunks, chunk, &line->head) : NULL;
		if (LIKELY(line->type))
			parse_payload(chunks, chunk, line);
	}
}

static void parse_chunk(void *self, size_t slot)
{
	const struct layout *layout = &((struct chunks *)self)->layout;
	struct chunk *chunk = &((struct chunks *)self)->slots[slot];

	chunk->lines.count = 0;
	arena_reset(&chunk->records);
	if (chunk->failure)
		return;
	damage_strip_colours(&chunk->text);
	chunk->has_zeros = memchr(chunk->text.data, 0, chunk->text.length);
	if (chunk->is_ahead && !chunk->has_zeros && layout->page == PAGE_NONE &&
	    (layout->dialect != DIALECT_PERF || layout->columns.anchor == ANCHOR_TIME))
		parse_lines(self, chunk);
}

void chunks_init(struct chunks *chunks, const struct trace *trace, struct layout layout)
{
	static const struct pipeline_stages stages = {CHUNK_SLOTS, .lead_in = 2, read_chunk,
						      parse_chunk};

	chunks->layout = layout;
	chunks->kinds = trace->request.kinds;
	lines_init(&chunks->lines, trace->input);
	pipeline_init(&chunks->pipeline, &stages, chunks, input_may_block(trace->input),
		      trace->request.offload);
}

void chunks_deinit(struct chunks *chunks)
{
	pipeline_stop(&chunks->pipeline);
	lines_deinit(&chunks->lines);
	for (struct chunk *chunk = chunks->slots; chunk < chunks->slots + CHUNK_SLOTS; chunk++) {
		buffer_deinit(&chunk->text);
		arena_deinit(&chunk->records);
		arena_deinit(&chunk->plans);
		free(chunk->lines.items);
		error_destroy(chunk->failure);
		for (size_t shape = 0; shape < COUNT_OF(chunk->names); shape++) {
			intern_deinit(&chunk->names[shape]);
			free(chunk->types[shape].items);
		}
	}
}

struct chunk *chunks_skip(struct chunks *chunks)
{
	return &chunks->slots[pipeline_next(&chunks->pipeline)];
}

struct error *chunks_next(struct chunks *chunks, uint64_t line_number, struct chunk **out)
{
	struct chunk *chunk = *out = chunks_skip(chunks);

	if (!chunk->failure || !chunks->lines.met_long_line)
		return TAKE(chunk->failure);
	// Only the parser counts lines.
	chunks->lines.number = line_number;
	return lines_too_long(&chunks->lines);
}
