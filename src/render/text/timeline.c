// A table of stretches of time as strips, one above the other. Its columns are `lane`, `kind`,
// `tid`, `name`, `start_ns` and `duration_ns`. A stretch of the kind `task` gets a letter, and one
// of the kind `stall` is drawn as a ruler; the other kinds have the marks below. The
// width of the column `lane`, if it has one, lets labels be longer.
#include "base/intern.h"
#include "base/units.h"
#include "base/utf8.h"
#include "render/text/terminal.h"

enum { WIDEST_LABEL = 22, WIDEST_STRIP = 80, NARROWEST_STRIP = 10, LETTERS = 6, LEGEND_GAP = 3 };

static const struct mark {
	const char *kind, *glyph;
	enum style style;
} marks[] = {
	{"running", "█", STYLE_ACCENT}, {"waiting", "░", STYLE_ACCENT},
	{"blocked", "═", STYLE_ACCENT}, {"asleep", "─", STYLE_ACCENT},
	{"interrupt", "!", STYLE_BOLD}, {"idle", "·", STYLE_DIM},
	{"unknown", "?", STYLE_DIM},
};

// The stretch that fills most of one character.
struct pixel {
	size_t row;
	double filled;
};

struct lane {
	struct pixel pixels[WIDEST_STRIP];
};

struct chart {
	const struct renderer *renderer;
	const struct table *table;
	struct intern labels;
	ARRAY(struct lane) lanes; // by id in `labels`
	int64_t start_ns, end_ns;
	size_t label_width, width;

	size_t lettered[LETTERS], letter_count; // a row of each task that has a letter
	bool has_mark[COUNT_OF(marks)], has_others;
};

static void chart_deinit(struct chart *chart)
{
	intern_deinit(&chart->labels);
	free(chart->lanes.items);
}

static int64_t number_at(const struct chart *chart, size_t row, const char *column)
{
	return table_cell(chart->table, row, column).number;
}

static bool is_kind(const struct chart *chart, size_t row, const char *kind)
{
	return str_is(table_cell(chart->table, row, "kind").text, kind);
}

static void write_text(const struct chart *chart, struct buffer *out, size_t row, const char *name)
{
	terminal_cell(out, &chart->table->spec.columns[table_column(chart->table, name)],
		      table_cell(chart->table, row, name));
}

static uint32_t lane_of(struct chart *chart, size_t row)
{
	SCOPED_BUFFER struct buffer label = {0};

	write_text(chart, &label, row, "lane");
	return intern_id(&chart->labels, buffer_view(&label));
}

// A row's ends, in characters from the left.
static void locate(const struct chart *chart, size_t row, double *left, double *right)
{
	double scale = (double)chart->width / (double)MAX(chart->end_ns - chart->start_ns, 1);

	*left = (double)(number_at(chart, row, "start_ns") - chart->start_ns) * scale;
	*right = *left + (double)number_at(chart, row, "duration_ns") * scale;
}

static void measure(struct chart *chart)
{
	size_t asked = chart->table->spec.columns[table_column(chart->table, "lane")].width;
	size_t widest = MAX(MIN(asked, chart->renderer->how.width * 2 / 5), WIDEST_LABEL);

	chart->start_ns = INT64_MAX;
	for (size_t row = 0; row < chart->table->row_count; row++) {
		int64_t start_ns = number_at(chart, row, "start_ns");
		size_t width = utf8_width(intern_text(&chart->labels, lane_of(chart, row)));

		chart->start_ns = MIN(chart->start_ns, start_ns);
		chart->end_ns = MAX(chart->end_ns, start_ns + number_at(chart, row, "duration_ns"));
		chart->label_width = MIN(MAX(chart->label_width, width), widest);
	}

	size_t taken = chart->label_width + 2;

	chart->width = MAX(chart->renderer->how.width, taken + NARROWEST_STRIP) - taken;
	chart->width = MIN(chart->width, WIDEST_STRIP);
}

static void paint(struct chart *chart, size_t row)
{
	struct lane *lane = &ARRAY_AT(chart->lanes, lane_of(chart, row));
	double left, right;

	locate(chart, row, &left, &right);
	for (size_t x = (size_t)left; x < chart->width && (double)x < right; x++) {
		double filled = fmin(right, (double)x + 1) - fmax(left, (double)x);

		if (filled > lane->pixels[x].filled)
			lane->pixels[x] = (struct pixel){row, filled};
	}
}

// Letters go to tasks in the order in which they are drawn.
static char letter_of(struct chart *chart, size_t row)
{
	size_t at = 0;

	while (at < chart->letter_count &&
	       number_at(chart, chart->lettered[at], "tid") != number_at(chart, row, "tid"))
		at++;
	if (at == LETTERS) {
		chart->has_others = true;
		return '+';
	}
	if (at == chart->letter_count)
		chart->lettered[chart->letter_count++] = row;
	return (char)('a' + at);
}

