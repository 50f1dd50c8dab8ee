#include "compat/delta/loops.h"

#include "base/escape.h"
#include "base/map.h"
#include "cli/console.h"
#include "model/sequence.h"
#include "render/svg/svg.h"

#define STARS "\n**********************\n"

// An exact median needs every value. Deltas repeat, so each distinct one is kept with its count.
struct tally {
	int64_t ns;
	uintptr_t count;
};

struct step {
	struct str name; // "delta:NEXT__PREVIOUS"
	struct map counts; // a count in place of each pointer
};

struct loops {
	const struct loops_request *request;
	ARRAY(uint64_t) places; // by entry id; see `sequence_feed`
	ARRAY(struct step) steps;
	struct sequence *sequence;
	struct arena arena;
	int64_t count;
};

struct statistics {
	double deviation_ns, mean_ns, median_ns; // NaN without enough loops
	int64_t most_ns, least_ns, typical_ns; // of the deltas above zero, or UNKNOWN
};

static void loops_deinit(struct loops *loops)
{
	ARRAY_EACH(step, loops->steps)
		map_deinit(&step->counts);
	free(loops->steps.items);
	free(loops->places.items);
	arena_deinit(&loops->arena);
}

static struct error *loops_prepare(struct loops *loops, const struct entries *entries)
{
	const struct str *order = loops->request->config->order.items;
	size_t length = loops->request->config->order.count;

	loops->sequence = arena_alloc(&loops->arena, sequence_size(length, sizeof(int64_t)));
	sequence_init(loops->sequence, length, sizeof(int64_t));
	for (size_t i = 0; i < length; i++) {
		uint32_t id;

		if (!intern_find(&entries->names, order[i], &id))
			return error_remedy(error_create(ERR_NO_ANSWER, "it has no event %.*s",
							 STR_ARGS(order[i])),
					    "Record it, or change the order in [%s] of %s.",
					    loops->request->config->section,
					    loops->request->config->path);
		ARRAY_AT(loops->places, id) |= UINT64_C(1) << i;
		if (i)
			ARRAY_AT(loops->steps, i - 1).name =
				arena_format(&loops->arena, "delta:%.*s__%.*s", STR_ARGS(order[i]),
					     STR_ARGS(order[i - 1]));
	}
	return NULL;
}

static void add_loop(struct loops *loops, struct buffer *out)
{
	const int64_t *times = sequence_marks(loops->sequence);

	buffer_int(out, loops->count++);
	for (size_t i = 0; i <= loops->steps.count; i++) {
		buffer_char(out, ',');
		write_decimal(out, times[i], IN_SECONDS);
	}
	for (size_t i = 0; i < loops->steps.count; i++) {
		struct map *counts = &loops->steps.items[i].counts;
		int64_t delta_ns = times[i + 1] - times[i];
		uintptr_t count = (uintptr_t)map_get(counts, (uint64_t)delta_ns) + 1;

		map_put(counts, (uint64_t)delta_ns, (void *)count);
		buffer_char(out, ',');
		write_decimal(out, delta_ns, IN_SECONDS);
	}
	buffer_char(out, '\n');
}

static struct error *find_loops(struct loops *loops, struct entries *entries, struct buffer *out)
{
	const struct loops_request *request = loops->request;

	ARRAY_EACH(name, request->config->order) {
		buffer_char(out, ',');
		escape_csv(out, *name);
	}
	ARRAY_EACH(step, loops->steps) {
		buffer_char(out, ',');
		escape_csv(out, step->name);
	}
	buffer_char(out, '\n');
	for (struct entry entry;;) {
		TRY(entries_next(entries, &entry));
		if (!entry.metric)
			return NULL;
		if (request->see)
			request->see(request->self, &entry);
		if (request->per_metric)
			TRY(entry_keep(&entry, IN_SECONDS));

		uint64_t places = ARRAY_AT(loops->places, entry.id);

		if (places &&
		    sequence_feed(loops->sequence, places, &entry.time_ns) == SEQUENCE_COMPLETE)
			add_loop(loops, out);
	}
}

static int compare_tallies(const void *a, const void *b)
{
	return COMPARE(((const struct tally *)a)->ns, ((const struct tally *)b)->ns);
}

static struct statistics statistics_of(const struct step *step, uint64_t count)
{
	struct statistics stats = {NAN, NAN, NAN, UNKNOWN, UNKNOWN, UNKNOWN};
	SCOPED_FREE struct tally *tallies = xcalloc(step->counts.count, sizeof(*tallies));
	struct tally *end = tallies;
	long double sum = 0, squares = 0, middles = 0, positive_sum = 0;
	uint64_t below = 0, positives = 0;

