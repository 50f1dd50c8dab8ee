#include "compat/perfwhiz/source.h"

#include <inttypes.h>

#include "base/output.h"
#include "base/units.h"
#include "cli/console.h"
#include "readers/cdict/writer.h"

#define ENDING ".cdict"

void source_deinit(struct source *source)
{
	cdict_rows_destroy(source->rows);
	free(source->path);
}

struct str cdict_stem(const char *name)
{
	struct str stem = str_from(name);

	stem.length -= str_ends(stem, ENDING) ? strlen(ENDING) : 0;
	return stem;
}

char *cdict_path(const char *name)
{
	return xformat("%.*s" ENDING, STR_ARGS(cdict_stem(name)));
}

struct error *source_read_map(struct name_map *map, const char *path)
{
	SCOPED(input) struct input *input = NULL;

	if (!path)
		return NULL;
	TRY(input_open(path, &input));
	TRY(name_map_read(map, input));
	if (!map->by_tid.count)
		console_warn("%s names no task", path);
	if (map->skipped_rows)
		console_warn("%s: rows without a tid, which were skipped: %s (first: line %" PRIu64
			     ")",
			     path, format_count(map->skipped_rows).text, map->first_skipped_line);
	return NULL;
}

struct error *source_open(struct source *source, const char *name, const struct name_map *map)
{
	SCOPED(input) struct input *input = NULL;

	*source = (struct source){cdict_path(name), .map = map};
	TRY(input_open(source->path, &input));
	return cdict_rows_create(input, &source->rows);
}

static void rename_cell(const struct name_map *map, struct cdict_cell tid, struct cdict_cell *name)
{
	const struct mapped_name *mapped = name_map_find(map, tid.number);

	if (mapped)
		*name = cdict_text(mapped->name);
}

struct error *source_next(struct source *source, struct cdict_row **row)
{
	TRY(cdict_rows_next(source->rows, row));
	if (!*row || !source->map->by_tid.count)
		return NULL;

	struct cdict_cell *cells = (*row)->cells;

	rename_cell(source->map, cells[CDICT_PID], &cells[CDICT_TASK_NAME]);
	if ((*row)->event == CDICT_SWITCH)
		rename_cell(source->map, cells[CDICT_NEXT_PID], &cells[CDICT_NEXT_COMM]);
	return NULL;
}

struct error *source_rewrite(const char *from, const char *to, const struct name_map *map)
{
	CLEANUP(source_deinit) struct source source = {0};
	CLEANUP(cdict_writer_deinit) struct cdict_writer writer = {0};
	SCOPED(output) struct output *output = NULL;
	SCOPED_FREE char *path = cdict_path(to);

	TRY(source_open(&source, from, map));
	if (cdict_rows_are_cut(source.rows))
		return error_remedy(
			error_in_file(error_create(ERR_BAD_DATA, "it is cut short"), source.path),
			"Copy it again, or save its whole rows with `coresift export --as cdict`.");
	TRY(output_create(path, &output));
	output->rewrites_input = true; // --convert may name the cdict that it reads
	for (struct cdict_row *row;;) {
		TRY(source_next(&source, &row));
		if (!row)
			break;
		TRY(cdict_writer_add(&writer, row));
	}
	TRY(cdict_writer_finish(&writer, &output->buffer));
	return output_commit(output);
}
