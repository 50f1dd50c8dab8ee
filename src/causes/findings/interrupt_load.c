// Many short interrupts or softirqs that together take a CPU from its task.
#include "causes/common/pair_findings.h"
#include "causes/common/victims.h"
#include "model/subject.h"

#define LEAST_NS (10 * NS_PER_MS)

// What others raised; a task's own softirqs are its own work.
struct load {
	int64_t ns, largest_ns;
	const struct cause_row *largest;
};

static struct load load_on(struct findings *findings, const struct task *task)
{
	struct load load = {0};

	ARRAY_EACH(row, task_causes_of(findings->totals, task)->rows) {
		if ((row->cause != CAUSE_IRQ && row->cause != CAUSE_SOFTIRQ) ||
		    (row->culprit && row->culprit->index == task->index))
			continue;
		accumulate(&load.ns, row->ns);
		if (!load.largest || row->ns > load.largest->ns)
			load.largest = row;
	}
	ARRAY_EACH(row, task_causes_of(findings->totals, task)->rows)
		if (load.largest && row->detail == load.largest->detail &&
		    !(row->culprit && row->culprit->index == task->index))
			accumulate(&load.largest_ns, row->ns);
	return load;
}

static int64_t runnable_ns(struct findings *findings, const struct task *task)
{
	return add_saturating(run_ns_of(findings, task), wait_ns_of(findings, task));
}

// One long interrupt is another finding.
static bool comes_in_many(struct findings *findings, const struct load *load)
{
	ARRAY_EACH(stats, slow_pairs_of(findings->facts)->by_name)
		if (str_is(stats->name->text, load->largest->detail))
			return stats->durations.max < load->largest_ns / 2;
	return true;
}

static void report(struct findings *findings, const struct problem *problem)
{
	const struct task *task = problem->worst;
	struct load load = load_on(findings, task);
	struct cause_sum soft = sum_of(findings, task, CAUSE_BIT(CAUSE_SOFTIRQ));
	struct finding finding = finding_of("interrupt_load", task, ABOUT_RUNS, problem->ns, 5);
	bool is_soft = load.largest->cause == CAUSE_SOFTIRQ;

	TELL(findings, "Interrupts took %s from ", format_duration(problem->ns).text);
	tell_victims(findings, problem);
	TELL(findings, ", %s of the time that %s wanted a CPU; %s of that was the %s %s",
	     phrase_percent(load.ns, runnable_ns(findings, task)).text,
	     problem->victims > 1 ? phrase_name(&findings->prose, task).text : "it",
	     phrase_percent(load.largest_ns, load.ns).text, load.largest->detail,
	     is_soft ? "softirq" : "interrupt");
	if (soft.culprit && soft.culprit_ns >= load.ns - load.ns / 3) {
		finding.culprit = soft.culprit;
		TELL(findings, ", which came right after %s raised it or sent a packet",
		     TASK_TEXT(findings, soft.culprit));
	}
	TELL(findings, ".");
	finding.is_inferred = finding.culprit != NULL;
	finding.remedy = REMEDY(findings,
				"Move the task with `taskset -cp CPUS %d`, or the interrupts with "
				"/proc/irq/*/smp_affinity_list%s.",
				task->tid,
				strncmp(load.largest->detail, "NET_", 4)
					? ""
					: " and /sys/class/net/*/queues/rx-*/rps_cpus");
	findings_add_at(findings, finding, load.largest->max_at_ns, load.largest->max_ns);
}

static void find(struct findings *findings)
{
	const unsigned both = CAUSE_BIT(CAUSE_IRQ) | CAUSE_BIT(CAUSE_SOFTIRQ);
	CLEANUP(problems_deinit) struct problems problems = {0};

	VICTIMS_EACH(task, findings) {
		struct load load = load_on(findings, task);

		if (load.ns < part_of_window(findings, 50, LEAST_NS) ||
		    load.ns < runnable_ns(findings, task) / 6 || task_is_kernel_thread(task) ||
		    !comes_in_many(findings, &load))
			continue;
		problems_add(&problems, findings, str_from(load.largest->detail), task, load.ns);
	}
	ARRAY_EACH(problem, problems.all)
		report(findings, problem);
	VICTIMS_EACH(task, findings)
		if (problem_of(&problems, task))
			findings_explain_causes(findings, task, both, "interrupt_load");
}

const struct finding_rule interrupt_load_rule = {
	.kinds = {{"interrupt_load", EVIDENCE_SWITCHES | EVIDENCE_SOFTIRQS, .least_ns = LEAST_NS}},
	.order = 60,
	.needs_switches = true,
	.prepare = pair_findings_prepare,
	.find = find,
};
