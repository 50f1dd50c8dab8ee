#include "report/cpu_profile.h"

struct cpu_profile {
	const struct analysis *profile;
	void *self;
	struct context context; // the job's, but for the options
	struct options options;
};

static struct coverage cpu_profile_coverage(const struct trace *trace)
{
	return trace->names_cpus ? analysis_coverage(analysis_find("profile"), trace)
				 : (struct coverage){false, "CPU numbers", "perf record -a"};
}

// What it asks of the reader, the plain profile has asked for already.
static struct error *cpu_profile_create(struct context *context, void **self)
{
	struct cpu_profile *wrapper = *self = NEW(struct cpu_profile);

	wrapper->profile = analysis_find("profile");
	ARRAY_EACH(option, context->options->given)
		if (strcmp(option->spec->name, "stacks") != 0)
			ARRAY_PUSH(wrapper->options.given, *option);
	options_set(&wrapper->options,
		    option_spec_find(wrapper->profile->manual.options, STR("by")),
		    "cpu,binary,symbol");
	wrapper->context = *context;
	wrapper->context.options = &wrapper->options;
	return wrapper->profile->create(&wrapper->context, &wrapper->self);
}

static struct error *cpu_profile_finish(void *self, struct result *result)
{
	struct cpu_profile *wrapper = self;
	CLEANUP(result_deinit) struct result own = {0};

	TRY(wrapper->profile->finish(wrapper->self, &own));

	struct table *table = TAKE(own.tables.items[0]);

	table->spec.name = "profile_cpus";
	ARRAY_PUSH(result->tables, table);
	return NULL;
}

static void cpu_profile_destroy(void *self)
{
	struct cpu_profile *wrapper = self;

	if (wrapper->self)
		wrapper->profile->destroy(wrapper->self);
	options_deinit(&wrapper->options);
	free(wrapper);
}

const struct analysis cpu_profile_analysis = {
	.manual.name = "profile_cpus",
	.coverage = cpu_profile_coverage,
	.create = cpu_profile_create,
	.finish = cpu_profile_finish,
	.destroy = cpu_profile_destroy,
};
