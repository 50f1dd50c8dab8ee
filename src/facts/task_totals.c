#include "facts/task_totals.h"

// The slot of that CPU, or a free one; or NULL if the table is full.
static inline struct placement *find_slot(const struct placements *set, int32_t cpu)
{
	for (uint32_t step = 0; step < set->capacity; step++) {
		struct placement *slot = &set->slots[((uint32_t)cpu + step) & (set->capacity - 1)];

		if (LIKELY(slot->cpu == cpu) || slot->cpu == FREE_PLACEMENT)
			return slot;
	}
	return NULL;
}

static RARE void grow(struct placements *set)
{
	struct placements old = *set;

	set->capacity = MAX(2 * old.capacity, 2);
	set->slots = xrealloc(NULL, set->capacity, sizeof(*set->slots));
	for (size_t i = 0; i < set->capacity; i++)
		set->slots[i] = (struct placement){.cpu = FREE_PLACEMENT};
	PLACEMENTS_EACH(placement, old)
		*find_slot(set, placement->cpu) = *placement;
	free(old.slots);
}

// A table as large as the machine has no collisions, and never needs to grow.
static inline struct placement *placement_of(struct placements *set, int32_t cpu)
{
	struct placement *slot = find_slot(set, cpu);

	if (LIKELY(slot && slot->cpu == cpu))
		return slot;
	if (!slot ||
	    (set->count > set->capacity - set->capacity / 8 && (uint32_t)cpu >= set->capacity)) {
		grow(set);
		slot = find_slot(set, cpu);
	}
	set->count++;
	slot->cpu = cpu;
	return slot;
}

int64_t placements_run_ns(const struct placements *set, int32_t cpu)
{
	const struct placement *slot = find_slot(set, cpu);

	return slot ? slot->run_ns : 0;
}

bool placements_name_cpu(const struct placements *set)
{
	PLACEMENTS_EACH(placement, *set)
		if (placement->cpu != NO_ID)
			return true;
	return false;
}

static void count_succession(struct task_totals *totals, const struct interval *run)
{
	uint64_t key = map_key_pair(run->task_index, run->next->index);
	int64_t *count = map_get(&totals->successions, key);

	if (!count)
		map_put(&totals->successions, key, count = ARENA_NEW(&totals->arena, int64_t));
	++*count;
}

static ALWAYS_INLINE void add_run(struct task_stats *stats, const struct filter *filter,
				  const struct interval *run, int64_t clipped_ns)
{
	struct placement *placement = placement_of(&stats->placements, run->cpu);
	bool arrives = run->switched_in & filter_has_time(filter, run->start_ns);
	bool leaves = run->switched_out & filter_has_time(filter, run->end_ns);
	bool is_preempted = run->leave == LEAVE_PREEMPTED;

	accumulate(&placement->run_ns, clipped_ns);
	placement->switch_ins += arrives & (placement->switch_ins < UINT32_MAX);
	stats->switch_ins += arrives;
	stats->migrations += arrives & run->migrated;
	if (UNLIKELY(!(run->switched_in & run->switched_out)))
		accumulate(&stats->run_edge_ns, clipped_ns);
	stats->preempted += leaves & is_preempted;
	stats->voluntary += leaves & !is_preempted;
}

static ALWAYS_INLINE void add_wait(struct task_stats *stats, const struct filter *filter,
				   const struct interval *wait, int64_t clipped_ns)
{
	int64_t ns = wait->end_ns - wait->start_ns;

	accumulate(&stats->preempt_wait_ns, wait->after_preemption ? clipped_ns : 0);
	if (!filter_has_time(filter, wait->end_ns))
		return;
	if (ns > stats->waits.max || !stats->waits.count)
		stats->wait_max_at_ns = wait->start_ns;
	histogram_add(&stats->waits, ns);
}

static ALWAYS_INLINE void add_interval(struct task_totals *totals, const struct filter *filter,
				       const struct interval *interval)
{
	enum task_state state = interval->state;

	// What a trace can tell does not depend on the filters.
	if (state == TASK_RUNNING)
		totals->leave_states |= (unsigned)interval->switched_out << interval->leave;
	if (interval->end_ns < filter->from_ns || interval->start_ns > filter->to_ns ||
	    !filter_has_cpu(filter, interval->cpu) || !filter_has_cgroup(filter, interval->cgroup))
		return;

	struct task_stats *stats = &ARRAY_AT(totals->by_task, interval->task_index);
	int64_t clipped_ns = filter_clip(filter, interval->start_ns, interval->end_ns);

	stats->present = true;
	if (state == TASK_RUNNING) {
		add_run(stats, filter, interval, clipped_ns);
		if (UNLIKELY(totals->follows_successors) && interval->switched_out &&
		    interval->next && filter_has_time(filter, interval->end_ns))
			count_succession(totals, interval);
	} else if (state != TASK_WAITING) {
		stats->uncertain_waits += interval->uncertain_wait;
	} else if (LIKELY(!interval->open)) {
		add_wait(stats, filter, interval, clipped_ns);
	} else {
		stats->open_wait_ns = clipped_ns;
		return;
	}
	accumulate(&stats->state_ns[state], clipped_ns);
}

