#include "facts/sleep_stacks.h"

#include <assert.h>

#include "facts/bindings.h"
#include "symbols/symbolizer.h"

struct judged_place {
	unsigned marks;
	const char *name;
	bool is_judged, is_kernel, is_plumbing;
};

struct task_stack {
	struct sleep_stack stack;
	int64_t at_ns; // of the switch that it belongs to
	bool is_known;
};

struct waking_site {
	const char *site;
	int64_t at_ns;
};

struct sleep_stacks {
	struct model *model;
	struct symbolizer *symbolizer; // NULL if it could not be made
	ARRAY(const char *) marked;
	ARRAY(struct judged_place) places;
	ARRAY(struct task_stack) by_task;
	ARRAY(struct waking_site) by_waker;
	struct intern names;
};

// What every sleep passes through, in the kernel and in the usual runtimes.
static bool is_plumbing(struct str symbol, bool is_kernel)
{
	if (is_kernel)
		return str_is_among(symbol, "perf_trace_*|trace_event_*|__traceiter_*|__schedule|"
					    "schedule|schedule_*|io_schedule*|preempt_schedule*|"
					    "__cond_resched|_cond_resched|__sched_text_start");
	return str_is_among(symbol, "_*|lll_*|pthread_*|futex*|syscall|internal_syscall*|"
				    "std::mutex*|std::shared_mutex*|std::lock_guard*|"
				    "std::scoped_lock*|std::unique_lock*|std::shared_lock*|"
				    "std::this_thread::*|std::sys::*");
}

static RARE struct judged_place judge(struct sleep_stacks *self, struct str symbol, bool is_kernel)
{
	struct judged_place place = {.is_judged = true, .is_kernel = is_kernel};
	struct str bare = symbol;

	if (!symbol.length)
		return place;
	str_cut(bare, ".", &bare, NULL); // as in mutex_lock.constprop.0
	str_cut(bare, "@", &bare, NULL);
	for (size_t i = 0; i < self->marked.count; i++)
		place.marks |= (unsigned)str_is_among(bare, self->marked.items[i]) << i;
	place.name = intern_copy(&self->names, is_kernel ? bare : symbol).data;
	place.is_plumbing = is_plumbing(bare, is_kernel);
	return place;
}

static const struct judged_place *place_at(struct sleep_stacks *self, uint32_t id)
{
	struct judged_place *judged = &ARRAY_AT(self->places, id);

	if (LIKELY(judged->is_judged))
		return judged;

	const struct place *place = &symbolizer_catalog(self->symbolizer)->places.items[id];
	struct str binary = place->binary ? place->binary->name : STR_UNKNOWN;

	*judged = judge(self, place->symbol,
			!binary.length || str_is(binary, KERNEL_NAME) ||
				place->binary->module.length);
	judged->is_plumbing |= str_is_among(binary, "libc.so*|libc-*|libpthread*|ld-musl*");
	return judged;
}

static void add_frame(struct sleep_stack *stack, const struct judged_place *place)
{
	const char **innermost = place->is_kernel ? &stack->function : &stack->site;

	stack->marks |= place->marks;
	stack->has_kernel_names |= place->is_kernel && place->name;
	if (!*innermost && !place->is_plumbing)
		*innermost = place->name;
}

static struct sleep_stack stack_of(struct sleep_stacks *self, const struct event *ev,
				   const struct sample *sample)
{
	struct place_list places =
		symbolizer_resolve(self->symbolizer, self->model->trace, ev, sample);
	struct sleep_stack stack = {0};

	for (size_t i = 0; i < places.count; i++)
		add_frame(&stack, place_at(self, places.ids[i]));
	return stack;
}

static void on_switch(void *context, const struct event *ev)
{
	struct sleep_stacks *self = context;
	struct sample sample;
	int32_t tid = event_id(ev, SWITCH_PREV_TID);

	if (tid <= 0 || event_leave_state(ev) == LEAVE_PREEMPTED || !event_sample(ev, &sample) ||
	    !sample.has_stack)
		return;

	struct task_stack *own = &ARRAY_AT(self->by_task, model_task(self->model, tid)->index);

	*own = (struct task_stack){.stack = stack_of(self, ev, &sample),
				   .at_ns = self->model->now_ns,
				   .is_known = true};
}

