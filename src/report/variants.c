#include "report/variants.h"

static const struct column warning_columns[] = {{"text", COL_TEXT, .origin = TEXT_SENTENCE}};
static const struct table_spec warnings_table = {"warnings", TABLE_COLUMNS(warning_columns)};

struct running_variant {
	const struct analysis *analysis;
	const struct page_variant *variant;
	struct options options;
	void *self;
};

struct variants {
	struct context *context;
	const struct options *shared; // the context's own, while a variant's stand in their place
	ARRAY(struct running_variant *) running;
};

static struct error *start(struct variants *variants, const struct analysis *analysis,
			   const struct page_variant *variant)
{
	struct running_variant *running = NEW(struct running_variant);
	const char *flag = analysis->page.flag;

	*running = (struct running_variant){.analysis = analysis, .variant = variant};
	ARRAY_PUSH(variants->running, running);
	ARRAY_EACH(option, variants->shared->given)
		if (variant->has_all_tables || !flag || strcmp(option->spec->name, flag) != 0)
			ARRAY_PUSH(running->options.given, *option);
	options_set(&running->options,
		    option_spec_find(analysis->manual.options, str_from(variant->option)),
		    variant->value ?: "");
	variants->context->options = &running->options;

	struct error *err = analysis->create(variants->context, &running->self);

	variants->context->options = variants->shared;
	return err;
}

static struct error *variants_create(struct context *context, void **self)
{
	struct variants *variants = *self = NEW(struct variants);

	variants->context = context;
	variants->shared = context->options;
	for (const struct analysis *const *analysis = analyses; *analysis; analysis++)
		for (const struct page_variant *variant = (*analysis)->page.variants;
		     variant && variant->suffix; variant++)
			TRY(start(variants, *analysis, variant));
	return NULL;
}

static void variants_destroy(void *self)
{
	struct variants *variants = self;

	ARRAY_EACH(running, variants->running) {
		if ((*running)->self && (*running)->analysis->destroy)
			(*running)->analysis->destroy((*running)->self);
		options_deinit(&(*running)->options);
		free(*running);
	}
	free(variants->running.items);
	free(variants);
}

static void hand_over(const struct page_variant *variant, struct result *from, struct result *to)
{
	struct table *warnings = result_add_table(from, &warnings_table);

	ARRAY_EACH(warning, from->warnings)
		TABLE_ADD(warnings, CELL_TEXT(*warning));
	for (size_t i = 0; i < (variant->has_all_tables ? from->tables.count : 1); i++) {
		struct table *table = TAKE(from->tables.items[i]);

		table->spec.name =
			arena_format(&to->arena, "%s%s", table->spec.name, variant->suffix).data;
		ARRAY_PUSH(to->tables, table);
	}
}

static struct error *finish(struct variants *variants, struct running_variant *running,
			    struct result *result)
{
	CLEANUP(result_deinit) struct result own = {0};

	if (!analysis_coverage(running->analysis, variants->context->model->trace).available)
		return NULL;
	variants->context->options = &running->options;

	SCOPED(error) struct error *err = running->analysis->finish(running->self, &own);

	variants->context->options = variants->shared;
	if (!err)
		hand_over(running->variant, &own, result);
	return err && err->code != ERR_NO_ANSWER ? TAKE(err) : NULL;
}

static struct error *variants_finish(void *self, struct result *result)
{
	struct variants *variants = self;

	ARRAY_EACH(running, variants->running)
		TRY(finish(variants, *running, result));
	return NULL;
}

const struct analysis variants_analysis = {
	.manual.name = "report",
	.create = variants_create,
	.finish = variants_finish,
	.destroy = variants_destroy,
};
