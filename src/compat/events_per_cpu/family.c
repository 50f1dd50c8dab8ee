// events_per_cpu.py
#include <inttypes.h>

#include "base/escape.h"
#include "base/output.h"
#include "base/spool.h"
#include "base/units.h"
#include "cli/console.h"
#include "cli/drop_in.h"
#include "compat/common/listener.h"

#define LISTING "events_per_cpu.txt"

struct cpu_events {
	int64_t count;
	struct spool lines;
};

struct event_counts {
	ARRAY(struct cpu_events) cpus;
	ARRAY(struct str) line_ends; // by type id: what follows the time
	struct arena arena;
	int64_t total, without_cpu, span_ns;
};

static void event_counts_deinit(struct event_counts *counts)
{
	ARRAY_EACH(cpu, counts->cpus)
		spool_deinit(&cpu->lines);
	free(counts->cpus.items);
	free(counts->line_ends.items);
	arena_deinit(&counts->arena);
}

static struct str line_end_of(struct event_counts *counts, const struct event_type *type)
{
	SCOPED_BUFFER struct buffer name = {0};
	SCOPED_BUFFER struct buffer text = {0};

	write_full_name(&name, type);
	buffer_text(&text, ", '");
	escape_terminal(&text, buffer_view(&name));
	buffer_text(&text, "')\n");
	return arena_copy(&counts->arena, buffer_view(&text));
}

static struct error *on_event(void *self, UNUSED struct model *model, const struct event *ev)
{
	struct event_counts *counts = self;

	if (ev->cpu == NO_ID) {
		counts->without_cpu++;
		return NULL;
	}

	struct cpu_events *cpu = &ARRAY_AT(counts->cpus, ev->cpu);
	struct str *line_end = &ARRAY_AT(counts->line_ends, ev->type->id);

	if (UNLIKELY(!line_end->data))
		*line_end = line_end_of(counts, ev->type);
	counts->total++;
	cpu->count++;
	buffer_char(&cpu->lines.pending, '(');
	buffer_int(&cpu->lines.pending, ev->time_ns);
	buffer_str(&cpu->lines.pending, *line_end);
	return spool_end_record(&cpu->lines);
}

static struct error *on_finish(void *self, const struct trace *trace)
{
	struct event_counts *counts = self;

	if (strcmp(trace->format, "ctf") != 0)
		return error_remedy(error_create(ERR_BAD_DATA, "it is not a CTF trace"),
				    "`coresift cpus` counts the events of any trace.");
	if (trace->machine_cpus > 0)
		(void)ARRAY_AT(counts->cpus, trace->machine_cpus - 1);
	if (trace->first_ns != UNKNOWN)
		counts->span_ns = trace->last_ns - trace->first_ns;
	return NULL;
}

static struct error *write_listing(struct event_counts *counts, struct buffer *out)
{
	buffer_text(out, "(timestamp, event)\n");
	for (size_t i = 0; i < counts->cpus.count; i++) {
		buffer_format(out, "\n\n\n----------------------\nCPU %zu\n\n", i);
		TRY(spool_drain(&counts->cpus.items[i].lines, out));
	}
	return NULL;
}

// Only a count can be longer than its heading.
static void write_table(const struct event_counts *counts, struct buffer *out)
{
	int width = sizeof("EVENT COUNT") - 1;

	ARRAY_EACH(cpu, counts->cpus) {
		SCOPED_FREE char *count = xformat("%" PRId64, cpu->count);

		width = MAX(width, (int)strlen(count));
	}
	buffer_format(out, "CPU ID  %*s   TRACE EVENT %%\n", width + 2, "EVENT COUNT");
	for (size_t i = 0; i < counts->cpus.count; i++) {
		int64_t count = counts->cpus.items[i].count;
		int hundredths = (int)(count * 10000 / MAX(counts->total, 1));

		buffer_format(out, "%-7zu %*" PRId64 " %10d.%02d %%\n", i, width + 2, count,
			      hundredths / 100, hundredths % 100);
	}
	buffer_format(out, "Total event count: %" PRId64 "\nTotal trace time: %" PRId64 " ns\n",
		      counts->total, counts->span_ns);
}

static struct error *run(struct drop_in_call *call)
{
	CLEANUP(event_counts_deinit) struct event_counts counts = {0};
	SCOPED(output) struct output *listing = NULL;
	SCOPED(output) struct output *table = NULL;

	if (!call->operands.count)
		return drop_in_misuse(call, 1, "name a trace");
	TRY(output_create(LISTING, &listing));
	TRY(listener_run(&(struct listener){&counts, .event = on_event, .finish = on_finish},
			 call->operands.items[0]));
	if (counts.without_cpu)
		console_warn("events without a cpu_id, which count towards the trace time only: %s",
			     format_count(counts.without_cpu).text);
	TRY(write_listing(&counts, &listing->buffer));
	TRY(output_commit(listing));
	TRY(output_create(NULL, &table));
	write_table(&counts, &table->buffer);
	return output_commit(table);
}

const struct drop_in events_per_cpu_drop_ins[] = {
	{
		.called = "events_per_cpu.py",
		.operands = "TRACE",
		.summary = "Count a CTF trace's events on each CPU, and list them in ./" LISTING,
		.run = run,
	},
	{0},
};
