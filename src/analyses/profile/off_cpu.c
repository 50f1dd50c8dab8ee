#include "analyses/profile/off_cpu.h"

struct absence {
	const struct task *task; // NULL while there is none
	ARRAY(uint32_t) stack;
	int32_t cpu;
	int64_t duration_ns; // in the window
	bool is_leaving; // the slice before it has yet to be reported
	bool touches_window, is_uncertain;
};

enum place_role { ROLE_UNJUDGED, ROLE_SCHEDULER, ROLE_CALLER };

void off_cpu_deinit(struct off_cpu *self)
{
	ARRAY_EACH(absence, self->by_task)
		free(absence->stack.items);
	free(self->by_task.items);
	free(self->place_roles.items);
}

static bool is_scheduler(struct str symbol)
{
	static const char *const prefixes[] = {
		"perf_trace_",   "trace_event_",       "__traceiter_",     "__schedule",
		"schedule_",     "io_schedule",        "preempt_schedule", "__cond_resched",
		"_cond_resched", "__sched_text_start",
	};

	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		if (str_starts(symbol, prefixes[i]))
			return true;
	return str_is(symbol, "schedule");
}

// Every such stack ends in the scheduler. What called that is the news.
static size_t first_caller(struct off_cpu *self, struct place_list stack)
{
	for (size_t i = 0; i < stack.count; i++) {
		uint8_t *role = &ARRAY_AT(self->place_roles, stack.ids[i]);

		if (*role == ROLE_UNJUDGED)
			*role = is_scheduler(
					self->tally->catalog->places.items[stack.ids[i]].symbol)
					? ROLE_SCHEDULER
					: ROLE_CALLER;
		if (*role == ROLE_CALLER)
			return i;
	}
	return 0;
}

static void end_absence(struct off_cpu *self, struct absence *absence, bool arrival_was_seen)
{
	const struct task *task = TAKE(absence->task);
	struct place_list stack = {absence->stack.items, absence->stack.count};

	if (!task || !absence->touches_window)
		return;
	if (absence->is_uncertain || !arrival_was_seen) {
		self->uncertain++;
		return;
	}

	struct meter *meter = profile_tally_meter(self->tally, STR(OFF_CPU_METER));

	meter->has_stacks = meter->periods_vary = true;
	profile_tally_add(self->tally, &(struct observation){meter,
							     absence->cpu,
							     task,
							     {1, absence->duration_ns},
							     stack,
							     first_caller(self, stack)});
}

void off_cpu_leave(struct off_cpu *self, const struct task *task, const struct event *ev,
		   struct place_list stack)
{
	struct absence *absence = &ARRAY_AT(self->by_task, task->index);

	end_absence(self, absence, task->state == TASK_RUNNING);
	self->switches += stack.count > 0;
	if (!stack.count || event_leave_state(ev) == LEAVE_DEAD)
		return;
	*absence = (struct absence){task, absence->stack, ev->cpu, .is_leaving = true,
				    .touches_window =
					    filter_has_time(self->tally->filter, ev->time_ns)};
	ARRAY_RESERVE(absence->stack, stack.count);
	memcpy(absence->stack.items, stack.ids, stack.count * sizeof(*stack.ids));
	absence->stack.count = stack.count;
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
		filter_clip(self->tally->filter, interval->start_ns, interval->end_ns);

	accumulate(&absence->duration_ns, duration_ns);
	absence->touches_window |= duration_ns > 0;
	absence->is_uncertain |= interval->state == TASK_UNKNOWN;
}

void off_cpu_finish(struct off_cpu *self)
{
	ARRAY_EACH(absence, self->by_task) {
		if (!TAKE(absence->task) || !absence->touches_window)
			continue;
		self->unfinished++;
		accumulate(&self->unfinished_ns, absence->duration_ns);
	}
}
