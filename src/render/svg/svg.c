#include "render/svg/svg.h"

#include "render/render.h"
#include "render/svg/figure.h"

#define WIDE_PAGE 1200.0

static void draw_rows(struct canvas *canvas, const struct table *table, const index_list *rows,
		      int64_t top)
{
	CLEANUP(figure_deinit) struct figure figure = {0};
	enum chart_kind kind = table->spec.chart.kind;
	size_t dropped = 0;

	figure_init(&figure, table, rows, top);
	if (!figure.points.count) {
		canvas_paragraph(canvas, "note", STR("The trace cannot tell these amounts."));
	} else if (kind == CHART_FLAME) {
		draw_flame(&figure, canvas);
	} else if (kind == CHART_SHARES) {
		draw_shares(&figure, canvas);
	} else if (kind == CHART_WATERFALL) {
		draw_waterfall(&figure, canvas);
	} else if (kind == CHART_TIME_SERIES) {
		dropped = figure_cut(&figure);
		draw_time_series(&figure, canvas);
	} else {
		dropped = figure_cut(&figure);
		(kind == CHART_HEAT_MAP ? draw_heat_map : draw_bars)(&figure, canvas);
	}
	if (dropped) {
		SCOPED_FREE char *note = xformat("%s more not shown; --top N shows N.",
						 format_count((int64_t)dropped).text);

		canvas_paragraph(canvas, "note", str_from(note));
	}
}

// One chart for each section, in the order of first sight.
static void draw_sections(struct canvas *canvas, const struct table *table, int64_t top)
{
	index_list apart = chart_section_columns(table);
	CLEANUP(intern_deinit) struct intern names = {0};
	SCOPED_BUFFER struct buffer name = {0};
	ARRAY(index_list) sections = {0};

	for (size_t row = 0; row < table->row_count; row++) {
		name.length = 0;
		ARRAY_EACH(index, apart) {
			buffer_text(&name, name.length ? " · " : "");
			chart_write_cell(&name, &table->spec.columns[*index],
					 table_row(table, row)[*index]);
		}

		index_list *rows = &ARRAY_AT(sections, intern_id(&names, buffer_view(&name)));

		ARRAY_PUSH(*rows, row);
	}
	for (uint32_t i = 0; i < sections.count; i++) {
		if (apart.count)
			canvas_paragraph(canvas, "section", intern_text(&names, i));
		draw_rows(canvas, table, &sections.items[i], top);
		free(sections.items[i].items);
	}
	free(sections.items);
	free(apart.items);
}

void chart_draw(struct buffer *out, const struct table *table, struct str subtitle, int64_t top)
{
	const struct table_spec *spec = &table->spec;
	bool is_wide = spec->chart.kind == CHART_FLAME || spec->chart.kind == CHART_WATERFALL ||
		       (spec->chart.kind == CHART_SHARES && spec->chart.across);
	CLEANUP(canvas_deinit)
	struct canvas canvas = {.width = is_wide ? WIDE_PAGE : PAGE_WIDTH, .y = MARGIN / 2 + 4};
	struct str title = str_from(spec->chart.title ? spec->chart.title : spec->title);

	canvas_paragraph(&canvas, "title", title);
	if (subtitle.length)
		canvas_paragraph(&canvas, "note", subtitle);
	if (!table->row_count)
		canvas_paragraph(
			&canvas, "note",
			str_from(spec->when_empty ? spec->when_empty : "There are no rows."));
	draw_sections(&canvas, table, top);
	canvas_finish(&canvas, title, out);
}

static struct error *no_chart(const struct table *table, const struct result *result)
{
	struct error *err = error_create(ERR_USAGE, "the table %s has no chart", table->spec.name);
	SCOPED_BUFFER struct buffer names = {0};

	ARRAY_EACH(other, result->tables)
		if ((*other)->spec.chart.kind)
			buffer_format(&names, "%s%s", names.length ? ", " : "",
				      (*other)->spec.name);
	if (!names.length)
		return error_remedy(err,
				    "Nor has any other of this command; use text, json or csv.");
	return error_remedy(err, "Name one that has with --table: %s.", buffer_view(&names).data);
}

static struct error *svg_write(struct renderer *renderer, const struct result *result)
{
	const struct table *table = renderer_single_table(renderer, result);

	ARRAY_EACH(other, result->tables)
		if (!renderer->how.table && (*other)->spec.chart.is_preferred &&
		    (*other)->row_count)
			table = *other;
	if (!table->spec.chart.kind)
		return no_chart(table, result);
	chart_draw(renderer->out, table, result->heading, renderer->how.top);
	return NULL;
}

const struct output_format svg_format = {"svg", NULL, svg_write};
