#include "facts/run_queues.h"

// Older blocks of a history are condensed.
enum { EXACT_BLOCKS = 8192 / HISTORY_BLOCK_ENTRIES };

struct waiter {
	const struct task *task;
	int32_t cpu; // whose queue lists it, or NO_ID
	uint32_t place;
	int64_t arrived_ns; // on its first queue
	int64_t joined_ns; // on the present one
	int64_t idle_clock_ns; // as its wait began
	struct queue_view earlier; // on the queues that it has left
	bool is_focus;
};

struct queue {
	struct history history;
	ARRAY(struct waiter *) waiters;
	struct cpu_use use;
	int32_t idle_state, prio_at_switch_in;
	bool is_idle;
};

struct run_queues {
	struct model *model;
	struct filter *filter;
	struct interrupts *interrupts;
	ARRAY(struct waiter *) waiters; // by task index
	ARRAY(struct queue *) queues; // by CPU
	struct queue_view view;
	struct arena arena;

	// A clock that runs while any CPU is idle.
	size_t idle_cpus;
	int64_t idle_total_ns, idle_since_ns;
};

static RARE struct queue *add_queue(struct run_queues *self, int32_t cpu)
{
	struct queue *queue = ARRAY_AT(self->queues, cpu) = ARENA_NEW(&self->arena, struct queue);

	queue->history = history_from(self->model->start_ns);
	queue->idle_state = queue->prio_at_switch_in = NO_TAG;
	return queue;
}

static inline struct queue *queue_at(struct run_queues *self, int32_t cpu)
{
	return ARRAY_GET(self->queues, cpu) ?: add_queue(self, cpu);
}

static RARE struct waiter *add_waiter(struct run_queues *self, const struct task *task)
{
	struct waiter *waiter = ARENA_NEW(&self->arena, struct waiter);

	*waiter = (struct waiter){.task = task, .cpu = NO_ID};
	return ARRAY_AT(self->waiters, task->index) = waiter;
}

static inline struct waiter *waiter_of(struct run_queues *self, const struct task *task)
{
	return ARRAY_GET(self->waiters, task->index) ?: add_waiter(self, task);
}

static inline int64_t idle_clock_ns(const struct run_queues *self)
{
	return self->idle_total_ns +
	       (self->idle_cpus ? self->model->now_ns - self->idle_since_ns : 0);
}

static inline void set_idle(struct run_queues *self, struct queue *queue, bool is_idle)
{
	self->idle_total_ns = idle_clock_ns(self);
	self->idle_since_ns = self->model->now_ns;
	self->idle_cpus += (size_t)is_idle - (size_t)queue->is_idle;
	queue->is_idle = is_idle;
}

static inline void leave_queue(struct run_queues *self, struct waiter *waiter)
{
	if (waiter->cpu == NO_ID)
		return;

	struct queue *queue = self->queues.items[waiter->cpu];
	struct waiter *last = queue->waiters.items[--queue->waiters.count];

	queue->waiters.items[last->place = waiter->place] = last;
	waiter->cpu = NO_ID;
}

static inline void join_queue(struct run_queues *self, struct waiter *waiter, int32_t cpu)
{
	if (cpu == waiter->cpu)
		return;
	leave_queue(self, waiter);
	if (cpu == NO_ID)
		return;

	struct queue *queue = queue_at(self, cpu);

	waiter->cpu = cpu;
	waiter->place = (uint32_t)queue->waiters.count;
	ARRAY_PUSH(queue->waiters, waiter);
}

static bool is_inside(const struct history_block *block, int64_t time_ns)
{
	return block && time_ns > block->start_ns && time_ns < history_block_end_ns(block);
}

// A block keeps its order if a read may begin or end inside it.
static RARE void trim(void *context, int32_t number, struct history *history)
{
	struct run_queues *self = context;
	struct queue *queue = queue_at(self, number);
	const struct cpu *cpu = model_cpu(self->model, number);
	size_t count = history->blocks.count;
	struct history_block *old =
		count > EXACT_BLOCKS ? &history->blocks.items[count - EXACT_BLOCKS - 1] : NULL;
	bool runs_task = cpu && !(cpu->running && task_is_idle(cpu->running));
	int64_t needed_ns = runs_task ? cpu->since_ns : self->model->now_ns;
	bool keeps_order = is_inside(old, needed_ns) || is_inside(old, self->filter->from_ns) ||
			   is_inside(old, self->filter->to_ns);

	for (size_t i = queue->waiters.count; i--;) {
		struct waiter *waiter = queue->waiters.items[i];

		if (waiter->task->state != TASK_WAITING) {
			leave_queue(self, waiter);
			continue;
		}
		needed_ns = MIN(needed_ns, waiter->joined_ns);
		keeps_order |= waiter->is_focus || is_inside(old, waiter->joined_ns);
	}
	if (old && !keeps_order)
		history_condense(old);
	history_forget(history, needed_ns);
}

