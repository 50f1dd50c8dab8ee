// CPUs with more work than time. A batch job that fills the machine on purpose is no finding.
#include "causes/common/contention.h"
#include "model/subject.h"

static const int64_t LEAST_WINDOW_NS = 10 * NS_PER_MS;

// One task that has a CPU to itself costs nobody anything.
static bool is_saturated(const struct findings *findings, struct cpu_use use)
{
	int64_t window_ns = findings->window_ns;

	return use.busy_ns >= window_ns - window_ns / 10 &&
	       (!trace_splits_time(findings->model->trace) || use.wait_ns >= window_ns / 4);
}

static void add_time_at_limit(struct findings *findings, const struct task *task, int64_t ns,
			      int64_t *by_cpu)
{
	PLACEMENTS_EACH(placement, stats_of(findings, task)->placements) {
		if (!placement->run_ns || (size_t)placement->cpu >= findings->model->cpus.count)
			continue;

		double share = (double)placement->run_ns /
			       (double)MAX(run_ns_of(findings, task), placement->run_ns);

		accumulate(&by_cpu[placement->cpu], (int64_t)fmin((double)ns * share, 0x1p62));
	}
}

// A task that a limit holds back, or that has yielded its period, does not want a CPU meanwhile. It
// is taken to have waited where it ran. Returns that time by CPU, for the caller to free.
static int64_t *time_at_limits(struct findings *findings)
{
	const unsigned limits =
		CAUSE_BIT(CAUSE_THROTTLED) | CAUSE_BIT(CAUSE_RT_THROTTLED) | CAUSE_BIT(CAUSE_TIMER);
	int64_t *by_cpu = xcalloc(findings->model->cpus.count, sizeof(*by_cpu));

	VICTIMS_EACH(task, findings) {
		ARRAY_EACH(row, task_causes_of(findings->totals, task)->rows)
			if (row->state == TASK_WAITING && limits & CAUSE_BIT(row->cause))
				add_time_at_limit(findings, task, row->ns, by_cpu);
	}
	return by_cpu;
}

static const struct task *busiest_on(const struct findings *findings, int32_t cpu, int64_t *run_ns)
{
	const struct task *busiest = NULL;

	*run_ns = 0;
	ARRAY_EACH(task, findings->model->tasks.all) {
		int64_t ns =
			placements_run_ns(&task_totals_at(findings->tasks, *task)->placements, cpu);

		if (ns > *run_ns) {
			*run_ns = ns;
			busiest = *task;
		}
	}
	return busiest;
}

static bool is_mostly_batch_work(struct findings *findings)
{
	int64_t all_ns = 0, batch_ns = 0;

	VICTIMS_EACH(task, findings) {
		accumulate(&all_ns, wait_ns_of(findings, task));
		accumulate(&batch_ns,
			   is_batch_work(findings, task) ? wait_ns_of(findings, task) : 0);
	}
	return batch_ns > all_ns / 2;
}

static bool mostly_delays_others(struct findings *findings)
{
	int64_t all_ns = 0, subject_ns = 0;

	VICTIMS_EACH(task, findings) {
		accumulate(&all_ns, wait_ns_of(findings, task));
		if (task_is_subject(findings->model, task))
			accumulate(&subject_ns, wait_ns_of(findings, task));
	}
	return findings->model->subject && subject_ns < all_ns / 4;
}

// By whatever explains most of the waiting.
static const char *explanation(struct findings *findings, int32_t cpu)
{
	int64_t all_ns = 0, explained_ns = 0;
	const char *kind = NULL;

	VICTIMS_EACH(task, findings) {
		const struct interval *wait = stalls_longest(findings->stalls, task, TASK_WAITING);
		const char *mark = marks_of(findings, task)->explained_by[ABOUT_WAITS];

		if (!wait || wait->cpu != cpu)
			continue;
		accumulate(&all_ns, wait_ns_of(findings, task));
		accumulate(&explained_ns, mark ? wait_ns_of(findings, task) : 0);
		kind = mark ? mark : kind;
	}
	return explained_ns > all_ns / 2 ? kind : ARRAY_AT(findings->cpu_explained_by, cpu);
}

static void find(struct findings *findings)
{
	SCOPED_FREE int64_t *limited_ns = NULL;
	struct cpu_use worst = {0};
	int64_t wait_ns = 0, busy_ns = 0, run_ns;
	int32_t number = NO_ID;
	size_t count = 0;

	for (int32_t cpu = 0; (size_t)cpu < findings->model->cpus.count; cpu++) {
		struct cpu_use use = run_queues_use(findings->queues, cpu);

		if (!filter_has_cpu(findings->facts->filter, cpu) || !is_saturated(findings, use))
			continue;
		limited_ns = limited_ns ?: time_at_limits(findings);
		use.wait_ns -= MIN(limited_ns[cpu], use.wait_ns);
		if (!is_saturated(findings, use))
			continue;
		accumulate(&wait_ns, use.wait_ns);
		accumulate(&busy_ns, use.busy_ns);
		if (!count++ || use.wait_ns > worst.wait_ns) {
			worst = use;
			number = cpu;
		}
	}
	if (!count || filter_chooses_tasks(findings->facts->filter) ||
	    findings->window_ns < LEAST_WINDOW_NS || is_mostly_batch_work(findings))
		return;

	struct finding finding =
		finding_of("saturated_cpu", NULL, ABOUT_NO_TASK,
			   known_if(trace_splits_time(findings->model->trace), wait_ns), 0);

	finding.rank =
		0.25 * (double)(trace_splits_time(findings->model->trace) ? MIN(wait_ns, busy_ns)
									  : busy_ns);
	finding.cpu = number;
	finding.is_aside = mostly_delays_others(findings);
	finding.culprit = busiest_on(findings, number, &run_ns);
	if (count > 1)
		TELL(findings, "%zu of %zu CPUs were saturated; the worst, CPU %d,", count,
		     model_cpu_count(findings->model), number);
	else
		TELL(findings, "CPU %d was saturated: it", number);
	TELL(findings, " was %s busy", phrase_percent(worst.busy_ns, findings->window_ns).text);
	if (trace_splits_time(findings->model->trace))
		TELL(findings, " with %.1f tasks waiting on average",
		     (double)worst.wait_ns / (double)findings->window_ns);
	if (finding.culprit)
		TELL(findings, ", and its biggest user was %s at %s",
		     TASK_TEXT(findings, finding.culprit),
		     phrase_percent(run_ns, findings->window_ns).text);
	TELL(findings, ".");
	finding.symptom_of = explanation(findings, number);
	finding.remedy = REMEDY(
		findings, "Add CPUs, or do less work; `coresift profile` shows what that is.");
	findings_add(findings, finding, "tasks", phrase_format("--cpu %d", number).text);
}

const struct finding_rule saturated_cpu_rule = {
	.kinds = {{"saturated_cpu", EVIDENCE_SWITCHES | EVIDENCE_ALL_TASKS}},
	.order = 130,
	.needs_switches = true,
	.find = find,
};
