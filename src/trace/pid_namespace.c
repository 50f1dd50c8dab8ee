#include "trace/pid_namespace.h"

struct running_tid {
	int32_t tid;
	bool known;
};

void pid_namespace_deinit(struct pid_namespace *ns)
{
	MAP_EACH(entry, &ns->host_tids)
		free(entry->value);
	map_deinit(&ns->host_tids);
	map_deinit(&ns->inside);
	free(ns->running.items);
}

static int32_t host_id(const struct pid_namespace *ns, int32_t id)
{
	const int32_t *host_tid = map_get(&ns->host_tids, (uint32_t)id);

	return host_tid ? *host_tid : NO_ID;
}

static void learn(struct pid_namespace *ns, int32_t tid, int32_t host_tid)
{
	if (tid <= 0 || host_tid <= 0)
		return;

	int32_t *known = map_get(&ns->host_tids, (uint32_t)tid);

	if (!known)
		map_put(&ns->host_tids, (uint32_t)tid, known = NEW(int32_t));
	*known = host_tid;
	map_put(&ns->inside, (uint32_t)host_tid, known);
}

int32_t pid_namespace_host_pid(const struct pid_namespace *ns, int32_t host_tid, int32_t pid)
{
	if (ns->verdict != NAMESPACE_NESTED || pid <= 0)
		return pid;
	// Any other got it from a record that came before the first switch, and meant another task.
	return map_get(&ns->inside, (uint32_t)host_tid) ? host_id(ns, pid) : NO_ID;
}

static bool is_tracepoint_switch(const struct event *ev)
{
	return ev->kind == EV_SWITCH && !(ev->flags & EVENT_SIDEBAND);
}

// One task with the same number in both places shows that the events have the host's.
static void decide(struct pid_namespace *ns, const struct batch *batch)
{
	for (const struct event *ev = batch->events; ev < batch->events + batch->count; ev++) {
		if (ev->tid < 0 || !is_tracepoint_switch(ev) || event_id(ev, SWITCH_PREV_TID) <= 0)
			continue;
		ns->verdict = ev->tid == event_id(ev, SWITCH_PREV_TID) ? NAMESPACE_HOST
								       : NAMESPACE_NESTED;
		if (ns->verdict == NAMESPACE_HOST)
			return;
	}
}

// The switches of a batch also tell of the events before them.
static void look_ahead(struct pid_namespace *ns, const struct batch *batch)
{
	for (const struct event *ev = batch->events; ev < batch->events + batch->count; ev++) {
		if (!is_tracepoint_switch(ev))
			continue;

		int32_t prev_tid = event_id(ev, SWITCH_PREV_TID);

		if (host_id(ns, ev->tid) == NO_ID)
			learn(ns, ev->tid, prev_tid);
		if (ev->cpu != NO_ID && !ARRAY_AT(ns->running, ev->cpu).known)
			ns->running.items[ev->cpu] = (struct running_tid){prev_tid, true};
	}
}

// perf's own records number tasks as the namespace does. Their arguments are the reader's to give,
// and decoded for this one event.
static void translate_record(const struct pid_namespace *ns, struct event *ev)
{
	union arg_value *args = (union arg_value *)ev->args;

	if (!(KIND(ev->kind) & (KIND(EV_NAME) | KIND(EV_FORK) | KIND(EV_EXIT))))
		return;
	if (ev->kind == EV_FORK)
		args[FORK_PARENT_TID].number = host_id(ns, event_id(ev, FORK_PARENT_TID));

	int32_t host_tid = host_id(ns, event_id(ev, TASK_TID));

	// It may name samples that keep their tid, but not the host's task of that number.
	if (host_tid == NO_ID && ev->kind == EV_NAME && event_int(ev, NAME_IS_EXEC) != 1)
		ev->kind = EV_NAME_HINT;
	else
		args[TASK_TID].number = host_tid;
}

static int32_t writer_of(struct pid_namespace *ns, const struct event *ev, int32_t running_tid)
{
	int32_t host_tid = host_id(ns, ev->tid);

	if (host_tid != NO_ID || ev->tid == NO_ID)
		return host_tid;
	if (running_tid > 0 || (running_tid == 0 && ev->tid == 0)) {
		learn(ns, ev->tid, running_tid);
		return running_tid;
	}
	// A profile is of more use with the namespace's number than with none.
	return ev->kind == EV_SAMPLE ? ev->tid : NO_ID;
}

void pid_namespace_translate(struct pid_namespace *ns, struct batch *batch, bool sees_all_switches)
{
	decide(ns, batch);
	if (ns->verdict != NAMESPACE_NESTED)
		return;
	look_ahead(ns, batch);
	for (struct event *ev = batch->events; ev < batch->events + batch->count; ev++) {
		struct running_tid none = {0};
		struct running_tid *running = ev->cpu != NO_ID && sees_all_switches
						      ? &ARRAY_AT(ns->running, ev->cpu)
						      : &none;

		if (is_tracepoint_switch(ev)) {
			learn(ns, ev->tid, event_id(ev, SWITCH_PREV_TID));
			ev->tid = event_id(ev, SWITCH_PREV_TID);
			*running = (struct running_tid){event_id(ev, SWITCH_NEXT_TID), true};
		} else if (ev->kind == EV_LOST) {
			running->known = false;
			for (size_t i = 0; ev->cpu == NO_ID && i < ns->running.count; i++)
				ns->running.items[i].known = false;
		} else if (ev->flags & EVENT_SIDEBAND) {
			// The records that perf makes up for running tasks have no time.
			if (running->known && ev->time_ns && !(ev->flags & EVENT_UNTIMED) &&
			    host_id(ns, ev->tid) == NO_ID)
				learn(ns, ev->tid, running->tid);
			translate_record(ns, ev);
			ev->tid = host_id(ns, ev->tid);
		} else {
			// A name for the event's own task, which the reader took from its header.
			if (ev->kind == EV_NAME && ev->type->args[TASK_TID].layout == ARG_DECODED &&
			    event_id(ev, TASK_TID) == ev->tid)
				translate_record(ns, ev);
			ev->tid = writer_of(ns, ev, running->known ? running->tid : NO_ID);
		}
	}
}