// A priority that changed during the span counts as the lower of the two.
static inline int32_t tag_of(const struct queue *queue, const struct task *task)
{
	if (!task)
		return NO_TAG;
	return task_is_idle(task) ? queue->idle_state
				  : MAX(prio_tag(task->prio), queue->prio_at_switch_in);
}

static void on_span(void *context, const struct cpu_span *span)
{
	struct run_queues *self = context;
	struct queue *queue = queue_at(self, span->cpu);
	const struct task *task = span->task;

	if (task)
		accumulate(task_is_idle(task) ? &queue->use.idle_ns : &queue->use.busy_ns,
			   filter_clip(self->filter, span->start_ns, span->end_ns));
	queue->use.switches += span->switched && filter_has_time(self->filter, span->end_ns);
	if (UNLIKELY(span->start_ns > queue->history.end_ns))
		history_append(&queue->history, span->start_ns, HOLDER_UNKNOWN, NO_TAG);
	if (history_append(&queue->history, span->end_ns, task ? task->index : HOLDER_UNKNOWN,
			   tag_of(queue, task)))
		trim(self, span->cpu, &queue->history);
	if (UNLIKELY(interrupts_present(self->interrupts, span->cpu) ||
		     (span->next && span->next->in_softirq)))
		interrupts_switch(self->interrupts, span);
	queue->idle_state = NO_TAG;
	queue->prio_at_switch_in = span->next ? prio_tag(span->next->prio) : NO_TAG;
	set_idle(self, queue, span->next && task_is_idle(span->next));
}

static void on_idle(void *context, const struct event *ev)
{
	enum { DEEPEST_STATE = 255 };
	int64_t state = event_int(ev, POWER_VALUE);

	if (ev->cpu != NO_ID && state >= 0 && state <= DEEPEST_STATE)
		queue_at(context, ev->cpu)->idle_state = (int32_t)state;
}

static void on_gap(void *context, int32_t number)
{
	struct run_queues *self = context;

	for (size_t cpu = 0; cpu < self->queues.count; cpu++)
		if (self->queues.items[cpu] && (number == NO_ID || (size_t)number == cpu))
			set_idle(self, self->queues.items[cpu], false);
}

static inline void add_turn(turn_list *turns, struct turn turn)
{
	if (turn.end_ns > turn.start_ns)
		ARRAY_PUSH(*turns, turn);
}

static bool is_exact_for(struct run_queues *self, const struct waiter *waiter)
{
	return waiter->is_focus ||
	       (filter_chooses_tasks(self->filter) && filter_has_task(self->filter, waiter->task));
}

// Adds the waiter's stay on a queue, from when it joined.
static ALWAYS_INLINE void read_stay(struct run_queues *self, const struct waiter *waiter,
				    int32_t number, int64_t to_ns, struct queue_view *view)
{
	int64_t from_ns = waiter->joined_ns;

	if (UNLIKELY(number == NO_ID)) {
		add_turn(&view->tasks,
			 (struct turn){from_ns, to_ns, HOLDER_UNKNOWN, NO_TAG, NO_ID});
		return;
	}

	struct queue *queue = queue_at(self, number);
	bool is_long = UNLIKELY(queue->waiters.count > LONG_QUEUE) && !is_exact_for(self, waiter);

	history_read(&queue->history, from_ns, to_ns, is_long ? READ_COARSE : READ_EXACT, number,
		     &view->tasks);
	if (UNLIKELY(queue->history.end_ns < to_ns)) {
		const struct cpu *cpu = model_cpu(self->model, number);
		const struct task *task = cpu ? cpu->running : NULL;

		add_turn(&view->tasks, (struct turn){MAX(from_ns, queue->history.end_ns), to_ns,
						     task ? task->index : HOLDER_UNKNOWN,
						     tag_of(queue, task), number});
	}
	if (interrupts_on(self->interrupts, number))
		interrupts_read(self->interrupts, number, from_ns, to_ns,
				is_long ? READ_CONDENSED : READ_EXACT, &view->interrupts);
}

static NEVER_INLINE void end_stay(struct run_queues *self, struct waiter *waiter)
{
	read_stay(self, waiter, waiter->cpu, self->model->now_ns, &waiter->earlier);
	waiter->joined_ns = self->model->now_ns;
}

static void on_queued(void *context, const struct task *task, enum queue_step step)
{
	struct run_queues *self = context;
	struct waiter *waiter = waiter_of(self, task);
	int64_t now_ns = self->model->now_ns;

	if (UNLIKELY(step == QUEUE_MOVED)) {
		if (waiter->cpu != NO_ID)
			end_stay(self, waiter);
	} else {
		waiter->arrived_ns = waiter->joined_ns =
			step == QUEUE_ENTERED ? task->since_ns : now_ns;
		waiter->idle_clock_ns = idle_clock_ns(self);
		waiter->earlier.tasks.count = waiter->earlier.interrupts.count = 0;
	}
	join_queue(self, waiter, task->cpu);
}

