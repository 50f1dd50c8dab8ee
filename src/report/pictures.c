#include "report/pictures.h"

#include <inttypes.h>

#include "report/lane_pieces.h"

// The lanes get what the other pictures and the tasks' rows leave, but no less than their least.
enum { PICTURE_BYTES = 2900 << 10, LEAST_LANE_BYTES = 300 << 10, TASK_ROW_BYTES = 150 };
enum { MAP_BYTES = 600 << 10, DISTRIBUTION_BYTES = 300 << 10 };

// In a task's heat map, so many cells at the top of each column tell their longest interval. The
// same goes for all tasks' map if it has more cells than MOST_TOLD_CELLS.
enum { TOLD_PER_COLUMN = 4, MOST_TOLD_CELLS = 30000 };

static const struct column index_columns[] = {TASK_ID_COLUMN, {"tid", COL_ID}, {"name", COL_TEXT}};
static const struct table_spec index_table = {"task_index", TABLE_COLUMNS(index_columns)};

static const struct column label_columns[] = {
	{"state", COL_TEXT, .origin = TEXT_PUBLIC},
	{"cause", COL_TEXT, .origin = TEXT_PUBLIC},
	{"detail", COL_TEXT, .origin = TEXT_EITHER},
};
static const struct table_spec labels_table = {"lane_labels", TABLE_COLUMNS(label_columns)};

static const struct column call_columns[] = {
	{"kind", COL_TEXT, .origin = TEXT_PUBLIC},
	{"name", COL_TEXT, .public_kinds = "syscall"},
};
static const struct table_spec calls_table = {"call_names", TABLE_COLUMNS(call_columns)};

static const struct column reason_columns[] = {{"reason", COL_TEXT, .origin = TEXT_PUBLIC}};
static const struct table_spec reasons_table = {"heat_reasons", TABLE_COLUMNS(reason_columns)};

static size_t room_for_lanes(const struct picture_scope *scope, size_t written)
{
	size_t taken = written + scope->index.entries.count * TASK_ROW_BYTES;

	return PICTURE_BYTES - MIN(taken, PICTURE_BYTES - LEAST_LANE_BYTES);
}

static void take_for_overview(void *self, const struct duration *first, const struct duration *end)
{
	struct pictures *pictures = self;

	heat_add_to_all(&pictures->heat, first, end);
	cpu_tracks_add_to_bins(&pictures->cpus, first, end);
}

struct error *pictures_draw_overview(struct pictures *pictures)
{
	cpu_tracks_init(&pictures->cpus, pictures->scope);
	heat_init(&pictures->heat, pictures->scope, !pictures->cpus.is_exact);
	return duration_log_read(pictures->durations, take_for_overview, pictures);
}

static void take_for_details(void *self, const struct duration *first, const struct duration *end)
{
	struct pictures *pictures = self;

	heat_add_to_tasks(&pictures->heat, first, end);
	cpu_tracks_add_slices(&pictures->cpus, first, end);
	for (; first < end; first++)
		if (first->kind == DURATION_CALL)
			lanes_add_call(&pictures->lanes, first);
}

static struct error *draw_details(struct pictures *pictures)
{
	cpu_tracks_plan_details(&pictures->cpus, pictures->scope);
	lanes_init(&pictures->lanes, pictures->scope, room_for_lanes(pictures->scope, 0));
	heat_rank_tasks(&pictures->heat);
	TRY(duration_log_read(pictures->durations, take_for_details, pictures));
	cpu_tracks_finish(&pictures->cpus);
	return NULL;
}

void pictures_deinit(struct pictures *pictures)
{
	heat_deinit(&pictures->heat);
	lanes_deinit(&pictures->lanes);
	cpu_tracks_deinit(&pictures->cpus);
}

void pictures_add_tables(const struct pictures *pictures, struct result *result)
{
	const struct lanes *lanes = &pictures->lanes;
	const struct intern *reasons = &pictures->heat.reasons;
	struct table *table = result_add_table(result, &index_table);

	ARRAY_EACH(task, lanes->scope->index.entries)
		TABLE_ADD(table, CELL_INT(task->group.task_id), CELL_INT(task->group.tid),
			  CELL_TEXT(task->group.name));
	table = result_add_table(result, &labels_table);
	ARRAY_EACH(label, lanes->labels)
		TABLE_ADD(table, CELL_CSTR(task_state_name(label->state)), CELL_CSTR(label->cause),
			  CELL_CSTR(label->detail));
	table = result_add_table(result, &calls_table);
	ARRAY_EACH(name, duration_log_call_names(pictures->durations)->all)
		TABLE_ADD(table, CELL_CSTR(pair_kind_name((*name)->kind)),
			  CELL_TEXT((*name)->text));
	table = result_add_table(result, &reasons_table);
	for (size_t i = 0; i < MIN(reasons->texts.count, MOST_LAYERS - LAYER_REASONS); i++)
		TABLE_ADD(table, CELL_TEXT(reasons->texts.items[i]));
}

