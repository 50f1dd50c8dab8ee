#include "compare/series.h"

static const struct table *table_of(const struct comparison *comparison, size_t run,
				    const char *name)
{
	return result_find_table(comparison->runs[run].result, name);
}

static bool is_total(const struct column *column)
{
	return column->role == ROLE_TOTAL || column->role == ROLE_COST;
}

static bool knows_column(const struct table *table, const char *name)
{
	int index = table_find_column(table, str_from(name));

	for (size_t row = 0; index >= 0 && row < table->row_count; row++)
		if (!cell_is_null(&table->spec.columns[index], table_row(table, row)[index]))
			return true;
	return index >= 0 && !table->row_count;
}

static void choose_measures(struct series *series, const char *name)
{
	const struct table_spec *spec = &table_of(series->comparison, 0, name)->spec;

	for (const struct column *column = spec->columns;
	     column < spec->columns + spec->column_count; column++) {
		bool shared = is_total(column) ||
			      (column->role == ROLE_DETAIL && column->type == COL_DURATION);

		for (size_t run = 0; shared && run < series->comparison->count; run++)
			shared =
				knows_column(table_of(series->comparison, run, name), column->name);
		if (shared)
			ARRAY_PUSH(series->measures, *column);
	}
}

// The state of `series_init`.
struct collector {
	struct series *series;
	struct intern keys, families;
	ARRAY(size_t) last_run_of_subject; // plus one
	ARRAY(size_t) runs_with_family, last_run_of_family;
};

// A key is the family, a NUL, and the name. A total is 0 in a run that lacks the row; a percentile
// is unknown.
static struct subject *subject_of(struct collector *collector, struct str key)
{
	struct series *series = collector->series;
	size_t runs = series->comparison->count;
	uint32_t id = intern_id(&collector->keys, key);
	struct subject *subject = &ARRAY_AT(series->subjects, id);

	if (subject->values)
		return subject;
	key = arena_copy(&series->arena, key);
	subject->family = str_in_field(key.data, key.length);
	subject->name = str_skip(key, subject->family.length + 1);
	subject->values =
		arena_alloc(&series->arena, series->measures.count * runs * sizeof(double));
	for (size_t i = 0; i < series->measures.count * runs; i++)
		subject->values[i] = is_total(&series->measures.items[i / runs]) ? 0 : NAN;
	return subject;
}

static void collect_row(struct collector *collector, size_t run, const struct table *table,
			size_t row, struct subject *subject)
{
	const struct series *series = collector->series;
	const struct comparison *comparison = series->comparison;
	size_t *last_run =
		&ARRAY_AT(collector->last_run_of_subject, subject - series->subjects.items);
	bool repeated = *last_run == run + 1;

	*last_run = run + 1;
	subject->on_side[comparison->runs[run].is_new] = true;
	if (table_find_column(table, STR("deliberate")) >= 0)
		subject->deliberate |= table_cell(table, row, "deliberate").number == 1;
	for (size_t i = 0; i < series->measures.count; i++) {
		const struct column *measure = &series->measures.items[i];
		double amount = cell_to_real(measure, table_cell(table, row, measure->name));
		double *value = &subject->values[i * comparison->count + run];

		if (is_total(measure))
			*value += amount * comparison->scales[run];
		else // two rows' percentiles do not make a third
			*value = repeated ? NAN : amount;
	}
}

static void collect_run(struct collector *collector, size_t run, const struct table *table)
{
	SCOPED_BUFFER struct buffer key = {0};

	for (size_t row = 0; row < table->row_count; row++) {
		key.length = 0;
		buffer_str(&key, table_row_family(table, row));
		buffer_char(&key, '\0');
		table_name_row(table, row, &key);

		struct subject *subject = subject_of(collector, buffer_view(&key));
		uint32_t family = intern_id(&collector->families, subject->family);

		collect_row(collector, run, table, row, subject);
		ARRAY_AT(collector->runs_with_family, family) +=
			ARRAY_AT(collector->last_run_of_family, family) != run + 1;
		collector->last_run_of_family.items[family] = run + 1;
	}
}

// A run without any syscall did not record them, which is not to say that there were none.
static void drop_unshared_families(struct collector *collector)
{
	struct series *series = collector->series;
	size_t runs = series->comparison->count, kept = 0;

	for (uint32_t id = 0; id < collector->runs_with_family.count; id++) {
		struct str family = intern_text(&collector->families, id);

		if (family.length && collector->runs_with_family.items[id] < runs)
			ARRAY_PUSH(series->unshared_families, arena_copy(&series->arena, family));
	}
	ARRAY_EACH(subject, series->subjects)
		if (!subject->family.length ||
		    ARRAY_AT(collector->runs_with_family,
			     intern_id(&collector->families, subject->family)) == runs)
			series->subjects.items[kept++] = *subject;
	series->subjects.count = kept;
}

bool series_init(struct series *series, const struct comparison *comparison, const char *table)
{
	struct collector collector = {series};

	*series = (struct series){.comparison = comparison};
	for (size_t run = 0; run < comparison->count; run++)
		if (!table_of(comparison, run, table))
			return false;
	choose_measures(series, table);
	for (size_t run = 0; run < comparison->count; run++)
		collect_run(&collector, run, table_of(comparison, run, table));
	drop_unshared_families(&collector);
	intern_deinit(&collector.keys);
	intern_deinit(&collector.families);
	free(collector.last_run_of_subject.items);
	free(collector.runs_with_family.items);
	free(collector.last_run_of_family.items);
	return true;
}

void series_deinit(struct series *series)
{
	free(series->measures.items);
	free(series->subjects.items);
	free(series->unshared_families.items);
	arena_deinit(&series->arena);
}

int series_find_measure(const struct series *series, const char *name)
{
	ARRAY_EACH(measure, series->measures)
		if (!strcmp(measure->name, name))
			return (int)(measure - series->measures.items);
	return -1;
}

// Student's t for a two-sided 95% interval.
static double critical_t(size_t freedom)
{
	static const double small[] = {12.706, 4.303, 3.182, 2.776, 2.571,
				       2.447,  2.365, 2.306, 2.262};

	return freedom <= COUNT_OF(small) ? small[freedom - 1] : 1.96 + 2.6 / (double)freedom;
}

struct estimate series_estimate(const struct series *series, const struct subject *subject,
				size_t measure)
{
	const struct comparison *comparison = series->comparison;
	const double *values = subject->values + measure * comparison->count;
	struct estimate estimate = {.noise = NAN};
	double runs[2] = {0}, squares = 0;

	for (size_t run = 0; run < comparison->count; run++) {
		estimate.mean[comparison->runs[run].is_new] += values[run];
		runs[comparison->runs[run].is_new]++;
	}
	estimate.mean[BASE] /= runs[BASE];
	estimate.mean[NEW] /= runs[NEW];
	for (size_t run = 0; run < comparison->count; run++)
		squares += pow(values[run] - estimate.mean[comparison->runs[run].is_new], 2);
	// The variance is pooled, so that repeats on one side are enough.
	if (comparison->count > 2)
		estimate.noise = critical_t(comparison->count - 2) *
				 sqrt(squares / (double)(comparison->count - 2) *
				      (1 / runs[BASE] + 1 / runs[NEW]));
	return estimate;
}
