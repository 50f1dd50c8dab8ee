// Traces as text: `perf script`, the kernel's `trace` and `trace_pipe`, `trace-cmd report`, and
// Android's systrace. docs/formats/text.md lists the layouts.
#include "base/units.h"
#include "readers/text/chunks.h"
#include "readers/text/context.h"
#include "readers/text/detect.h"

struct text_state {
	struct chunks chunks;
	struct parser parser;
	bool is_done;
};

static int probe(const struct input *input UNUSED, struct str head)
{
	struct layout layout;

	return layout_detect(head, &layout);
}

static struct error *open_text(struct trace *trace)
{
	struct text_state *self = trace->state = NEW(struct text_state);
	struct layout layout;
	struct str head;

	TRY(input_head(trace->input, &head));
	layout_detect(head, &layout);
	trace->format = layout.dialect == DIALECT_PERF ? "perf-script" : "ftrace-text";
	// perf script prints losses only if asked to, and does not say whether it was.
	trace->omits_losses = layout.dialect == DIALECT_PERF;
	chunks_init(&self->chunks, trace, layout);
	parser_init(&self->parser, trace, layout);
	return NULL;
}

static void close_text(struct trace *trace)
{
	struct text_state *self = trace->state;

	chunks_deinit(&self->chunks);
	parser_deinit(&self->parser);
	free(self);
}

static struct error *read_line(struct parser *parser, struct str line, bool has_zeros)
{
	// The last line may well be whole, unless the compression around it was cut.
	if (UNLIKELY(parser->may_be_cut) && input_damage(parser->trace->input))
		return NULL;
	if (UNLIKELY(has_zeros) && memmem(line.data, line.length, "\0\0", 2)) {
		damage_skip_zeros(parser, line);
		return NULL;
	}
	return parser->layout.dialect == DIALECT_PERF ? parser_read_perf_line(parser, line)
						      : parser_read_ftrace_line(parser, line);
}

static struct error *read_parsed_line(struct parser *parser, struct parsed_line *line)
{
	parser->parsed = line->type ? line : NULL;
	if (parser->layout.dialect == DIALECT_FTRACE)
		return parser_read_ftrace_event(parser, &line->head);
	parser->saw_binary |= line->ends_in_bracket;
	return parser_read_perf_event(parser, &line->head);
}

static struct error *read_chunk(struct parser *parser, struct chunk *chunk)
{
	struct block *block = window_block(&parser->window);
	const char *at = chunk->text.data, *end = at + chunk->text.length;
	struct parsed_line *parsed = chunk->lines.items;
	const struct parsed_line *parsed_end = parsed ? parsed + chunk->lines.count : NULL;
	struct block used = *block;

	block->text = chunk->text;
	block->records = chunk->records;
	chunk->text = used.text;
	chunk->records = used.records;
	while (at < end && !parser->damage.leaves_rest_out) {
		struct str line;

		if (LIKELY(parsed != parsed_end && parsed->start == at)) {
			size_t count = (size_t)(parser_add_plain_lines(parser, parsed, parsed_end) -
						parsed);

			if (!count) {
				parser->line_number++;
				TRY(read_parsed_line(parser, &parsed[count++]));
			}
			parsed += count;
			at = parsed[-1].next;
			continue;
		}
		parser->line_number++;
		parser->parsed = NULL;
		parser->may_be_cut = !chunk_split_line(&at, end, &line);
		TRY(read_line(parser, line, chunk->has_zeros));
	}
	return NULL;
}

// Reads chunks until one has events, which shows that the older block's last stack has ended.
static struct error *fill_window(struct text_state *self)
{
	struct parser *parser = &self->parser;
	struct window *window = &parser->window;

	window_advance(window);
	do {
		struct chunk *chunk;

		TRY(chunks_next(&self->chunks, parser->line_number, &chunk));
		TRY(read_chunk(parser, chunk));
		// Whether damage to the compression is met must not depend on how far threads got.
		while (parser->damage.leaves_rest_out && !chunk->is_last && !chunk->failure)
			chunk = chunks_skip(&self->chunks);
		self->is_done = chunk->is_last || parser->damage.leaves_rest_out;
	} while (window->events.count <= window->older && !self->is_done);

	damage_check_states(parser);
	if (!self->is_done) {
		window_release(window, parser->open != NULL);
		return NULL;
	}
	if (parser->layout.page != PAGE_NONE && !parser->saw_trace)
		return error_remedy(
			error_create(ERR_BAD_DATA, "this page holds no kernel trace"),
			"Record with systrace's sched category, and copy the whole page.");
	if (parser->layout.page == PAGE_IN_TRACE &&
	    !parser->trace->anomalies[ANOMALY_TRUNCATED].count)
		trace_note(parser->trace, ANOMALY_TRUNCATED, 1, "the page ends inside its trace");
	damage_finish(parser);
	window_release_all(window);
	return NULL;
}

static struct error *next_batch(struct trace *trace, struct batch *batch)
{
	struct text_state *self = trace->state;
	struct window *window = &self->parser.window;

	while (window->taken == window->ready && !self->is_done)
		TRY(fill_window(self));
	window_take(window, batch);
	if (trace->has_stacks)
		mark_wakes_by_interrupts(batch);
	batch->is_last = self->is_done && window->taken == window->ready;
	if (window->repeats)
		trace_note(trace, ANOMALY_REPEATED, window->repeats, "at %s s",
			   format_time(window->repeat_ns).text);
	window->repeats = 0;
	return NULL;
}

const struct reader text_reader = {
	.name = "text",
	.description = "text from perf script, ftrace, trace-cmd report or Android systrace",
	.probe = probe,
	.open = open_text,
	.next = next_batch,
	.close = close_text,
};
