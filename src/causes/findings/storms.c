// Storms of context switches and of migrations.
#include "causes/common/findings.h"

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

static void report_storm(struct findings *findings, const struct storm *storm, const char *kind,
			 const char *deed)
{
	const struct task_stats *stats = stats_of(findings, storm->worst);
	struct finding finding = finding_of(kind, storm->worst, ABOUT_WAITS, storm->cost_ns, 1);

	// What a switch costs in cold caches is not in the trace, so it is ranked as 5 us.
	finding.rank += 5000.0 * (double)storm->count * (double)storm->tasks;
	finding.cost_ns = known_if(trace_splits_time(findings->model->trace), storm->cost_ns);
	TELL(findings, "%s %s %s times (%s a second) and ran %s at a time",
	     TASK_TEXT(findings, storm->worst), deed, format_count(storm->count).text,
	     format_count(per_second(storm->count, storm->life_ns)).text,
	     format_duration(stats->state_ns[TASK_RUNNING] / MAX(stats->switch_ins, 1)).text);
	if (storm->tasks > 1)
		TELL(findings, "; %zu other task%s did much the same", storm->tasks - 1,
		     plural((int64_t)storm->tasks - 1));
	TELL(findings, ".");
	finding.remedy = strcmp(kind, "switch_storm") != 0
				 ? REMEDY(findings, "Keep it on one CPU with `taskset -cp CPU %d`.",
					  storm->worst->tid)
				 : REMEDY(findings,
					  "Do more for each wakeup; `coresift breakdown --task %d` "
					  "shows what wakes it.",
					  storm->worst->tid);
	if (marks_of(findings, storm->worst)->explained_by[ABOUT_SLEEPS])
		finding.aspect = ABOUT_SLEEPS;
	findings_add(findings, finding, "tasks",
		     phrase_format("--task %d", storm->worst->tid).text);
}

// A storm that is spread over so many tasks that none stands out.
static void find_storm_on_cpu(struct findings *findings)
{
	struct cpu_use worst = {0};
	int32_t number = NO_ID;

	for (int32_t cpu = 0; (size_t)cpu < findings->model->cpus.count; cpu++) {
		struct cpu_use use = run_queues_use(findings->queues, cpu);

		if (use.switches > worst.switches && filter_has_cpu(findings->facts->filter, cpu)) {
			worst = use;
			number = cpu;
		}
	}

	int64_t rate = per_second(worst.switches, findings->window_ns);
	struct finding finding =
		finding_of("switch_storm", NULL, ABOUT_NO_TASK,
			   known_if(trace_splits_time(findings->model->trace), worst.wait_ns), 0);

	if (worst.switches < STORM_SWITCHES || rate < STORM_CPU_SWITCHES_PER_S)
		return;
	finding.rank = (double)findings->window_ns / 2;
	finding.cpu = number;
	finding.remedy =
		REMEDY(findings, "Run fewer threads there, or let each do more for each wakeup.");
	TELL(findings, "CPU %d made %s context switches (%s a second).", number,
	     format_count(worst.switches).text, format_count(rate).text);
	findings_add(findings, finding, "tasks",
		     phrase_format("--cpu %d --sort switch_ins", number).text);
}

// As in `gzip | gzip -d`, two may have one name. Workers that one program forks have no exec.
static bool are_separate_commands(const struct task *a, const struct task *b)
{
	return a->pid != b->pid &&
	       (!str_equal(a->name, b->name) || (a->program.data && b->program.data));
}

// The stages of a pipeline take turns at the pace of its buffer.
static bool is_stage_of_pipeline(struct findings *findings, const struct task *task)
{
	struct cause_sum peers = sum_of(findings, task, CAUSE_BIT(CAUSE_PEER));

	return peers.culprit && str_is_among(str_from(peers.detail), "read|write|splice") &&
	       are_separate_commands(peers.culprit, task) &&
	       peers.count >= stats_of(findings, task)->voluntary / 2;
}

static void find(struct findings *findings)
{
	bool knows_waits = trace_splits_time(findings->model->trace), has_pipeline = false;
	struct storm switches = {0}, migrations = {0};

	VICTIMS_EACH(task, findings) {
		const struct task_stats *stats = stats_of(findings, task);
		int64_t life_ns = knows_waits ? 0 : findings->window_ns;

		if (stats->switch_ins < STORM_MIGRATIONS)
			continue;
		if (is_stage_of_pipeline(findings, task)) {
			has_pipeline = true;
			continue;
		}
		for (size_t state = 0; knows_waits && state < TASK_STATE_COUNT; state++)
			accumulate(&life_ns, stats->state_ns[state]);
		if (stats->migrations >= MAX(STORM_MIGRATIONS, stats->switch_ins / 2) &&
		    per_second(stats->migrations, life_ns) >= STORM_MIGRATIONS_PER_S)
			storm_add(&migrations, task, stats->migrations, life_ns,
				  task_causes_of(findings->totals, task)->moved_ns);
		if (stats->switch_ins >= STORM_SWITCHES &&
		    per_second(stats->switch_ins, life_ns) >= STORM_SWITCHES_PER_S)
			storm_add(&switches, task, stats->switch_ins, life_ns,
				  stats->state_ns[TASK_WAITING]);
	}
	if (migrations.worst)
		report_storm(findings, &migrations, "migration_storm", "migrated between CPUs");
	if (switches.worst)
		report_storm(findings, &switches, "switch_storm", "was switched in");
	else if (!has_pipeline && !filter_chooses_tasks(findings->facts->filter) &&
		 findings->window_ns >= LEAST_WINDOW_NS)
		find_storm_on_cpu(findings);
}

const struct finding_rule storms_rule = {
	.kinds = {{"migration_storm", EVIDENCE_SWITCHES}, {"switch_storm", EVIDENCE_SWITCHES}},
	.order = 135,
	.needs_switches = true,
	.find = find,
};
