#include "model/writer.h"

// The name that an event gives to its own task, of which the model has not heard yet; or unknown.
static struct str own_name(const struct event *ev, const struct task *task)
{
	const kind_set naming_kinds = KIND(EV_RUNTIME) | KIND(EV_STAT_SLEEP) |
				      KIND(EV_STAT_IOWAIT) | KIND(EV_EXIT) | WAKE_KINDS;

	if (task_is_idle(task))
		return STR_UNKNOWN;
	if (ev->kind == EV_SWITCH || ev->kind == EV_SLICE)
		return event_id(ev, SWITCH_PREV_TID) == task->tid ? event_text(ev, SWITCH_PREV_NAME)
								  : STR_UNKNOWN;
	return KIND(ev->kind) & naming_kinds && event_id(ev, TASK_TID) == task->tid
		       ? event_text(ev, TASK_NAME)
		       : STR_UNKNOWN;
}

const struct task *event_writer(struct model *model, const struct event *ev, struct task *renamed)
{
	const struct task *task = model_current(model, ev);
	struct str name = task ? own_name(ev, task) : STR_UNKNOWN;

	if (!name.data || str_equal(name, task->name))
		return task;
	*renamed = *task;
	renamed->name = name;
	return renamed;
}
