// A task waits for a lock whose holder, of lower priority, is kept from running by a third.
#include "causes/common/lock_waits.h"
#include "causes/common/victims.h"
#include "causes/lock.h"

#define LEAST_NS (5 * NS_PER_MS)

static void prepare(struct facts *facts)
{
	lock_waits_of(facts);
}

static void report(struct findings *findings, const struct problem *problem)
{
	const struct task_lock_waits *waits =
		lock_waits_find(lock_waits_of(findings->facts), problem->worst);
	const struct lock_wait *wait = &waits->longest_inverted;
	struct finding finding =
		finding_of("priority_inversion", problem->worst, ABOUT_SLEEPS, problem->ns, 12);

	finding.culprit = wait->activity.culprit;
	TELL(findings, "%s waited %s%s%s for %s, because its holder, %s, ",
	     TASK_TEXT(findings, problem->worst), format_duration(wait->ns).text,
	     wait->site ? " in " : "", wait->site ? wait->site : "", lock_phrase(wait->lock).text,
	     TASK_TEXT(findings, wait->holder));
	TELL(findings, "was kept off the CPU by %s for %s: a priority inversion.",
	     TASK_TEXT(findings, finding.culprit), format_duration(wait->activity.culprit_ns).text);
	TELL(findings, " The waiter had priority %s, the holder %s, and %s %s.",
	     phrase_priority(wait->prio).text, phrase_priority(wait->activity.prio).text,
	     phrase_name(&findings->prose, finding.culprit).text,
	     phrase_priority(wait->activity.culprit_prio).text);
	if (problem->ns > wait->activity.ns)
		TELL(findings, " Such waits took %s in all.", format_duration(problem->ns).text);
	if (!lock_is_in_kernel(wait->lock))
		TELL(findings, " The holder is taken to be the task that released the lock%s%s.",
		     wait->release_site ? ", in " : "",
		     wait->release_site ? wait->release_site : "");
	finding.is_inferred = true;
	finding.remedy =
		lock_is_in_kernel(wait->lock)
			? REMEDY(findings,
				 "Keep the two apart with `taskset -cp CPUS %d`, or use a "
				 "PREEMPT_RT kernel, whose locks pass priorities on.",
				 finding.culprit->tid)
			: REMEDY(findings,
				 "Let the holder inherit the waiter's priority: "
				 "pthread_mutexattr_setprotocol(&attr, PTHREAD_PRIO_INHERIT).");
	findings_add_at(findings, finding, wait->sleep_start_ns, wait->sleep_ns);
}

static void find(struct findings *findings)
{
	CLEANUP(problems_deinit) struct problems problems = {0};

	VICTIMS_EACH(task, findings) {
		const struct task_lock_waits *waits =
			lock_waits_find(lock_waits_of(findings->facts), task);

		if (!waits || waits->longest_inverted.ns < LEAST_NS ||
		    waits->inverted_ns < sum_of(findings, task, CAUSE_BIT(CAUSE_LOCK)).ns / 3)
			continue;
		problems_add(&problems, findings, str_from(waits->longest_inverted.lock), task,
			     waits->inverted_ns);
		findings_explain(findings, task, ABOUT_SLEEPS, "priority_inversion");
		findings_explain(findings, waits->longest_inverted.holder, ABOUT_WAITS,
				 "priority_inversion");
	}
	ARRAY_EACH(problem, problems.all)
		report(findings, problem);
}

const struct finding_rule priority_inversion_rule = {
	.kinds = {{"priority_inversion", EVIDENCE_WAITS | EVIDENCE_SYSCALLS | EVIDENCE_ALL_TASKS,
		   .least_ns = LEAST_NS}},
	.order = 10,
	.needs_switches = true,
	.prepare = prepare,
	.find = find,
};
