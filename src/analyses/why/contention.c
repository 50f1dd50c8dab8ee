#include "analyses/why/contention.h"

// A long queue is settled once in a round of spans, and only with those who took most of the round.
enum { ROUND_CULPRITS = 4, ROUND_DIVISOR = 4 };

// A clock that runs only while something holds.
struct stopwatch {
	int64_t total_ns, since_ns;
	bool running;
};

struct queue {
	ARRAY(struct waiter *) waiters;
	struct stopwatch interrupts;
	struct cpu_use use;
	bool idle;

	struct charge round[ROUND_CULPRITS];
	size_t round_spans;
	int64_t round_busy_ns;
	struct clocks round_start, span_start;
};

struct contention {
	struct model *model;
	const struct filter *filter;
	const struct task *only;
	ARRAY(struct waiter *) waiters; // by task index
	ARRAY(struct queue) queues; // by CPU
	ARRAY(uint32_t) places; // with `only`: by culprit, one more than the index of its charge
	size_t idle_cpus;
	struct stopwatch idle;
	struct arena arena;
};

static inline int64_t in_window(const struct contention *self, int64_t time_ns)
{
	return MIN(MAX(time_ns, self->filter->from_ns), self->filter->to_ns);
}

static inline int64_t stopwatch_read(const struct stopwatch *watch, int64_t time_ns)
{
	return watch->total_ns + (watch->running ? MAX(time_ns - watch->since_ns, 0) : 0);
}

static inline void stopwatch_set(struct stopwatch *watch, bool running, int64_t time_ns)
{
	*watch = (struct stopwatch){stopwatch_read(watch, time_ns), time_ns, running};
}

static inline struct clocks clocks_at(const struct contention *self, const struct queue *queue,
				      int64_t time_ns)
{
	time_ns = in_window(self, time_ns);
	return (struct clocks){time_ns, stopwatch_read(&queue->interrupts, time_ns),
			       stopwatch_read(&self->idle, time_ns)};
}

// The time between two readings that was left for tasks.
static inline int64_t task_time(struct clocks from, struct clocks to)
{
	if (to.time_ns <= from.time_ns)
		return 0;
	return MAX(to.time_ns - from.time_ns - MAX(to.interrupt_ns - from.interrupt_ns, 0), 0);
}

// The culprit's place, or else that of the lightest, whose weight it inherits as doubt. So a late
// and heavy culprit gets in however small its slices are (Metwally's Space-Saving).
static inline struct charge *place_among(struct charge *charges, size_t count, uint32_t culprit)
{
	struct charge *lightest = charges;

	for (struct charge *each = charges; each < charges + count; each++) {
		if (each->culprit == culprit)
			return each;
		if (each->ns + each->doubt_ns < lightest->ns + lightest->doubt_ns)
			lightest = each;
	}
	*lightest = (struct charge){culprit, .doubt_ns = lightest->ns + lightest->doubt_ns};
	return lightest;
}

static struct charge *charge_of(struct contention *self, struct waiter *waiter, uint32_t culprit)
{
	if (UNLIKELY(self->only)) {
		uint32_t *place = &ARRAY_AT(self->places, culprit);

		if (*place)
			return &waiter->charges.items[*place - 1];
		*place = (uint32_t)waiter->charges.count + 1;
	} else if (waiter->charges.count == CONTENTION_CULPRITS) {
		struct charge *charge =
			place_among(waiter->charges.items, CONTENTION_CULPRITS, culprit);

		waiter->charges_are_partial |=
			charge->doubt_ns >= waiter->wait_ns / 100 && charge->doubt_ns;
		return charge;
	} else {
		ARRAY_EACH(charge, waiter->charges)
			if (charge->culprit == culprit)
				return charge;
	}
	ARRAY_PUSH(waiter->charges, (struct charge){culprit});
	return &waiter->charges.items[waiter->charges.count - 1];
}

