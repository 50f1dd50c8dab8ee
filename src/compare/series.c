#include "compare/series.h"

static const struct table *table_of(const struct series *series, size_t run)
{
	return result_find_table(series->comparison->runs[run].result, series->spec->name);
}

static bool knows_column(const struct table *table, const char *name)
{
	int index = table_find_column(table, str_from(name));

	for (size_t row = 0; index >= 0 && row < table->row_count; row++)
		if (!cell_is_null(&table->spec.columns[index], table_row(table, row)[index]))
			return true;
	return index >= 0 && !table->row_count;
}

static void choose_measures(struct series *series)
{
	const struct table_spec *spec = series->spec;

	for (const struct column *column = spec->columns;
	     column < spec->columns + spec->column_count; column++) {
		bool shared = column_is_total(column) ||
			      (column->role == ROLE_DETAIL && column->type == COL_DURATION);

		if ((column->low_without | column->high_without) &
		    series->comparison->lacks_in_some) {
			series->lost_a_cost |= column->role == ROLE_COST;
			continue;
		}
		for (size_t run = 0; shared && run < series->comparison->count; run++)
			shared = knows_column(table_of(series, run), column->name);
		if (shared)
			ARRAY_PUSH(series->measures, *column);
	}
}

static struct word word_of_row(const struct table *table, size_t row)
{
	struct word all = {0};

	for (size_t i = 0; i < table->spec.column_count; i++) {
		const struct column *column = &table->spec.columns[i];

		for (size_t at = 0; column->words && column->words(at).text; at++) {
			struct word word = column->words(at);

			if (!str_is(table_row(table, row)[i].text, word.text))
				continue;
			word.needs |= all.needs;
			if (!all.activity)
				all = word;
		}
	}
	return all;
}

struct family {
	size_t runs, last_run;
	unsigned needs;
};

// A run without any sample of an event did not record it, which is not to say that there were none.
// Where a family's word names its evidence, the run says whether it did.
static void find_unshared_families(struct series *series)
{
	const struct comparison *comparison = series->comparison;
	CLEANUP(intern_deinit) struct intern families = {0};
	ARRAY(struct family) seen = {0};

	for (size_t run = 0; run < comparison->count; run++) {
		const struct table *table = table_of(series, run);
		CLEANUP(row_keys_deinit) struct row_keys keys = row_keys_of(table);

		for (size_t row = 0; keys.family >= 0 && row < table->row_count; row++) {
			struct family *family = &ARRAY_AT(
				seen,
				intern_id(&families, row_family(&keys, table_row(table, row))));

			if (family->last_run == run + 1)
				continue;
			*family = (struct family){.runs = family->runs + 1,
						  .last_run = run + 1,
						  .needs = word_of_row(table, row).needs};
		}
	}
	for (uint32_t id = 0; id < seen.count; id++) {
		const struct family *family = &seen.items[id];

		if (intern_text(&families, id).length && family->runs < comparison->count &&
		    (!family->needs || family->needs & comparison->lacks_in_some))
			intern_id(&series->unshared_families, intern_text(&families, id));
	}
	free(seen.items);
}

// A total is 0 in a run that lacks the row; a percentile is unknown.
static struct series_row *row_for(struct series *series, struct row_matcher *matcher, size_t index,
				  enum name_detail detail, struct buffer *text)
{
	row_matcher_key(matcher, index, detail, text);

	struct series_rows *rows = detail == BY_POOL ? &series->pools : &series->rows;
	size_t runs = series->comparison->count;
	uint32_t id = intern_id(&rows->keys, buffer_view(text));
	struct series_row *row = &ARRAY_AT(rows->all, id);
	struct str key = intern_text(&rows->keys, id);

	if (row->values)
		return row;
	row->family = str_in_field(key.data, key.length);
	row->name = str_skip(key, row->family.length + 1);
	row->task = row_matcher_name(matcher, index, MEANS_TASK, detail);
	row->culprit = detail == BY_POOL ? STR_UNKNOWN
					 : row_matcher_name(matcher, index, MEANS_CULPRIT, detail);
	row->word = word_of_row(matcher->table, index);
	row->values =
		arena_alloc(&series->arena, (series->measures.count * runs + 1) * sizeof(double));
	for (size_t i = 0; i < series->measures.count * runs; i++)
		row->values[i] = column_is_total(&series->measures.items[i / runs]) ? 0 : NAN;
	return row;
}

