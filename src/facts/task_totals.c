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

static void count_succession(struct task_totals *totals, const struct interval *run)
{
	uint64_t key = map_key_pair(run->task->index, run->next->index);
	int64_t *count = map_get(&totals->successions, key);

	if (!count)
		map_put(&totals->successions, key, count = ARENA_NEW(&totals->arena, int64_t));
	++*count;
}

// An interval that meets the window. These can be added up off the model's thread.
struct stay {
	int64_t start_ns, ns, clipped_ns;
	uint32_t task;
	int32_t cpu;
	uint8_t state;
	bool is_open_wait, is_uncertain_wait;
	bool ends_inside; // a run by a switch; a wait at all
	bool is_preempted; // at the end of a run, or before a wait
	bool arrives, migrated, is_edge; // of a run
};

static ALWAYS_INLINE void add_run(struct task_stats *stats, const struct stay *run)
{
	struct placement *placement = placement_of(&stats->placements, run->cpu);

	accumulate(&placement->run_ns, run->clipped_ns);
	placement->switch_ins += run->arrives & (placement->switch_ins < UINT32_MAX);
	stats->switch_ins += run->arrives;
	stats->migrations += run->arrives & run->migrated;
	if (UNLIKELY(run->is_edge))
		accumulate(&stats->run_edge_ns, run->clipped_ns);
	stats->preempted += run->ends_inside & run->is_preempted;
	stats->voluntary += run->ends_inside & !run->is_preempted;
}

static ALWAYS_INLINE void add_wait(struct task_stats *stats, const struct stay *wait)
{
	accumulate(&stats->preempt_wait_ns, wait->is_preempted ? wait->clipped_ns : 0);
	if (!wait->ends_inside)
		return;
	if (wait->ns > stats->waits.max || !stats->waits.count)
		stats->wait_max_at_ns = wait->start_ns;
	histogram_add(&stats->waits, wait->ns);
}

static ALWAYS_INLINE void add_stay(struct task_totals *totals, const struct stay *stay)
{
	struct task_stats *stats = &ARRAY_AT(totals->by_task, stay->task);

	stats->present = true;
	if (UNLIKELY(stay->is_open_wait)) {
		stats->open_wait_ns = stay->clipped_ns;
		return;
	}
	accumulate(&stats->state_ns[stay->state], stay->clipped_ns);
	if (stay->state == TASK_RUNNING)
		add_run(stats, stay);
	else if (stay->state == TASK_WAITING)
		add_wait(stats, stay);
	else
		stats->uncertain_waits += stay->is_uncertain_wait;
}

static ALWAYS_INLINE void prefetch_details(const struct task_totals *totals,
					   const struct stay *stay)
{
	if (stay->task >= totals->by_task.count)
		return;

	const struct task_stats *stats = &totals->by_task.items[stay->task];
	const struct placements *set = &stats->placements;

	if (stay->state == TASK_WAITING)
		histogram_prefetch(&stats->waits, stay->ns);
	else if (stay->state == TASK_RUNNING && set->slots)
		__builtin_prefetch(&set->slots[(uint32_t)stay->cpu & (set->capacity - 1)]);
}

static void add_stays(void *self, const void *first, const void *end)
{
	enum { AHEAD = 12 };
	struct task_totals *totals = self;
	bool may_be_cold = totals->by_task.count > MAP_ENTRIES_IN_CACHE;

	for (const struct stay *stay = first, *last = end; stay < last; stay++) {
		if (last - stay > 3 * AHEAD) {
			__builtin_prefetch(stay + 3 * AHEAD);
			if (may_be_cold) {
				ARRAY_PREFETCH(totals->by_task, stay[2 * AHEAD].task);
				prefetch_details(totals, stay + AHEAD);
			}
		}
		add_stay(totals, stay);
	}
}