static void add_charge(struct contention *self, struct waiter *waiter, uint32_t culprit, int64_t ns)
{
	struct charge *charge = charge_of(self, waiter, culprit);

	charge->in_wait_ns = (charge->wait == waiter->wait ? charge->in_wait_ns : 0) + ns;
	charge->wait = waiter->wait;
	charge->ns += ns;
	waiter->charged = true;
}

static inline void add_behind(struct waiter *waiter, struct clocks now, int64_t ns)
{
	waiter->in_wait_behind_ns += ns;
	waiter->in_wait_spare_ns += MIN(MAX(now.idle_ns - waiter->settled.idle_ns, 0), ns);
}

// Only the heaviest of the round is charged, and any other that took a quarter of it. One of
// many equals is not worth displacing another.
static void charge_round(struct contention *self, const struct queue *queue, struct waiter *waiter)
{
	const struct charge *round = queue->round, *heaviest = round;

	for (const struct charge *each = round; each < round + ROUND_CULPRITS; each++)
		if (each->ns > heaviest->ns)
			heaviest = each;
	if (waiter->charges.count == CONTENTION_CULPRITS && heaviest->ns < queue->round_busy_ns / 8)
		return;
	for (const struct charge *each = round; each < round + ROUND_CULPRITS; each++)
		if (each->ns && (each == heaviest || each->ns >= queue->round_busy_ns / 4))
			add_charge(self, waiter, each->culprit, each->ns);
}

// Settles the spans of an unfinished round. A waiter that came during it charges nobody.
static void settle_round(struct contention *self, struct queue *queue, struct waiter *waiter)
{
	if (waiter->settled.time_ns >= queue->span_start.time_ns)
		return;
	if (waiter->settled.time_ns <= queue->round_start.time_ns)
		charge_round(self, queue, waiter);
	waiter->charges_are_partial = true;
	add_behind(waiter, queue->span_start,
		   MIN(task_time(waiter->settled, queue->span_start), queue->round_busy_ns));
	waiter->settled = queue->span_start;
}

// Charges a waiter's time up to `now`, of which `holder` had the present span.
static inline void settle(struct contention *self, struct queue *queue, struct waiter *waiter,
			  const struct task *holder, struct clocks now)
{
	if (UNLIKELY(queue->round_spans))
		settle_round(self, queue, waiter);
	if (now.time_ns <= waiter->settled.time_ns)
		return;

	int64_t ns = task_time(waiter->settled, now);

	if (ns && holder && !task_is_idle(holder) && holder != waiter->task) {
		add_charge(self, waiter, holder->index, ns);
		add_behind(waiter, now, ns);
	}
	waiter->settled = now;
}

// Returns whether the round goes on.
static bool extend_round(struct queue *queue, const struct task *holder, struct clocks now)
{
	if (!queue->round_spans++) {
		memset(queue->round, 0, sizeof(queue->round));
		queue->round_start = queue->span_start;
		queue->round_busy_ns = 0;
	}
	if (holder && !task_is_idle(holder)) {
		int64_t ns = task_time(queue->span_start, now);

		place_among(queue->round, ROUND_CULPRITS, holder->index)->ns += ns;
		queue->round_busy_ns += ns;
	}
	queue->span_start = now;
	return queue->round_spans < queue->waiters.count / ROUND_DIVISOR;
}

static inline void set_idle(struct contention *self, struct queue *queue, bool idle,
			    int64_t time_ns)
{
	if (queue->idle == idle)
		return;
	queue->idle = idle;
	self->idle_cpus += idle ? 1 : (size_t)-1;
	stopwatch_set(&self->idle, self->idle_cpus > 0, in_window(self, time_ns));
}