static void on_waking(void *context, const struct event *ev)
{
	struct sleep_stacks *self = context;
	struct sample sample;

	if (ev->flags & (EVENT_HARDIRQ | EVENT_SOFTIRQ) || !event_sample(ev, &sample) ||
	    !sample.has_stack)
		return;

	const struct task *waker = model_current(self->model, ev);

	if (waker)
		ARRAY_AT(self->by_waker, waker->index) =
			(struct waking_site){stack_of(self, ev, &sample).site, self->model->now_ns};
}

// The kernel writes it as the task is woken, before or after sched_waking as its version has it.
static void on_blocked_reason(void *context, UNUSED const struct event *ev,
			      const struct field_value *values)
{
	enum { TID, IOWAIT, CALLER };
	struct sleep_stacks *self = context;
	struct str caller = values[CALLER].text;

	if (values[TID].number <= 0 || values[TID].number > INT32_MAX)
		return;

	const struct task *task = model_task(self->model, (int32_t)values[TID].number);
	struct task_stack *own = &ARRAY_AT(self->by_task, task->index);

	if (task->state != TASK_BLOCKED)
		return;
	if (!caller.data && values[CALLER].number != UNKNOWN)
		caller = sleep_stacks_kernel_symbol(self, (uint64_t)values[CALLER].number);
	str_cut(caller, "+", &caller, NULL);
	if (own->at_ns != task->since_ns) {
		struct judged_place place = judge(self, caller, true);

		*own = (struct task_stack){.stack = {.marks = place.marks, .function = place.name},
					   .at_ns = task->since_ns,
					   .is_known = true};
	}
	own->stack.is_iowait = values[IOWAIT].number > 0;
}

static void follow(void *context, const struct event *ev)
{
	symbolizer_follow(((struct sleep_stacks *)context)->symbolizer, ev);
}

static void observe_stacks(void *context)
{
	struct sleep_stacks *self = context;

	model_observe(self->model, &(struct observer){self, KIND(EV_SWITCH), on_switch});
	model_observe(self->model, &(struct observer){self, KIND(EV_WAKING), on_waking});
}

static void init(void *context, struct facts *facts)
{
	static const struct binding reason = {
		"sched_blocked_reason", {"pid", "iowait|io_wait", "caller"}, on_blocked_reason};
	struct sleep_stacks *self = context;

	self->model = facts->model;
	facts_fail(facts, symbolizer_create_for(&facts->symbols, &self->symbolizer));
	if (!self->symbolizer)
		return;
	facts->request->samples = true;
	model_observe(facts->model, &(struct observer){self, SYMBOLIZER_KINDS, follow});
	model_start_late(
		facts->model,
		(struct late_start){.at_stacks = true, .start = observe_stacks, .self = self});
	bindings_add(facts, &reason, self);
}

static void deinit(void *context)
{
	struct sleep_stacks *self = context;

	symbolizer_destroy(self->symbolizer);
	free(self->marked.items);
	free(self->places.items);
	free(self->by_task.items);
	free(self->by_waker.items);
	intern_deinit(&self->names);
}

struct sleep_stacks *sleep_stacks_of(struct facts *facts)
{
	static const struct fact fact = {
		.size = sizeof(struct sleep_stacks), .init = init, .deinit = deinit};

	return facts_get(facts, &fact);
}

unsigned sleep_stacks_mark(struct sleep_stacks *self, const char *functions)
{
	assert(self->marked.count < 32);
	ARRAY_PUSH(self->marked, functions);
	return 1U << (self->marked.count - 1);
}

const struct sleep_stack *sleep_stacks_get(struct sleep_stacks *self, const struct task *task,
					   int64_t left_ns)
{
	const struct task_stack *own =
		task->index < self->by_task.count ? &self->by_task.items[task->index] : NULL;

	return own && own->is_known && own->at_ns == left_ns ? &own->stack : NULL;
}

const char *sleep_stacks_waking_site(struct sleep_stacks *self, const struct task *task,
				     int64_t woke_ns)
{
	const struct waking_site *own =
		task->index < self->by_waker.count ? &self->by_waker.items[task->index] : NULL;

	return own && own->at_ns == woke_ns ? own->site : NULL;
}

struct str sleep_stacks_kernel_symbol(struct sleep_stacks *self, uint64_t address)
{
	static const struct event_type no_type;
	const struct event ev = {.type = &no_type, .pid = NO_ID, .tid = NO_ID, .cpu = NO_ID};
	struct sample sample = blank_sample;

	sample.address = address;
	sample.space = SPACE_KERNEL;

	struct place_list places =
		symbolizer_resolve(self->symbolizer, self->model->trace, &ev, &sample);

	return str_from(place_at(self, places.ids[0])->name);
}