// Field by field: a copy of the whole would wait for the narrow stores that had just made it.
static ALWAYS_INLINE void describe(struct stay *stay, const struct filter *filter,
				   const struct interval *interval)
{
	bool is_wait = interval->state == TASK_WAITING;

	stay->start_ns = interval->start_ns;
	stay->ns = interval->end_ns - interval->start_ns;
	stay->clipped_ns = filter_clip(filter, interval->start_ns, interval->end_ns);
	stay->task = interval->task->index;
	stay->cpu = interval->cpu;
	stay->state = (uint8_t)interval->state;
	stay->is_open_wait = is_wait & interval->open;
	stay->is_uncertain_wait = interval->uncertain_wait;
	stay->ends_inside =
		(is_wait | interval->switched_out) & filter_has_time(filter, interval->end_ns);
	stay->is_preempted = interval->after_preemption | (interval->leave == LEAVE_PREEMPTED);
	stay->arrives = interval->switched_in & filter_has_time(filter, interval->start_ns);
	stay->migrated = interval->migrated;
	stay->is_edge = !(interval->switched_in & interval->switched_out);
}

static ALWAYS_INLINE void add_interval(struct task_totals *totals, const struct filter *filter,
				       const struct interval *interval)
{
	// What a trace can tell does not depend on the filters.
	unsigned leave_state = (unsigned)interval->switched_out << interval->leave;

	if (UNLIKELY(leave_state & ~totals->leave_states))
		totals->leave_states |= leave_state;
	if (interval->end_ns < filter->from_ns || interval->start_ns > filter->to_ns ||
	    !filter_has_cpu(filter, interval->cpu) || !filter_has_cgroup(filter, interval->cgroup))
		return;

	if (totals->is_offloaded) {
		describe(offload_add(totals->stream, sizeof(struct stay)), filter, interval);
	} else {
		struct stay stay;

		describe(&stay, filter, interval);
		add_stay(totals, &stay);
	}
	if (UNLIKELY(totals->follows_successors) && interval->switched_out && interval->next &&
	    filter_has_time(filter, interval->end_ns))
		count_succession(totals, interval);
}

// The kernel reports the time that a task has run since it last did so.
static ALWAYS_INLINE void add_runtime(struct task_totals *totals, const struct filter *filter,
				      const struct event *ev)
{
	struct model *model = totals->model;
	int32_t tid = event_id(ev, TASK_TID);
	int64_t runtime_ns = event_int(ev, STAT_NS);

	if (tid <= 0 || runtime_ns <= 0)
		return;

	struct task *task = model_task(model, tid);

	// It may be reported from another CPU than the task's.
	if (filter_has_cpu(filter, task->state == TASK_RUNNING ? task->cpu : ev->cpu) &&
	    filter_has_cgroup(filter, task->cgroup))
		accumulate(&ARRAY_AT(totals->accounted_ns, task->index),
			   filter_clip(filter, model->now_ns - runtime_ns, model->now_ns));
}

static void on_interval(void *self, const struct interval *interval)
{
	add_interval(self, ((struct task_totals *)self)->filter, interval);
}

static void on_any_interval(void *self, const struct interval *interval)
{
	add_interval(self, &no_filter, interval);
}

static void on_runtime(void *self, const struct event *ev)
{
	add_runtime(self, ((struct task_totals *)self)->filter, ev);
}

static void on_any_runtime(void *self, const struct event *ev)
{
	add_runtime(self, &no_filter, ev);
}

static void on_cold_task(void *self, UNUSED struct coming_task task)
{
	enum { CONVINCING = 1 << 18 };
	struct task_totals *totals = self;

	if (!totals->is_offloaded)
		totals->is_offloaded = ++totals->cold_calls > CONVINCING;
}

void task_totals_offload(struct task_totals *totals)
{
	totals->is_offloaded = true;
}

static void init(void *self, struct facts *facts)
{
	struct task_totals *totals = self;

	totals->model = facts->model;
	totals->filter = facts->filter;
	totals->follows_successors = filter_chooses_tasks(facts->filter);
	totals->stream = offload_stream_create(facts->request->offload, add_stays, self);
	model_observe(facts->model, &(struct observer){self, .prefetch = on_cold_task});
	model_observe(
		facts->model,
		&(struct observer){totals, .interval = filter_has_all_times_and_cpus(facts->filter)
							       ? on_any_interval
							       : on_interval});
}

void task_totals_add_runtime(struct task_totals *totals)
{
	if (totals->has_runtime)
		return;
	totals->has_runtime = true;
	model_observe(totals->model,
		      &(struct observer){totals, KIND(EV_RUNTIME),
					 filter_has_all_times_and_cpus(totals->filter)
						 ? on_any_runtime
						 : on_runtime});
}

static void finish(void *self)
{
	struct task_totals *totals = self;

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
	offload_stream_destroy(totals->stream);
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
