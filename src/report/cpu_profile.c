#include "report/cpu_profile.h"

#include "analyses/sampling.h"

static const struct column columns[] = {
	{"event", COL_TEXT, ROLE_KEY, 1, .origin = TEXT_EITHER},
	{"samples", COL_COUNT, ROLE_TOTAL, 3},
	{"period", COL_COUNT, ROLE_TOTAL},
	{"time_ns", COL_DURATION, ROLE_TOTAL, 4, "time"},
	{"share", COL_SHARE, ROLE_DETAIL, 1, "self", .bar = true},
	{"cpu", COL_ID, ROLE_KEY, 1, "CPU"},
	{"binary", COL_TEXT, ROLE_KEY, 1},
	{"module", COL_TEXT, ROLE_KEY, 5},
	{"symbol", COL_TEXT, ROLE_KEY, 1},
};
static const struct table_spec cpu_profile_table = {"profile_cpus", "Profile of each CPU",
						    TABLE_COLUMNS(columns)};

struct cpu_profile {
	struct filter *filter;
	struct samples *samples;
};

static struct coverage cpu_profile_coverage(const struct trace *trace)
{
	return trace->names_cpus ? sampling_coverage(trace)
				 : (struct coverage){false, "CPU numbers", "perf record -a"};
}

static struct error *cpu_profile_create(struct context *context, void **out)
{
	const struct samples_request request = {
		.mode = SAMPLES_SELF,
		.by = {.cpu = true, .binary = true, .module = true, .symbol = true}};
	struct cpu_profile *self = *out = NEW(struct cpu_profile);

	self->filter = context->filter;
	return sampling_create(context, request, &self->samples);
}

static struct error *cpu_profile_finish(void *context, struct result *result)
{
	struct cpu_profile *self = context;
	const struct sample_facts *facts = samples_finish(self->samples, self->filter);
	struct table *table = result_add_table(result, &cpu_profile_table);

	ARRAY_EACH(row, facts->rows) {
		const struct sampled_event *event = row->event;
		const struct binary *binary = row->place->binary;

		TABLE_ADD(table, CELL_TEXT(event->name), CELL_INT(row->self.samples),
			  CELL_INT(known_if(!event->lacks_periods, row->self.period)),
			  CELL_INT(sampled_time_ns(event, row->self)),
			  cell_share(sampled_weight(event, row->self),
				     sampled_weight(event, event->all)),
			  CELL_INT(id_or_unknown(row->cpu)), CELL_TEXT(binary->name),
			  CELL_TEXT(binary->module), CELL_TEXT(row->place->symbol));
	}
	return NULL;
}

static void cpu_profile_destroy(void *self)
{
	samples_destroy(((struct cpu_profile *)self)->samples);
	free(self);
}

const struct analysis cpu_profile_analysis = {
	.manual.name = "profile_cpus",
	.coverage = cpu_profile_coverage,
	.create = cpu_profile_create,
	.finish = cpu_profile_finish,
	.destroy = cpu_profile_destroy,
};
