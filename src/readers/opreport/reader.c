// OProfile's reports. They hold totals without times: each event stands for all the samples of one
// symbol in one column.
#include "base/intern.h"
#include "base/units.h"
#include "readers/opreport/listing.h"
#include "trace/sample.h"

struct total {
	struct named_frame frame;
	struct str application;
	int64_t count, period;
};

struct state {
	struct opreport report;
	ARRAY(struct event_type *) types; // by column
	struct opreport_row row;
	size_t column; // the next of that row
	int64_t samples; // so far
	struct total totals[BATCH_EVENTS];
	struct arena names; // of the batch
};

static int probe(const struct input *input UNUSED, struct str head)
{
	return opreport_detect(head) ? 90 : 0;
}

static void put_fields(const struct event *ev, struct field_sink *sink)
{
	const struct total *total = ev->source;

	field_put_int(sink, STR("samples"), total->count);
	if (total->application.data)
		field_put_text(sink, STR("application"), total->application);
	if (total->frame.binary.data)
		field_put_text(sink, STR("binary"), total->frame.binary);
	if (total->frame.symbol.data)
		field_put_text(sink, STR("symbol"), total->frame.symbol);
}

static bool get_sample(const struct event *ev, struct sample *out)
{
	const struct total *total = ev->source;

	out->count = total->count;
	out->period = total->period;
	out->application = total->application;
	out->frames = &total->frame;
	out->frame_count = 1;
	return true;
}

// One event may be counted twice, with different unit masks, and must then keep two names.
static struct error *add_type(struct trace *trace, struct intern *names, size_t column,
			      struct event_type **out)
{
	static const struct event_ops ops = {put_fields, get_sample};
	const struct state *self = trace->state;
	struct str name = self->report.columns.items[column].event;
	size_t count = names->texts.count;

	if (!name.length)
		name = STR("samples");
	if (intern_id(names, name) != count)
		name = arena_format(&trace->arena, "%.*s#%zu", STR_ARGS(name), column + 1);
	TRY(trace_add_type(trace, name, EV_SAMPLE, out));
	(*out)->ops = &ops;
	return NULL;
}

static struct error *open_trace(struct trace *trace)
{
	struct state *self = trace->state = NEW(struct state);
	CLEANUP(intern_deinit) struct intern names = {0};
	struct event_type *type = NULL;

	TRY(opreport_init(&self->report, trace->input, trace));
	for (size_t i = 0; i < self->report.columns.count; i++) {
		if (!type || self->report.has_event_columns)
			TRY(add_type(trace, &names, i, &type));
		ARRAY_PUSH(self->types, type);
	}
	return NULL;
}

static void close_trace(struct trace *trace)
{
	struct state *self = trace->state;

	opreport_deinit(&self->report);
	arena_deinit(&self->names);
	free(self->types.items);
	free(self);
}

static int32_t cpu_of(const struct opreport *report, size_t column)
{
	if (report->columns.items[column].is_labelled)
		return report->columns.items[column].cpu;
	return report->columns.count > 1 && !report->has_event_columns && !report->has_other_columns
		       ? (int32_t)column
		       : NO_ID;
}

static void add_event(struct trace *trace, struct batch *batch, const struct total *named)
{
	struct state *self = trace->state;
	struct total *total = &self->totals[batch->count];
	struct event_type *type = self->types.items[self->column];
	int64_t period = self->report.columns.items[self->column].period;

	*total = *named;
	total->count = self->row.counts[self->column];
	if (total->count > INT64_MAX - self->samples) {
		trace_note(trace, ANOMALY_BAD_LINE, 1, "line %s: more samples than can be counted",
			   format_count((int64_t)self->report.lines.number).text);
		return;
	}
	if (period == UNKNOWN || __builtin_mul_overflow(total->count, period, &total->period))
		total->period = UNKNOWN;
	self->samples += total->count;
	trace->events += total->count - 1;
	type->count += total->count - 1;
	batch->events[batch->count++] = (struct event){.type = type,
						       .args = total,
						       .source = total,
						       .tid = NO_ID,
						       .pid = NO_ID,
						       .cpu = cpu_of(&self->report, self->column),
						       .kind = EV_SAMPLE,
						       .flags = EVENT_UNTIMED};
}

static struct total copy_names(struct arena *arena, const struct opreport_row *row)
{
	struct total total = {.application = arena_copy(arena, opreport_application(row))};

	total.frame.binary = row->image.data ? arena_copy(arena, row->image) : total.application;
	if (!str_is(row->symbol, "(no symbols)"))
		total.frame.symbol = arena_copy(arena, row->symbol);
	return total;
}

static struct error *next_batch(struct trace *trace, struct batch *batch)
{
	struct state *self = trace->state;

	while (batch->count < BATCH_EVENTS) {
		if (!batch->count)
			arena_reset(&self->names);
		if (!self->column)
			TRY(opreport_next(&self->report, &self->row));
		if (!self->row.counts)
			break;

		size_t before = batch->count;
		struct total named = copy_names(&self->names, &self->row);

		for (; self->column < self->types.count && batch->count < BATCH_EVENTS;
		     self->column++)
			if (self->row.counts[self->column])
				add_event(trace, batch, &named);
		self->column %= self->types.count;
		// Rows of zeros must not fill the batch's memory.
		if (before && batch->count == before)
			break;
	}
	return NULL;
}

const struct reader opreport_reader = {
	.name = "opreport",
	.description = "text from OProfile's opreport -l or -c",
	.omits_losses = true,
	.probe = probe,
	.open = open_trace,
	.next = next_batch,
	.close = close_trace,
};
