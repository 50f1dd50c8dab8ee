#include "model/prefetch.h"

enum { STAGE_EVENTS = 6, ARGS_BYTES = 112 };

// Of the task that an event makes runnable or runs; otherwise 0.
static inline int32_t coming_tid(const struct event *ev)
{
	if (ev->kind == EV_SWITCH)
		return event_id(ev, SWITCH_NEXT_TID);
	return KIND(ev->kind) & WAKE_KINDS ? event_id(ev, TASK_TID) : 0;
}

// A task is cold if it was last seen before the previous batch. Where all are, a wake still warms
// each for its switch, so half of the events at most meet one.
bool model_meets_cold_tasks(struct model *model, const struct batch *batch)
{
	enum { EXAMINED_EVENTS = 32, LEAST_COLD = EXAMINED_EVENTS / 4 };
	int64_t last_batch_ns = model->last_batch_ns;
	uint64_t cold = 0; // a bit for each, since a task may come several times

	model->last_batch_ns = model->now_ns;
	if (model->tasks.all.count <= MAP_ENTRIES_IN_CACHE)
		return false;
	for (size_t i = 0; i < MIN(batch->count, EXAMINED_EVENTS); i++) {
		int32_t tid = coming_tid(&batch->events[i]);
		const struct task *task = tid > 0 ? task_set_find(&model->tasks, tid) : NULL;

		cold |= task ? (uint64_t)(task->since_ns < last_batch_ns) << task->index % 64 : 0;
	}
	return __builtin_popcountll(cold) >= LEAST_COLD;
}

bool batch_has_cold_tasks(const struct interval_batch *batch)
{
	enum { SAMPLES = 64, BITS = 256 };
	uint64_t seen[BITS / 64] = {0};
	size_t step = (size_t)(batch->end - batch->first) / SAMPLES, different = 0;

	for (size_t i = 0; step && i < SAMPLES; i++) {
		uint32_t bit = batch->first[i * step].task_index % BITS;

		different += !(seen[bit / 64] >> bit % 64 & 1);
		seen[bit / 64] |= UINT64_C(1) << bit % 64;
	}
	return different > SAMPLES * 2 / 3;
}

static inline void tell_observers(const struct model *model, const struct task *task,
				  const struct event *ev, bool is_leaving, bool is_near)
{
	if (!task)
		return;

	const struct coming_task coming = {task->index, (uint16_t)ev->cpu, is_leaving, is_near};

#pragma GCC unroll 8
	for (size_t i = 0; i < model->of_prefetches.count; i++)
		model->of_prefetches.items[i].prefetch(model->of_prefetches.items[i].self, coming);
}

// With few CPUs this may be an earlier task, but then the true one is in the cache.
static inline const struct task *leaving_task(const struct model *model, const struct event *ev)
{
	const struct cpu *cpu = ev->kind == EV_SWITCH ? model_cpu(model, ev->cpu) : NULL;

	return cpu ? cpu->running : NULL;
}

static ALWAYS_INLINE void prefetch_text(const struct event *ev, unsigned arg)
{
	if (ev->type->args[arg].layout == ARG_DECODED)
		__builtin_prefetch(((const union arg_value *)ev->args)[arg].text.data);
}

static ALWAYS_INLINE void prefetch_names(const struct model *model, const struct event *ev)
{
	if (ev->kind == EV_SWITCH) {
		prefetch_text(ev, SWITCH_PREV_NAME);
		prefetch_text(ev, SWITCH_NEXT_NAME);
	} else if (KIND(ev->kind) & WAKE_KINDS) {
		prefetch_text(ev, TASK_NAME);
	}
	map_prefetch(&model->tasks.by_tid, (uint32_t)coming_tid(ev));
	if (ev->kind == EV_SWITCH)
		__builtin_prefetch(model_cpu(model, ev->cpu));
}

void model_prefetch(struct model *model, struct lookahead *ahead, const struct batch *batch,
		    size_t place)
{
	const size_t ring = COUNT_OF(ahead->tasks);
	size_t near = place + STAGE_EVENTS, far = near + STAGE_EVENTS;
	size_t found = far + STAGE_EVENTS, first = found + STAGE_EVENTS;

	if (first + STAGE_EVENTS < batch->count)
		prefetch_bytes(batch->events[first + STAGE_EVENTS].args, ARGS_BYTES);
	if (first < batch->count)
		prefetch_names(model, &batch->events[first]);

	int32_t tid = found < batch->count ? coming_tid(&batch->events[found]) : 0;
	struct task *task =
		tid > 0 && tid != ahead->last_tid ? task_set_find(&model->tasks, tid) : NULL;
	const struct task *leaving =
		found < batch->count ? leaving_task(model, &batch->events[found]) : NULL;

	ahead->tasks[found % ring] = task;
	ahead->leaving[found % ring] = leaving;
	if (leaving)
		prefetch_bytes(leaving, TASK_HOT_BYTES);
	if (task) {
		ahead->last_tid = tid;
		model->tasks.recent[(uint32_t)tid % RECENT_TASKS] = task;
		prefetch_bytes(task, TASK_HOT_BYTES);
	}
	if (near < batch->count) {
		tell_observers(model, ahead->tasks[near % ring], &batch->events[near], false, true);
		tell_observers(model, ahead->leaving[near % ring], &batch->events[near], true,
			       true);
	}
	if (far < batch->count) {
		// Those who have waited behind it know it by its index.
		if (ahead->leaving[far % ring])
			ARRAY_PREFETCH(model->tasks.all, ahead->leaving[far % ring]->index);
		tell_observers(model, ahead->tasks[far % ring], &batch->events[far], false, false);
		tell_observers(model, ahead->leaving[far % ring], &batch->events[far], true, false);
	}
}