static const struct mark *mark_of(struct chart *chart, size_t row)
{
	for (size_t i = 0; i < COUNT_OF(marks); i++) {
		if (is_kind(chart, row, marks[i].kind)) {
			chart->has_mark[i] = true;
			return &marks[i];
		}
	}
	return NULL;
}

static void write_strip(struct chart *chart, const struct lane *lane)
{
	struct buffer *out = chart->renderer->out;
	enum style present = STYLE_PLAIN;

	for (const struct pixel *pixel = lane->pixels; pixel < lane->pixels + chart->width;
	     pixel++) {
		const struct mark *mark = pixel->filled > 0 ? mark_of(chart, pixel->row) : NULL;
		enum style style = mark ? mark->style : STYLE_PLAIN;

		if (style != present && present != STYLE_PLAIN)
			terminal_style(chart->renderer, STYLE_PLAIN);
		if (style != present && style != STYLE_PLAIN)
			terminal_style(chart->renderer, style);
		present = style;
		if (mark)
			buffer_text(out, mark->glyph);
		else if (pixel->filled > 0)
			buffer_char(out, letter_of(chart, pixel->row));
		else
			buffer_char(out, ' ');
	}
	if (present != STYLE_PLAIN)
		terminal_style(chart->renderer, STYLE_PLAIN);
}

static void write_ruler(const struct chart *chart, size_t row)
{
	struct short_text length = format_duration(number_at(chart, row, "duration_ns"));
	struct buffer *out = chart->renderer->out;
	double left, right;

	locate(chart, row, &left, &right);

	size_t first = (size_t)lround(left), width = MAX((size_t)lround(right), first + 2) - first;
	size_t label = strlen(length.text) + 2, inside = width - 2;

	buffer_repeat(out, " ", first);
	buffer_text(out, "├");
	if (label <= inside) {
		buffer_repeat(out, "─", (inside - label) / 2);
		buffer_format(out, " %s ", length.text);
		inside = (inside - label + 1) / 2;
	}
	buffer_repeat(out, "─", inside);
	buffer_text(out, "┤");
}

static void write_lane(struct chart *chart, uint32_t id)
{
	const struct lane *lane = &chart->lanes.items[id];
	const struct pixel *ruler = NULL;

	for (size_t x = 0; x < chart->width; x++)
		if (lane->pixels[x].filled > 0 && is_kind(chart, lane->pixels[x].row, "stall"))
			ruler = &lane->pixels[x];
	terminal_pad(chart->renderer->out, ruler ? STR("") : intern_text(&chart->labels, id),
		     chart->label_width, ALIGN_LEFT);
	buffer_text(chart->renderer->out, "  ");
	if (ruler)
		write_ruler(chart, ruler->row);
	else
		write_strip(chart, lane);
	terminal_end_line(chart->renderer->out);
}

// Writes and empties one entry of the legend, on a new line if it does not fit.
static void write_key(const struct chart *chart, struct buffer *key, size_t *used)
{
	struct buffer *out = chart->renderer->out;
	size_t width = utf8_width(buffer_view(key));

	if (*used && *used + LEGEND_GAP + width > chart->width) {
		buffer_char(out, '\n');
		*used = 0;
	}
	buffer_repeat(out, " ", *used ? LEGEND_GAP : chart->label_width + 2);
	buffer_str(out, buffer_view(key));
	*used += (*used ? LEGEND_GAP : 0) + width;
	key->length = 0;
}

static void write_legend(const struct chart *chart)
{
	SCOPED_BUFFER struct buffer key = {0};
	size_t used = 0;

	terminal_style(chart->renderer, STYLE_DIM);
	for (size_t i = 0; i < COUNT_OF(marks); i++) {
		if (!chart->has_mark[i])
			continue;
		buffer_format(&key, "%s %s", marks[i].glyph, marks[i].kind);
		write_key(chart, &key, &used);
	}
	for (size_t i = 0; i < chart->letter_count; i++) {
		buffer_format(&key, "%c ", (char)('a' + i));
		write_text(chart, &key, chart->lettered[i], "name");
		buffer_text(&key, " (");
		write_text(chart, &key, chart->lettered[i], "tid");
		buffer_char(&key, ')');
		write_key(chart, &key, &used);
	}
	if (chart->has_others) {
		buffer_text(&key, "+ other tasks");
		write_key(chart, &key, &used);
	}
	terminal_style(chart->renderer, STYLE_PLAIN);
	buffer_char(chart->renderer->out, '\n');
}

void view_timeline(const struct renderer *renderer, const struct table *table)
{
	CLEANUP(chart_deinit) struct chart chart = {.renderer = renderer, .table = table};

	measure(&chart);
	for (size_t row = 0; row < table->row_count; row++)
		paint(&chart, row);
	for (uint32_t id = 0; id < chart.lanes.count; id++)
		write_lane(&chart, id);
	write_legend(&chart);
}
