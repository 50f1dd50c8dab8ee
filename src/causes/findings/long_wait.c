// One wait for a CPU that was far longer than the task's usual.
#include "causes/common/contention.h"
#include "causes/common/pair_findings.h"

static const int64_t LONG_WAIT_NS = 30 * NS_PER_MS;

static void find_in(struct findings *findings, const struct task *task)
{
	const struct stall_record *longest =
		task_stalls_of(findings->stalls, task)->longest[TASK_WAITING];
	const struct interval *wait = longest ? &longest->interval : NULL;
	const struct histogram *waits = &stats_of(findings, task)->waits;
	int64_t ns = interval_ns(wait);

	if (!wait || ns < LONG_WAIT_NS || wait->woken_twice || wait->prio < 0)
		return;

	int64_t usual_ns = waits->count > 2 ? histogram_percentile(waits, 500) : 0;

	if (ns / 10 < usual_ns || (is_batch_work(findings, task) && longest->culprit) ||
	    is_covered_by_pair(findings, task, TASK_WAITING, wait->cpu, wait->start_ns, ns))
		return;

	struct finding finding =
		finding_of("long_wait", task, ABOUT_WAITS, ns, 2 * weight_of_victim(task));

	finding.shows_only_first = true;
	TELL(findings, "%s once waited %s for %s", TASK_TEXT(findings, task),
	     format_duration(ns).text, phrase_cpu(wait->cpu).text);
	// Whoever ran for a while after a quota's refill, say, is not what made that wait long.
	if (!marks_of(findings, task)->explained_by[ABOUT_WAITS] || longest->culprit_ns >= ns / 2)
		finding.culprit = tell_culprit_of(findings, longest);
	if (usual_ns)
		TELL(findings, "; its median wait is %s", format_duration(usual_ns).text);
	TELL(findings, ".");
	finding.remedy = remedy_for_waits(findings, task, finding.culprit, false);
	findings_add_stall(findings, finding, wait);
}

static void find(struct findings *findings)
{
	VICTIMS_EACH(task, findings)
		if (!marks_of(findings, task)->is_reported)
			find_in(findings, task);
}

const struct finding_rule long_wait_rule = {
	.kinds = {{"long_wait", EVIDENCE_WAITS | EVIDENCE_ALL_TASKS, .least_ns = LONG_STALL_NS}},
	.order = 120,
	.needs_switches = true,
	.find = find,
};
