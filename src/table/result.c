#include "table/result.h"

bool caveat_concerns(const struct caveat *caveat, const char *table)
{
	const struct table_spec *const *spec = caveat->tables;

	while (spec && *spec && strcmp((*spec)->name, table) != 0)
		spec++;
	return spec && *spec;
}

void result_deinit(struct result *result)
{
	ARRAY_EACH(table, result->tables)
		table_destroy(*table);
	free(result->tables.items);
	if (result->of_subject)
		result_deinit(result->of_subject);
	free(result->of_subject);
	free(result->recorders.items);
	free(result->tasks.all.items);
	free(result->remarks.items);
	free(result->warnings.items);
	free(result->notes.items);
	free(result->refusals.items);
	free(result->withheld.items);
	arena_deinit(&result->arena);
	*result = (struct result){0};
}

struct table *result_add_table(struct result *result, const struct table_spec *spec)
{
	struct table *table = table_create(spec);

	ARRAY_PUSH(result->tables, table);
	return table;
}

struct table *result_stream_table(struct result *result, const struct table_spec *spec)
{
	struct table *table = result_add_table(result, spec);

	if (!result->sink_table || !strcmp(result->sink_table, spec->name))
		table->sink = TAKE(result->sink);
	return table;
}

void result_adopt(struct result *result, const struct result *from)
{
	ARRAY_EACH(table, from->tables)
		ARRAY_PUSH(result->tables, *table);
	ARRAY_EACH(remark, from->remarks)
		ARRAY_PUSH(result->remarks, arena_copy(&result->arena, *remark));
	ARRAY_EACH(note, from->notes)
		ARRAY_PUSH(result->notes, arena_copy(&result->arena, *note));
	ARRAY_EACH(warning, from->warnings)
		result_add_warning(result, arena_copy(&result->arena, *warning));
	if (!from->next_command.length)
		return;
	result->next_command = arena_copy(&result->arena, from->next_command);
	result->next_purpose = arena_copy(&result->arena, from->next_purpose);
}

struct table *result_find_table(const struct result *result, const char *name)
{
	ARRAY_EACH(table, result->tables)
		if (!strcmp((*table)->spec.name, name))
			return *table;
	return NULL;
}

bool result_is_satisfied(const struct result *result)
{
	ARRAY_EACH(table, result->tables)
		if ((*table)->sink_is_full)
			return true;
	return false;
}

void result_add_warning(struct result *result, struct str text)
{
	ARRAY_EACH(warning, result->warnings)
		if (str_equal(*warning, text))
			return;
	ARRAY_PUSH(result->warnings, text);
}
