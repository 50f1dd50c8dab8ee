#include "report/heat.h"

#include <inttypes.h>

#include "report/pack.h"

enum { ROWS_PER_DECADE = 8, CELLS_IN_MEMORY = 1 << 20 };
enum { MAP_BYTES = 600 << 10, DISTRIBUTION_BYTES = 400 << 10 };

// A member's layers: one for each kind of duration, and these.
enum { LAYER_PLACES = DURATION_KINDS, LAYER_COUNT };
static const char *const layer_names[LAYER_COUNT] = {"run",   "wait", "sleep",
						     "guest", "host", "places"};

struct heat_member {
	bool has_maps;
	int64_t *waits; // by row, from the first wait on
};

struct heat_cell {
	uint64_t key;
	int64_t value;
};

// The row of a place is a CPU's number, so it has 16 bits.
static uint64_t cell_key(int32_t member, unsigned layer, size_t column, size_t row)
{
	return map_key_pair((uint32_t)member, (uint32_t)(layer << 24 | column << 16 | row));
}

static void add_to_cell(struct heat *heat, uint64_t key, int64_t amount)
{
	int64_t *value = map_get(&heat->cells, key);

	if (UNLIKELY(!value))
		map_put(&heat->cells, key, value = ARENA_NEW(&heat->arena, int64_t));
	accumulate(value, amount);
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

static void on_duration(void *self, enum duration_kind kind, const struct task *task,
			int64_t end_ns, int64_t duration_ns)
{
	struct heat *heat = self;
	int32_t number = cast_number(heat->cast, task);
	size_t column = time_axis_column(&heat->axis, end_ns), row = row_of(heat, duration_ns);

	heat->all[kind][column * HEAT_ROWS + row] += number != CAST_HIDDEN;
	if (number < 0)
		return;

	struct heat_member *member = &heat->members.items[number];

	if (member->has_maps)
		add_to_cell(heat, cell_key(number, kind, column, row), 1);
	if (kind != DURATION_WAIT)
		return;
	if (UNLIKELY(!member->waits))
		member->waits = arena_alloc(&heat->arena, HEAT_ROWS * sizeof(*member->waits));
	member->waits[row]++;
}

static void on_interval(void *self, const struct interval *run)
{
	struct heat *heat = self;

	if (run->state != TASK_RUNNING || run->cpu == NO_ID ||
	    !filter_has_cpu(heat->filter, run->cpu))
		return;

	int32_t number = cast_number(heat->cast, run->task);
	int64_t *until_ns = &ARRAY_AT(heat->placed_until_ns, run->cpu);
	int64_t start_ns = MAX(run->start_ns, MAX(*until_ns, heat->axis.from_ns));
	int64_t end_ns = MIN(run->end_ns, heat->axis.to_ns);

	*until_ns = MAX(*until_ns, end_ns);
	while (number >= 0 && heat->members.items[number].has_maps && start_ns < end_ns) {
		size_t column;
		int64_t taken_ns = time_axis_take(&heat->axis, &start_ns, end_ns, &column);

		add_to_cell(heat, cell_key(number, LAYER_PLACES, column, (size_t)run->cpu),
			    taken_ns);
	}
}

// The most cells that a member's maps can have.
static int64_t cells_needed(const struct heat *heat, const struct task_census *census,
			    int64_t cpu_count)
{
	int64_t cpus = __builtin_popcountll(census->cpus) * ((cpu_count + 63) / 64), cells = 0;

	if (heat->wants_places)
		cells = MIN(2 * census->slices + census->run_ns / heat->axis.step_ns,
			    cpus * HEAT_COLUMNS);
	for (enum duration_kind kind = 0; kind < DURATION_KINDS; kind++) {
		size_t rows = row_of(heat, census->durations[kind].max_ns) -
			      row_of(heat, census->durations[kind].min_ns) + 1;

		cells += MIN(census->durations[kind].count, (int64_t)rows * HEAT_COLUMNS);
	}
	return cells;
}

static int compare_values(const void *left, const void *right)
{
	const struct heat_cell *a = left, *b = right;

	return a->value != b->value ? COMPARE(b->value, a->value) : COMPARE(a->key, b->key);
}

// A task that waits matters as much as one that runs.
static void choose_members(struct heat *heat, int64_t cpu_count)
{
	size_t count = heat->cast->members.count;
	SCOPED_FREE struct heat_cell *weights = xcalloc(count, sizeof(*weights));
	int64_t room = CELLS_IN_MEMORY;

	for (size_t i = 0; i < count; i++) {
		const struct task_census *census = &heat->cast->members.items[i].census;

		weights[i] = (struct heat_cell){i, add_saturating(census->run_ns, census->wait_ns)};
	}
	sort_items(weights, count, sizeof(*weights), compare_values);
	for (size_t i = 0; i < count; i++) {
		size_t number = weights[i].key;
		int64_t cells =
			cells_needed(heat, &heat->cast->members.items[number].census, cpu_count);

		ARRAY_PUSH(heat->ranking, (int32_t)number);
		ARRAY_AT(heat->members, number).has_maps = cells <= room;
		room -= cells <= room ? cells : 0;
	}
}

struct heat *heat_create(struct cast *cast, const struct context *context, struct model *model,
			 int64_t from_ns, int64_t to_ns, bool places)
{
	struct heat *heat = NEW(struct heat);

	heat->cast = cast;
	heat->filter = context->filter;
	heat->axis = time_axis_make(from_ns, to_ns, HEAT_COLUMNS);
	heat->wants_places = places;
	heat->source =
		(struct duration_source){on_duration, heat, context->filter, context->model->trace};
	make_rows(heat);
	choose_members(heat, (int64_t)context->model->cpus.count);
	duration_source_observe(&heat->source, model);
	if (places)
		model_observe(model, &(struct observer){heat, .interval = on_interval});
	return heat;
}

void heat_destroy(struct heat *heat)
{
	if (!heat)
		return;
	duration_source_deinit(&heat->source);
	free(heat->ranking.items);
	free(heat->members.items);
	free(heat->placed_until_ns.items);
	map_deinit(&heat->cells);
	arena_deinit(&heat->arena);
	free(heat);
}

// A layer is packed as pairs: how far a cell is from the one before, and its value.
static void write_dense(struct buffer *out, const int64_t *values, size_t count)
{
	buffer_char(out, '"');
	for (size_t at = 0, last = 0; at < count; at++) {
		if (!values[at])
			continue;
		pack_uint(out, at - last);
		pack_uint(out, (uint64_t)values[at]);
		last = at;
	}
	buffer_char(out, '"');
}

// Writes the cells of one member, which are in order. A place is in thousandths of its column.
static void write_member(const struct heat *heat, struct buffer *out, const struct heat_cell *cell,
			 const struct heat_cell *end)
{
	buffer_char(out, '{');
	for (const struct heat_cell *first = cell; cell < end;) {
		unsigned layer = cell->key >> 24 & 0xff;
		size_t rows = layer == LAYER_PLACES ? heat->placed_until_ns.count : HEAT_ROWS;

		buffer_format(out, "%s\"%s\":\"", cell > first ? "," : "", layer_names[layer]);
		for (size_t last = 0; cell < end && (cell->key >> 24 & 0xff) == layer; cell++) {
			size_t at = (cell->key >> 16 & 0xff) * rows + (cell->key & 0xffff);
			double share = (double)cell->value / (double)heat->axis.step_ns;

			pack_uint(out, at - last);
			pack_uint(out, layer == LAYER_PLACES ? (uint64_t)llround(share * 1000)
							     : (uint64_t)cell->value);
			last = at;
		}
		buffer_char(out, '"');
	}
	buffer_char(out, '}');
}

static int compare_keys(const void *left, const void *right)
{
	return COMPARE(((const struct heat_cell *)left)->key,
		       ((const struct heat_cell *)right)->key);
}

static void write_maps(const struct heat *heat, struct buffer *out)
{
	SCOPED_FREE struct heat_cell *cells = xcalloc(heat->cells.count, sizeof(*cells));
	SCOPED_FREE size_t *starts = xcalloc(heat->members.count + 2, sizeof(*starts));
	size_t first = out->length;

	// Sorted by member first, so that only those that get written need the rest of the sort.
	MAP_EACH(entry, &heat->cells)
		starts[(entry->key >> 32) + 2]++;
	for (size_t i = 0; i < heat->members.count; i++)
		starts[i + 2] += starts[i + 1];
	MAP_EACH(entry, &heat->cells)
		cells[starts[(entry->key >> 32) + 1]++] =
			(struct heat_cell){entry->key, *(int64_t *)entry->value};
	ARRAY_EACH(number, heat->ranking) {
		struct heat_cell *begin = cells + starts[*number],
				 *end = cells + starts[*number + 1];

		if (!heat->members.items[*number].has_maps || out->length - first > MAP_BYTES)
			continue;
		sort_items(begin, (size_t)(end - begin), sizeof(*cells), compare_keys);
		buffer_format(out, "%s\"%d\":", out->length > first ? "," : "", *number);
		write_member(heat, out, begin, end);
	}
}

static void write_distributions(const struct heat *heat, struct buffer *out)
{
	size_t first = out->length;

	ARRAY_EACH(number, heat->ranking) {
		const int64_t *waits = heat->members.items[*number].waits;

		if (!waits || out->length - first > DISTRIBUTION_BYTES)
			continue;
		buffer_format(out, "%s\"%d\":", out->length > first ? "," : "", *number);
		write_dense(out, waits, HEAT_ROWS);
	}
}

void heat_write(const struct heat *heat, struct buffer *out)
{
	buffer_format(out, "{\"step\":%" PRId64 ",\"cpus\":%zu,\"edges\":[", heat->axis.step_ns,
		      heat->placed_until_ns.count);
	for (size_t row = 0; row < HEAT_ROWS; row++)
		buffer_format(out, "%s%" PRId64, row ? "," : "", heat->edges_ns[row]);
	buffer_text(out, "],\"all\":{");
	for (enum duration_kind kind = 0; kind < DURATION_KINDS; kind++) {
		buffer_format(out, "%s\"%s\":", kind ? "," : "", layer_names[kind]);
		write_dense(out, heat->all[kind], COUNT_OF(heat->all[kind]));
	}
	buffer_text(out, "},\"tasks\":{");
	write_maps(heat, out);
	buffer_text(out, "},\"waits\":{");
	write_distributions(heat, out);
	buffer_text(out, "}}");
}
