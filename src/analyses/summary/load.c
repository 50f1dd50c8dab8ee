// Findings about too much work: saturated CPUs, and storms of switches and migrations.
#include "analyses/summary/findings.h"

enum {
	STORM_SWITCHES = 500,
	STORM_SWITCHES_PER_S = 2000, // of one task
	STORM_CPU_SWITCHES_PER_S = 10000,
	STORM_MIGRATIONS = 100,
	STORM_MIGRATIONS_PER_S = 200,
};

static const int64_t LEAST_WINDOW_NS = 10 * NS_PER_MS;

static int64_t per_second(int64_t count, int64_t ns)
{
	return (int64_t)fmin((double)count * (double)NS_PER_S / (double)MAX(ns, 1), 1e18);
}

static bool knows_waits(const struct summary *summary)
{
	return !trace_has(summary->context->model->trace, KIND(EV_SLICE));
}

// One task that has a CPU to itself costs nobody anything.
static bool is_saturated(const struct summary *summary, struct cpu_use use)
{
	int64_t window_ns = summary->window_ns;

	return use.busy_ns >= window_ns - window_ns / 10 &&
	       (!knows_waits(summary) || use.wait_ns >= window_ns / 4);
}

static const struct task *busiest_on(const struct summary *summary, int32_t cpu, int64_t *run_ns)
{
	uint64_t busiest = 0;

	*run_ns = 0;
	MAP_EACH(entry, &summary->tasks->placements) {
		const struct placement *placement = entry->value;

		if (placement->cpu == cpu &&
		    (placement->run_ns > *run_ns ||
		     (placement->run_ns == *run_ns && entry->key < busiest))) {
			*run_ns = placement->run_ns;
			busiest = entry->key;
		}
	}
	return *run_ns ? task_at(summary, (uint32_t)(busiest >> 32)) : NULL;
}

static void find_saturated_cpus(struct summary *summary)
{
	const struct context *context = summary->context;
	struct cpu_use worst = {0};
	int64_t wait_ns = 0, busy_ns = 0, run_ns;
	int32_t number = NO_ID;
	size_t count = 0;

	for (int32_t cpu = 0; (size_t)cpu < context->model->cpus.count; cpu++) {
		struct cpu_use use = contention_cpu(summary->contention, cpu);

		if (!filter_has_cpu(context->filter, cpu) || !is_saturated(summary, use))
			continue;
		accumulate(&wait_ns, use.wait_ns);
		accumulate(&busy_ns, use.busy_ns);
		if (!count++ || use.wait_ns > worst.wait_ns) {
			worst = use;
			number = cpu;
		}
	}
	if (!count)
		return;

	struct finding finding =
		finding_of("saturated_cpu", NULL, known_if(knows_waits(summary), wait_ns), 0);

	finding.rank = 0.25 * (double)(knows_waits(summary) ? MIN(wait_ns, busy_ns) : busy_ns);
	finding.cpu = number;
	finding.culprit = busiest_on(summary, number, &run_ns);
	if (count > 1)
		SAY(summary, "%zu of %zu CPUs were saturated; the worst, CPU %d,", count,
		    model_cpu_count(context->model), number);
	else
		SAY(summary, "CPU %d was saturated: it", number);
	SAY(summary, " was %s busy", phrase_percent(worst.busy_ns, summary->window_ns).text);
	if (knows_waits(summary))
		SAY(summary, " with %.1f tasks waiting on average",
		    (double)worst.wait_ns / (double)summary->window_ns);
	if (finding.culprit)
		SAY(summary, ", and its biggest user was %s at %s",
		    phrase_task(context, finding.culprit).text,
		    phrase_percent(run_ns, summary->window_ns).text);
	SAY(summary, ".");
	finding_add(summary, finding, "tasks", phrase_format("--cpu %d", number).text);
}

// The tasks that are caught up in one kind of storm.
struct storm {
	const struct task *worst;
	int64_t count, life_ns; // of the worst
	int64_t cost_ns;
	size_t tasks;
};

static void storm_add(struct storm *storm, const struct task *task, int64_t count, int64_t life_ns,
		      int64_t cost_ns)
{
	storm->tasks++;
	accumulate(&storm->cost_ns, cost_ns);
	if (count > storm->count)
		*storm = (struct storm){task, count, life_ns, storm->cost_ns, storm->tasks};
}

