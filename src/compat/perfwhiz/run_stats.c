#include "compat/perfwhiz/run_stats.h"

#include "base/limits.h"
#include "base/units.h"
#include "cli/console.h"

void run_stats_deinit(struct run_stats *stats)
{
	ARRAY_EACH(task, stats->tasks) {
		map_deinit(&(*task)->placements);
		map_deinit(&(*task)->exits);
		for (size_t i = 0; i < COUNT_OF((*task)->series); i++)
			buffer_deinit(&(*task)->series[i].numbers);
	}
	free(stats->members.items);
	free(stats->tasks.items);
	free(stats->successors.items);
	free(stats->spelt_members.items);
	intern_deinit(&stats->spellings);
	intern_deinit(&stats->member_keys);
	intern_deinit(&stats->task_names);
	intern_deinit(&stats->successor_names);
	arena_deinit(&stats->arena);
}

static struct str before_slash(struct str name)
{
	str_cut(name, "/", &name, NULL);
	return name.data ? name : STR("");
}

static struct task_stats *task_of(struct run_stats *stats, const struct run_stats_request *request,
				  const struct member *member)
{
	bool is_chosen = request->pattern ? pattern_matches(request->pattern, member->name)
			 : request->tid != UNKNOWN
				 ? member->tid == request->tid
				 : request->name.data && str_equal(member->name, request->name);

	if (!is_chosen)
		return NULL;

	uint32_t id =
		intern_id(&stats->task_names, request->name.data ? request->name : member->name);

	if (id == stats->tasks.count) {
		ARRAY_PUSH(stats->tasks, ARENA_NEW(&stats->arena, struct task_stats));
		stats->tasks.items[id]->name = intern_text(&stats->task_names, id);
	}
	return stats->tasks.items[id];
}

static struct member *learn_member(struct run_stats *stats, const struct run_stats_request *request,
				   int64_t tid, struct str name)
{
	SCOPED_BUFFER struct buffer key = {0};

	buffer_write(&key, &tid, sizeof(tid));
	buffer_str(&key, request->merges ? before_slash(name) : name);
	if (request->appends_tid) {
		buffer_char(&key, ':');
		buffer_int(&key, tid);
	}

	uint32_t id = intern_id(&stats->member_keys, buffer_view(&key));

	if (id == stats->members.count) {
		struct member *member = ARENA_NEW(&stats->arena, struct member);

		member->tid = tid;
		member->name = str_skip(intern_text(&stats->member_keys, id), sizeof(tid));
		member->task = task_of(stats, request, member);
		ARRAY_PUSH(stats->members, member);
	}
	return stats->members.items[id];
}

// Equal texts of a file have one address, which is cheaper to look up than they are.
static struct member *member_of(struct run_stats *stats, const struct run_stats_request *request,
				const struct cdict_row *row)
{
	struct str name = row->cells[CDICT_TASK_NAME].text;
	const int64_t key[] = {row->cells[CDICT_PID].number, (int64_t)(uintptr_t)name.data};
	uint32_t id = intern_id(&stats->spellings, (struct str){(const char *)key, sizeof(key)});

	if (UNLIKELY(id == stats->spelt_members.count))
		ARRAY_PUSH(stats->spelt_members, learn_member(stats, request, key[0], name));
	return stats->spelt_members.items[id];
}

static void *item_at(struct run_stats *stats, struct map *map, int64_t key, size_t size)
{
	void *item = map_get(map, (uint64_t)key);

	if (UNLIKELY(!item))
		map_put(map, (uint64_t)key, item = arena_alloc(&stats->arena, size));
	return item;
}

static void add_switch(struct run_stats *stats, struct task_stats *task, int64_t cpu,
		       int64_t run_us)
{
	struct placement *placement = item_at(stats, &task->placements, cpu, sizeof(*placement));

	placement->cpu = cpu;
	placement->switches++;
	task->switches++;
	accumulate(&placement->run_us, run_us);
	accumulate(&task->run_us, run_us);
}

static void add_point(struct series *series, int64_t usecs, int64_t duration_us, int64_t cpu)
{
	if (series->count++ >= SERIES_POINTS)
		return;

	const int64_t numbers[] = {usecs - series->last_us, duration_us, cpu};

	series->last_us = usecs;
	for (size_t i = 0; i < COUNT_OF(numbers); i++) {
		if (series->numbers.length)
			buffer_char(&series->numbers, ',');
		buffer_int(&series->numbers, numbers[i]);
	}
}