static void on_span(void *context, const struct cpu_span *span)
{
	struct contention *self = context;
	struct queue *queue = &ARRAY_AT(self->queues, span->cpu);
	struct clocks now = clocks_at(self, queue, span->end_ns);

	if (span->task)
		accumulate(task_is_idle(span->task) ? &queue->use.idle_ns : &queue->use.busy_ns,
			   filter_clip(self->filter, span->start_ns, span->end_ns));
	queue->use.switches += span->switched && filter_has_time(self->filter, span->end_ns);
	if (LIKELY(queue->waiters.count <= CONTENTION_QUEUE) ||
	    !extend_round(queue, span->task, now)) {
		ARRAY_EACH(waiter, queue->waiters)
			settle(self, queue, *waiter, span->task, now);
		queue->round_spans = 0;
	}
	queue->span_start = now;
	if (UNLIKELY(queue->interrupts.running))
		stopwatch_set(&queue->interrupts, false, now.time_ns);
	set_idle(self, queue, span->next && task_is_idle(span->next), self->model->now_ns);
}

static void on_gap(void *context, int32_t number)
{
	struct contention *self = context;

	for (size_t i = number == NO_ID ? 0 : (size_t)number; i < self->queues.count; i++) {
		set_idle(self, &self->queues.items[i], false, self->model->now_ns);
		if (number != NO_ID)
			break;
	}
}

static void on_interrupt(void *context, const struct event *ev)
{
	struct contention *self = context;
	const struct cpu *cpu = model_cpu(self->model, ev->cpu);

	if (cpu)
		stopwatch_set(&ARRAY_AT(self->queues, ev->cpu).interrupts,
			      interrupt_after(cpu, ev) != 0, in_window(self, self->model->now_ns));
}

static void leave_queue(struct contention *self, struct waiter *waiter)
{
	if (waiter->cpu == NO_ID)
		return;

	struct queue *queue = &self->queues.items[waiter->cpu];
	struct waiter *last = queue->waiters.items[--queue->waiters.count];
	const struct cpu *cpu = model_cpu(self->model, waiter->cpu);

	settle(self, queue, waiter, cpu ? cpu->running : NULL,
	       clocks_at(self, queue, self->model->now_ns));
	queue->waiters.items[last->place = waiter->place] = last;
	waiter->cpu = NO_ID;
}

static void close_wait(struct waiter *waiter)
{
	waiter->in_wait_behind_ns = waiter->in_wait_spare_ns = 0;
	waiter->charged = false;
	waiter->wait++;
}

static inline void forget_wait(struct waiter *waiter)
{
	if (UNLIKELY(waiter->charged)) {
		ARRAY_EACH(charge, waiter->charges)
			if (charge->wait == waiter->wait)
				charge->ns -= charge->in_wait_ns;
	}
	close_wait(waiter);
}

static void on_queued(void *context, const struct task *task, enum queue_step step)
{
	struct contention *self = context;

	if (self->only && !task_is_same(task, self->only))
		return;

	struct waiter **slot = &ARRAY_AT(self->waiters, task->index), *waiter = *slot;

	if (UNLIKELY(!waiter)) {
		waiter = *slot = ARENA_NEW(&self->arena, struct waiter);
		*waiter = (struct waiter){.task = task, .cpu = NO_ID, .wait = 1};
	}
	// What has not been charged yet need not be, if it is about to be forgotten.
	if (step != QUEUE_MOVED)
		waiter->settled.time_ns = INT64_MAX;
	leave_queue(self, waiter);
	if (step != QUEUE_MOVED)
		forget_wait(waiter);
	if (task->cpu == NO_ID)
		return;

	struct queue *queue = &ARRAY_AT(self->queues, task->cpu);

	waiter->cpu = task->cpu;
	waiter->place = (uint32_t)queue->waiters.count;
	waiter->settled = clocks_at(self, queue, self->model->now_ns);
	ARRAY_PUSH(queue->waiters, waiter);
}

static struct blame blame_for_wait(const struct contention *self, const struct waiter *waiter)
{
	struct blame blame = {0};

	ARRAY_EACH(charge, waiter->charges)
		if (charge->wait == waiter->wait && charge->in_wait_ns > blame.ns)
			blame = (struct blame){self->model->tasks.all.items[charge->culprit],
					       charge->in_wait_ns};
	return blame;
}

