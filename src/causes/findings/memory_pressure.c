// Time lost to reclaim and to page faults that wait, however short each piece is.
#include "causes/common/victims.h"
#include "causes/reclaim.h"
#include "model/subject.h"
#include "trace/machine.h"

#define MEMORY_CAUSES (CAUSE_BIT(CAUSE_RECLAIM) | CAUSE_BIT(CAUSE_PAGE_FAULT))

#define LEAST_NS (10 * NS_PER_MS)

// Any program that starts from a cold cache has a few faults.
enum { MANY_FAULTS = 200 };

static struct str remedy(struct findings *findings, const struct task *task,
			 const struct cause_sum *reclaim)
{
	if (!reclaim->ns)
		return REMEDY(findings,
			      "If they go on, give it more memory, or keep its pages in with "
			      "mlock. To see whether it is short of memory, record with "
			      "`coresift record --with causes`.");
	if (!reclaim->detail)
		return REMEDY(findings,
			      "Add memory or use less. A higher sysctl vm.watermark_scale_factor "
			      "lets kswapd reclaim sooner, in the background.");
	if (!strcmp(reclaim->detail, RECLAIM_COMPACTION))
		return REMEDY(findings,
			      "Write defer to /sys/kernel/mm/transparent_hugepage/defrag.");
	if (!strcmp(reclaim->detail, RECLAIM_UNNAMED_CGROUP))
		return REMEDY(findings,
			      "Raise memory.max or memory.high of the cgroup in /proc/%d/cgroup, "
			      "or use less memory.",
			      task->tid);

	const struct machine_cgroup *limit =
		machine_find_cgroup(findings->model->trace->machine, str_from(reclaim->detail));
	bool is_v1 = limit && limit->is_v1 == 1;

	return REMEDY(findings,
		      "Raise %s in %s (docker update --memory, or "
		      "resources.limits.memory), or use less memory.",
		      is_v1 ? "memory.limit_in_bytes" : "memory.max or memory.high",
		      findings_quote(findings, REMEDY(findings, "/sys/fs/cgroup%s%s",
						      is_v1 ? "/memory" : "", reclaim->detail)));
}

// Faults alone may only be the first reads of a program that starts, unless kswapd was at work.
static bool may_be_first_reads(struct findings *findings, const struct task *task)
{
	if (sum_of(findings, task, CAUSE_BIT(CAUSE_RECLAIM)).ns ||
	    sum_of(findings, task, CAUSE_BIT(CAUSE_PAGE_FAULT)).detail)
		return false;
	ARRAY_EACH(other, findings->model->tasks.all)
		if (str_starts((*other)->name, "kswapd") && run_ns_of(findings, *other))
			return false;
	return true;
}

static bool is_worth_telling(struct findings *findings, const struct problem *problem)
{
	if (may_be_first_reads(findings, problem->worst))
		return problem->ns >= part_of_window(findings, 5, LEAST_NS);
	return problem->ns >= part_of_window(findings, 50, LEAST_NS) ||
	       sum_of(findings, problem->worst, MEMORY_CAUSES).max_ns >= LONG_STALL_NS;
}

static void report(struct findings *findings, const struct problem *problem)
{
	const struct task *task = problem->worst;
	struct cause_sum reclaim = sum_of(findings, task, CAUSE_BIT(CAUSE_RECLAIM));
	struct cause_sum faults = sum_of(findings, task, CAUSE_BIT(CAUSE_PAGE_FAULT));
	struct cause_sum all = sum_of(findings, task, MEMORY_CAUSES);
	struct finding finding = finding_of("memory_pressure", task, ABOUT_SLEEPS, problem->ns, 6);

	tell_victims(findings, problem);
	TELL(findings, " lost %s to memory", format_duration(problem->ns).text);
	if (reclaim.ns) {
		TELL(findings, ", because ");
		reclaim_describe(&findings->prose, reclaim.detail);
	}
	TELL(findings, ": %s spent ",
	     problem->victims > 1 ? phrase_name(&findings->prose, task).text : "it");
	if (reclaim.ns)
		TELL(findings, "%s on reclaim%s", format_duration(reclaim.ns).text,
		     faults.ns ? " and " : "");
	if (faults.ns)
		TELL(findings, "%s in page faults that waited for %s",
		     format_duration(faults.ns).text, faults.detail ? "swap" : "their pages");
	TELL(findings, ", in pieces of up to %s.", format_duration(all.max_ns).text);
	if (may_be_first_reads(findings, task))
		TELL(findings, " The trace shows no reclaim, so these may be first reads.");
	finding.is_inferred = reclaim.ns ? reclaim.is_inferred : !faults.detail;
	finding.remedy = remedy(findings, task, &reclaim);
	findings_add_at(findings, finding, all.max_at_ns, all.max_ns);
}

static void find(struct findings *findings)
{
	CLEANUP(problems_deinit) struct problems problems = {0};

	VICTIMS_EACH(task, findings) {
		struct cause_sum all = sum_of(findings, task, MEMORY_CAUSES);

		if (!all.ns || task_is_kernel_thread(task))
			continue;

		struct cause_sum reclaim = sum_of(findings, task, CAUSE_BIT(CAUSE_RECLAIM));
		struct cause_sum faults = sum_of(findings, task, CAUSE_BIT(CAUSE_PAGE_FAULT));

		if (all.ns >= run_ns_of(findings, task) / 20 &&
		    (reclaim.ns || faults.detail || faults.count >= MANY_FAULTS))
			problems_add(&problems, findings,
				     !reclaim.ns ? STR("faults")
						 : str_from(reclaim.detail ? reclaim.detail : ""),
				     task, all.ns);
	}
	ARRAY_EACH(problem, problems.all) {
		if (!is_worth_telling(findings, problem))
			continue;
		report(findings, problem);
		VICTIMS_EACH(task, findings) {
			if (problem_of(&problems, task) != problem)
				continue;
			findings_explain_causes(findings, task, MEMORY_CAUSES, "memory_pressure");
			findings_explain(findings, task, ABOUT_RUNS, "memory_pressure");
		}
	}
}

const struct finding_rule memory_pressure_rule = {
	.kinds = {{"memory_pressure", EVIDENCE_SWITCHES | EVIDENCE_MEMORY, .least_ns = LEAST_NS}},
	.order = 40,
	.needs_switches = true,
	.find = find,
};
