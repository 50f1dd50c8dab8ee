#include "facts/pictures/heat.h"

#include <math.h>

enum { ROWS_PER_DECADE = 8, MOST_CELLS = 200000, MOST_TASKS = 4000 };

static uint32_t key_of(unsigned layer, size_t column, size_t row)
{
	return (uint32_t)(layer << 24 | column << 16 | row);
}

static struct heat_cell *cell_of(struct heat *heat, struct heat_map *map, unsigned layer,
				 size_t column, size_t row)
{
	uintptr_t place = (uintptr_t)map_get(&map->by_key, key_of(layer, column, row));

	if (UNLIKELY(!place)) {
		ARRAY_PUSH(map->cells, (struct heat_cell){.layer = (uint8_t)layer,
							  .column = (uint8_t)column,
							  .row = (uint16_t)row,
							  .longest_ns = -1});
		place = map->cells.count;
		map_put(&map->by_key, key_of(layer, column, row), (void *)place);
		heat->cell_count += map != &heat->all;
	}
	return &map->cells.items[place - 1];
}

// Intervals come about in time order, so a row's last cell is most likely its next.
static struct heat_cell *common_cell_of(struct heat *heat, unsigned layer, size_t column,
					size_t row)
{
	uint32_t *recent = &heat->recent[layer][row];
	struct heat_cell *cell = *recent ? &heat->all.cells.items[*recent - 1] : NULL;

	if (LIKELY(cell && cell->column == column))
		return cell;
	cell = cell_of(heat, &heat->all, layer, column, row);
	*recent = (uint32_t)(cell - heat->all.cells.items) + 1;
	return cell;
}

static void drop_cells(struct heat_map *map)
{
	free(map->cells.items);
	map_deinit(&map->by_key);
	*map = (struct heat_map){.waits = map->waits};
}

static void make_room(struct heat *heat)
{
	while (UNLIKELY(heat->cell_count > MOST_CELLS)) {
		struct heat_map *map = &heat->by_task.items[heat->ranking.items[--heat->kept]];

		heat->cell_count -= map->cells.count;
		drop_cells(map);
	}
}

static size_t row_of(const struct heat *heat, int64_t duration_ns)
{
	size_t row = heat->row_of_bits[64 - __builtin_clzll((uint64_t)duration_ns | 1)];

	while (row + 1 < HEAT_ROWS && duration_ns >= heat->edges_ns[row + 1])
		row++;
	return row;
}

// From 10 ns to 100 s. The first row and the last take whatever lies beyond.
static void make_rows(struct heat *heat)
{
	for (size_t row = 1; row < HEAT_ROWS; row++)
		heat->edges_ns[row] = llround(pow(10, 1 + (double)row / ROWS_PER_DECADE));
	for (unsigned bits = 2, row = 0; bits < 64; bits++) {
		while (row + 1 < HEAT_ROWS && INT64_C(1) << (bits - 1) >= heat->edges_ns[row + 1])
			row++;
		heat->row_of_bits[bits] = (uint8_t)row;
	}
}

// A duration, or a run for the places. These are counted off the model's thread.
struct entry {
	int64_t start_ns, end_ns, ns;
	int32_t number;
	uint16_t cpu; // of a run
	uint8_t layer, reason_layer; // the second is 0 for none
};

static void count(struct heat_cell *cell, const struct entry *entry)
{
	cell->value++;
	if (entry->ns <= cell->longest_ns)
		return;
	cell->longest_task = entry->number;
	cell->longest_ns = entry->ns;
	cell->longest_start_ns = entry->start_ns;
	cell->longest_end_ns = entry->end_ns;
}

static ALWAYS_INLINE void add_to_layer(struct heat *heat, unsigned layer, const struct entry *entry,
				       size_t row)
{
	size_t column = time_axis_column(&heat->axis, entry->end_ns);

	count(common_cell_of(heat, layer, column, row), entry);
	if (entry->number >= 0 && heat->by_task.items[entry->number].is_kept)
		count(cell_of(heat, &heat->by_task.items[entry->number], layer, column, row),
		      entry);
}

static void add_duration(struct heat *heat, const struct entry *entry)
{
	size_t row = row_of(heat, entry->ns);

	add_to_layer(heat, entry->layer, entry, row);
	if (entry->reason_layer)
		add_to_layer(heat, entry->reason_layer, entry, row);
	if (entry->layer != DURATION_WAIT || entry->number < 0)
		return;

	int64_t **waits = &heat->by_task.items[entry->number].waits;

	if (UNLIKELY(!*waits))
		*waits = arena_alloc(&heat->arena, HEAT_ROWS * sizeof(**waits));
	(*waits)[row]++;
}

static void add_place(struct heat *heat, const struct entry *run)
{
	struct heat_map *map = &heat->by_task.items[run->number];

	for (int64_t start_ns = run->start_ns; map->is_kept && start_ns < run->end_ns;) {
		size_t column;
		int64_t taken_ns = time_axis_take(&heat->axis, &start_ns, run->end_ns, &column);

		cell_of(heat, map, LAYER_PLACES, column, run->cpu)->value += taken_ns;
	}
}

