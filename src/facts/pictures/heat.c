#include "facts/pictures/heat.h"

#include <math.h>

enum { MOST_CELLS = 200000, MOST_TASKS = 4000 };

static uint32_t key_of(unsigned layer, size_t column, size_t row)
{
	return (uint32_t)(layer << 24 | column << 16 | row);
}

static RARE uintptr_t add_cell(struct heat_map *map, struct map *places, uint64_t key)
{
	ARRAY_PUSH(map->cells, (struct heat_cell){.layer = (uint8_t)(key >> 24),
						  .column = (uint8_t)(key >> 16),
						  .row = (uint16_t)key,
						  .longest_ns = -1});
	map_put(places, key, (void *)(uintptr_t)map->cells.count);
	return map->cells.count;
}

static inline struct heat_cell *cell_of(struct heat_map *map, struct map *places, int32_t number,
					uint32_t key)
{
	uint64_t whole_key = map_key_pair((uint32_t)number, key);
	uintptr_t place = (uintptr_t)map_get(places, whole_key) ?: add_cell(map, places, whole_key);

	return &map->cells.items[place - 1];
}

static inline struct heat_cell *task_cell_of(struct heat *heat, int32_t number, uint32_t key)
{
	struct heat_map *map = &heat->by_task.items[number];
	size_t before = map->cells.count;
	struct heat_cell *cell = cell_of(map, &heat->of_tasks, number, key);

	heat->cell_count += map->cells.count - before;
	return cell;
}

// Intervals come about in time order, so a row's last cell is most likely its next.
static struct heat_cell *common_cell_of(struct heat *heat, unsigned layer, size_t column,
					size_t row)
{
	uint32_t *recent = &heat->recent[layer][row];
	struct heat_cell *cell = *recent ? &heat->all.cells.items[*recent - 1] : NULL;

	if (LIKELY(cell && cell->column == column))
		return cell;
	cell = cell_of(&heat->all, &heat->of_all, 0, key_of(layer, column, row));
	*recent = (uint32_t)(cell - heat->all.cells.items) + 1;
	return cell;
}

