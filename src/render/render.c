#include "render/render.h"

const struct output_format *const output_formats[] = {
	&text_format, &json_format, &csv_format, &svg_format, &folded_format, NULL,
};

const struct output_format *output_format_find(const char *name)
{
	for (const struct output_format *const *format = output_formats; *format; format++)
		if (!strcmp((*format)->name, name))
			return *format;
	return NULL;
}

static bool put_row(struct row_sink *sink, const struct table *table, const union cell *row)
{
	struct renderer *renderer = (struct renderer *)sink;

	renderer->how.format->stream_row(renderer, table, row);
	return ++renderer->streamed_rows != renderer->how.top && !renderer->out->failure;
}

void renderer_init(struct renderer *renderer, const struct presentation *how, struct buffer *out)
{
	*renderer = (struct renderer){.sink = {put_row}, .how = *how, .out = out};
}

void renderer_deinit(struct renderer *renderer)
{
	buffer_deinit(&renderer->scratch);
}

void renderer_offer_sink(struct renderer *renderer, struct result *result)
{
	if (!renderer->how.format->stream_row)
		return;
	result->sink = &renderer->sink;
	result->sink_table = renderer->how.table;
}

bool renderer_shows(const struct renderer *renderer, const struct table *table)
{
	return !renderer->how.table || !strcmp(renderer->how.table, table->spec.name);
}

const struct table *renderer_single_table(const struct renderer *renderer,
					  const struct result *result)
{
	return renderer->how.table ? result_find_table(result, renderer->how.table)
				   : result->tables.items[0];
}

size_t renderer_row_limit(const struct renderer *renderer, size_t rows, size_t default_limit)
{
	uint64_t limit = renderer->how.top == UNKNOWN ? default_limit : (uint64_t)renderer->how.top;

	return (size_t)MIN(rows, limit);
}