static void report_storm(struct summary *summary, const struct storm *storm, const char *kind,
			 const char *deed)
{
	const struct task_stats *stats = stats_of(summary, storm->worst);
	struct finding finding = finding_of(kind, storm->worst, storm->cost_ns, 1);

	// What a switch costs in cold caches is not in the trace, so it is ranked as 5 us.
	finding.rank += 5000.0 * (double)storm->count * (double)storm->tasks;
	finding.cost_ns = known_if(knows_waits(summary), storm->cost_ns);
	SAY(summary, "%s %s %s times (%s a second) and ran %s at a time",
	    phrase_task(summary->context, storm->worst).text, deed, format_count(storm->count).text,
	    format_count(per_second(storm->count, storm->life_ns)).text,
	    format_duration(stats->state_ns[TASK_RUNNING] / MAX(stats->switch_ins, 1)).text);
	if (storm->tasks > 1)
		SAY(summary, "; %zu other task%s did much the same", storm->tasks - 1,
		    plural((int64_t)storm->tasks - 1));
	SAY(summary, ".");
	finding_add(summary, finding, "tasks", phrase_format("--task %d", storm->worst->tid).text);
}

// A storm that is spread over so many tasks that none stands out.
static void find_storm_on_cpu(struct summary *summary)
{
	struct cpu_use worst = {0};
	int32_t number = NO_ID;

	for (int32_t cpu = 0; (size_t)cpu < summary->context->model->cpus.count; cpu++) {
		struct cpu_use use = contention_cpu(summary->contention, cpu);

		if (use.switches > worst.switches &&
		    filter_has_cpu(summary->context->filter, cpu)) {
			worst = use;
			number = cpu;
		}
	}

	int64_t rate = per_second(worst.switches, summary->window_ns);
	struct finding finding =
		finding_of("switch_storm", NULL, known_if(knows_waits(summary), worst.wait_ns), 0);

	if (worst.switches < STORM_SWITCHES || rate < STORM_CPU_SWITCHES_PER_S)
		return;
	finding.rank = (double)summary->window_ns / 2;
	finding.cpu = number;
	SAY(summary, "CPU %d made %s context switches (%s a second).", number,
	    format_count(worst.switches).text, format_count(rate).text);
	finding_add(summary, finding, "tasks",
		    phrase_format("--cpu %d --sort switch_ins", number).text);
}

void find_in_load(struct summary *summary)
{
	struct filter *filter = summary->context->filter;
	struct storm switches = {0}, migrations = {0};

	ARRAY_EACH(task, summary->context->model->tasks.all) {
		const struct task_stats *stats = stats_of(summary, *task);
		int64_t life_ns = knows_waits(summary) ? 0 : summary->window_ns;

		if (stats->switch_ins < STORM_MIGRATIONS || !filter_has_task(filter, *task))
			continue;
		for (size_t state = 0; knows_waits(summary) && state < TASK_STATE_COUNT; state++)
			accumulate(&life_ns, stats->state_ns[state]);

		const struct waiter *waiter = contention_of(summary->contention, *task);

		if (stats->migrations >= MAX(STORM_MIGRATIONS, stats->switch_ins / 2) &&
		    per_second(stats->migrations, life_ns) >= STORM_MIGRATIONS_PER_S)
			storm_add(&migrations, *task, stats->migrations, life_ns,
				  waiter ? waiter->moved_ns : 0);
		if (stats->switch_ins >= STORM_SWITCHES &&
		    per_second(stats->switch_ins, life_ns) >= STORM_SWITCHES_PER_S)
			storm_add(&switches, *task, stats->switch_ins, life_ns,
				  stats->state_ns[TASK_WAITING]);
	}
	if (migrations.worst)
		report_storm(summary, &migrations, "migration_storm", "migrated between CPUs");
	if (switches.worst)
		report_storm(summary, &switches, "switch_storm", "was switched in");
	if (filter_chooses_tasks(filter) || summary->window_ns < LEAST_WINDOW_NS)
		return;
	if (!switches.worst)
		find_storm_on_cpu(summary);
	find_saturated_cpus(summary);
}
