#include "readers/text/chunks.h"

static bool read_chunk(void *self, size_t slot)
{
	struct chunks *chunks = self;
	struct chunk *chunk = &chunks->slots[slot];

	chunk->failure = lines_next_chunk(&chunks->lines, &chunk->text);
	chunk->is_last = chunks->lines.at_end;
	return !chunk->failure && !chunk->is_last;
}

static void parse_chunk(void *self, size_t slot, size_t thread)
{
	struct line_parser *parser = &((struct chunks *)self)->parsers[thread];
	struct chunk *chunk = &((struct chunks *)self)->slots[slot];

	chunk->lines.count = 0;
	arena_reset(&chunk->records);
	if (chunk->failure)
		return;
	damage_strip_colours(&chunk->text);
	chunk->has_zeros = memchr(chunk->text.data, 0, chunk->text.length);
	if (!chunk->has_zeros && layout_has_plain_lines(&parser->layout))
		line_parser_run(parser, (struct str){chunk->text.data, chunk->text.length},
				&chunk->lines, &chunk->records);
}

void chunks_init(struct chunks *chunks, const struct trace *trace, struct layout layout)
{
	static const struct pipeline_stages plain = {CHUNK_SLOTS, .lead_in = 2, read_chunk,
						     parse_chunk},
					    compressed = {CHUNK_SLOTS, .lead_in = 2, read_chunk,
							  parse_chunk, .fills_apart = true};

	for (size_t i = 0; i < COUNT_OF(chunks->parsers); i++)
		chunks->parsers[i] = (struct line_parser){layout, trace->request.kinds};
	lines_init(&chunks->lines, trace->input);
	pipeline_init(&chunks->pipeline, input_is_seekable(trace->input) ? &plain : &compressed,
		      chunks, input_may_block(trace->input), trace->request.offload);
}

void chunks_deinit(struct chunks *chunks)
{
	pipeline_stop(&chunks->pipeline);
	lines_deinit(&chunks->lines);
	for (struct chunk *chunk = chunks->slots; chunk < chunks->slots + CHUNK_SLOTS; chunk++) {
		buffer_deinit(&chunk->text);
		arena_deinit(&chunk->records);
		free(chunk->lines.items);
		error_destroy(chunk->failure);
	}
	for (size_t i = 0; i < COUNT_OF(chunks->parsers); i++)
		line_parser_deinit(&chunks->parsers[i]);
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
