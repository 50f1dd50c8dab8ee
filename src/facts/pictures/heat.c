#include "facts/pictures/heat.h"

#include <math.h>

#include "base/key_sort.h"

// The page has room for about 75,000 cells of single tasks.
enum { MOST_CELLS = 130000, MOST_TASKS = 4000 };

// Far more than a column has, as a rule: a look-up that meets another key is a mispredicted branch.
enum { SPARSE_CELLS = 4096 };

static uint32_t key_of(unsigned layer, size_t column, size_t row)
{
	return (uint32_t)(layer << 24 | column << 16 | row);
}

// Returns its place, plus 1.
static NEVER_INLINE uint32_t add_cell(struct heat_map *map, uint32_t key)
{
	ARRAY_PUSH(map->cells, (struct heat_cell){.layer = (uint8_t)(key >> 24),
						  .column = (uint8_t)(key >> 16),
						  .row = (uint16_t)key,
						  .longest_ns = -1});
	return (uint32_t)map->cells.count;
}

static ALWAYS_INLINE struct heat_cell *task_cell_of(struct heat *heat, int32_t number, uint32_t key)
{
	struct heat_map *map = &heat->by_task.items[number];
	uint64_t whole_key = map_key_pair((uint32_t)number, key);
	uintptr_t place = (uintptr_t)map_get(&heat->of_tasks, whole_key);

	if (!place) {
		map_put(&heat->of_tasks, whole_key, (void *)(place = add_cell(map, key)));
		heat->cell_count++;
	}
	return &map->cells.items[place - 1];
}

static ALWAYS_INLINE struct heat_cell *common_cell_of(struct heat *heat, unsigned layer,
						      size_t column, size_t row)
{
	if (UNLIKELY(!heat->of_all[layer]))
		heat->of_all[layer] =
			arena_alloc(&heat->arena, sizeof(uint32_t) * HEAT_COLUMNS * HEAT_ROWS);

	uint32_t *place = &heat->of_all[layer][column * HEAT_ROWS + row];

	if (UNLIKELY(!*place))
		*place = add_cell(&heat->all, key_of(layer, column, row));
	return &heat->all.cells.items[*place - 1];
}

static void drop_cells(struct heat_map *map)
{
	free(map->cells.items);
	*map = (struct heat_map){0};
}

static void make_room(struct heat *heat)
{
	while (UNLIKELY(heat->cell_count > MOST_CELLS)) {
		int32_t number = heat->ranking.items[--heat->kept];
		struct heat_map *map = &heat->by_task.items[number];

		heat->is_kept.items[number] = false;
		heat->cell_count -= map->cells.count;
		drop_cells(map);
	}
}

// A row is wider than an eighth of an octave, so a duration's first four bits leave two to choose.
static inline unsigned leading_bits_of(uint64_t duration_ns)
{
	unsigned shift = 60 - (unsigned)__builtin_clzll(duration_ns | 8);

	return 8 * shift + (unsigned)(duration_ns >> shift);
}

static inline size_t row_of(const struct heat *heat, const struct duration *duration)
{
	uint64_t duration_ns = (uint64_t)MAX(duration->ns, 0);
	size_t row = heat->lowest_rows[leading_bits_of(duration_ns)];

	return row + (duration_ns >= heat->edges_ns[row + 1]);
}