static void drop_cells(struct heat_map *map)
{
	free(map->cells.items);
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

static size_t row_of(const struct heat *heat, uint64_t duration_ns)
{
	size_t row = heat->row_of_bits[64 - __builtin_clzll(duration_ns | 1)];
	const uint64_t *above_ns = &heat->edges_ns[row + 1];

	for (size_t i = 0; i < MOST_ROWS_PER_OCTAVE; i++)
		row += duration_ns >= above_ns[i];
	return row;
}

// From 10 ns to 100 s. The first row and the last take whatever lies beyond.
static void make_rows(struct heat *heat)
{
	memset(heat->edges_ns + 1, 0xff, sizeof(heat->edges_ns) - sizeof(*heat->edges_ns));
	for (size_t row = 1; row < HEAT_ROWS; row++)
		heat->edges_ns[row] = (uint64_t)llround(pow(10, 1 + (double)row / ROWS_PER_DECADE));
	for (unsigned bits = 2, row = 0; bits < 64; bits++) {
		while (UINT64_C(1) << (bits - 1) >= heat->edges_ns[row + 1])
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

static ALWAYS_INLINE void add_to_layer(struct heat *heat, unsigned layer,
				       const struct duration *duration, int32_t number, size_t row)
{
	size_t column = time_axis_column(&heat->axis, duration->end_ns);

	if (UNLIKELY(column > heat->latest_column)) {
		heat->latest_column = column;
		map_clear(&heat->of_tasks);
	}
	count(common_cell_of(heat, layer, column, row), duration, number);
	if (number >= 0 && heat->by_task.items[number].is_kept)
		count(task_cell_of(heat, number, key_of(layer, column, row)), duration, number);
}

static void add_duration(struct heat *heat, const struct duration *duration, int32_t number)
{
	size_t row = row_of(heat, (uint64_t)MAX(duration->ns, 0));

	add_to_layer(heat, duration->kind, duration, number, row);
	if (duration->name) {
		uint32_t layer = LAYER_REASONS + intern_id(&heat->reasons, duration->name->text);

		if (layer < MOST_LAYERS)
			add_to_layer(heat, layer, duration, number, row);
	}
	if (duration->kind != DURATION_WAIT || number < 0)
		return;

	int64_t **waits = &heat->by_task.items[number].waits;

	if (UNLIKELY(!*waits))
		*waits = arena_alloc(&heat->arena, HEAT_ROWS * sizeof(**waits));
	(*waits)[row]++;
}

static void add_place(struct heat *heat, const struct duration *run, int32_t number)
{
	bool is_kept = number >= 0 && heat->by_task.items[number].is_kept;
	int64_t *until_ns = &ARRAY_AT(heat->placed_until_ns, run->cpu);
	int64_t start_ns = MAX(run->start_ns, MAX(*until_ns, heat->axis.from_ns));
	int64_t end_ns = MIN(run->end_ns, heat->axis.to_ns);

	*until_ns = MAX(*until_ns, end_ns);
	while (is_kept && start_ns < end_ns) {
		size_t column;
		int64_t taken_ns = time_axis_take(&heat->axis, &start_ns, end_ns, &column);

		task_cell_of(heat, number, key_of(LAYER_PLACES, column, (size_t)run->cpu))->value +=
			taken_ns;
	}
}

void heat_add(struct heat *heat, const struct duration *duration)
{
	const struct filter *filter = heat->scope->filter;
	int32_t number = task_number_at(&heat->scope->index, duration->task_index);

	if (!filter_has_cpu(filter, duration->cpu))
		return;
	if (duration->kind < MEASURED_DURATIONS && number != TASK_FILTERED &&
	    filter_has_time(filter, duration->end_ns))
		add_duration(heat, duration, number);
	if (heat->has_places && duration_is_run(duration) && duration->cpu != NO_ID)
		add_place(heat, duration, number);
	make_room(heat);
}

void heat_prefetch(const struct heat *heat, const struct duration *duration)
{
	ARRAY_PREFETCH(heat->by_task,
		       (size_t)task_number_at(&heat->scope->index, duration->task_index));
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

void heat_init(struct heat *heat, const struct picture_scope *scope, bool has_places)
{
	*heat = (struct heat){
		.scope = scope,
		.axis = time_axis_make(scope->from_ns, scope->to_ns, HEAT_COLUMNS),
		.has_places = has_places,
	};
	make_rows(heat);
	rank_tasks(heat);
}

void heat_deinit(struct heat *heat)
{
	drop_cells(&heat->all);
	ARRAY_EACH(map, heat->by_task)
		drop_cells(map);
	free(heat->by_task.items);
	free(heat->ranking.items);
	free(heat->placed_until_ns.items);
	map_deinit(&heat->of_all);
	map_deinit(&heat->of_tasks);
	intern_deinit(&heat->reasons);
	arena_deinit(&heat->arena);
}

static uint32_t key_of_cell(const struct heat_cell *cell)
{
	return key_of(cell->layer, cell->column, cell->row);
}

static int compare_cells(const void *left, const void *right)
{
	const struct heat_cell *a = left, *b = right;

	if (key_of_cell(a) != key_of_cell(b))
		return COMPARE(key_of_cell(a), key_of_cell(b));
	return COMPARE(b->longest_ns, a->longest_ns)
		       ?: COMPARE(a->longest_end_ns, b->longest_end_ns);
}

void heat_map_sort(struct heat_map *map)
{
	struct heat_cell *cells = map->cells.items;
	size_t kept = 0;

	sort_items(cells, map->cells.count, sizeof(*cells), compare_cells);
	ARRAY_EACH(cell, map->cells) {
		if (kept && key_of_cell(&cells[kept - 1]) == key_of_cell(cell))
			cells[kept - 1].value += cell->value;
		else
			cells[kept++] = *cell;
	}
	map->cells.count = kept;
}
