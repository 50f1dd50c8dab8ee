// Long or much time in state D, other than for the task's own disk requests.
#include "causes/common/pair_findings.h"
#include "model/subject.h"

#define LONG_BLOCK_NS (50 * NS_PER_MS)

static struct cause_row blocked_time(struct findings *findings, const struct task *task)
{
	struct cause_row sum = {0};

	ARRAY_EACH(row, task_causes_of(findings->totals, task)->rows) {
		bool is_own_io = row->cause == CAUSE_DISK && row->detail && !row->culprit;

		if (row->state != TASK_BLOCKED || !causes[row->cause]->is_delay || is_own_io)
			continue;
		sum.cause = row->max_ns > sum.max_ns ? row->cause : sum.cause;
		cause_row_merge(&sum, row);
	}
	return sum;
}

// A driver's thread waits in state D for each frame or tick of its device: often, and alike.
static bool idles_there(const struct cause_row *sum, const struct interval *longest)
{
	enum { OFTEN = 10 };

	return sum->cause == CAUSE_BLOCKED && sum->count >= OFTEN &&
	       sum->max_ns / 2 < sum->ns / sum->count &&
	       (longest->open || waker_is_interrupt(&longest->waker) ||
		(longest->waker.task && task_is_kernel_thread(longest->waker.task)));
}

static void find_in(struct findings *findings, const struct task *task)
{
	const struct interval *block = stalls_longest(findings->stalls, task, TASK_BLOCKED);
	struct cause_row sum = blocked_time(findings, task);
	bool is_long = sum.max_ns >= LONG_BLOCK_NS;

	if (!block || (!is_long && sum.ns < part_of_window(findings, 4, LONG_BLOCK_NS)) ||
	    idles_there(&sum, block) || task_is_kernel_thread(task) ||
	    (sum.max_ns > sum.ns / 2 && is_covered_by_pair(findings, task, TASK_BLOCKED, block->cpu,
							   sum.max_at_ns, sum.max_ns)))
		return;

	struct finding finding =
		finding_of("long_blocked", task, ABOUT_SLEEPS, sum.ns, is_long ? 1.5 : 0.5);
	bool is_longest = sum.max_at_ns >= block->start_ns && sum.max_at_ns < block->end_ns;

	TELL(findings, "%s was blocked (state D) for %s", TASK_TEXT(findings, task),
	     format_duration(sum.ns).text);
	if (sum.ns > sum.max_ns)
		TELL(findings, " in all, and once for %s", format_duration(sum.max_ns).text);
	if (is_longest && block->open)
		TELL(findings, ", until the trace ended");
	else if (is_longest && block->waker.task && !waker_is_interrupt(&block->waker))
		TELL(findings, ", until %s woke it", TASK_TEXT(findings, block->waker.task));
	if (sum.cause != CAUSE_BLOCKED)
		TELL(findings, "; it was %s", causes[sum.cause]->activity);
	TELL(findings, ".");
	// A kernel thread, or whoever ends a wait for a disk, has only passed the news on.
	if (is_longest && sum.cause == CAUSE_BLOCKED && !block->open && block->waker.task &&
	    !waker_is_interrupt(&block->waker) && !task_is_kernel_thread(block->waker.task))
		finding.culprit = block->waker.task;
	finding.remedy = REMEDY(findings,
				"See where it blocks with `coresift record --with causes`, or in "
				"/proc/%d/stack.",
				task->tid);
	if (is_longest)
		findings_add_stall(findings, finding, block);
	else
		findings_add_at(findings, finding, sum.max_at_ns, sum.max_ns);
}

static void find(struct findings *findings)
{
	VICTIMS_EACH(task, findings)
		find_in(findings, task);
}

const struct finding_rule long_blocked_rule = {
	.kinds = {{"long_blocked", EVIDENCE_SWITCHES | EVIDENCE_BLOCKING,
		   .least_ns = LONG_BLOCK_NS}},
	.order = 125,
	.needs_switches = true,
	.find = find,
};