// From 10 ns to 100 s. The first row and the last take whatever lies beyond.
static void make_rows(struct heat *heat)
{
	for (size_t row = 1; row < HEAT_ROWS; row++)
		heat->edges_ns[row] = (uint64_t)llround(pow(10, 1 + (double)row / ROWS_PER_DECADE));
	heat->edges_ns[HEAT_ROWS] = UINT64_MAX;
	for (unsigned bits = 8, row = 0; bits < COUNT_OF(heat->lowest_rows); bits++) {
		while ((uint64_t)(8 + bits % 8) << (bits / 8 - 1) >= heat->edges_ns[row + 1])
			row++;
		heat->lowest_rows[bits] = (uint8_t)row;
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

static ALWAYS_INLINE bool is_counted(const struct filter *filter, const struct duration *duration,
				     int32_t number)
{
	return duration->kind < MEASURED_DURATIONS && number != TASK_FILTERED &&
	       filter_has_time(filter, duration->end_ns) && filter_has_cpu(filter, duration->cpu);
}

// MOST_LAYERS or more, if it has none.
static inline unsigned layer_of_reason(struct heat *heat, const struct duration *duration)
{
	return duration->name ? LAYER_REASONS + intern_id(&heat->reasons, duration->name->text)
			      : MOST_LAYERS;
}

static ALWAYS_INLINE void add_to_all(struct heat *heat, const struct duration *duration,
				     int32_t number)
{
	size_t row = row_of(heat, duration),
	       column = time_axis_column(&heat->axis, duration->end_ns);
	unsigned reason = layer_of_reason(heat, duration);

	count(common_cell_of(heat, duration->kind, column, row), duration, number);
	if (reason < MOST_LAYERS)
		count(common_cell_of(heat, reason, column, row), duration, number);
	if (duration->kind != DURATION_WAIT || number < 0)
		return;

	int64_t **waits = &heat->waits.items[number];

	if (UNLIKELY(!*waits))
		*waits = arena_alloc(&heat->arena, HEAT_ROWS * sizeof(**waits));
	(*waits)[row]++;
}

void heat_add_to_all(struct heat *heat, const struct duration *duration, const struct duration *end)
{
	const struct task_index *index = &heat->scope->index;
	const struct filter *filter = heat->scope->filter;

	for (; duration < end; duration++) {
		int32_t number = task_number_at(index, duration->task_index);

		if (is_counted(filter, duration, number))
			add_to_all(heat, duration, number);
	}
}

static ALWAYS_INLINE void add_to_task(struct heat *heat, const struct duration *duration,
				      int32_t number)
{
	size_t row = row_of(heat, duration),
	       column = time_axis_column(&heat->axis, duration->end_ns);
	unsigned reason = layer_of_reason(heat, duration);

	if (UNLIKELY(column > heat->latest_column)) {
		heat->latest_column = column;
		map_clear(&heat->of_tasks);
	}
	count(task_cell_of(heat, number, key_of(duration->kind, column, row)), duration, number);
	if (reason < MOST_LAYERS)
		count(task_cell_of(heat, number, key_of(reason, column, row)), duration, number);
}

static inline void add_place(struct heat *heat, const struct duration *run, int32_t number,
			     bool is_kept)
{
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

void heat_add_to_tasks(struct heat *heat, const struct duration *duration,
		       const struct duration *end)
{
	const struct task_index *index = &heat->scope->index;
	const struct filter *filter = heat->scope->filter;

	for (; duration < end; duration++) {
		int32_t number = task_number_at(index, duration->task_index);
		bool is_kept = number >= 0 && heat->is_kept.items[number];

		if (is_kept && is_counted(filter, duration, number))
			add_to_task(heat, duration, number);
		if (heat->has_places && duration_is_run(duration) && duration->cpu != NO_ID &&
		    filter_has_cpu(filter, duration->cpu))
			add_place(heat, duration, number, is_kept);
		make_room(heat);
	}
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

void heat_rank_tasks(struct heat *heat)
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
	map_reserve(&heat->of_tasks, SPARSE_CELLS);
	for (size_t i = 0; i < count; i++) {
		ARRAY_PUSH(heat->ranking, weights[i].number);
		ARRAY_AT(heat->is_kept, weights[i].number) = i < heat->kept;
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
	for (size_t i = 0; i < scope->index.entries.count; i++) {
		ARRAY_PUSH(heat->by_task, (struct heat_map){0});
		ARRAY_PUSH(heat->waits, NULL);
	}
}

void heat_deinit(struct heat *heat)
{
	drop_cells(&heat->all);
	ARRAY_EACH(map, heat->by_task)
		drop_cells(map);
	free(heat->by_task.items);
	free(heat->waits.items);
	free(heat->is_kept.items);
	free(heat->ranking.items);
	free(heat->placed_until_ns.items);
	map_deinit(&heat->of_tasks);
	intern_deinit(&heat->reasons);
	arena_deinit(&heat->arena);
}

static uint32_t key_of_cell(const struct heat_cell *cell)
{
	return key_of(cell->layer, cell->column, cell->row);
}

// Of two that were as long, the earlier stays.
static void merge_cell(struct heat_cell *into, const struct heat_cell *from)
{
	int64_t value = into->value + from->value;

	if (from->longest_ns > into->longest_ns ||
	    (from->longest_ns == into->longest_ns && from->longest_end_ns < into->longest_end_ns))
		*into = *from;
	into->value = value;
}

void heat_map_sort(struct heat_map *map)
{
	struct heat_cell *cells = map->cells.items;
	size_t kept = 0;

	SORT_BY_KEY(cell, cells, map->cells.count, key_of_cell(cell));
	ARRAY_EACH(cell, map->cells) {
		if (kept && key_of_cell(&cells[kept - 1]) == key_of_cell(cell))
			merge_cell(&cells[kept - 1], cell);
		else
			cells[kept++] = *cell;
	}
	map->cells.count = kept;
}
