#include "causes/common/resolver.h"

#include <assert.h>

const struct cause *const causes[CAUSE_COUNT] = {
#define CAUSE(name, NAME) &name##_cause,
#include "causes.inc"
#undef CAUSE
};

static_assert(CAUSE_COUNT <= 32, "a set of causes is one word");

struct listener {
	void (*run)(void *self, const struct resolved_interval *resolved);
	void *self;
};

struct ranked_cause {
	const struct cause *cause;
	void (*claim)(void *state, const struct interval_facts *facts, struct division *division);
	struct claimant *state;
};

struct resolver {
	struct model *model;
	struct run_queues *queues;
	struct calls *calls;
	struct interrupts *interrupts;
	struct timers *timers;
	struct sleep_stacks *stacks;
	struct ranked_cause ranked[CAUSE_COUNT];
	struct division division;
	ARRAY(struct listener) listeners;
	bool fills_annex;

	// The causes to ask, as bits by rank; 0 until it is needed.
	uint32_t asked[TASK_STATE_COUNT][CLUE_SETS / 2];
};

static ALWAYS_INLINE void gather_queue(struct resolver *self, struct interval_facts *facts,
				       enum task_state state)
{
	const struct interval *interval = facts->interval;

	facts->queue = state == TASK_RUNNING ? run_queues_view_run(self->queues, interval)
					     : run_queues_view_wait(self->queues, interval);
	facts->clues |= (facts->queue->interrupts.count ? CLUE_INTERRUPTED : 0) |
			(prio_is_realtime(interval->prio) ? CLUE_REALTIME : 0);
	if (state == TASK_RUNNING)
		return;
	ARRAY_EACH(turn, facts->queue->tasks)
		facts->clues |= turn->holder == HOLDER_UNKNOWN ? CLUE_HOLE
				: turn->holder                 ? CLUE_BEHIND_TASK
							       : 0;
	facts->clues |= (interval->woken_twice ? CLUE_HOLE : 0) |
			(interval_ns(interval) >= NS_PER_MS ? CLUE_LONG : 0);
}

static ALWAYS_INLINE void gather_sleep(struct resolver *self, struct interval_facts *facts)
{
	const struct interval *sleep = facts->interval;
	const struct waker *waker = &sleep->waker;

	if (trace_has_calls(self->model->trace)) {
		facts->call = calls_open(self->calls, sleep->task);
		facts->kernel_lock = calls_open_pair(self->calls, sleep->task, PAIR_LOCK);
	}
	facts->stack = sleep_stacks_get(self->stacks, sleep->task, sleep->start_ns);
	if (waker->known && !sleep->open) {
		facts->interrupt = interrupts_present(self->interrupts, waker->cpu);
		facts->expiry = timers_waking(self->timers, waker->cpu);
		if (!waker_is_interrupt(waker) && !facts->expiry && waker->task != sleep->task)
			facts->waker = waker->task;
	}
	facts->clues |= (facts->call ? CLUE_CALL : 0) |
			(facts->kernel_lock ? CLUE_KERNEL_LOCK : 0) |
			(facts->stack ? CLUE_STACK : 0) | (facts->waker ? CLUE_WAKER : 0) |
			(facts->interrupt || facts->expiry ? CLUE_WAKING_INTERRUPT : 0);
}

static ALWAYS_INLINE void fill_annex(struct resolver *self, const struct interval_facts *facts)
{
	const struct segment *segments = self->division.segments.items;
	size_t count = self->division.segments.count;
	struct resolution *out =
		model_annex(self->model, sizeof(*out) + count * sizeof(struct segment));

	out->spare_ns = facts->queue ? facts->queue->spare_ns : 0;
	out->count = (uint32_t)count;
	out->is_woken_by_task = facts->waker;
	for (size_t i = 0; i < count; i++)
		segment_store(&out->segments[i], &segments[i], segments[i].start_ns,
			      segments[i].end_ns);
}

static RARE uint32_t choose_causes(const struct resolver *self, enum task_state state,
				   unsigned clues)
{
	uint32_t asked = 0;

	for (size_t i = 0; i < CAUSE_COUNT; i++) {
		const struct ranked_cause *ranked = &self->ranked[i];

		if (ranked->cause->clues[state] & clues ||
		    (ranked->state && ranked->state->always >> state & 1))
			asked |= UINT32_C(1) << i;
	}
	return asked;
}

void claimant_add_state(struct claimant *claimant, enum task_state state)
{
	claimant->always |= 1U << state;
	if (claimant->resolver)
		memset(claimant->resolver->asked[state], 0,
		       sizeof(claimant->resolver->asked[state]));
}

