#include "table/row_keys.h"

static bool is_family(const struct column *column)
{
	return column->role == ROLE_KEY && column_is_text(column) &&
	       (!strcmp(column->name, "kind") || !strcmp(column->name, "event"));
}

static bool is_id(const struct column *column)
{
	struct str name = str_from(column->name);

	return str_ends(name, "tid") || str_ends(name, "task_id") || str_is(name, "pid");
}

struct row_keys row_keys_of(const struct table *table)
{
	struct row_keys keys = {table->spec.columns, .family = -1};

	for (size_t i = 0; i < table->spec.column_count; i++) {
		if (is_family(&keys.columns[i]))
			keys.family = keys.family < 0 ? (int)i : keys.family;
		else if (keys.columns[i].role == ROLE_KEY && !is_id(&keys.columns[i]))
			ARRAY_PUSH(keys.names, i);
	}
	return keys;
}

void row_keys_deinit(struct row_keys *keys)
{
	free(keys->names.items);
}

void row_name(const struct row_keys *keys, const union cell *row, struct buffer *name)
{
	size_t start = name->length;

	ARRAY_EACH(index, keys->names) {
		const struct column *column = &keys->columns[*index];

		if (cell_is_null(column, row[*index]))
			continue;
		if (name->length > start)
			buffer_str(name,
				   strcmp(column->name, "culprit") ? STR(" ") : STR(" behind "));
		if (column_is_text(column))
			buffer_str(name, row[*index].text);
		else
			buffer_format(name, "%s %lld", column->name, (long long)row[*index].number);
	}
}