	MAP_EACH(entry, &step->counts) {
		*end++ = (struct tally){(int64_t)entry->key, (uintptr_t)entry->value};
		sum += (long double)end[-1].ns * end[-1].count;
	}
	if (!count)
		return stats;
	sort_items(tallies, step->counts.count, sizeof(*tallies), compare_tallies);
	for (const struct tally *tally = tallies; tally < end; below += tally++->count) {
		long double ns = tally->ns, distance = ns - sum / count;

		squares += distance * distance * tally->count;
		middles += (count - 1) / 2 - below < tally->count ? ns : 0;
		middles += count / 2 - below < tally->count ? ns : 0;
		if (tally->ns <= 0)
			continue;
		stats.least_ns = positives ? stats.least_ns : tally->ns;
		stats.most_ns = tally->ns;
		positives += tally->count;
		positive_sum += ns * tally->count;
	}
	stats.deviation_ns = count > 1 ? sqrt((double)(squares / (count - 1))) : NAN;
	stats.mean_ns = (double)(sum / count);
	stats.median_ns = (double)(middles / 2);
	if (positives)
		stats.typical_ns = (int64_t)MIN(positive_sum / positives, stats.most_ns);
	return stats;
}

// As Python 2 prints a float.
static void write_statistic(struct buffer *log, const char *name, double ns)
{
	SCOPED_FREE char *text = xformat("%.12g", ns / NS_PER_S);

	buffer_format(log, "\t%s: %s%s\n", name, text, strpbrk(text, ".en") ? "" : ".0");
}

static const struct column figure_columns[] = {
	{"delta", COL_TEXT, ROLE_KEY},
	{"max_ns", COL_DURATION, .heading = "Max"},
	{"mean_ns", COL_DURATION, .heading = "Mean"},
	{"min_ns", COL_DURATION, .heading = "Min"},
};

static const struct table_spec figure_table = {
	.name = "deltas",
	.title = "Time between the events of a loop",
	TABLE_COLUMNS(figure_columns),
	.chart = {CHART_GROUPED_BARS, .values = "max_ns mean_ns min_ns", .axis = "time",
		  .limit = CHART_EVERY_LINE, .log_scale = true},
};

static void summarize(const struct loops *loops, struct buffer *log, struct buffer *figure)
{
	SCOPED(table) struct table *table = table_create(&figure_table);

	buffer_text(log, STARS);
	ARRAY_EACH(step, loops->steps) {
		struct statistics stats = statistics_of(step, (uint64_t)loops->count);

		escape_terminal(log, step->name);
		buffer_text(log, " stats:\n");
		write_statistic(log, "Standard Dev", stats.deviation_ns);
		write_statistic(log, "Mean", stats.mean_ns);
		write_statistic(log, "Median", stats.median_ns);
		buffer_text(log, "======================\n");
		TABLE_ADD(table, CELL_TEXT(str_skip(step->name, strlen("delta:"))),
			  CELL_INT(stats.most_ns), CELL_INT(stats.typical_ns),
			  CELL_INT(stats.least_ns));
	}
	chart_draw(figure, table, STR("Deltas of zero are left out."), UNKNOWN);
}

struct error *loops_write(const struct loops_request *request, struct entries *entries)
{
	CLEANUP(loops_deinit) struct loops loops = {request};
	SCOPED(output) struct output *log = NULL;
	SCOPED(output) struct output *rows = NULL;
	SCOPED(output) struct output *figure = NULL;

	TRY(output_spare_input(request->log, request->config->path));
	TRY(delta_create("", request->log, request->input, &log));
	buffer_text(&log->buffer, STARS);
	entries_list_metrics(entries, &log->buffer);

	SCOPED(error) struct error *missing = loops_prepare(&loops, entries);

	if (missing) {
		TRY(output_commit(log));
		return error_in_file(TAKE(missing), request->input);
	}
	TRY(delta_create(request->folder, LOOPS_FILE, request->input, &rows));
	TRY(delta_create(request->folder, "delta_figure.svg", request->input, &figure));
	TRY(find_loops(&loops, entries, &rows->buffer));
	summarize(&loops, &log->buffer, &figure->buffer);
	if (!loops.count)
		console_warn("%s: its events never come in the order of [%s]", request->input,
			     request->config->section);
	if (request->per_metric)
		TRY(entries_write_metric_files(entries, request->folder, request->input));
	TRY(output_commit(rows));
	TRY(output_commit(figure));
	return output_commit(log);
}