static void view_deinit(struct queue_view *view)
{
	free(view->tasks.items);
	free(view->interrupts.items);
	*view = (struct queue_view){0};
}

static RARE void take_earlier(struct queue_view *view, struct waiter *waiter)
{
	ARRAY_EACH(turn, waiter->earlier.tasks)
		ARRAY_PUSH(view->tasks, *turn);
	ARRAY_EACH(turn, waiter->earlier.interrupts)
		ARRAY_PUSH(view->interrupts, *turn);
	view_deinit(&waiter->earlier);
}

const struct queue_view *run_queues_view_wait(struct run_queues *self, const struct interval *wait)
{
	struct queue_view *view = &self->view;
	struct waiter *waiter = waiter_of(self, wait->task);
	int32_t cpu = waiter->cpu;

	view->tasks.count = view->interrupts.count = 0;
	// sched_waking names only the CPU that the task last ran on.
	view->is_assumed = cpu != wait->cpu &&
			   (cpu == NO_ID ||
			    (!wait->after_preemption &&
			     !trace_has(self->model->trace, KIND(EV_WAKEUP) | KIND(EV_MIGRATE))));
	view->spare_ns = idle_clock_ns(self) - waiter->idle_clock_ns;
	add_turn(&view->tasks, (struct turn){wait->start_ns, waiter->arrived_ns, 0, NO_TAG, NO_ID});
	if (UNLIKELY(waiter->earlier.tasks.count))
		take_earlier(view, waiter);
	read_stay(self, waiter, view->is_assumed ? wait->cpu : cpu, wait->end_ns, view);
	leave_queue(self, waiter);
	if (wait->cpu != NO_ID && !wait->woken_twice)
		accumulate(&queue_at(self, wait->cpu)->use.wait_ns,
			   filter_clip(self->filter, wait->start_ns, wait->end_ns));
	return view;
}

const struct queue_view *run_queues_view_run(struct run_queues *self, const struct interval *run)
{
	struct queue_view *view = &self->view;

	view->tasks.count = view->interrupts.count = 0;
	if (interrupts_on(self->interrupts, run->cpu))
		interrupts_read(self->interrupts, run->cpu, run->start_ns, run->end_ns, READ_EXACT,
				&view->interrupts);
	return view;
}

void run_queues_focus(struct run_queues *self, const struct task *task)
{
	waiter_of(self, self->model->tasks.all.items[task->index])->is_focus = true;
}

struct cpu_use run_queues_use(const struct run_queues *self, int32_t cpu)
{
	return (size_t)cpu < self->queues.count && self->queues.items[cpu]
		       ? self->queues.items[cpu]->use
		       : (struct cpu_use){0};
}

static void prefetch(void *context, struct coming_task task)
{
	const struct run_queues *self = context;

	if (task.is_leaving)
		return;
	if (!task.is_near) {
		ARRAY_PREFETCH(self->waiters, task.index);
		ARRAY_PREFETCH_TARGET(self->queues, task.cpu);
		return;
	}
	ARRAY_PREFETCH_TARGET(self->waiters, task.index);

	const struct queue *queue =
		task.cpu < self->queues.count ? self->queues.items[task.cpu] : NULL;

	if (queue) {
		const history_entries *open = &queue->history.open.entries;

		__builtin_prefetch(queue->waiters.items);
		if (open->items)
			__builtin_prefetch(&open->items[open->count]);
	}
}

static void init(void *context, struct facts *facts)
{
	struct run_queues *self = context;

	self->model = facts->model;
	self->filter = facts->filter;
	ARRAY_RESERVE(self->view.tasks, 1); // so that causes never meet NULL
	self->interrupts = interrupts_of(facts);
	self->interrupts->on_block = trim;
	self->interrupts->owner = self;
	model_observe(facts->model,
		      &(struct observer){self, KIND(EV_CPU_IDLE), on_idle, .cpu_span = on_span,
					 .queued = on_queued, .gap = on_gap, .prefetch = prefetch});
}

static void deinit(void *context)
{
	struct run_queues *self = context;

	ARRAY_EACH(waiter, self->waiters)
		if (*waiter)
			view_deinit(&(*waiter)->earlier);
	ARRAY_EACH(queue, self->queues) {
		if (!*queue)
			continue;
		history_deinit(&(*queue)->history);
		free((*queue)->waiters.items);
	}
	view_deinit(&self->view);
	free(self->waiters.items);
	free(self->queues.items);
	arena_deinit(&self->arena);
}

struct run_queues *run_queues_of(struct facts *facts)
{
	static const struct fact fact = {
		.size = sizeof(struct run_queues), .init = init, .deinit = deinit};

	return facts_get(facts, &fact);
}
