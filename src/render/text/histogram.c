// Distributions as bars. The table's buckets are too fine to read, so they are added up by powers
// of two, or by quarters of one where a distribution is narrow.
#include "base/units.h"
#include "render/text/terminal.h"

enum {
	SHOWN_UNASKED = 8,
	QUARTERS = 4,
	BINS = 64 * QUARTERS,
	WIDEST_BAR = 48,
	MOST_FINE_BINS = 12
};

// The rows from `first` up to `end` agree in every column before `low`.
struct distribution {
	const struct table *table;
	size_t first, end;
	size_t low, count; // columns
};

static unsigned bin_of(int64_t ns)
{
	if (ns < QUARTERS)
		return (unsigned)MAX(ns, 0);

	unsigned shift = 61 - (unsigned)__builtin_clzll((uint64_t)ns);

	return shift * QUARTERS + (unsigned)(ns >> shift);
}

static int64_t bin_start_ns(unsigned bin)
{
	unsigned shift = bin < QUARTERS ? 0 : bin / QUARTERS - 1;

	return shift > 60 ? INT64_MAX : (int64_t)(bin - shift * QUARTERS) << shift;
}

static bool belongs(const struct distribution *shown, size_t row)
{
	const struct table *table = shown->table;

	for (size_t i = 0; i < shown->low; i++)
		if (cell_compare(&table->spec.columns[i], table_row(table, shown->first)[i],
				 table_row(table, row)[i]))
			return false;
	return true;
}

static void write_label(const struct renderer *renderer, const struct distribution *shown)
{
	buffer_char(renderer->out, '\n');
	for (size_t i = 0; i < shown->low; i++) {
		terminal_cell(renderer->out, &shown->table->spec.columns[i],
			      table_row(shown->table, shown->first)[i]);
		buffer_char(renderer->out, ' ');
	}
	terminal_end_line(renderer->out);
}

static void draw(const struct renderer *renderer, const struct distribution *shown)
{
	int64_t counts[BINS] = {0}, most = 0;
	unsigned lowest = BINS, highest = 0;

	for (size_t row = shown->first; row < shown->end; row++) {
		unsigned bin = bin_of(table_row(shown->table, row)[shown->low].number);

		lowest = MIN(lowest, bin);
		highest = MAX(highest, bin);
	}

	unsigned step = highest - lowest < MOST_FINE_BINS ? 1 : QUARTERS;

	for (size_t row = shown->first; row < shown->end; row++) {
		const union cell *cells = table_row(shown->table, row);
		int64_t *count = &counts[bin_of(cells[shown->low].number) / step];

		accumulate(count, cells[shown->count].number);
		most = MAX(most, *count);
	}
	write_label(renderer, shown);
	for (unsigned bin = lowest / step; bin <= highest / step; bin++) {
		struct buffer *out = renderer->out;
		size_t count_width = strlen(format_count(most).text) + 2,
		       used = 9 + 4 + 7 + count_width + 1;
		size_t width = MIN(MAX(renderer->how.width, used + 1) - used, WIDEST_BAR);
		// The slow tail is what people look for, so even one instance leaves a mark.
		double least = counts[bin] ? 1 / (8 * (double)width) : 0;

		terminal_pad(out, str_from(format_duration(bin_start_ns(bin * step)).text), 9,
			     ALIGN_RIGHT);
		buffer_text(out, " to ");
		terminal_pad(out, str_from(format_duration(bin_start_ns((bin + 1) * step)).text), 7,
			     ALIGN_RIGHT);
		terminal_pad(out, str_from(format_count(counts[bin]).text), count_width,
			     ALIGN_RIGHT);
		buffer_char(out, ' ');
		terminal_bar(renderer, MAX((double)counts[bin] / (double)most, least), width);
		terminal_end_line(out);
	}
}

void view_histogram(const struct renderer *renderer, const struct table *table)
{
	struct distribution shown = {table, .low = table_column(table, "low_ns"),
				     .count = table_column(table, "count")};
	size_t limit = renderer_row_limit(renderer, SIZE_MAX, SHOWN_UNASKED), total = 0;

	for (; shown.first < table->row_count; shown.first = shown.end) {
		while (shown.end < table->row_count && belongs(&shown, shown.end))
			shown.end++;
		if (total++ < limit)
			draw(renderer, &shown);
	}
	terminal_more(renderer, total - MIN(total, limit), total, "distribution");
}