static bool is_recorders_row(const struct result *result, const struct table *table, size_t row)
{
	int column = table_find_meaning(table, MEANS_TASK);

	if (column < 0)
		column = table_find_meaning(table, MEANS_BINARY);
	ARRAY_EACH(name, result->recorders)
		if (column >= 0 && name->length &&
		    str_equal(*name, table_row(table, row)[column].text))
			return true;
	return false;
}

// `columns` has the index in `table` of each measure.
static void add_row(const struct series *series, size_t run, const struct table *table,
		    size_t index, const size_t *columns, struct series_row *row)
{
	const struct comparison *comparison = series->comparison;
	const union cell *cells = table_row(table, index);
	int deliberate = table_find_meaning(table, MEANS_DELIBERATE);
	bool repeated = row->last_run == run + 1;

	row->last_run = run + 1;
	row->is_on_side[comparison->runs[run].side] = true;
	row->word.is_deliberate |= (deliberate >= 0 && cells[deliberate].number == 1) ||
				   is_recorders_row(comparison->runs[run].result, table, index);
	for (size_t i = 0; i < series->measures.count; i++) {
		const struct column *measure = &series->measures.items[i];
		double amount = cell_to_real(measure, cells[columns[i]]);
		double *value = &row->values[i * comparison->count + run];

		if (column_is_total(measure))
			*value += amount * comparison->scales[run];
		else // two rows' percentiles do not make a third
			*value = repeated ? NAN : amount;
	}
}

static void add_run(struct series *series, size_t run)
{
	const struct table *table = table_of(series, run);
	SCOPED_FREE size_t *columns = xcalloc(series->measures.count, sizeof(*columns));
	CLEANUP(row_matcher_deinit)
	struct row_matcher matcher = row_matcher_of(&series->comparison->names, table);
	SCOPED_BUFFER struct buffer key = {0};
	uint32_t id;

	for (size_t i = 0; i < series->measures.count; i++)
		columns[i] = table_column(table, series->measures.items[i].name);
	for (size_t index = 0; index < table->row_count; index++) {
		if (intern_find(&series->unshared_families,
				row_family(&matcher.keys, table_row(table, index)), &id))
			continue;

		struct series_row *row = row_for(series, &matcher, index, BY_MEMBER, &key);
		struct series_row *pool = row_for(series, &matcher, index, BY_POOL, &key);

		pool->members += !row->last_run;
		row->pool = (uint32_t)(pool - series->pools.all.items);
		add_row(series, run, table, index, columns, row);
		add_row(series, run, table, index, columns, pool);
	}
}

void series_init(struct series *series, const struct comparison *comparison, const char *table)
{
	*series = (struct series){
		.comparison = comparison,
		.spec = &result_find_table(comparison->runs[0].result, table)->spec};
	choose_measures(series);
	find_unshared_families(series);
	for (size_t run = 0; run < comparison->count; run++)
		add_run(series, run);
}

void series_deinit(struct series *series)
{
	free(series->measures.items);
	intern_deinit(&series->rows.keys);
	free(series->rows.all.items);
	intern_deinit(&series->pools.keys);
	free(series->pools.all.items);
	intern_deinit(&series->unshared_families);
	arena_deinit(&series->arena);
}

struct estimate series_estimate(const struct series *series, const struct series_row *row,
				size_t measure)
{
	return comparison_estimate(series->comparison,
				   row->values + measure * series->comparison->count);
}

int series_find_role(const struct series *series, enum column_role role)
{
	ARRAY_EACH(measure, series->measures)
		if (measure->role == role)
			return (int)(measure - series->measures.items);
	return -1;
}

int series_find_meaning(const struct series *series, enum column_meaning meaning)
{
	ARRAY_EACH(measure, series->measures)
		if (measure->meaning == meaning)
			return (int)(measure - series->measures.items);
	return -1;
}

const struct series_row *series_find_task(const struct series *series, struct str name)
{
	SCOPED_BUFFER struct buffer key = {0};
	uint32_t id;

	buffer_char(&key, '\0');
	buffer_str(&key, name);
	if (intern_find(&series->rows.keys, buffer_view(&key), &id))
		return &series->rows.all.items[id];
	return intern_find(&series->pools.keys, buffer_view(&key), &id)
		       ? &series->pools.all.items[id]
		       : NULL;
}
