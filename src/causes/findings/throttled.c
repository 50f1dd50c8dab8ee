// A cgroup that its CPU quota holds back.
#include "causes/throttled.h"

#include "causes/common/limits.h"
#include "causes/common/victims.h"
#include "model/subject.h"

#define LEAST_NS (5 * NS_PER_MS)

// Without cgroups, the tasks that have one period are taken to have one quota.
static struct phrase key_of(struct findings *findings, const struct task *task, const char *cgroup)
{
	const struct quota_group *group = throttled_group_of(findings->facts, task);

	if (cgroup)
		return phrase_format("%zx", (size_t)str_hash(str_from(cgroup)));
	return phrase_format("every %s",
			     group && group->grid.period_ns != UNKNOWN
				     ? format_duration(quota_round_ns(group->grid.period_ns)).text
				     : "period");
}

static struct str remedy(struct findings *findings, const struct task *task, const char *cgroup,
			 bool is_v1)
{
	if (!cgroup)
		return REMEDY(
			findings,
			"Raise or remove cpu.max of the cgroup in /proc/%d/cgroup (docker update "
			"--cpus, or resources.limits.cpu), or run fewer threads. Its cpu.stat "
			"counts the throttled periods; `coresift record` stores it.",
			task->tid);
	return REMEDY(
		findings,
		"Raise or remove the quota in %s (docker update --cpus, or resources.limits.cpu), "
		"or run fewer threads. cpu.stat beside it counts the throttled periods.",
		findings_quote(findings,
			       REMEDY(findings, "/sys/fs/cgroup%s%s/%s", is_v1 ? "/cpu" : "",
				      cgroup, is_v1 ? "cpu.cfs_quota_us" : "cpu.max")));
}

static void report(struct findings *findings, const struct problem *problem)
{
	struct cause_sum sum = sum_of(findings, problem->worst, CAUSE_BIT(CAUSE_THROTTLED));
	const struct quota_group *group = throttled_group_of(findings->facts, problem->worst);
	const struct machine_cgroup *limit =
		machine_find_cgroup(findings->model->trace->machine, str_from(sum.detail));
	bool is_measured = limit_has_throttled(limit);
	struct finding finding =
		finding_of("throttled", problem->worst, ABOUT_WAITS, problem->ns, 6);

	tell_victims(findings, problem);
	TELL(findings, " %s held back for %s by the CPU quota of %s%s",
	     problem->victims > 1 ? "were" : "was", format_duration(problem->ns).text,
	     sum.detail             ? "the cgroup "
	     : problem->victims > 1 ? "their cgroup"
				    : "its cgroup",
	     sum.detail ? sum.detail : "");
	if (!is_measured && group && group->quota_ns != UNKNOWN &&
	    (sum.detail || problem->worst->pid > 0 || problem->victims == 1))
		TELL(findings, ", about %s in %s",
		     phrase_exactly(quota_round_ns(group->quota_ns)).text,
		     phrase_exactly(quota_round_ns(group->grid.period_ns)).text);
	TELL(findings, ". %s was once stopped for %s",
	     problem->victims > 1 ? TASK_TEXT(findings, problem->worst) : "It",
	     format_duration(sum.max_ns).text);
	if (is_measured) {
		TELL(findings, "; ");
		say_cpu_limit(&findings->prose, limit);
	} else if (group) {
		TELL(findings, ": ");
		quota_say_evidence(&findings->prose, group);
	}
	TELL(findings, ".");
	finding.is_inferred = !is_measured;
	finding.remedy = remedy(findings, problem->worst, sum.detail, limit && limit->is_v1 == 1);
	findings_add_at(findings, finding, sum.max_at_ns, sum.max_ns);
}

static void find(struct findings *findings)
{
	CLEANUP(problems_deinit) struct problems problems = {0};

	VICTIMS_EACH(task, findings) {
		struct cause_sum sum = sum_of(findings, task, CAUSE_BIT(CAUSE_THROTTLED));

		if (!sum.ns || task_is_kernel_thread(task))
			continue;
		problems_add(&problems, findings, str_from(key_of(findings, task, sum.detail).text),
			     task, sum.ns);
		findings_explain_causes(findings, task, CAUSE_BIT(CAUSE_THROTTLED), "throttled");
	}
	ARRAY_EACH(problem, problems.all)
		if (problem->ns >= part_of_window(findings, 100, LEAST_NS) ||
		    sum_of(findings, problem->worst, CAUSE_BIT(CAUSE_THROTTLED)).max_ns >=
			    LONG_STALL_NS)
			report(findings, problem);
}

const struct finding_rule throttled_rule = {
	.kinds = {{"throttled", EVIDENCE_SWITCHES | EVIDENCE_PREEMPTIONS | EVIDENCE_ALL_TASKS,
		   .least_ns = LEAST_NS, .ruled_out_by = EVIDENCE_NO_THROTTLING}},
	.order = 20,
	.needs_switches = true,
	.find = find,
};