// Before each member of an object or an array.
static void separate(struct buffer *out)
{
	if (!strchr("{[", out->data[out->length - 1]))
		buffer_char(out, ',');
}

static void write_packed(struct buffer *out, const char *name, const struct buffer *packed)
{
	separate(out);
	buffer_format(out, "\"%s\":\"", name);
	buffer_write(out, packed->data, packed->length);
	buffer_char(out, '"');
}

static void open_numbered(struct buffer *out, size_t number, const char *opening)
{
	separate(out);
	buffer_format(out, "\"%zu\":%s", number, opening);
}

static void write_cpus(struct buffer *out, const struct cpu_tracks *tracks)
{
	buffer_format(out, "\"step\":%" PRId64 ",\"cpus\":[",
		      tracks->is_exact ? 0 : tracks->axis.step_ns);
	for (size_t cpu = 0; cpu < tracks->by_cpu.count; cpu++) {
		const struct cpu_track *track = tracks->by_cpu.items[cpu];

		if (!track)
			continue;
		separate(out);
		buffer_format(out, "{\"cpu\":%zu", cpu);
		write_packed(out, "slices", &track->slices.packed);
		write_packed(out, "bins", &track->bins);
		write_packed(out, "detail", &track->exact);
		buffer_char(out, '}');
	}
	buffer_char(out, ']');
}

static void write_lanes(struct buffer *out, const struct lanes *lanes)
{
	static const char *const names[LANE_PARTS] = {"pieces", "wakes", "calls"};

	write_packed(out, "throttled", &lanes->throttled.packed);
	buffer_format(out, ",\"lacksThrottled\":%s,\"lanes\":{",
		      lanes->lacks_throttled ? "true" : "false");
	for (size_t number = 0; number < lanes->by_task.count; number++) {
		const struct lane_track *parts = lanes->by_task.items[number].parts;
		bool is_whole = true;

		if (!parts[LANE_PIECES].is_whole && !parts[LANE_PIECES].detailed.packed.length)
			continue;
		open_numbered(out, number, "{");
		for (enum lane_part part = 0; part < LANE_PARTS; part++) {
			write_packed(out, names[part], lane_track_packed(&parts[part]));
			is_whole &= parts[part].is_whole;
		}
		buffer_format(out, ",\"whole\":%s}", is_whole ? "true" : "false");
	}
	buffer_char(out, '}');
}

// A task's number plus 1, the interval's end within its column, and its length. Or just 0.
static void pack_longest(struct buffer *out, const struct heat *heat, const struct heat_cell *cell,
			 bool is_told)
{
	is_told &= cell->longest_task >= 0;
	pack_uint(out, is_told ? (uint64_t)cell->longest_task + 1 : 0);
	if (!is_told)
		return;
	pack_uint(out, (uint64_t)MAX(cell->longest_end_ns - heat->axis.from_ns -
					     cell->column * heat->axis.step_ns,
				     0));
	pack_uint(out, (uint64_t)(cell->longest_end_ns - cell->longest_start_ns));
}

// A layer is packed as pairs: how far a cell is from the one before, and its value. That of a place
// is in thousandths of its column.
static void write_layer(struct buffer *out, const struct heat *heat, const struct heat_cell *cell,
			const struct heat_cell *end, size_t told_per_column)
{
	static const char *const names[LAYER_REASONS] = {"run",   "wait", "sleep",
							 "guest", "host", "places"};
	SCOPED_BUFFER struct buffer values = {0}, longest = {0};
	bool is_places = cell->layer == LAYER_PLACES;
	size_t rows = is_places ? heat->placed_until_ns.count : HEAT_ROWS;
	SCOPED_FREE char *name = cell->layer < LAYER_REASONS
					 ? xformat("%s", names[cell->layer])
					 : xformat("host:%d", cell->layer - LAYER_REASONS);
	SCOPED_FREE char *twin = xformat("%s.longest", name);

	for (size_t last = 0; cell < end; cell++) {
		size_t at = cell->column * rows + cell->row;
		double share = (double)cell->value / (double)heat->axis.step_ns;

		pack_uint(&values, at - last);
		pack_uint(&values, (uint64_t)(is_places ? llround(share * 1000) : cell->value));
		pack_longest(&longest, heat, cell,
			     (size_t)(end - cell) <= told_per_column ||
				     cell[told_per_column].column != cell->column);
		last = at;
	}
	write_packed(out, name, &values);
	if (!is_places)
		write_packed(out, twin, &longest);
}

