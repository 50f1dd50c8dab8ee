// vCPUs that the host kept waiting, or that left their guest too often.
#include <assert.h>

#include "causes/common/contention.h"
#include "facts/kvm.h"

enum { STORM_EXITS = 500, STORM_EXITS_PER_S = 5000, COSTLY_EXITS = 100 };

#define LEAST_NS (5 * NS_PER_MS)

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

struct exits {
	const struct reason_stats *commonest; // NULL unless they are a storm
	int64_t count, per_second, host_ns;
};

static struct exits exits_of(const struct findings *findings, const struct vcpu *vcpu)
{
	struct exits exits = {0};

	MAP_EACH(entry, &vcpu->reasons) {
		const struct reason_stats *stats = entry->value, *most = exits.commonest;
		const struct exit_time *time = &stats->time;

		if (stats->reason->deliberate)
			continue;
		accumulate(&exits.count, stats->count);
		accumulate(&exits.host_ns,
			   MAX(time->total_ns - time->halted_ns - time->preempted_ns, 0));
		if (!most || stats->count > most->count ||
		    (stats->count == most->count && stats->reason->index < most->reason->index))
			exits.commonest = stats;
	}
	exits.per_second = (int64_t)fmin(
		(double)exits.count * (double)NS_PER_S / (double)MAX(findings->window_ns, 1), 1e18);

	bool is_costly = exits.count >= COSTLY_EXITS &&
			 exits.host_ns >= part_of_window(findings, 20, LEAST_NS) &&
			 exits.host_ns >= vcpu->guest_ns / 4;

	if (!is_costly && (exits.count < STORM_EXITS || exits.per_second < STORM_EXITS_PER_S))
		exits.commonest = NULL;
	return exits;
}

static void report_exit_storm(struct findings *findings, const struct problem *problem,
			      struct exits exits)
{
	struct finding finding =
		finding_of("exit_storm", problem->worst, ABOUT_RUNS, problem->ns, 2);

	assert(exits.commonest);
	TELL(findings,
	     "The vCPU thread %s left its guest %s times (%s a second), %s of them for %s, and "
	     "spent %s on that in the host.",
	     TASK_TEXT(findings, problem->worst), format_count(exits.count).text,
	     format_count(exits.per_second).text,
	     phrase_percent(exits.commonest->count, exits.count).text,
	     exits.commonest->reason->text.data, format_duration(exits.host_ns).text);
	if (problem->victims > 1)
		TELL(findings, " The %zu vCPUs of its VM that did so spent %s.", problem->victims,
		     format_duration(problem->ns).text);
	finding.remedy =
		REMEDY(findings, "Find the port, address or register with `coresift kvm --table "
				 "exit_targets`, and give the guest a paravirtual device or clock "
				 "in its place.");
	findings_add(findings, finding, "kvm",
		     phrase_format("--task %d", problem->worst->tid).text);
}

static void find(struct findings *findings)
{
	const struct kvm_collector *collector = kvm_collector_of(findings->facts);
	CLEANUP(problems_deinit) struct problems storms = {0};

	ARRAY_EACH(vcpu, collector->vcpus) {
		const struct task *task = (*vcpu)->task;
		struct exits exits = exits_of(findings, *vcpu);

		if (!task || !filter_has_task(findings->facts->filter, task))
			continue;
		find_preempted(findings, *vcpu);
		if (exits.commonest)
			problems_add(&storms, findings,
				     str_from(phrase_format("%d %u",
							    task->pid > 0 ? task->pid : task->tid,
							    exits.commonest->reason->index)
						      .text),
				     task, exits.host_ns);
	}
	ARRAY_EACH(vcpu, collector->vcpus) {
		const struct problem *storm =
			(*vcpu)->task ? problem_of(&storms, (*vcpu)->task) : NULL;

		if (storm && storm->worst == (*vcpu)->task)
			report_exit_storm(findings, storm, exits_of(findings, *vcpu));
	}
}

const struct finding_rule vcpus_rule = {
	.kinds = {{"exit_storm", EVIDENCE_KVM},
		  {"vcpu_preempted", EVIDENCE_KVM | EVIDENCE_SWITCHES | EVIDENCE_PREEMPTIONS,
		   .least_ns = LEAST_NS}},
	.order = 75,
	.prepare = prepare,
	.find = find,
};
