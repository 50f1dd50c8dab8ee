#include "facts/samples/off_cpu.h"

struct absence {
	const struct task *task; // NULL while there is none
	frame_list stack;
	uint64_t cookie;
	int32_t cpu;
	int64_t duration_ns; // in the window
	bool is_leaving; // the slice before it has yet to be reported
	bool touches_window, is_uncertain;
};

void off_cpu_deinit(struct off_cpu *self)
{
	ARRAY_EACH(absence, self->by_task)
		free(absence->stack.items);
	free(self->by_task.items);
}

// Every such stack ends in the scheduler. What called that is the news.
static size_t first_caller(struct off_cpu *self, struct place_list stack)
{
	for (size_t i = 0; i < stack.count; i++)
		if (place_role(self->roles, stack.ids[i]) != PLACE_SCHEDULER)
			return i;
	return 0;
}

static void end_absence(struct off_cpu *self, struct absence *absence, bool arrival_was_seen)
{
	struct sample_sums *sums = self->out->sums;
	const struct task *task = TAKE(absence->task);
	struct place_list stack = {absence->stack.items, absence->stack.count};

	if (!task || !absence->touches_window)
		return;
	if (absence->is_uncertain || !arrival_was_seen) {
		sums->facts->gaps.uncertain++;
		return;
	}

	struct observation seen = {
		.event = sample_sums_event(sums, STR(OFF_CPU_EVENT)),
		.cpu = absence->cpu,
		.task = task,
		.sum = {1, absence->duration_ns},
		.stack = stack,
		.leaf = first_caller(self, stack),
		.cookie = absence->cookie,
	};

	seen.event->has_stacks = seen.event->periods_vary = true;
	deferred_stacks_add(self->out, &seen);
}

void off_cpu_leave(struct off_cpu *self, const struct task *task, const struct event *ev,
		   struct place_list stack, uint64_t cookie)
{
	struct sample_sums *sums = self->out->sums;
	struct absence *absence = &ARRAY_AT(self->by_task, task->index);

	end_absence(self, absence, task->state == TASK_RUNNING);
	if (!stack.count || event_leave_state(ev) == LEAVE_DEAD)
		return;
	*absence = (struct absence){
		.task = task,
		.stack = absence->stack,
		.cookie = cookie,
		.cpu = ev->cpu,
		.is_leaving = true,
		.touches_window = filter_has_time(sums->filter, ev->time_ns),
	};
	absence->stack.count = 0;
	frame_list_append(&absence->stack, stack.ids, stack.count);
}

void off_cpu_add_interval(struct off_cpu *self, const struct interval *interval)
{
	struct absence *absence = &ARRAY_AT(self->by_task, interval->task->index);

	if (!absence->task)
		return;
	if (interval->state == TASK_RUNNING) {
		if (!absence->is_leaving)
			end_absence(self, absence, interval->switched_in);
		absence->is_leaving = false;
		return;
	}
	// What is reported before the slice that this switch ends lies before the switch too.
	if (absence->is_leaving)
		return;

	int64_t duration_ns =
		filter_clip(self->out->sums->filter, interval->start_ns, interval->end_ns);

	accumulate(&absence->duration_ns, duration_ns);
	absence->touches_window |= duration_ns > 0;
	absence->is_uncertain |= interval->state == TASK_UNKNOWN;
}

void off_cpu_finish(struct off_cpu *self)
{
	ARRAY_EACH(absence, self->by_task) {
		if (!TAKE(absence->task) || !absence->touches_window)
			continue;

		struct sample_gaps *gaps = &self->out->sums->facts->gaps;

		gaps->unfinished++;
		accumulate(&gaps->unfinished_ns, absence->duration_ns);
	}
}
