// vCPUs that the host kept waiting, or that left their guest too often.
#include "causes/common/contention.h"
#include "facts/kvm.h"

enum { STORM_EXITS = 500, STORM_EXITS_PER_S = 5000, COSTLY_EXITS = 100 };

static const int64_t LEAST_NS = 5 * NS_PER_MS;

static void prepare(struct facts *facts)
{
	kvm_collector_of(facts);
}

static void find_preempted(struct findings *findings, const struct vcpu *vcpu)
{
	const struct task *task = vcpu->task;
	const struct interval *wait = stalls_longest(findings->stalls, task, TASK_WAITING);
	int64_t ns = vcpu->time.preempted_ns;

	if (ns < part_of_window(findings, 20, LEAST_NS) ||
	    !trace_splits_time(findings->model->trace))
		return;

	struct finding finding = finding_of("vcpu_preempted", task, ABOUT_WAITS, ns, 3);

	TELL(findings, "The vCPU thread %s was preempted by the host for %s (%s of the time)",
	     TASK_TEXT(findings, task), format_duration(ns).text,
	     phrase_percent(ns, findings->window_ns).text);
	finding.culprit = tell_culprits(findings, task);
	TELL(findings, ".");
	finding.remedy = REMEDY(findings,
				"Give it a host CPU of its own with `virsh vcpupin` or `taskset "
				"-cp CPU %d`, or run fewer vCPUs on this host.",
				task->tid);
	findings_add_stall(findings, finding, wait);
	marks_of(findings, task)->is_reported = true;
}

static void find_exit_storm(struct findings *findings, const struct vcpu *vcpu)
{
	const struct reason_stats *commonest = NULL;
	int64_t count = 0, host_ns = 0;

	MAP_EACH(entry, &vcpu->reasons) {
		const struct reason_stats *stats = entry->value;
		const struct exit_time *time = &stats->time;

		if (stats->reason->deliberate)
			continue;
		accumulate(&count, stats->count);
		accumulate(&host_ns, MAX(time->total_ns - time->halted_ns - time->preempted_ns, 0));
		if (!commonest || stats->count > commonest->count ||
		    (stats->count == commonest->count &&
		     stats->reason->index < commonest->reason->index))
			commonest = stats;
	}

	double rate = (double)count * (double)NS_PER_S / (double)MAX(findings->window_ns, 1);
	bool is_costly = count >= COSTLY_EXITS &&
			 host_ns >= part_of_window(findings, 20, LEAST_NS) &&
			 host_ns >= vcpu->guest_ns / 4;

	if (!commonest || (!is_costly && (count < STORM_EXITS || rate < STORM_EXITS_PER_S)))
		return;

	struct finding finding = finding_of("exit_storm", vcpu->task, ABOUT_RUNS, host_ns, 2);

	TELL(findings,
	     "The vCPU thread %s left its guest %s times (%s a second), %s of them for %s, and "
	     "spent %s "
	     "on that in the host.",
	     TASK_TEXT(findings, vcpu->task), format_count(count).text,
	     format_count((int64_t)fmin(rate, 1e18)).text,
	     phrase_percent(commonest->count, count).text, commonest->reason->text.data,
	     format_duration(host_ns).text);
	finding.remedy =
		REMEDY(findings, "Find the port, address or register with `coresift kvm --table "
				 "exit_targets`, and give the guest a paravirtual device or clock "
				 "in its place.");
	findings_add(findings, finding, "kvm", phrase_format("--task %d", vcpu->task->tid).text);
}

static void find(struct findings *findings)
{
	ARRAY_EACH(vcpu, kvm_collector_of(findings->facts)->vcpus) {
		if (!(*vcpu)->task || !filter_has_task(findings->facts->filter, (*vcpu)->task))
			continue;
		find_preempted(findings, *vcpu);
		find_exit_storm(findings, *vcpu);
	}
}

const struct finding_rule vcpus_rule = {
	.kinds = {{"exit_storm", EVIDENCE_KVM},
		  {"vcpu_preempted", EVIDENCE_KVM | EVIDENCE_SWITCHES | EVIDENCE_PREEMPTIONS}},
	.order = 75,
	.prepare = prepare,
	.find = find,
};
