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

struct census {
	ARRAY(struct cpu_events) cpus;
	ARRAY(struct str) line_ends; // by type id: what follows the time
	struct arena arena;
	int64_t total, without_cpu, span_ns;
};

static void census_deinit(struct census *census)
{
	ARRAY_EACH(cpu, census->cpus)
		spool_deinit(&cpu->lines);
	free(census->cpus.items);
	free(census->line_ends.items);
	arena_deinit(&census->arena);
}

static struct str line_end_of(struct census *census, const struct event_type *type)
{
	SCOPED_BUFFER struct buffer name = {0};
	SCOPED_BUFFER struct buffer text = {0};

	write_full_name(&name, type);
	buffer_text(&text, ", '");
	escape_terminal(&text, buffer_view(&name));
	buffer_text(&text, "')\n");
	return arena_copy(&census->arena, buffer_view(&text));
}

static struct error *on_event(void *self, UNUSED struct model *model, const struct event *ev)
{
	struct census *census = self;

	if (ev->cpu == NO_ID) {
		census->without_cpu++;
		return NULL;
	}

	struct cpu_events *cpu = &ARRAY_AT(census->cpus, ev->cpu);
	struct str *line_end = &ARRAY_AT(census->line_ends, ev->type->id);

	if (UNLIKELY(!line_end->data))
		*line_end = line_end_of(census, ev->type);
	census->total++;
	cpu->count++;
	buffer_char(&cpu->lines.pending, '(');
	buffer_int(&cpu->lines.pending, ev->time_ns);
	buffer_str(&cpu->lines.pending, *line_end);
	return spool_end_record(&cpu->lines);
}

static struct error *on_finish(void *self, const struct trace *trace)
{
	struct census *census = self;

	if (strcmp(trace->format, "ctf") != 0)
		return error_remedy(error_create(ERR_BAD_DATA, "it is not a CTF trace"),
				    "`coresift cpus` counts the events of any trace.");
	if (trace->machine_cpus > 0)
		(void)ARRAY_AT(census->cpus, trace->machine_cpus - 1);
	if (trace->first_ns != UNKNOWN)
		census->span_ns = trace->last_ns - trace->first_ns;
	return NULL;
}

static struct error *write_listing(struct census *census, struct buffer *out)
{
	buffer_text(out, "(timestamp, event)\n");
	for (size_t i = 0; i < census->cpus.count; i++) {
		buffer_format(out, "\n\n\n----------------------\nCPU %zu\n\n", i);
		TRY(spool_drain(&census->cpus.items[i].lines, out));
	}
	return NULL;
}

// Only a count can be longer than its heading.
static void write_table(const struct census *census, struct buffer *out)
{
	int width = sizeof("EVENT COUNT") - 1;

	ARRAY_EACH(cpu, census->cpus) {
		SCOPED_FREE char *count = xformat("%" PRId64, cpu->count);

		width = MAX(width, (int)strlen(count));
	}
	buffer_format(out, "CPU ID  %*s   TRACE EVENT %%\n", width + 2, "EVENT COUNT");
	for (size_t i = 0; i < census->cpus.count; i++) {
		int64_t count = census->cpus.items[i].count;
		int hundredths = (int)(count * 10000 / MAX(census->total, 1));

		buffer_format(out, "%-7zu %*" PRId64 " %10d.%02d %%\n", i, width + 2, count,
			      hundredths / 100, hundredths % 100);
	}
	buffer_format(out, "Total event count: %" PRId64 "\nTotal trace time: %" PRId64 " ns\n",
		      census->total, census->span_ns);
}

static struct error *run(struct drop_in_call *call)
{
	CLEANUP(census_deinit) struct census census = {0};
	SCOPED(output) struct output *listing = NULL;
	SCOPED(output) struct output *table = NULL;

	if (!call->operands.count)
		return drop_in_misuse(call, 1, "name a trace");
	TRY(output_create(LISTING, &listing));
	TRY(listener_run(&(struct listener){&census, .event = on_event, .finish = on_finish},
			 call->operands.items[0]));
	if (census.without_cpu)
		console_warn("events without a cpu_id, which count towards the trace time only: %s",
			     format_count(census.without_cpu).text);
	TRY(write_listing(&census, &listing->buffer));
	TRY(output_commit(listing));
	TRY(output_create(NULL, &table));
	write_table(&census, &table->buffer);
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
