// Traces as text: `perf script`, the kernel's `trace` and `trace_pipe`, `trace-cmd report`, and
// Android's systrace. docs/formats/text.md lists the layouts.
#include "base/lines.h"
#include "base/units.h"
#include "readers/text/context.h"
#include "readers/text/detect.h"

struct text_state {
	struct lines lines;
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
	lines_init(&self->lines, trace->input);
	parser_init(&self->parser, trace, layout);
	return NULL;
}

static void close_text(struct trace *trace)
{
	struct text_state *self = trace->state;

	lines_deinit(&self->lines);
	parser_deinit(&self->parser);
	free(self);
}

static struct error *parse_chunk(struct parser *parser, struct buffer *chunk)
{
	damage_strip_colours(chunk);

	const char *at = chunk->data, *end = at + chunk->length;
	bool has_zeros = memchr(at, 0, chunk->length);

	while (at < end && !parser->damage.leaves_rest_out) {
		const char *line_end = memchr(at, '\n', (size_t)(end - at));
		struct str line = scan_span(at, line_end ? line_end : end);

		at += line.length + (line_end != NULL);
		while (line.length && is_space(line.data[line.length - 1]))
			line.length--;
		parser->line_number++;
		parser->may_be_cut = !line_end;
		// The last line may well be whole, unless the compression around it was cut.
		if (UNLIKELY(!line_end) && input_damage(parser->trace->input))
			break;
		if (UNLIKELY(has_zeros) && memmem(line.data, line.length, "\0\0", 2))
			damage_skip_zeros(parser, line);
		else if (parser->layout.dialect == DIALECT_PERF)
			TRY(parser_read_perf_line(parser, line));
		else
			TRY(parser_read_ftrace_line(parser, line));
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
		self->lines.number = parser->line_number;
		TRY(lines_next_chunk(&self->lines, &window_block(window)->text));
		TRY(parse_chunk(parser, &window_block(window)->text));
		self->is_done = self->lines.at_end || parser->damage.leaves_rest_out;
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