static void add_entries(void *self, const struct offload_job *job)
{
	enum { AHEAD = 16 };
	struct heat *heat = self;

	for (const struct entry *entry = job->first, *last = job->end; entry < last; entry++) {
		if (last - entry > 2 * AHEAD) {
			__builtin_prefetch(entry + 2 * AHEAD);
			ARRAY_PREFETCH(heat->by_task, (size_t)entry[AHEAD].number);
		}
		(entry->layer == LAYER_PLACES ? add_place : add_duration)(heat, entry);
		make_room(heat);
	}
}

static void on_duration(void *self, const struct duration *duration)
{
	struct heat *heat = self;
	int32_t number = task_number(&heat->scope->index, duration->task);

	if (number == TASK_FILTERED)
		return;

	uint32_t reason_layer =
		duration->reason.data ? LAYER_REASONS + intern_id(&heat->reasons, duration->reason)
				      : 0;
	struct entry *entry = offload_add(heat->stream, sizeof(*entry));

	*entry = (struct entry){duration->start_ns,
				duration->end_ns,
				duration->ns,
				number,
				.layer = (uint8_t)duration->kind,
				.reason_layer =
					reason_layer < MOST_LAYERS ? (uint8_t)reason_layer : 0};
}

static void on_interval(void *self, const struct interval *run)
{
	struct heat *heat = self;

	if (run->state != TASK_RUNNING || run->cpu == NO_ID ||
	    !filter_has_cpu(heat->scope->filter, run->cpu))
		return;

	int32_t number = task_number(&heat->scope->index, run->task);
	int64_t *until_ns = &ARRAY_AT(heat->placed_until_ns, run->cpu);
	int64_t start_ns = MAX(run->start_ns, MAX(*until_ns, heat->axis.from_ns));
	int64_t end_ns = MIN(run->end_ns, heat->axis.to_ns);

	*until_ns = MAX(*until_ns, end_ns);
	if (number >= 0)
		*(struct entry *)offload_add(heat->stream, sizeof(struct entry)) =
			(struct entry){start_ns, end_ns, .number = number,
				       .cpu = (uint16_t)run->cpu, .layer = LAYER_PLACES};
}

struct weight {
	int32_t number;
	int64_t ns;
	bool is_involved;
};

static int compare_weights(const void *left, const void *right)
{
	const struct weight *a = left, *b = right;

	if (a->is_involved != b->is_involved)
		return COMPARE(b->is_involved, a->is_involved);
	return COMPARE(b->ns, a->ns) ?: COMPARE(a->number, b->number);
}

static void rank_tasks(struct heat *heat)
{
	size_t count = heat->scope->index.entries.count;
	SCOPED_FREE struct weight *weights = xcalloc(count, sizeof(*weights));

	for (size_t i = 0; i < count; i++) {
		const struct indexed_task *task = &heat->scope->index.entries.items[i];

		weights[i] =
			(struct weight){(int32_t)i, add_saturating(task->run_ns, task->wait_ns)};
	}
	ARRAY_EACH(detail, heat->scope->details)
		for (size_t i = 0; i < detail->task_count; i++)
			weights[detail->tasks[i]].is_involved = true;
	sort_items(weights, count, sizeof(*weights), compare_weights);
	heat->kept = MIN(count, MOST_TASKS);
	for (size_t i = 0; i < count; i++) {
		ARRAY_PUSH(heat->ranking, weights[i].number);
		ARRAY_AT(heat->by_task, weights[i].number).is_kept = i < heat->kept;
	}
}

void heat_init(struct heat *heat, const struct picture_scope *scope, struct facts *pass,
	       bool places)
{
	struct model *model = pass->model;

	*heat = (struct heat){
		.scope = scope,
		.stream = offload_stream_create(pass->request->offload, add_entries, heat),
		.axis = time_axis_make(scope->from_ns, scope->to_ns, HEAT_COLUMNS),
		.source = {.found = on_duration,
			   .self = heat,
			   .filter = scope->filter,
			   .known = scope->first->trace},
	};
	make_rows(heat);
	rank_tasks(heat);
	duration_source_observe(&heat->source, model);
	if (places)
		model_observe(model, &(struct observer){heat, .interval = on_interval});
}

void heat_deinit(struct heat *heat)
{
	duration_source_deinit(&heat->source);
	offload_stream_destroy(heat->stream);
	drop_cells(&heat->all);
	ARRAY_EACH(map, heat->by_task)
		drop_cells(map);
	free(heat->by_task.items);
	free(heat->ranking.items);
	free(heat->placed_until_ns.items);
	intern_deinit(&heat->reasons);
	arena_deinit(&heat->arena);
}

static int compare_cells(const void *left, const void *right)
{
	const struct heat_cell *a = left, *b = right;

	return COMPARE(key_of(a->layer, a->column, a->row), key_of(b->layer, b->column, b->row));
}

void heat_finish(struct heat *heat)
{
	offload_stream_finish(heat->stream);
}

void heat_map_sort(struct heat_map *map)
{
	sort_items(map->cells.items, map->cells.count, sizeof(struct heat_cell), compare_cells);
}
