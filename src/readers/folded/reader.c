// Folded stacks, as flame graph tools write them: "main;parse;memcpy 30" on each line. They hold
// totals without times, tasks or CPUs, so each event stands for all the samples of one stack.
#include "base/limits.h"
#include "base/lines.h"
#include "base/units.h"
#include "trace/sample.h"
#include "trace/trace.h"

enum { BATCH_BYTES = 1 << 20, QUOTED_BYTES = 60 };

struct total {
	struct str stack;
	int64_t count;
};

struct state {
	struct lines lines;
	struct event_type *type;
	int64_t samples; // so far
	struct total totals[BATCH_EVENTS];
	struct arena stacks; // of the batch
	ARRAY(struct named_frame) frames; // of the last sample
};

static bool is_remark(struct str line)
{
	return !line.length || line.data[0] == '#';
}

// A count with a fraction, which tools that scale their output write, is rounded.
static bool parse_line(struct str line, struct total *out)
{
	size_t at = line.length;
	int64_t tenths;

	while (at && !is_space(line.data[at - 1]))
		at--;
	out->stack = str_trim(str_head(line, at));
	if (!out->stack.length || !decimal_parse(str_skip(line, at), 1, &tenths))
		return false;
	out->count = tenths / 10 + (tenths % 10 >= 5);
	return true;
}

static int probe(const struct input *input UNUSED, struct str head)
{
	enum { FAIRLY_SURE = 20, FEWEST_FRAMES_IN_LONG_LINE = 16 };
	SCOPED_BUFFER struct buffer text = {0};
	size_t lines = 0, totals = 0, semicolons = 0;
	bool has_stack = false;

	lines_normalize_head(head, &text);
	if (memchr(buffer_view(&text).data, '\0', text.length))
		return 0;
	for (struct str rest = buffer_view(&text), line; str_split(&rest, '\n', &line);) {
		struct total total;

		if (is_remark(line = str_trim(line)))
			continue;
		lines++;
		if (parse_line(line, &total)) {
			totals++;
			has_stack |= str_contains(total.stack, ";");
		}
	}
	for (size_t i = 0; i < text.length; i++)
		semicolons += text.data[i] == ';';
	// The first stack may be longer than the head.
	if (lines == 1 && head.length >= INPUT_HEAD_BYTES)
		return semicolons >= FEWEST_FRAMES_IN_LONG_LINE;
	return has_stack && totals * 2 >= lines ? FAIRLY_SURE : 0;
}

// The tools mark a frame as the kernel's, inlined, compiled just in time or a waker's by a suffix,
// and give one without a symbol as its binary in brackets.
static struct named_frame parse_frame(struct str name)
{
	struct named_frame frame = {.is_inlined = str_ends(name, "_[i]")};

	if (str_ends(name, "_[k]"))
		frame.binary = STR("[kernel.kallsyms]");
	if (frame.is_inlined || frame.binary.data || str_ends(name, "_[j]"))
		name.length -= strlen("_[k]");
	if (!name.length || str_is(name, "[unknown]"))
		return frame;
	if (str_starts(name, "[") && str_ends(name, "]") && !frame.binary.data)
		frame.binary = name;
	else
		frame.symbol = name;
	return frame;
}

static bool get_sample(const struct event *ev, struct sample *out)
{
	struct state *self = ev->type->reader_data;
	const struct total *total = ev->source;
	const char *start = total->stack.data, *end = start + total->stack.length;

	for (self->frames.count = 0; self->frames.count < LIMIT_STACK_DEPTH;) {
		const char *separator = memrchr(start, ';', (size_t)(end - start));
		const char *name = separator ? separator + 1 : start;

		ARRAY_PUSH(self->frames,
			   parse_frame(str_trim((struct str){name, (size_t)(end - name)})));
		if (!(end = separator))
			break;
	}
	out->count = total->count;
	out->period = UNKNOWN;
	out->frames = self->frames.items;
	out->frame_count = self->frames.count;
	out->has_stack = true;
	out->cut_depth = end ? LIMIT_STACK_DEPTH : 0;
	return true;
}

static void put_fields(const struct event *ev, struct field_sink *sink)
{
	const struct total *total = ev->source;

	field_put_int(sink, STR("samples"), total->count);
	field_put_text(sink, STR("stack"), total->stack);
}

static struct error *open_trace(struct trace *trace)
{
	static const struct event_ops ops = {put_fields, get_sample};
	struct state *self = trace->state = NEW(struct state);

	lines_init(&self->lines, trace->input);
	TRY(trace_add_type(trace, STR("samples"), EV_SAMPLE, &self->type));
	self->type->ops = &ops;
	self->type->reader_data = self;
	trace->has_stacks = true;
	return NULL;
}

static void close_trace(struct trace *trace)
{
	struct state *self = trace->state;

	lines_deinit(&self->lines);
	arena_deinit(&self->stacks);
	free(self->frames.items);
	free(self);
}

// Returns the bytes that it took.
static size_t add_line(struct trace *trace, struct batch *batch, struct str line)
{
	struct state *self = trace->state;
	struct total *total = &self->totals[batch->count];

	if (!parse_line(line, total) || total->count > INT64_MAX - self->samples) {
		trace_note(trace, ANOMALY_BAD_LINE, 1, "line %s: '%.*s%s'",
			   format_count((int64_t)self->lines.number).text,
			   STR_ARGS(str_head(line, QUOTED_BYTES)),
			   line.length > QUOTED_BYTES ? "..." : "");
		return 0;
	}
	if (!total->count)
		return 0;
	total->stack = arena_copy(&self->stacks, total->stack);
	self->samples += total->count;
	trace->events += total->count - 1;
	self->type->count += total->count - 1;
	batch->events[batch->count++] = (struct event){.type = self->type,
						       .args = total,
						       .source = total,
						       .tid = NO_ID,
						       .pid = NO_ID,
						       .cpu = NO_ID,
						       .kind = EV_SAMPLE,
						       .flags = EVENT_UNTIMED};
	return total->stack.length;
}

static struct error *next_batch(struct trace *trace, struct batch *batch)
{
	struct state *self = trace->state;

	arena_reset(&self->stacks);
	for (size_t bytes = 0; batch->count < BATCH_EVENTS && bytes < BATCH_BYTES;) {
		struct str line;

		TRY(lines_next(&self->lines, &line));
		if (!line.data)
			break;
		if (!is_remark(line = str_trim(line)))
			bytes += add_line(trace, batch, line);
	}
	return NULL;
}

const struct reader folded_reader = {
	.name = "folded",
	.description = "folded stacks, as flame graph tools write them",
	.omits_losses = true,
	.probe = probe,
	.open = open_trace,
	.next = next_batch,
	.close = close_trace,
};