static void add_successor(struct run_stats *stats, struct str name)
{
	uint32_t id = intern_id(&stats->successor_names, before_slash(name));
	struct successor *successor = &ARRAY_AT(stats->successors, id);

	successor->name = intern_text(&stats->successor_names, id);
	successor->count++;
}

static void add_chosen_row(struct run_stats *stats, const struct run_stats_request *request,
			   struct task_stats *task, const struct cdict_row *row)
{
	const struct cdict_cell *cells = row->cells;
	int64_t cpu = cells[CDICT_CPU].number, duration_us = MAX(cells[CDICT_DURATION].number, 0);

	if (cpu < 0 || cpu >= LIMIT_CPUS)
		cpu = -1;
	if (request->keeps_successors) {
		if (row->event == CDICT_SWITCH)
			add_successor(stats, cells[CDICT_NEXT_COMM].text);
	} else if (request->keeps_points) {
		if (row->event < CDICT_RUNTIME && row->event != CDICT_IOWAIT)
			add_point(&task->series[row->event], cells[CDICT_USECS].number, duration_us,
				  cpu);
	} else if (row->event == CDICT_SWITCH) {
		add_switch(stats, task, cpu, duration_us);
	} else if (row->event == CDICT_KVM_EXIT) {
		int64_t code = cells[CDICT_NEXT_COMM].number;
		struct exit_count *exits = item_at(stats, &task->exits, code, sizeof(*exits));

		exits->code = code;
		exits->count++;
	}
}

static bool is_usable(const struct cdict_row *row)
{
	return row->cells[CDICT_USECS].number >= 0 && row->cells[CDICT_PID].number != UNKNOWN;
}

static struct error *no_rows(const struct source *source)
{
	return error_in_file(error_create(ERR_NO_ANSWER, "it has no rows"), source->path);
}

struct error *run_stats_find_end(const char *name, int64_t *last_us)
{
	CLEANUP(source_deinit) struct source source = {0};
	const struct name_map no_map = {0};

	*last_us = UNKNOWN;
	TRY(source_open(&source, name, &no_map));
	for (struct cdict_row *row;;) {
		TRY(source_next(&source, &row));
		if (!row)
			return *last_us == UNKNOWN ? no_rows(&source) : NULL;
		if (is_usable(row))
			*last_us = MAX(*last_us, row->cells[CDICT_USECS].number);
	}
}

static int compare_tasks(const void *a, const void *b)
{
	return str_compare((*(struct task_stats *const *)a)->name,
			   (*(struct task_stats *const *)b)->name);
}

struct error *run_stats_read(struct run_stats *stats, const struct run_stats_request *request,
			     const char *name)
{
	CLEANUP(source_deinit) struct source source = {0};
	int64_t unusable = 0;

	stats->last_us = stats->window_first_us = stats->window_last_us = UNKNOWN;
	TRY(source_open(&source, name, &request->map));
	for (struct cdict_row *row;;) {
		TRY(source_next(&source, &row));
		if (!row)
			break;
		if (UNLIKELY(!is_usable(row))) {
			unusable++;
			continue;
		}

		int64_t usecs = row->cells[CDICT_USECS].number;

		stats->last_us = MAX(stats->last_us, usecs);
		if (usecs < request->from_us || usecs > request->end_us)
			continue;
		if (stats->window_first_us == UNKNOWN || usecs < stats->window_first_us)
			stats->window_first_us = usecs;
		stats->window_last_us = MAX(stats->window_last_us, usecs);

		struct member *member = member_of(stats, request, row);

		member->rows++;
		if (member->task)
			add_chosen_row(stats, request, member->task, row);
	}
	sort_items(stats->tasks.items, stats->tasks.count, sizeof(struct task_stats *),
		   compare_tasks);
	if (cdict_rows_are_cut(source.rows))
		console_warn("%s: it is cut short, and was read as far as it goes", source.path);
	if (unusable)
		console_warn("%s: rows without a time or a tid, which were skipped: %s",
			     source.path, format_count(unusable).text);
	return stats->last_us == UNKNOWN ? no_rows(&source) : NULL;
}
