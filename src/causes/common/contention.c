#include "causes/common/contention.h"

#include "causes/common/culprits.h"
#include "model/subject.h"

enum { MOST_CULPRITS = 2 };

const struct task *tell_culprits(struct findings *findings, const struct task *task)
{
	static const struct naming no_naming;
	const struct task_causes *own = task_causes_of(findings->totals, task);
	CLEANUP(culprits_deinit) struct culprits culprits = {0};
	int64_t wait_ns = wait_ns_of(findings, task);

	ARRAY_EACH(row, own->rows)
		if (row->cause == CAUSE_TASK && row->culprit)
			culprits_add(&culprits, &no_naming, row->culprit->original, row->ns);
	culprits_rank(&culprits);
	for (size_t i = 0; i < MIN(culprits.rows.count, MOST_CULPRITS); i++) {
		const struct culprit *culprit = &culprits.rows.items[i];

		if (culprit->ns < wait_ns / 10 && i)
			break;
		TELL(findings, i ? " and %s%s behind %s" : ", %s%s of it behind %s",
		     own->has_unnamed_culprits && culprit->ns >= wait_ns / 100 ? "at least " : "",
		     phrase_percent(culprit->ns, wait_ns).text, TASK_TEXT(findings, culprit->task));
	}
	return culprits.rows.count ? culprits.rows.items[0].task : NULL;
}

const struct task *tell_culprit_of(struct findings *findings, const struct stall_record *stall)
{
	int64_t ns = interval_ns(&stall->interval);

	if (!stall->culprit || stall->culprit_ns < ns / 10)
		return NULL;
	TELL(findings, ", %s of it behind %s", phrase_percent(stall->culprit_ns, ns).text,
	     TASK_TEXT(findings, stall->culprit));
	return stall->culprit;
}

int32_t idlest_cpu(const struct findings *findings, int32_t own)
{
	int32_t idlest = NO_ID;

	for (int32_t cpu = 0; (size_t)cpu < findings->model->cpus.count; cpu++)
		if (cpu != own && run_queues_use(findings->queues, cpu).idle_ns >
					  run_queues_use(findings->queues, idlest).idle_ns)
			idlest = cpu;
	return idlest;
}

// One pass cannot know that a CPU's silence will last to the end, and so be unknown time.
int64_t spare_ns_of(struct findings *findings, const struct task *task, int32_t own)
{
	int64_t idle_ns = findings->machine.idle_ns - run_queues_use(findings->queues, own).idle_ns;

	if (findings->model->trace->scope == SCOPE_TASKS)
		return 0;
	return MIN(idle_ns, task_causes_of(findings->totals, task)->spare_ns);
}

bool tell_idle_cpus(struct findings *findings, const struct task *task, int32_t own)
{
	int64_t idle_ns = spare_ns_of(findings, task, own), wait_ns = wait_ns_of(findings, task);

	if (idle_ns <= wait_ns / 2)
		return false;

	int32_t idlest = idlest_cpu(findings, own);

	TELL(findings, ", although another CPU was idle for %s of that time (CPU %d was %s idle)",
	     phrase_percent(idle_ns, wait_ns).text, idlest,
	     phrase_percent(run_queues_use(findings->queues, idlest).idle_ns, findings->window_ns)
		     .text);
	return true;
}

bool is_starved(struct findings *findings, const struct task *task)
{
	int64_t run_ns = run_ns_of(findings, task), ns = 0, named_ns = 0, behind_ns = 0;

	if (wait_ns_of(findings, task) / 2 < run_ns)
		return false;
	ARRAY_EACH(row, task_causes_of(findings->totals, task)->rows) {
		if (row->cause != CAUSE_TASK)
			continue;
		accumulate(&behind_ns, row->ns);
		accumulate(&named_ns, row->culprit ? row->ns : 0);
		if (row->culprit && run_ns_of(findings, row->culprit) / 2 >= run_ns)
			accumulate(&ns, row->ns);
	}
	// In a long queue, those that are named stand for the rest.
	ns = ns && ns == named_ns ? behind_ns : ns;
	return ns && ns / 2 >= run_ns && ns >= wait_ns_of(findings, task) / 2;
}

bool is_batch_work(struct findings *findings, const struct task *task)
{
	enum { FEW_SLEEPS = 8 };
	const struct cpu_use *machine = &findings->machine;

	return task_is_subject(findings->model, task) &&
	       findings->subject_run_ns >= machine->busy_ns / 2 &&
	       machine->idle_ns <= machine->busy_ns / 3 &&
	       sum_of(findings, task, CAUSE_BIT(CAUSE_TIMER) | CAUSE_BIT(CAUSE_INPUT)).count <
		       FEW_SLEEPS;
}

struct str remedy_for_waits(struct findings *findings, const struct task *task,
			    const struct task *culprit, bool had_idle_cpu)
{
	if (had_idle_cpu)
		return REMEDY(findings,
			      "Let it run on the idle CPUs; `taskset -cp %d` shows where it may.",
			      task->tid);
	if (culprit && !task_is_kernel_thread(culprit) && !prio_is_realtime(culprit->prio))
		return REMEDY(
			findings,
			"Put it ahead with `renice -n -10 -p %d`, or move the other task away with "
			"`taskset -cp CPUS %d`.",
			task->tid, culprit->tid);
	return REMEDY(findings,
		      "Give it a CPU of its own with `taskset -cp CPU %d`, or a higher "
		      "priority with renice or chrt.",
		      task->tid);
}
