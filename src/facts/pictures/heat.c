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

static void count(struct heat_cell *cell, const struct duration *duration, int32_t number)
{
	cell->value++;
	if (duration->ns <= cell->longest_ns)
		return;
	cell->longest_task = number;
	cell->longest_ns = duration->ns;
	cell->longest_start_ns = duration->start_ns;
	cell->longest_end_ns = duration->end_ns;
}

static void add_to_layer(struct heat *heat, unsigned layer, const struct duration *duration,
			 int32_t number, size_t row)
{
	size_t column = time_axis_column(&heat->axis, duration->end_ns);

	count(cell_of(heat, &heat->all, layer, column, row), duration, number);
	if (number >= 0 && heat->by_task.items[number].is_kept)
		count(cell_of(heat, &heat->by_task.items[number], layer, column, row), duration,
		      number);
}

static void on_duration(void *self, const struct duration *duration)
{
	struct heat *heat = self;
	int32_t number = task_number(&heat->scope->index, duration->task);
	size_t row = row_of(heat, duration->ns);

	if (number == TASK_FILTERED)
		return;
	add_to_layer(heat, duration->kind, duration, number, row);
	if (duration->reason.data) {
		uint32_t layer = LAYER_REASONS + intern_id(&heat->reasons, duration->reason);

		if (layer < MOST_LAYERS)
			add_to_layer(heat, layer, duration, number, row);
	}
	make_room(heat);
	if (duration->kind != DURATION_WAIT || number < 0)
		return;

	int64_t **waits = &heat->by_task.items[number].waits;

	if (UNLIKELY(!*waits))
		*waits = arena_alloc(&heat->arena, HEAT_ROWS * sizeof(**waits));
	(*waits)[row]++;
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
	while (number >= 0 && heat->by_task.items[number].is_kept && start_ns < end_ns) {
		size_t column;
		int64_t taken_ns = time_axis_take(&heat->axis, &start_ns, end_ns, &column);

		cell_of(heat, &heat->by_task.items[number], LAYER_PLACES, column, (size_t)run->cpu)
			->value += taken_ns;
	}
	make_room(heat);
}

static void prefetch(void *self, struct coming_task task)
{
	const struct heat *heat = self;
	const struct task_index *index = &heat->scope->index;

	if (!task.is_near && task.index < index->numbers.count)
		ARRAY_PREFETCH(heat->by_task, (size_t)index->numbers.items[task.index]);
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

void heat_init(struct heat *heat, const struct picture_scope *scope, struct model *model,
	       bool places)
{
	*heat = (struct heat){
		.scope = scope,
		.axis = time_axis_make(scope->from_ns, scope->to_ns, HEAT_COLUMNS),
		.source = {.found = on_duration,
			   .self = heat,
			   .filter = scope->filter,
			   .known = scope->first->trace},
	};
	make_rows(heat);
	rank_tasks(heat);
	duration_source_observe(&heat->source, model);
	model_observe(model, &(struct observer){heat, .prefetch = prefetch});
	if (places)
		model_observe(model, &(struct observer){heat, .interval = on_interval});
}

void heat_deinit(struct heat *heat)
{
	duration_source_deinit(&heat->source);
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
	sort_items(heat->all.cells.items, heat->all.cells.count, sizeof(struct heat_cell),
		   compare_cells);
	ARRAY_EACH(map, heat->by_task)
		sort_items(map->cells.items, map->cells.count, sizeof(struct heat_cell),
			   compare_cells);
}
