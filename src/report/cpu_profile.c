#include "report/cpu_profile.h"

#include "analyses/profile/report.h"

static const struct choices by_cpu = {
	.mode = SAMPLES_ON_CPU,
	.by = {.cpu = true, .binary = true, .module = true, .symbol = true}};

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
	struct cpu_profile *self = *out = NEW(struct cpu_profile);

	self->filter = context->filter;
	return sampling_create(context, choices_request(&by_cpu), &self->samples);
}

static struct error *cpu_profile_finish(void *context, struct result *result)
{
	struct cpu_profile *self = context;
	const struct sample_facts *facts = samples_finish(self->samples, self->filter);

	profile_add_table(facts, &by_cpu, result)->spec.name = "profile_cpus";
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
