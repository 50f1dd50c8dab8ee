// System suspend. Most trace clocks stop with the machine, but the boot clock does not, and the
// time would go to whatever each task was doing. It is nobody's.
//
// Between the begin and the end of `machine_suspend` or `timekeeping_freeze`, the machine was
// suspended wherever no CPU has an event for a while: suspend-to-idle may wake briefly in between.
// Each task's interval ends before such a stretch, and another in the same state begins after it.
#include "base/units.h"
#include "model/scheduler.h"
#include "model/states.h"

static const int64_t SHORTEST_SUSPEND_NS = 10 * NS_PER_MS;

static void skip_on_cpu(struct model *model, struct cpu *cpu, int64_t from_ns, int64_t to_ns)
{
	struct task *task = cpu->running;

	if (cpu->unwatched)
		return;
	if (task)
		end_slice(model, cpu, from_ns, (struct slice_end){0});
	end_span(model, cpu, NULL, to_ns, false);
	cpu->running = task;
	cpu->switched_in = cpu->migrated = false;
	cpu->last_ns = to_ns;
	if (task && !task_is_idle(task) && !runs_on(task, cpu))
		cpu->overtaken_ns = to_ns;
}

static void skip_for_task(struct model *model, struct task *task, int64_t from_ns, int64_t to_ns)
{
	if (task->state >= TASK_STATE_COUNT)
		return;
	if (task->state == TASK_WAITING)
		end_wait(model, task, task->cpu, from_ns, false);
	else if (task->state != TASK_RUNNING && !task->exited)
		end_rest(model, task, task->state, from_ns, false);
	task->since_ns = to_ns;
}

static void skip(struct model *model, int64_t from_ns, int64_t to_ns)
{
	trace_note(model->trace, ANOMALY_SUSPENDED, 1, "for %s from %s s",
		   format_duration(to_ns - from_ns).text, format_time(from_ns).text);
	model->suspend.total_ns += to_ns - from_ns;
	model->now_ns = from_ns;
	ARRAY_EACH(cpu, model->cpus)
		if (*cpu)
			skip_on_cpu(model, *cpu, from_ns, to_ns);
	ARRAY_EACH(task, model->tasks.all)
		skip_for_task(model, *task, from_ns, to_ns);
	model->now_ns = to_ns;
	ARRAY_EACH(task, model->tasks.all) {
		if ((*task)->state != TASK_WAITING)
			continue;
		(*task)->queued_ns = to_ns;
		(*task)->waker = (struct waker){0};
		(*task)->first_state = false;
		report_queue(model, *task, QUEUE_ENTERED);
	}
	ARRAY_EACH(observer, model->of_suspends)
		observer->suspended(observer->self, from_ns, to_ns);
}

void suspend_see_event(struct model *model)
{
	if (model->now_ns - model->suspend.last_ns >= SHORTEST_SUSPEND_NS)
		skip(model, model->suspend.last_ns, model->now_ns);
	model->suspend.last_ns = model->now_ns;
}

bool suspend_see_step(struct model *model, const struct event *ev)
{
	struct suspend *suspend = &model->suspend;
	struct str step = STR_UNKNOWN;
	bool begins = false;

	if (ev->kind == EV_SUSPEND && !(ev->flags & EVENT_UNTIMED)) {
		step = event_text(ev, SUSPEND_STEP);
		step = step.data ? step : event_label(ev, SUSPEND_STEP_ADDRESS);
		begins = event_int(ev, SUSPEND_BEGINS) == 1;
	}
	// Any other step shows that the machine is up, and lost events may have said so.
	if (!str_is(step, "timekeeping_freeze"))
		suspend->in_machine_suspend = begins && str_is(step, "machine_suspend");
	suspend->last_ns = model->now_ns;
	return suspend->in_machine_suspend || (begins && str_is(step, "timekeeping_freeze"));
}