// It is inlined for each state, so that each has calls of its own, which the processor can predict.
static ALWAYS_INLINE void resolve(struct resolver *self, const struct interval_facts *facts)
{
	const struct interval *interval = facts->interval;
	struct division *division = &self->division;
	uint32_t *asked = &self->asked[interval->state][facts->clues / 2];

	if (UNLIKELY(!*asked))
		*asked = choose_causes(self, interval->state, facts->clues);
	division_begin(division, interval->start_ns, interval->end_ns);
	for (uint32_t left = *asked;; left &= left - 1) {
		assert(left);

		const struct ranked_cause *cause = &self->ranked[__builtin_ctz(left)];

		cause->claim(cause->state, facts, division);
		division_settle(division);
		if (division->unclaimed_ns <= 0)
			break;
	}
	if (self->fills_annex)
		fill_annex(self, facts);

	const struct resolved_interval resolved = {facts, interval, division->segments.items,
						   division->segments.count};

	for (size_t i = 0; i < self->listeners.count; i++)
		self->listeners.items[i].run(self->listeners.items[i].self, &resolved);
}

static void on_interval(void *context, const struct interval *interval)
{
	struct resolver *self = context;
	struct interval_facts facts = {.interval = interval, .clues = CLUE_ALWAYS};

	if (interval->state == TASK_RUNNING) {
		gather_queue(self, &facts, TASK_RUNNING);
		resolve(self, &facts);
	} else if (interval->state == TASK_WAITING) {
		gather_queue(self, &facts, TASK_WAITING);
		resolve(self, &facts);
	} else {
		if (LIKELY(interval->state != TASK_UNKNOWN))
			gather_sleep(self, &facts);
		resolve(self, &facts);
	}
}

static int compare_precedence(const void *left, const void *right)
{
	const struct ranked_cause *a = left, *b = right;

	return COMPARE(a->cause->precedence, b->cause->precedence);
}

static struct ranked_cause rank(struct resolver *self, struct facts *facts,
				const struct cause *cause)
{
	struct claimant *state = cause->state.size ? facts_get(facts, &cause->state) : NULL;

	if (state)
		state->resolver = self;
	return (struct ranked_cause){cause, cause->claim, state};
}

static void init(void *context, struct facts *facts)
{
	struct resolver *self = context;

	self->model = facts->model;
	ARRAY_RESERVE(self->division.segments, 1); // so that listeners never meet NULL
	self->queues = run_queues_of(facts);
	self->calls = calls_of(facts);
	self->interrupts = interrupts_of(facts);
	self->timers = timers_of(facts);
	self->stacks = sleep_stacks_of(facts);
	for (size_t i = 0; i < CAUSE_COUNT; i++)
		self->ranked[i] = rank(self, facts, causes[i]);
	sort_items(self->ranked, CAUSE_COUNT, sizeof(*self->ranked), compare_precedence);
	model_observe(facts->model, &(struct observer){self, .interval = on_interval});
	facts->rereads = true;
}

static void deinit(void *context)
{
	struct resolver *self = context;

	division_deinit(&self->division);
	free(self->listeners.items);
}

struct resolver *resolver_of(struct facts *facts)
{
	static const struct fact fact = {
		.size = sizeof(struct resolver), .init = init, .deinit = deinit, .is_redone = true};

	return facts_get(facts, &fact);
}

void resolver_listen(struct resolver *resolver,
		     void (*listener)(void *self, const struct resolved_interval *resolved),
		     void *self)
{
	ARRAY_PUSH(resolver->listeners, (struct listener){listener, self});
}

void resolver_listen_in_batches(struct resolver *resolver,
				void (*listener)(void *self, const struct interval_batch *batch),
				void *self)
{
	resolver->fills_annex = true;
	model_observe(resolver->model, &(struct observer){self, .intervals = listener});
}

struct sleep_context resolver_context(struct resolver *resolver, const struct interval_facts *facts)
{
	if (!state_is_sleep(facts->interval->state))
		return (struct sleep_context){0};

	// A vCPU sleeps in an ioctl, but its exit says more.
	const struct pair_start *exit =
		trace_has(resolver->model->trace, KIND(EV_KVM_EXIT))
			? calls_open_pair(resolver->calls, facts->interval->task, PAIR_KVM)
			: NULL;

	return (struct sleep_context){
		.call = exit          ? exit->name
			: facts->call ? facts->call->name
				      : NULL,
		.lock = facts->kernel_lock ? facts->kernel_lock->name : NULL,
		.interrupt = facts->interrupt ? facts->interrupt->name : NULL,
		.function = facts->stack ? facts->stack->function : NULL,
		.site = facts->stack ? facts->stack->site : NULL,
		.is_woken_by_task = facts->waker,
	};
}

void *cause_state(struct facts *facts, const struct cause *cause)
{
	return facts_get(facts, &cause->state);
}
