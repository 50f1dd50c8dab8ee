// One syscall or block request that took far longer than is usual for its name.
#include <ctype.h>

#include "causes/common/pair_findings.h"
#include "model/subject.h"

enum { OUTLIER_FACTOR = 20 };

static bool goes_by_number(const struct pair_name *call)
{
	return isdigit((unsigned char)call->text.data[0]);
}

// A write to a full pipe, or a vfork, is as long as the other task makes it. A call without a name
// may be any that sleeps on purpose.
static bool waited_for_peer(struct findings *findings, const struct pair *call)
{
	unsigned traits = calls_traits(calls_of(findings->facts), call->name);
	int64_t half_ns = pair_duration_ns(call) / 2;

	return ((traits & CALL_STREAMS || goes_by_number(call->name)) &&
		call->off.asleep_ns > half_ns) ||
	       (traits & CALL_FORKS && call->off.blocked_ns > half_ns);
}

static void find_in(struct findings *findings, const struct latency_stats *stats)
{
	const struct task *owner = slowest_task(stats);
	bool is_call = stats->name->kind == PAIR_SYSCALL;
	int64_t max_ns = stats->durations.max,
		p50_ns = histogram_percentile(&stats->durations, 500);
	struct finding finding = finding_at_slowest(is_call ? "slow_syscall" : "slow_io",
						    is_call ? owner : NULL, ABOUT_SLEEPS, stats);
	struct pair_split split = is_call ? pair_split(&stats->max, findings->model->trace)
					  : (struct pair_split){UNKNOWN, UNKNOWN, UNKNOWN};

	// The call is not to blame for a wait for a CPU.
	if (max_ns < LONG_STALL_NS || max_ns / OUTLIER_FACTOR < p50_ns ||
	    split.wait_ns > max_ns / 2 || (owner && task_is_recorder(findings->model, owner)) ||
	    (is_call && (stats->max.deliberate || waited_for_peer(findings, &stats->max))))
		return;
	finding.rank *= unusualness(max_ns / OUTLIER_FACTOR, p50_ns);
	if (split.run_ns > max_ns / 2)
		finding.aspect = ABOUT_RUNS;
	if (!is_call && owner)
		finding.symptom_of = marks_of(findings, owner)->explained_by[ABOUT_SLEEPS];
	if (is_call && goes_by_number(stats->name))
		TELL(findings, "One call of syscall %s", stats->name->text.data);
	else
		TELL(findings, is_call ? "One %s call" : "One block request (%s)",
		     stats->name->text.data);
	if (finding.task)
		TELL(findings, " by %s", TASK_TEXT(findings, owner));
	TELL(findings, " took %s", format_duration(max_ns).text);
	if (split.sleep_ns > max_ns / 2)
		TELL(findings, ", %s of it off the CPU",
		     phrase_percent(split.sleep_ns, max_ns).text);
	TELL(findings, "; the median of %s is %s.", format_count(stats->durations.count).text,
	     format_duration(p50_ns).text);
	finding.remedy =
		is_call ? REMEDY(findings,
				 "Move the call to a thread that nobody waits for. `coresift "
				 "record --with causes` shows what it waits for.")
			: REMEDY(findings,
				 "Look at that device's queue with `iostat -x 1`, and at its "
				 "health with smartctl.");
	if (finding.task && split.sleep_ns > max_ns / 2)
		findings_add_at(findings, finding, finding.start_ns, max_ns);
	else
		findings_add_with_latency(findings, finding, stats->name);
}

static void find(struct findings *findings)
{
	ARRAY_EACH(stats, slow_pairs_of(findings->facts)->by_name)
		if (stats->name->kind == PAIR_SYSCALL || stats->name->kind == PAIR_BLOCK)
			find_in(findings, stats);
}

const struct finding_rule outliers_rule = {
	.kinds = {{"slow_syscall", EVIDENCE_SYSCALLS, .least_ns = LONG_STALL_NS},
		  {"slow_io", EVIDENCE_BLOCK_IO, .least_ns = LONG_STALL_NS}},
	.order = 115,
	.prepare = pair_findings_prepare,
	.find = find,
};
