// A task whose I/O queued behind another's. Time behind its own requests is no finding.
#include "causes/common/victims.h"
#include "model/subject.h"

#define LEAST_NS (10 * NS_PER_MS)

// On a device that serves many at once, others' completions cost a short wait nothing.
static const int64_t LEAST_MEAN_NS = 500 * NS_PER_US;

static struct cause_row row_behind(struct findings *findings, const struct task *task,
				   const struct task *culprit)
{
	struct cause_row sum = {0};

	ARRAY_EACH(row, task_causes_of(findings->totals, task)->rows) {
		if (row->cause != CAUSE_DISK || !row->culprit ||
		    row->culprit->index != culprit->index)
			continue;
		sum.detail = row->ns > sum.ns ? row->detail : sum.detail;
		cause_row_merge(&sum, row);
	}
	return sum;
}

// Equals that share a disk are in each other's way alike.
static bool is_hurt(struct findings *findings, const struct task *task, const struct cause_sum *sum)
{
	enum { TIMES_USUAL = 20 };
	struct cause_row behind = row_behind(findings, task, sum->culprit);

	return (behind.max_ns >= LONG_STALL_NS ||
		(behind.ns >= sum->ns / 2 && behind.ns >= behind.count * LEAST_MEAN_NS)) &&
	       (behind.ns >= sum->ns / 5 ||
		behind.max_ns / TIMES_USUAL >= sum->ns / MAX(sum->count, 1)) &&
	       row_behind(findings, sum->culprit, task).ns < behind.ns / 2 &&
	       strcmp(name_stem(task).text, name_stem(sum->culprit).text) != 0;
}

// The kernel's threads write back, so the dirtier's own I/O priority does not count.
static struct str remedy(struct findings *findings, const struct task *culprit, bool is_writeback)
{
	if (task_is_kernel_thread(culprit))
		return REMEDY(findings,
			      "Let less writeback pile up with sysctl vm.dirty_bytes. To see who "
			      "dirtied the pages, record with `coresift record --with causes`.");
	if (is_writeback)
		return REMEDY(
			findings,
			"Let less writeback pile up with sysctl vm.dirty_background_bytes, or "
			"limit the other task with io.max in its cgroup.");
	return REMEDY(findings,
		      "Limit the other task with io.max in its cgroup, or with `ionice -c3 -p %d` "
		      "under BFQ; or give the two different disks.",
		      culprit->tid);
}

static void report(struct findings *findings, const struct problem *problem)
{
	const struct task *task = problem->worst;
	struct cause_sum sum = sum_of(findings, task, CAUSE_BIT(CAUSE_DISK));
	struct cause_row behind = row_behind(findings, task, sum.culprit);
	struct finding finding = finding_of("disk_wait", task, ABOUT_SLEEPS, problem->ns, 6);

	if (problem->ns < part_of_window(findings, 50, LEAST_NS) && behind.max_ns < LONG_STALL_NS)
		return;
	finding.culprit = sum.culprit;
	tell_victims(findings, problem);
	TELL(findings, " waited %s for the disk %s behind %s %s.",
	     format_duration(problem->ns).text, behind.detail,
	     behind.is_inferred ? "the writeback of pages that were mostly dirtied by"
				: "the requests of",
	     TASK_TEXT(findings, sum.culprit));
	TELL(findings, " That is %s of %s's disk waits, and the longest took %s.",
	     phrase_percent(behind.ns, sum.ns).text, phrase_name(&findings->prose, task).text,
	     format_duration(behind.max_ns).text);
	finding.is_inferred = behind.is_inferred;
	finding.remedy = remedy(findings, sum.culprit, behind.is_inferred);
	findings_add_at(findings, finding, behind.max_at_ns, behind.max_ns);
	findings_explain(findings, sum.culprit, ABOUT_SLEEPS, "disk_wait");
}

static void find(struct findings *findings)
{
	CLEANUP(problems_deinit) struct problems problems = {0};

	VICTIMS_EACH(task, findings) {
		struct cause_sum sum = sum_of(findings, task, CAUSE_BIT(CAUSE_DISK));

		if (!sum.culprit || task_is_kernel_thread(task) || !is_hurt(findings, task, &sum))
			continue;
		problems_add(&problems, findings, str_from(name_stem(sum.culprit).text), task,
			     sum.culprit_ns);
		findings_explain_causes(findings, task, CAUSE_BIT(CAUSE_DISK), "disk_wait");
	}
	ARRAY_EACH(problem, problems.all)
		report(findings, problem);
}

const struct finding_rule disk_wait_rule = {
	.kinds = {{"disk_wait", EVIDENCE_SWITCHES | EVIDENCE_BLOCK_IO, .least_ns = LEAST_NS}},
	.order = 50,
	.needs_switches = true,
	.find = find,
};