// Its members, and the closing brace.
static void write_map(struct buffer *out, const struct heat *heat, struct heat_map *map,
		      size_t told_per_column)
{
	const struct heat_cell *cells = map->cells.items;

	heat_map_sort(map);
	for (size_t first = 0, end = 0; first < map->cells.count; first = end) {
		while (end < map->cells.count && cells[end].layer == cells[first].layer)
			end++;
		write_layer(out, heat, cells + first, cells + end, told_per_column);
	}
	buffer_char(out, '}');
}

static void write_distribution(struct buffer *out, const int64_t *waits)
{
	for (size_t row = 0, last = 0; row < HEAT_ROWS; row++) {
		if (!waits[row])
			continue;
		pack_uint(out, row - last);
		pack_uint(out, (uint64_t)waits[row]);
		last = row;
	}
}

static void write_tasks_heat(struct buffer *out, struct heat *heat)
{
	size_t start = out->length;

	buffer_text(out, ",\"tasks\":{");
	for (size_t i = 0; i < heat->kept && out->length - start < MAP_BYTES; i++) {
		open_numbered(out, (size_t)heat->ranking.items[i], "{");
		write_map(out, heat, &heat->by_task.items[heat->ranking.items[i]], TOLD_PER_COLUMN);
	}
	start = out->length;
	buffer_text(out, "},\"waits\":{");
	ARRAY_EACH(number, heat->ranking) {
		const int64_t *waits = heat->waits.items[*number];

		if (!waits || out->length - start > DISTRIBUTION_BYTES)
			continue;
		open_numbered(out, (size_t)*number, "\"");
		write_distribution(out, waits);
		buffer_char(out, '"');
	}
	buffer_char(out, '}');
}

static void write_heat(struct buffer *out, struct heat *heat)
{
	buffer_format(out, "{\"step\":%" PRId64 ",\"cpus\":%zu,\"edges\":[", heat->axis.step_ns,
		      heat->placed_until_ns.count);
	for (size_t row = 0; row < HEAT_ROWS; row++)
		buffer_format(out, "%s%" PRIu64, row ? "," : "", heat->edges_ns[row]);
	buffer_text(out, "],\"all\":{");
	write_map(out, heat, &heat->all,
		  heat->all.cells.count > MOST_TOLD_CELLS ? TOLD_PER_COLUMN : HEAT_ROWS);
	write_tasks_heat(out, heat);
	buffer_char(out, '}');
}

static struct error *write_timeline(struct buffer *out, struct pictures *pictures)
{
	const struct picture_scope *scope = pictures->scope;

	if (!scope->index.has_states || !scope->first->trace->names_cpus) {
		buffer_text(out, "null");
		return NULL;
	}
	buffer_char(out, '{');
	write_cpus(out, &pictures->cpus);

	size_t room = room_for_lanes(scope, out->length);

	TRY(lanes_add_pieces(&pictures->lanes, pictures->intervals, room));
	lanes_choose(&pictures->lanes, room);
	write_lanes(out, &pictures->lanes);
	buffer_char(out, '}');
	return NULL;
}

struct error *pictures_write(struct pictures *pictures, struct buffer *out)
{
	const struct picture_scope *scope = pictures->scope;

	TRY(draw_details(pictures));
	buffer_format(out,
		      "{\"origin\":\"%" PRId64 "\",\"span\":%" PRId64 ",\"heat\":", scope->from_ns,
		      scope->to_ns - scope->from_ns);
	write_heat(out, &pictures->heat);
	buffer_text(out, ",\"timeline\":");
	TRY(write_timeline(out, pictures));
	buffer_char(out, '}');
	return NULL;
}
