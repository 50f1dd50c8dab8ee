// Many short interrupts or softirqs that together take a CPU from its task.
#include <assert.h>

#include "causes/common/pair_findings.h"
#include "causes/common/victims.h"
#include "causes/common/work.h"
#include "model/subject.h"

#define LEAST_NS (10 * NS_PER_MS)

// A task's stretches of work of which interrupts took a third or more. However rare they are in a
// long trace, each made an answer late.
struct burst {
	int64_t ns; // in all of them
	int64_t worst_ns, worst_start_ns, worst_length_ns;
};

struct bursts {
	struct facts *facts;
	ARRAY(struct burst) by_task;
};

static void on_work(void *context, const struct work *work)
{
	struct bursts *self = context;
	int64_t ns = 0, length_ns = work->end_ns - work->start_ns;

	for (const struct work_part *part = work->delays; part < work->delays + WORK_PARTS; part++)
		if (part->ns && (part->cause == CAUSE_IRQ || part->cause == CAUSE_SOFTIRQ) &&
		    !(part->culprit && part->culprit->index == work->task->index))
			accumulate(&ns, part->ns);
	if (ns < NS_PER_MS || ns < length_ns / 3 ||
	    !filter_has_time(self->facts->filter, work->end_ns) ||
	    !filter_has_cpu(self->facts->filter, work->cpu))
		return;

	struct burst *own = &ARRAY_AT(self->by_task, work->task->index);

	accumulate(&own->ns, ns);
	if (ns <= own->worst_ns)
		return;
	own->worst_ns = ns;
	own->worst_start_ns = work->start_ns;
	own->worst_length_ns = length_ns;
}

static void listen(void *context)
{
	struct bursts *self = context;

	works_listen(works_of(self->facts), on_work, self);
}

static void init(void *self, struct facts *facts)
{
	((struct bursts *)self)->facts = facts;
	works_of(facts);
	model_start_late(facts->model,
			 (struct late_start){KIND(EV_IRQ_ENTRY) | KIND(EV_SOFTIRQ_ENTRY),
					     .start = listen, .self = self});
}

static void deinit(void *self)
{
	free(((struct bursts *)self)->by_task.items);
}

static const struct fact fact = {
	.size = sizeof(struct bursts), .init = init, .deinit = deinit, .is_redone = true};

static void prepare(struct facts *facts)
{
	pair_findings_prepare(facts);
	facts_get(facts, &fact);
}

static struct burst burst_of(struct findings *findings, const struct task *task)
{
	struct bursts *self = facts_get(findings->facts, &fact);

	return ARRAY_AT(self->by_task, task->index);
}

// What others raised; a task's own softirqs are its own work.
struct load {
	int64_t ns, largest_ns;
	const struct cause_row *largest;
};

static struct load load_on(struct findings *findings, const struct task *task)
{
	struct load load = {0};

	if (!(task_causes_of(findings->totals, task)->causes &
	      (CAUSE_BIT(CAUSE_IRQ) | CAUSE_BIT(CAUSE_SOFTIRQ))))
		return load;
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

static bool is_hurt(struct findings *findings, const struct task *task, const struct load *load)
{
	int64_t least_ns = part_of_window(findings, 50, LEAST_NS);
	struct burst burst = burst_of(findings, task);

	return (load->ns >= least_ns && load->ns >= runnable_ns(findings, task) / 6) ||
	       burst.ns >= least_ns || burst.worst_ns >= LONG_STALL_NS;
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

	assert(load.largest);

	struct cause_sum soft = sum_of(findings, task, CAUSE_BIT(CAUSE_SOFTIRQ));
	struct finding finding = finding_of("interrupt_load", task, ABOUT_RUNS, problem->ns, 5);
	struct burst burst = burst_of(findings, task);

	assert(load.largest);

	bool is_soft = load.largest->cause == CAUSE_SOFTIRQ;

	tell_victims(findings, problem);
	TELL(findings, " lost %s to interrupts, %s of that to the %s %s",
	     format_duration(problem->ns).text, phrase_percent(load.largest_ns, load.ns).text,
	     load.largest->detail, is_soft ? "softirq" : "interrupt");
	if (soft.culprit && soft.culprit_ns >= load.ns - load.ns / 3) {
		finding.culprit = soft.culprit;
		TELL(findings, ", which came right after %s %s", TASK_TEXT(findings, soft.culprit),
		     strcmp(load.largest->detail, "NET_RX") ? "raised it" : "sent packets");
	}
	TELL(findings, ". They took %s of the time that %s wanted a CPU",
	     phrase_percent(load.ns, runnable_ns(findings, task)).text,
	     problem->victims > 1 ? phrase_name(&findings->prose, task).text : "it");
	if (burst.worst_ns)
		TELL(findings, ", and %s of one stretch of work that lasted %s",
		     format_duration(burst.worst_ns).text,
		     format_duration(burst.worst_length_ns).text);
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

		if (!load.largest || !is_hurt(findings, task, &load) ||
		    task_is_kernel_thread(task) || !comes_in_many(findings, &load))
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
	.prepare = prepare,
	.find = find,
};