static ALWAYS_INLINE void prefetch_details(const struct task_totals *totals,
					   const struct interval *interval, bool is_near)
{
	if (interval->task_index >= totals->by_task.count)
		return;

	const struct task_stats *stats = &totals->by_task.items[interval->task_index];
	const struct placements *set = &stats->placements;

	if (interval->state == TASK_WAITING)
		histogram_prefetch(&stats->waits, interval->end_ns - interval->start_ns, is_near);
	else if (interval->state == TASK_RUNNING && set->slots)
		// A search may go on into the next cache line.
		__builtin_prefetch(
			&set->slots[((uint32_t)interval->cpu + 3 * is_near) & (set->capacity - 1)]);
}

static ALWAYS_INLINE void add_batch(struct task_totals *totals, const struct filter *filter,
				    const struct interval_batch batch)
{
	for (const struct interval *interval = batch.first; interval < batch.end; interval++) {
		if (UNLIKELY(batch.has_cold_tasks)) {
			ARRAY_PREFETCH(totals->by_task,
				       interval_ahead(&batch, interval, 3)->task_index);
			prefetch_details(totals, interval_ahead(&batch, interval, 2), false);
			prefetch_details(totals, interval_ahead(&batch, interval, 1), true);
		}
		add_interval(totals, filter, interval);
	}
}

static void on_batch(void *self, const struct interval_batch *batch)
{
	struct task_totals *totals = self;

	if (filter_has_all_times_and_cpus(totals->filter))
		add_batch(totals, &no_filter, *batch);
	else
		add_batch(totals, totals->filter, *batch);
}

// With a filter. Without one, the model adds it up.
static void on_runtime(void *self, const struct event *ev)
{
	struct task_totals *totals = self;
	const struct filter *filter = totals->filter;
	struct model *model = totals->model;
	int64_t runtime_ns = event_int(ev, STAT_NS);
	const struct task *task = model_task_of_runtime(model, ev);

	if (!task)
		return;
	// It may be reported from another CPU than the task's.
	if (filter_has_cpu(filter, task->state == TASK_RUNNING ? task->cpu : ev->cpu) &&
	    filter_has_cgroup(filter, task->cgroup))
		accumulate(&ARRAY_AT(totals->accounted_ns, task->index),
			   filter_clip(filter, model->now_ns - runtime_ns, model->now_ns));
}

static void init(void *self, struct facts *facts)
{
	struct task_totals *totals = self;

	totals->model = facts->model;
	totals->filter = facts->filter;
	totals->follows_successors = filter_chooses_tasks(facts->filter);
	model_observe(facts->model, &(struct observer){totals, .intervals = on_batch});
}

void task_totals_add_runtime(struct task_totals *totals)
{
	if (totals->has_runtime)
		return;
	totals->has_runtime = true;
	if (filter_has_all_times_and_cpus(totals->filter))
		model_add_up_runtime(totals->model);
	else
		model_observe(totals->model,
			      &(struct observer){totals, KIND(EV_RUNTIME), on_runtime});
}

static void finish(void *self)
{
	struct task_totals *totals = self;

	ARRAY_EACH(task, totals->model->tasks.all)
		if ((*task)->accounted_ns)
			task_totals_at(totals, *task)->accounted_ns = (*task)->accounted_ns;
	for (size_t i = 0; i < totals->accounted_ns.count; i++)
		ARRAY_AT(totals->by_task, i).accounted_ns = totals->accounted_ns.items[i];
}

static void deinit(void *self)
{
	struct task_totals *totals = self;

	ARRAY_EACH(stats, totals->by_task) {
		histogram_deinit(&stats->waits);
		free(stats->placements.slots);
	}
	free(totals->accounted_ns.items);
	free(totals->by_task.items);
	map_deinit(&totals->successions);
	arena_deinit(&totals->arena);
}

struct task_totals *task_totals_of(struct facts *facts)
{
	static const struct fact fact = {sizeof(struct task_totals), init, finish, deinit};

	return facts_get(facts, &fact);
}

void task_stats_merge(struct task_stats *into, const struct task_stats *from)
{
	into->present |= from->present;
	for (size_t state = 0; state < TASK_STATE_COUNT; state++)
		accumulate(&into->state_ns[state], from->state_ns[state]);
	accumulate(&into->run_edge_ns, from->run_edge_ns);
	accumulate(&into->accounted_ns, from->accounted_ns);
	accumulate(&into->preempt_wait_ns, from->preempt_wait_ns);
	accumulate(&into->open_wait_ns, from->open_wait_ns);
	into->switch_ins += from->switch_ins;
	into->voluntary += from->voluntary;
	into->preempted += from->preempted;
	into->migrations += from->migrations;
	into->uncertain_waits += from->uncertain_waits;
	if (from->waits.count && (!into->waits.count || from->waits.max > into->waits.max))
		into->wait_max_at_ns = from->wait_max_at_ns;
	histogram_merge(&into->waits, &from->waits);
}
