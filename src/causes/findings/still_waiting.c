// A wait that had grown long when the trace ended.
#include "causes/common/contention.h"

static void find_in(struct findings *findings, const struct task *task)
{
	const struct task_stalls *stalls = task_stalls_of(findings->stalls, task);
	const struct interval *wait = stalls->open_wait ? &stalls->open_wait->interval : NULL;
	int64_t ns = interval_ns(wait), usual_ns = stalls->longest_ns[TASK_WAITING];

	if (!wait || ns < LONG_STALL_NS || wait->woken_twice || ns / 2 < usual_ns ||
	    !filter_has_time(findings->facts->filter, wait->end_ns) ||
	    is_batch_work(findings, task))
		return;

	struct finding finding = finding_of("still_waiting", task, ABOUT_WAITS, ns,
					    unusualness(ns, usual_ns) * weight_of_victim(task));

	TELL(findings, "%s was still waiting for %s when the trace ended, after %s",
	     TASK_TEXT(findings, task), phrase_cpu(wait->cpu).text, format_duration(ns).text);
	finding.culprit = tell_culprit_of(findings, stalls->open_wait);
	TELL(findings, ".");
	finding.remedy = remedy_for_waits(findings, task, finding.culprit, false);
	findings_add_stall(findings, finding, wait);
	marks_of(findings, task)->is_reported |= ns > wait_ns_of(findings, task) / 2;
}

static void find(struct findings *findings)
{
	VICTIMS_EACH(task, findings)
		find_in(findings, task);
}

const struct finding_rule still_waiting_rule = {
	.kinds = {{"still_waiting", EVIDENCE_WAITS | EVIDENCE_ALL_TASKS,
		   .least_ns = LONG_STALL_NS}},
	.order = 90,
	.needs_switches = true,
	.find = find,
};
