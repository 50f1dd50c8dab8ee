#include "compat/wrstat/samples.h"

#include <inttypes.h>

#include "base/escape.h"
#include "base/limits.h"
#include "base/units.h"
#include "cli/console.h"
#include "cli/runs.h"
#include "compat/common/files.h"
#include "readers/opreport/listing.h"

void samples_deinit(struct samples *samples)
{
	for (size_t i = 0; i < GROUPING_COUNT; i++)
		intern_deinit(&samples->names[i]);
	free(samples->cpus.items);
	free(samples->rows.items);
	map_deinit(&samples->by_names);
	arena_deinit(&samples->arena);
}

// The counts of a symbol in an application, once every column is known.
static int64_t *counts_of(struct samples *samples, struct str symbol, struct str application)
{
	uint32_t symbol_id = intern_id(&samples->names[BY_SYMBOL], symbol);
	uint32_t application_id = intern_id(&samples->names[BY_APPLICATION],
					    application.length ? application : STR("(unknown)"));
	uint64_t key = map_key_pair(symbol_id, application_id);
	struct sample_row *row = map_get(&samples->by_names, key);

	if (!row) {
		row = arena_alloc(&samples->arena,
				  sizeof(*row) + samples->cpus.count * sizeof(int64_t));
		row->names[BY_SYMBOL] = symbol_id;
		row->names[BY_APPLICATION] = application_id;
		map_put(&samples->by_names, key, row);
		ARRAY_PUSH(samples->rows, row);
	}
	return row->counts;
}

static struct error *read_listing(struct samples *samples, struct input *input)
{
	CLEANUP(opreport_deinit) struct opreport report;
	struct opreport_row row;

	TRY(opreport_init(&report, input, NULL));
	ARRAY_EACH(column, report.columns)
		ARRAY_PUSH(samples->cpus, column->is_labelled
						  ? column->cpu
						  : (int32_t)(column - report.columns.items));
	for (;;) {
		TRY(opreport_next(&report, &row));
		if (!row.counts)
			break;

		int64_t *counts = counts_of(samples, row.symbol, opreport_application(&row));

		for (size_t i = 0; i < samples->cpus.count; i++)
			accumulate(&counts[i], row.counts[i]);
	}
	if (report.bad_lines && !samples->rows.count)
		return error_in_file(error_create(ERR_BAD_DATA, "no row fits its header line"),
				     input_name(input));
	if (report.bad_lines)
		console_warn("%s: lines that could not be read, and were skipped: %s",
			     input_name(input), format_count(report.bad_lines).text);
	if (input_damage(input))
		console_warn("%s: %s", input_name(input), input_damage(input));
	return NULL;
}

struct error *samples_read(struct samples *samples, const char *path)
{
	SCOPED(input) struct input *input = NULL;
	struct str head = STR_UNKNOWN;

	if (path_exists(path)) {
		TRY(input_open_regular(path, true, &input));
		TRY(input_head(input, &head));
	}
	if (head.length)
		TRY(read_listing(samples, input));
	if (!samples->rows.count)
		console_warn("%s: there are no samples to draw", path);
	return NULL;
}

// A name with spaces can be read back only if it is short enough to be followed by padding.
static void write_name(struct buffer *out, struct str name)
{
	enum { WIDTH = 25 };
	size_t start = out->length;

	escape_terminal(out, name.length ? name : STR("(unknown)"));

	size_t length = out->length - start;
	bool is_safe = length <= WIDTH - 2 && str_trim(name).length == name.length &&
		       !str_contains(name, "  ") && !str_contains(name, " (");

	for (size_t i = start; !is_safe && i < out->length; i++)
		if (out->data[i] == ' ')
			out->data[i] = '_';
	buffer_repeat(out, " ", length < WIDTH ? WIDTH - length : 1);
}

// The text of a row after its numbers stands in for the symbol.
static void gather(struct samples *samples, const struct table *profile, int64_t **totals)
{
	SCOPED_BUFFER struct buffer key = {0};
	SCOPED_FREE size_t *columns = xcalloc(LIMIT_CPUS, sizeof(*columns)); // by CPU

	for (size_t row = 0; row < profile->row_count; row++)
		columns[MAX(table_cell(profile, row, "cpu").number, 0)] = 1;
	for (size_t cpu = 0; cpu < LIMIT_CPUS; cpu++) {
		if (!columns[cpu])
			continue;
		columns[cpu] = samples->cpus.count;
		ARRAY_PUSH(samples->cpus, (int32_t)cpu);
	}
	*totals = xcalloc(samples->cpus.count, sizeof(**totals));
	for (size_t row = 0; row < profile->row_count; row++) {
		size_t column = columns[MAX(table_cell(profile, row, "cpu").number, 0)];
		struct str symbol = table_cell(profile, row, "symbol").text;
		int64_t count = table_cell(profile, row, "samples").number;

		key.length = 0;
		write_name(&key, table_cell(profile, row, "binary").text);
		write_name(&key, table_cell(profile, row, "task").text);
		escape_terminal(&key, symbol.length ? symbol : STR("(no symbols)"));
		counts_of(samples, buffer_view(&key), STR_UNKNOWN)[column] += count;
		(*totals)[column] += count;
	}
}

struct error *samples_write(const char *recording, struct buffer *out)
{
	const struct analysis *const chosen[] = {analysis_find("profile"), NULL};
	CLEANUP(options_deinit) struct options options = {0};
	CLEANUP(result_deinit) struct result result = {0};
	CLEANUP(samples_deinit) struct samples samples = {0};
	SCOPED_FREE int64_t *totals = NULL;

	options_set(&options, option_spec_find(chosen[0]->manual.options, STR("by")),
		    "cpu,task,binary,symbol");
	TRY(run_job((struct job){recording, &options, chosen}, &result));

	const struct table *profile = result_find_table(&result, "profile");

	if (!profile->row_count)
		return NULL;
	gather(&samples, profile, &totals);
	buffer_text(out, "CPU: sampled with perf\nCounted ");
	escape_terminal(out, table_cell(profile, 0, "event").text);
	buffer_text(out, " events (samples at a fixed rate)\n");
	ARRAY_EACH(cpu, samples.cpus)
		buffer_format(out, "Samples on CPU %d\n", *cpu);
	buffer_repeat(out, "samples  %        ", samples.cpus.count);
	buffer_text(out, "image name               app name                 symbol name\n");
	ARRAY_EACH(row, samples.rows) {
		for (size_t i = 0; i < samples.cpus.count; i++)
			buffer_format(out, "%-8" PRId64 " %7.4f  ", (*row)->counts[i],
				      100 * (double)(*row)->counts[i] / (double)MAX(totals[i], 1));
		buffer_str(out, intern_text(&samples.names[BY_SYMBOL], (*row)->names[BY_SYMBOL]));
		buffer_char(out, '\n');
	}
	return NULL;
}
