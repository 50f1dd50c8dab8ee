#include "compat/wrstat/charts.h"

#include "cli/console.h"
#include "compat/common/files.h"
#include "compat/wrstat/samples.h"
#include "render/svg/svg.h"
#include "symbols/demangle.h"
#include "trace/event.h"

#define AGGREGATE SIZE_MAX

// Which rows a chart keeps.
struct selection {
	const struct samples *samples;
	const char *folder;
	enum grouping grouping; // of the names that `kept` judges
	bool *kept; // by id; NULL keeps every row
	struct str filter; // as written
};

static const char *const short_words[] = {[BY_SYMBOL] = "sym", [BY_APPLICATION] = "app"};
static const char *const long_words[] = {[BY_SYMBOL] = "symbol", [BY_APPLICATION] = "application"};

static const struct column share_columns[] = {
	{"name", COL_TEXT, ROLE_KEY},
	{"samples", COL_COUNT},
	{"discarded", COL_BOOL},
};

static int64_t count_in(const struct samples *samples, const struct sample_row *row, size_t column)
{
	int64_t sum = 0;

	if (column != AGGREGATE)
		return row->counts[column];
	for (size_t i = 0; i < samples->cpus.count; i++)
		accumulate(&sum, row->counts[i]);
	return sum;
}

// False if the rows that are kept have no samples.
static bool fill_table(struct table *table, const struct selection *selection, size_t column,
		       enum grouping grouping)
{
	const struct samples *samples = selection->samples;
	const struct intern *names = &samples->names[grouping];
	SCOPED_FREE int64_t *sums = xcalloc(names->texts.count, sizeof(*sums));
	SCOPED_FREE bool *is_shown = xcalloc(names->texts.count, sizeof(*is_shown));
	int64_t shown = 0, discarded = 0;

	ARRAY_EACH(each, samples->rows) {
		const struct sample_row *row = *each;
		int64_t count = count_in(samples, row, column);
		bool is_kept = !selection->kept || selection->kept[row->names[selection->grouping]];

		accumulate(is_kept ? &shown : &discarded, count);
		accumulate(&sums[row->names[grouping]], is_kept ? count : 0);
		is_shown[row->names[grouping]] |= is_kept;
	}
	for (uint32_t id = 0; id < names->texts.count; id++)
		if (is_shown[id])
			TABLE_ADD(table, CELL_TEXT(intern_text(names, id)), CELL_INT(sums[id]),
				  CELL_INT(false));
	if (discarded)
		TABLE_ADD(table, CELL_TEXT(STR_UNKNOWN), CELL_INT(discarded), CELL_INT(true));
	return shown > 0;
}

static struct error *draw_chart(const struct selection *selection, size_t column,
				enum grouping grouping)
{
	SCOPED_BUFFER struct buffer name = {0};
	SCOPED_BUFFER struct buffer title = {0};
	SCOPED(output) struct output *output = NULL;

	buffer_text(&name, WRSTAT_CHART_PREFIX);
	if (selection->kept)
		buffer_format(&name, "%s-filter-%.*s-", short_words[selection->grouping],
			      STR_ARGS(selection->filter));
	if (column == AGGREGATE) {
		buffer_text(&name, "aggregate");
		buffer_text(&title, "All CPUs (aggregate)");
	} else {
		buffer_format(&name, "cpu%d", selection->samples->cpus.items[column]);
		buffer_format(&title, "CPU %d", selection->samples->cpus.items[column]);
	}
	buffer_format(&name, "-%s.svg", short_words[grouping]);
	safe_file_name(&name, 0);
	buffer_format(&title, ": samples by %s, ", long_words[grouping]);
	if (selection->kept)
		buffer_format(&title, "%s filter %.*s", long_words[selection->grouping],
			      STR_ARGS(selection->filter));
	else
		buffer_text(&title, "no filter");

	SCOPED_FREE char *path = path_join(selection->folder, buffer_view(&name).data);
	SCOPED(table)
	struct table *table = table_create(&(struct table_spec){
		"shares", buffer_view(&title).data, TABLE_COLUMNS(share_columns),
		.chart = {CHART_SHARES, .values = "samples", .hidden = "discarded",
			  .label_width = 40}});

	if (!fill_table(table, selection, column, grouping))
		return NULL;
	TRY(output_create_inside(path, &output));
	chart_draw(&output->buffer, table, STR_UNKNOWN, UNKNOWN);
	return output_commit(output);
}

static struct error *draw_selection(const struct selection *selection)
{
	const struct samples *samples = selection->samples;

	for (enum grouping grouping = 0; grouping < GROUPING_COUNT; grouping++) {
		TRY(draw_chart(selection, AGGREGATE, grouping));
		for (size_t column = 0; column < samples->cpus.count; column++)
			if (samples->cpus.items[column] != NO_ID)
				TRY(draw_chart(selection, column, grouping));
	}
	return NULL;
}

static void keep(struct selection *selection, struct str name)
{
	uint32_t id;

	if (intern_find(&selection->samples->names[selection->grouping], name, &id))
		selection->kept[id] = true;
}

// wrstat-filer-create lists C++ names as the binary has them, and profiles show them demangled.
static struct error *keep_symbol(void *selection, struct str line)
{
	SCOPED_FREE char *name = str_dup(str_trim(line));
	SCOPED_BUFFER struct buffer scratch = {0};

	keep(selection, str_from(name));
	keep(selection, demangle(name, false, &scratch));
	keep(selection, demangle(name, true, &scratch));
	return NULL;
}

static struct error *keep_listed_symbols(struct selection *selection)
{
	const char *name = selection->filter.data;
	SCOPED_FREE char *inside = path_join(name[0] == '/' ? "" : selection->folder, name);
	const char *path = path_exists(inside) ? inside : name;

	if (path_exists(path))
		return config_read(path, keep_symbol, selection);
	console_warn("the filter %s is in neither %s nor the current folder, and is skipped", name,
		     selection->folder);
	return NULL;
}

static struct error *draw_filters(struct selection selection, enum grouping grouping,
				  const struct intern *filters)
{
	size_t count = selection.samples->names[grouping].texts.count;
	SCOPED_FREE bool *in_any = xcalloc(count, sizeof(bool));

	selection.grouping = grouping;
	ARRAY_EACH(filter, filters->texts) {
		SCOPED_FREE bool *kept = xcalloc(count, sizeof(bool));

		selection.kept = kept;
		selection.filter = *filter;
		if (grouping == BY_SYMBOL)
			TRY(keep_listed_symbols(&selection));
		else
			keep(&selection, *filter);
		if (!memchr(kept, true, count))
			continue;
		for (size_t i = 0; i < count; i++)
			in_any[i] |= kept[i];
		TRY(draw_selection(&selection));
	}
	selection.kept = in_any;
	selection.filter = STR("all");
	return memchr(in_any, true, count) ? draw_selection(&selection) : NULL;
}

struct error *wrstat_draw(const char *folder, const struct wrstat_config *config)
{
	SCOPED_FREE char *path = path_join(folder, WRSTAT_SAMPLES);
	CLEANUP(samples_deinit) struct samples samples = {0};
	struct selection everything = {&samples, folder};

	TRY(samples_read(&samples, path));
	if (!samples.rows.count)
		return NULL;
	TRY(draw_selection(&everything));
	TRY(draw_filters(everything, BY_APPLICATION, &config->app_filters));
	return draw_filters(everything, BY_SYMBOL, &config->sym_filters);
}
