#include "facts/samples/wall.h"

struct task_clock {
	const struct task *task;
	int64_t run_ns; // in the window, of the runs that have ended
	int64_t sampled_ns; // given to samples, which may be of a run that has not
	int32_t cpu; // of the last run

	frame_list stack; // with which it last left a CPU
	uint64_t cookie;
	int64_t left_ns;

	frame_list waker_stack;
	int64_t woken_ns;
};

void wall_clock_deinit(struct wall_clock *self)
{
	ARRAY_EACH(clock, self->by_task) {
		free(clock->stack.items);
		free(clock->waker_stack.items);
	}
	free(self->by_task.items);
	free(self->waker_places.items);
	free(self->frames.items);
	buffer_deinit(&self->name);
}

static struct task_clock *clock_of(struct wall_clock *self, const struct task *task)
{
	struct task_clock *clock = &ARRAY_AT(self->by_task, task->index);

	clock->task = task;
	return clock;
}

static void add(struct wall_clock *self, struct observation *seen, int64_t ns)
{
	seen->event = sample_sums_event(self->out->sums, STR(WALL_CLOCK_EVENT));
	seen->event->has_stacks = seen->event->periods_vary = true;
	seen->sum = (struct sample_sum){1, ns};
	deferred_stacks_add(self->out, seen);
}

// What a task has run on the chosen CPUs in the window. Other CPUs' time is not part of the whole.
static int64_t chosen_ns(const struct wall_clock *self, int32_t cpu, int64_t start_ns,
			 int64_t end_ns)
{
	const struct filter *filter = self->out->sums->filter;

	return filter_has_cpu(filter, cpu) ? filter_clip(filter, start_ns, end_ns) : 0;
}

void wall_clock_sample(struct wall_clock *self, struct observation seen)
{
	const struct task *task = seen.task;

	if (!task || task_is_idle(task) || task->state != TASK_RUNNING ||
	    !filter_has_cpu(self->out->sums->filter, seen.cpu))
		return;

	struct task_clock *clock = clock_of(self, task);
	int64_t run_ns = add_saturating(
		clock->run_ns, chosen_ns(self, task->cpu, task->since_ns, self->model->now_ns));

	if (run_ns <= clock->sampled_ns)
		return;
	add(self, &seen, run_ns - clock->sampled_ns);
	clock->sampled_ns = run_ns;
}

void wall_clock_leave(struct wall_clock *self, const struct task *task, struct place_list stack,
		      uint64_t cookie)
{
	struct task_clock *clock = clock_of(self, task);

	clock->stack.count = 0;
	frame_list_append(&clock->stack, stack.ids, stack.count);
	clock->cookie = cookie;
	clock->left_ns = self->model->now_ns;
}

void wall_clock_wake(struct wall_clock *self, const struct task *task,
		     struct place_list waker_stack)
{
	struct task_clock *clock = clock_of(self, task);

	clock->waker_stack.count = 0;
	frame_list_append(&clock->waker_stack, waker_stack.ids, waker_stack.count);
	clock->woken_ns = self->model->now_ns;
}

void wall_clock_add_run(struct wall_clock *self, const struct interval *interval)
{
	struct task_clock *clock = clock_of(self, interval->task);
	int64_t ns = chosen_ns(self, interval->cpu, interval->start_ns, interval->end_ns);

	accumulate(&clock->run_ns, ns);
	if (ns)
		clock->cpu = interval->cpu;
	// The stack is that of an earlier switch if this one was not seen.
	if (clock->left_ns != interval->end_ns)
		clock->stack.count = 0;
}

static uint32_t named_frame(struct wall_clock *self, const char *before, struct str name,
			    const char *after)
{
	self->name.length = 0;
	buffer_text(&self->name, before);
	buffer_str(&self->name, name);
	buffer_text(&self->name, after);
	return symbolizer_name_place(self->symbolizer, buffer_view(&self->name));
}

// A waker's function is not the sleeper's, and must not be taken for it in a search.
static uint32_t waker_frame(struct wall_clock *self, uint32_t id)
{
	uint32_t *frame = &ARRAY_AT(self->waker_places, id);
	const struct place place = self->roles->catalog->places.items[id];
	struct str name = place.symbol.data ? place.symbol : place.binary->name;

	if (!*frame)
		*frame = named_frame(self, "waker: ", name.data ? name : STR("[unknown]"), "");
	return *frame;
}

// Appends the frames that follow the cause, leaf first.
static void add_culprit(struct wall_clock *self, const struct task_clock *clock,
			const struct interval *interval, const struct time_off_part *part)
{
	const struct waker *waker = &interval->waker;
	const struct task *culprit = part->culprit;
	bool is_sleep = interval->state == TASK_ASLEEP || interval->state == TASK_BLOCKED;
	bool is_waker = is_sleep && culprit && culprit == waker->task && !waker->interrupt;

	if (is_sleep && clock->woken_ns == interval->end_ns && (!culprit || is_waker)) {
		ARRAY_EACH(id, clock->waker_stack) {
			enum place_role role = place_role(self->roles, *id);

			// Beyond an interrupt lies only what it happened to interrupt.
			if (role == PLACE_INTERRUPT)
				break;
			if (role != PLACE_SCHEDULER)
				ARRAY_PUSH(self->frames, waker_frame(self, *id));
		}
	}
	if (!culprit)
		return;

	struct str name = naming_label(self->out->sums->filter->naming, culprit);

	ARRAY_PUSH(self->frames, named_frame(self, is_waker ? "waker: " : "behind: ",
					     name.data ? name : STR("[unknown]"), ""));
}

void wall_clock_add_time_off(struct wall_clock *self, const struct interval *interval,
			     const struct time_off_part *part)
{
	struct task_clock *clock = clock_of(self, interval->task);
	int64_t ns = chosen_ns(self, interval->cpu, part->start_ns, part->end_ns);
	struct observation seen = {.cpu = interval->cpu, .task = interval->task};

	// In a gap the task may have run, and left again elsewhere.
	if (interval->state == TASK_UNKNOWN)
		clock->stack.count = 0;
	if (!ns)
		return;
	self->frames.count = 0;
	add_culprit(self, clock, interval, part);
	seen.foreign = seen.leaf = self->frames.count;
	ARRAY_PUSH(self->frames, named_frame(self, "[", str_from(part->cause), "]"));
	for (size_t i = 0; i < clock->stack.count; i++)
		if (self->frames.count > seen.leaf + 1 ||
		    place_role(self->roles, clock->stack.items[i]) != PLACE_SCHEDULER)
			ARRAY_PUSH(self->frames, clock->stack.items[i]);
	seen.stack = (struct place_list){self->frames.items, self->frames.count};
	seen.cookie = clock->stack.count ? clock->cookie : 0;
	add(self, &seen, ns);
}

void wall_clock_finish(struct wall_clock *self)
{
	ARRAY_EACH(clock, self->by_task) {
		if (clock->run_ns <= clock->sampled_ns)
			continue;

		uint32_t frame = named_frame(self, "[", STR("running"), "]");
		struct observation seen = {
			.cpu = clock->cpu, .task = clock->task, .stack = {&frame, 1}};

		add(self, &seen, clock->run_ns - clock->sampled_ns);
	}
}
