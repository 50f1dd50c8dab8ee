// A real-time task that keeps those of lower priority waiting.
#include "causes/common/contention.h"

#define LEAST_NS (5 * NS_PER_MS)

// The real-time task that a task waited behind longest, or NULL.
static const struct cause_row *worst_row(struct findings *findings, const struct task *task)
{
	const struct cause_row *worst = NULL;

	if (!task_causes_of(findings->totals, task)->was_outranked)
		return NULL;
	ARRAY_EACH(row, task_causes_of(findings->totals, task)->rows)
		if (row->outranked_ns > (worst ? worst->outranked_ns : 0))
			worst = row;
	return worst;
}

// Short-lived victims count together, if the worst hit lost a tenth of its life.
static bool is_hog(struct findings *findings, const struct problem *problem)
{
	int64_t life_ns = 0;

	for (size_t state = 0; state < TASK_STATE_COUNT; state++)
		accumulate(&life_ns, stats_of(findings, problem->worst)->state_ns[state]);
	return problem->ns >= part_of_window(findings, 10, LEAST_NS) &&
	       problem->worst_ns >= MAX(life_ns / 10, LEAST_NS);
}

static void report(struct findings *findings, const struct problem *problem)
{
	const struct cause_row *row = worst_row(findings, problem->worst);
	const struct interval *wait =
		stalls_longest(findings->stalls, problem->worst, TASK_WAITING);
	struct finding finding =
		finding_of("realtime_hog", problem->worst, ABOUT_WAITS, problem->ns, 4);

	finding.culprit = row->culprit;
	TELL(findings, "The real-time task %s, at priority %s, ran for %s and kept ",
	     TASK_TEXT(findings, row->culprit), phrase_priority(row->culprit_prio).text,
	     format_duration(run_ns_of(findings, row->culprit)).text);
	if (problem->victims > 1)
		TELL(findings, "%zu tasks waiting for %s in all, most of all %s for %s",
		     problem->victims, format_duration(problem->ns).text,
		     TASK_TEXT(findings, problem->worst), format_duration(problem->worst_ns).text);
	else
		TELL(findings, "%s waiting for %s", TASK_TEXT(findings, problem->worst),
		     format_duration(problem->ns).text);
	tell_idle_cpus(findings, problem->worst, wait ? wait->cpu : NO_ID);
	TELL(findings, ".");
	finding.remedy = REMEDY(findings,
				"Make it a normal task with `chrt -o -p 0 %d`, or give it a CPU of "
				"its own with taskset.",
				row->culprit->tid);
	// It is the same spinning that the kernel then stops.
	if (str_is(str_from(marks_of(findings, row->culprit)->explained_by[ABOUT_WAITS]),
		   "rt_throttled"))
		finding.symptom_of = "rt_throttled";
	if (finding.symptom_of && wait && wait->cpu != NO_ID)
		ARRAY_AT(findings->cpu_explained_by, wait->cpu) = finding.symptom_of;
	findings_add_stall(findings, finding, wait);
}

static void find(struct findings *findings)
{
	CLEANUP(problems_deinit) struct problems problems = {0};

	VICTIMS_EACH(task, findings) {
		const struct cause_row *row = worst_row(findings, task);

		if (row)
			problems_add(&problems, findings, str_from(name_stem(row->culprit).text),
				     task, row->outranked_ns);
	}
	ARRAY_EACH(problem, problems.all)
		if (is_hog(findings, problem))
			report(findings, problem);
	VICTIMS_EACH(task, findings)
		if (problem_of(&problems, task) && is_hog(findings, problem_of(&problems, task)) &&
		    worst_row(findings, task)->ns > wait_ns_of(findings, task) / 2)
			marks_of(findings, task)->is_reported = true;
}

const struct finding_rule realtime_hog_rule = {
	.kinds = {{"realtime_hog", EVIDENCE_WAITS | EVIDENCE_ALL_TASKS, .least_ns = LEAST_NS}},
	.order = 80,
	.needs_switches = true,
	.find = find,
};
