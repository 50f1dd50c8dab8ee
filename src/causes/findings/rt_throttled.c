// Real-time tasks that the kernel stopped, to let others run.
#include "causes/rt_throttled.h"

#include "causes/common/quota.h"
#include "causes/common/victims.h"
#include "trace/machine.h"

#define LEAST_NS (5 * NS_PER_MS)

static bool tell_stored_limit(struct findings *findings)
{
	const struct machine *machine = findings->model->trace->machine;

	if (!machine || machine->rt_runtime_ns <= 0 ||
	    machine->rt_runtime_ns >= machine->rt_period_ns)
		return false;
	TELL(findings, " kernel.sched_rt_runtime_us allows real-time tasks %s in %s.",
	     phrase_exactly(machine->rt_runtime_ns).text,
	     phrase_exactly(machine->rt_period_ns).text);
	return true;
}

static void find(struct findings *findings)
{
	CLEANUP(problems_deinit) struct problems problems = {0};

	VICTIMS_EACH(task, findings) {
		struct cause_sum sum = sum_of(findings, task, CAUSE_BIT(CAUSE_RT_THROTTLED));

		// A deadline task's runtime is its own choice, and it gives the rest up by
		// yielding.
		if (sum.max_ns < LEAST_NS || sum.detail)
			continue;
		problems_add(&problems, findings, STR(""), task, sum.ns);
		findings_explain_causes(findings, task, CAUSE_BIT(CAUSE_RT_THROTTLED),
					"rt_throttled");
	}
	ARRAY_EACH(problem, problems.all) {
		struct cause_sum sum =
			sum_of(findings, problem->worst, CAUSE_BIT(CAUSE_RT_THROTTLED));
		struct finding finding =
			finding_of("rt_throttled", problem->worst, ABOUT_WAITS, problem->ns, 20);
		struct rt_budget budget = rt_budget_of(findings->facts);

		TELL(findings, "Real-time throttling stopped ");
		tell_victims(findings, problem);
		TELL(findings, " for %s", format_duration(problem->ns).text);
		if (problem->ns > sum.max_ns)
			TELL(findings, " in all, and once for %s",
			     format_duration(sum.max_ns).text);
		TELL(findings,
		     ": it was runnable at priority %s, yet its CPU idled or ran normal tasks.",
		     phrase_priority(problem->worst->prio).text);
		finding.is_inferred = !tell_stored_limit(findings);
		if (finding.is_inferred && budget.period_ns != UNKNOWN)
			TELL(findings, " Real-time tasks got about %s in %s.",
			     phrase_exactly(quota_round_ns(budget.runtime_ns)).text,
			     phrase_exactly(quota_round_ns(budget.period_ns)).text);
		finding.remedy = REMEDY(
			findings,
			"Make it sleep now and then, or lift the limit with `sysctl -w "
			"kernel.sched_rt_runtime_us=-1`. From Linux 6.12 on, the limit is in "
			"/sys/kernel/debug/sched/fair_server.");
		findings_add_at(findings, finding, sum.max_at_ns, sum.max_ns);
	}
}

const struct finding_rule rt_throttled_rule = {
	.kinds = {{"rt_throttled", EVIDENCE_SWITCHES | EVIDENCE_PREEMPTIONS | EVIDENCE_ALL_TASKS,
		   .least_ns = LEAST_NS, .ruled_out_by = EVIDENCE_REAL_TIME_TASKS}},
	.order = 21,
	.needs_switches = true,
	.find = find,
};
