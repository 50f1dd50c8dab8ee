// A task that waits behind others which use far more of the CPU. Equals that share a CPU are not
// starved: that CPU is saturated.
#include "causes/common/contention.h"
#include "model/subject.h"

#define LEAST_NS (5 * NS_PER_MS)

// The kernel defers to its threads what can wait.
static const int64_t LEAST_OF_KERNEL_NS = 50 * NS_PER_MS;

static void report(struct findings *findings, const struct problem *problem)
{
	const struct task *task = problem->worst;
	const struct interval *wait = stalls_longest(findings->stalls, task, TASK_WAITING);
	int64_t run_ns = run_ns_of(findings, task);
	struct finding finding =
		finding_of("starved", task, ABOUT_WAITS, problem->ns,
			   unusualness(problem->worst_ns, run_ns) * weight_of_victim(task));

	TELL(findings, "%s waited %s for a CPU", TASK_TEXT(findings, task),
	     format_duration(wait_ns_of(findings, task)).text);
	finding.culprit = tell_culprits(findings, task);

	bool had_idle_cpu = tell_idle_cpus(findings, task, wait->cpu);

	finding.rank *= had_idle_cpu ? 1.5 : 1;
	TELL(findings, "; it ran for %s, and its longest wait was %s.",
	     format_duration(run_ns).text, format_duration(interval_ns(wait)).text);
	if (problem->victims > 1)
		TELL(findings, " The %s tasks of that name waited %s behind others in all.",
		     format_count((int64_t)problem->victims).text,
		     format_duration(problem->ns).text);
	finding.remedy = remedy_for_waits(findings, task, finding.culprit, had_idle_cpu);
	findings_add_stall(findings, finding, wait);
}

static bool is_worth_telling(const struct findings *findings, const struct problem *problem)
{
	return problem && problem->ns >= part_of_window(findings, 25, LEAST_NS) &&
	       problem->worst_ns >=
		       (task_is_kernel_thread(problem->worst) ? LEAST_OF_KERNEL_NS : LEAST_NS);
}

// What other programs' tasks of the same name lost is not the subject's loss.
static struct phrase key_of(const struct findings *findings, const struct task *task)
{
	return phrase_format("%d %s", task_is_subject(findings->model, task), name_stem(task).text);
}

static void find(struct findings *findings)
{
	CLEANUP(problems_deinit) struct problems problems = {0};

	VICTIMS_EACH(task, findings)
		if (!marks_of(findings, task)->is_reported && is_starved(findings, task) &&
		    stalls_longest(findings->stalls, task, TASK_WAITING) &&
		    !is_batch_work(findings, task))
			problems_add(&problems, findings, str_from(key_of(findings, task).text),
				     task, sum_of(findings, task, CAUSE_BIT(CAUSE_TASK)).ns);
	ARRAY_EACH(problem, problems.all)
		if (is_worth_telling(findings, problem))
			report(findings, problem);
	VICTIMS_EACH(task, findings)
		marks_of(findings, task)->is_reported |=
			is_worth_telling(findings, problem_of(&problems, task));
}

const struct finding_rule starved_rule = {
	.kinds = {{"starved", EVIDENCE_WAITS | EVIDENCE_ALL_TASKS, .least_ns = LEAST_NS}},
	.order = 95,
	.needs_switches = true,
	.find = find,
};
