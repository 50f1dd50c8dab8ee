#include "engine/evidence.h"

#include "facts/run_queues.h"
#include "model/holes.h"
#include "trace/machine.h"

static bool has_reclaim_events(const struct trace *trace)
{
	ARRAY_EACH(type, trace->types)
		if (str_starts((*type)->name, "mm_vmscan_"))
			return true;
	return false;
}

// perf's switch records, which tell only whether a task was preempted, are no counted events.
static bool has_switch_events(const struct trace *trace)
{
	ARRAY_EACH(type, trace->types)
		if ((*type)->kind == EV_SWITCH && (*type)->count)
			return true;
	return false;
}

// The counters start at a cgroup's creation, and the first reading may be later than the trace's
// start.
static bool may_have_throttled(const struct trace *trace, const struct machine_cgroup *cgroup)
{
	if (cgroup->cpu_quota_ns <= 0 || cgroup->cpu_quota_ns == UNLIMITED)
		return cgroup->after.throttled_periods > 0 &&
		       CGROUP_RISE(cgroup, throttled_periods);
	return cgroup->after.throttled_periods &&
	       (CGROUP_RISE(cgroup, throttled_periods) || cgroup->before.at_ns > trace->first_ns);
}

static bool shows_no_throttling(const struct model *model)
{
	const struct machine *machine = model->trace->machine;

	if (!machine || !machine->cgroups.count || machine->in_pid_namespace == 1)
		return false;
	ARRAY_EACH(cgroup, machine->cgroups)
		if (may_have_throttled(model->trace, cgroup))
			return false;
	ARRAY_EACH(cgroup, model->tasks.cgroups)
		if (!machine_find_cgroup(machine, (*cgroup)->path))
			return false;
	return true;
}

// Real-time throttling follows most of a second of running, which a task that is never seen cannot
// have done in short holes.
static bool knows_real_time_tasks(const struct model *model)
{
	if (!model->holes)
		return true;
	ARRAY_EACH(task, model->tasks.all)
		if (((*task)->prio == UNKNOWN || prio_is_realtime((*task)->prio)) &&
		    !task_is_idle(*task) && holes_of_task(model, *task, INT64_MIN, INT64_MAX).holes)
			return false;
	return holes_of_cpu(model, NO_ID, INT64_MIN, INT64_MAX).total_ns < NS_PER_S / 10;
}

unsigned evidence_lacking(const struct model *model)
{
	const struct trace *trace = model->trace;
	// An event that was switched on and never came was still examined.
	kind_set recorded = trace->kinds_seen | trace->kinds_enabled;
	bool trusts_states = !trace->anomalies[ANOMALY_BAD_STATE].count;
	const struct {
		enum evidence evidence;
		bool is_there;
	} tests[] = {
		{EVIDENCE_SWITCHES, trace_has(trace, SWITCH_KINDS) && trace->first_ns != UNKNOWN},
		{EVIDENCE_PREEMPTIONS,
		 trusts_states && trace_has(trace, KIND(EV_SWITCH) | KIND(EV_SWITCH_OUT))},
		{EVIDENCE_BLOCKING, trusts_states && has_switch_events(trace)},
		{EVIDENCE_WAKES, trace_has(trace, KIND(EV_WAKING) | KIND(EV_WAKEUP))},
		{EVIDENCE_ALL_TASKS, trace->scope != SCOPE_TASKS},
		{EVIDENCE_INTERRUPTS, recorded & (KIND(EV_IRQ_ENTRY) | KIND(EV_VECTOR_ENTRY))},
		{EVIDENCE_SOFTIRQS, recorded & KIND(EV_SOFTIRQ_ENTRY)},
		{EVIDENCE_SYSCALLS, recorded & KIND(EV_SYSCALL_ENTER)},
		{EVIDENCE_LOCKS, recorded & KIND(EV_LOCK_BEGIN)},
		{EVIDENCE_BLOCK_IO, recorded & KIND(EV_BLOCK_ISSUE)},
		{EVIDENCE_MEMORY, trace->has_stacks || has_reclaim_events(trace)},
		{EVIDENCE_KVM, recorded & (KIND(EV_KVM_EXIT) | KIND(EV_KVM_ENTRY))},
		{EVIDENCE_SAMPLES, trace_has(trace, KIND(EV_SAMPLE))},
		{EVIDENCE_END, !trace->anomalies[ANOMALY_TRUNCATED].count},
		{EVIDENCE_LOSSES, !trace->omits_losses},
		{EVIDENCE_NO_THROTTLING, shows_no_throttling(model)},
		{EVIDENCE_REAL_TIME_TASKS, knows_real_time_tasks(model)},
	};
	unsigned lacking = 0;

	for (size_t i = 0; i < COUNT_OF(tests); i++)
		lacking |= tests[i].is_there ? 0 : tests[i].evidence;
	return lacking;
}

static int compare_ids(const void *left, const void *right)
{
	return COMPARE(((const struct listed_task *)left)->id,
		       ((const struct listed_task *)right)->id);
}

void evidence_list_tasks(const struct context *context, struct result *result)
{
	const struct model *model = context->model;
	struct filter *filter = context->filter;
	struct task_list *list = &result->tasks;

	if (!list->is_wanted)
		return;
	ARRAY_EACH(each, model->tasks.all) {
		const struct task *task = *each;

		if (task_is_idle(task) || !filter_has_task(filter, task))
			continue;

		int64_t unknown_ns =
			holes_of_task(model, task, filter->from_ns, filter->to_ns).total_ns;

		ARRAY_PUSH(list->all,
			   (struct listed_task){
				   .id = task->id,
				   .tid = task->tid,
				   .name = arena_copy(&result->arena,
						      naming_label(context->naming, task)),
				   .unknown_ns = unknown_ns});
		accumulate(&list->unknown_ns, unknown_ns);
	}
	sort_items(list->all.items, list->all.count, sizeof(struct listed_task), compare_ids);
	if (filter_chooses_tasks(filter))
		return;

	int64_t of_cpus_ns = holes_of_cpu(model, NO_ID, filter->from_ns, filter->to_ns).total_ns;

	list->unknown_ns = MAX(list->unknown_ns, of_cpus_ns);
}