static void count_wait(struct contention *self, struct waiter *waiter, const struct interval *wait)
{
	int64_t ns = filter_clip(self->filter, wait->start_ns, wait->end_ns);
	int64_t whole_ns = wait->end_ns - wait->start_ns;

	waiter->wait_ns += ns;
	waiter->behind_ns += waiter->in_wait_behind_ns;
	waiter->spare_ns += waiter->in_wait_spare_ns;
	if (wait->cpu != NO_ID)
		accumulate(&ARRAY_AT(self->queues, wait->cpu).use.wait_ns, ns);
	if (wait->open) {
		waiter->open = blame_for_wait(self, waiter);
	} else if (whole_ns > waiter->longest_ns && filter_has_time(self->filter, wait->end_ns)) {
		waiter->longest_ns = whole_ns;
		waiter->longest = blame_for_wait(self, waiter);
	}
	if (!wait->open && wait->cpu != wait->task->last_cpu && wait->task->last_cpu != NO_ID)
		waiter->moved_ns += ns;
	close_wait(waiter);
}

static void on_interval(void *context, const struct interval *interval)
{
	struct contention *self = context;
	uint32_t index = interval->task->index;
	struct waiter *waiter = index < self->waiters.count ? self->waiters.items[index] : NULL;

	// Under clock skew, a slice may end while its task already waits elsewhere.
	if (!waiter || (interval->state == TASK_RUNNING &&
			(waiter->cpu == NO_ID || interval->task->state == TASK_WAITING)))
		return;
	if (interval->state != TASK_WAITING || interval->woken_twice) {
		leave_queue(self, waiter);
		forget_wait(waiter);
		return;
	}

	bool misplaced = queue_was_not_recorded(self->model->trace, interval) &&
			 waiter->cpu != interval->cpu;

	leave_queue(self, waiter);
	if (misplaced || !filter_has_cpu(self->filter, interval->cpu))
		forget_wait(waiter);
	if (filter_has_cpu(self->filter, interval->cpu))
		count_wait(self, waiter, interval);
}

struct contention *contention_create(struct model *model, const struct filter *filter,
				     const struct task *only)
{
	struct contention *self = NEW(struct contention);

	*self = (struct contention){.model = model, .filter = filter, .only = only};
	model_observe(model,
		      &(struct observer){self, .kinds = INTERRUPT_KINDS, .event = on_interrupt,
					 .interval = on_interval, .cpu_span = on_span,
					 .queued = on_queued, .gap = on_gap});
	return self;
}

void contention_destroy(struct contention *self)
{
	if (!self)
		return;
	ARRAY_EACH(waiter, self->waiters)
		if (*waiter)
			free((*waiter)->charges.items);
	ARRAY_EACH(queue, self->queues)
		free(queue->waiters.items);
	free(self->waiters.items);
	free(self->queues.items);
	free(self->places.items);
	arena_deinit(&self->arena);
	free(self);
}

static int compare_charges(const void *left, const void *right)
{
	const struct charge *a = left, *b = right;

	return a->ns != b->ns ? COMPARE(b->ns, a->ns) : COMPARE(a->culprit, b->culprit);
}

const struct waiter *contention_of(struct contention *self, const struct task *task)
{
	struct waiter *waiter = ARRAY_AT(self->waiters, task->index);

	if (!waiter || waiter->sorted)
		return waiter;
	waiter->sorted = true;
	sort_items(waiter->charges.items, waiter->charges.count, sizeof(struct charge),
		   compare_charges);
	while (waiter->charges.count && !waiter->charges.items[waiter->charges.count - 1].ns)
		waiter->charges.count--;
	return waiter;
}

struct cpu_use contention_cpu(const struct contention *self, int32_t number)
{
	return (size_t)number < self->queues.count ? self->queues.items[number].use
						   : (struct cpu_use){0};
}
