// Tasks that queue on some CPUs while others idle, as an affinity mask or a cpuset makes them.
#include "causes/common/contention.h"
#include "causes/common/limits.h"
#include "model/settings.h"
#include "model/subject.h"

#define LEAST_NS (20 * NS_PER_MS)

// The scheduler leaves a shorter wait alone, to keep a cache warm.
static const int64_t LEAST_MEAN_NS = 500 * NS_PER_US;

static int64_t run_ns_on(struct findings *findings, const struct task *task, int32_t cpu)
{
	return placements_run_ns(&stats_of(findings, task)->placements, cpu);
}

// Of a task that waited behind its equals while a CPU that it hardly used was idle; otherwise 0.
static int64_t needless_wait_ns(struct findings *findings, const struct task *task, int32_t idlest)
{
	const struct interval *wait = stalls_longest(findings->stalls, task, TASK_WAITING);
	int64_t spare_ns = wait ? spare_ns_of(findings, task, wait->cpu) : 0;

	if (spare_ns < LEAST_NS / 4)
		return 0;

	struct cause_sum behind = sum_of(findings, task, CAUSE_BIT(CAUSE_TASK));
	int64_t run_ns = run_ns_of(findings, task);

	if (spare_ns < behind.ns / 2 || behind.ns < run_ns / 3 ||
	    behind.ns / MAX(stats_of(findings, task)->waits.count, 1) < LEAST_MEAN_NS ||
	    run_ns_on(findings, task, idlest) > run_ns / 10 ||
	    marks_of(findings, task)->is_reported ||
	    marks_of(findings, task)->explained_by[ABOUT_WAITS] || is_starved(findings, task) ||
	    task_is_kernel_thread(task))
		return 0;
	return spare_ns;
}

// Says the CPUs that had a tenth of the worst victim's running, and marks them as explained.
static void tell_cpus(struct findings *findings, const struct task *task)
{
	enum { MOST_LISTED = 8 };
	ARRAY(int32_t) used = {0};

	for (int32_t cpu = 0; (size_t)cpu < findings->model->cpus.count; cpu++) {
		if (run_ns_on(findings, task, cpu) <= run_ns_of(findings, task) / 10)
			continue;
		ARRAY_PUSH(used, cpu);
		ARRAY_AT(findings->cpu_explained_by, cpu) = "confined";
	}
	TELL(findings, used.count ? "CPU%s " : "their CPUs", plural((int64_t)used.count));
	for (size_t i = 0; i < MIN(used.count, MOST_LISTED); i++)
		TELL(findings, "%s%d", list_separator(i, MIN(used.count, MOST_LISTED)),
		     used.items[i]);
	free(used.items);
}

// Ends the sentence. True if a stored affinity is the cause.
static bool tell_affinity(struct findings *findings, const struct task *task, int32_t idlest)
{
	struct str allowed = confinement_of(findings->model, task);

	if (allowed.data && !cpu_list_has(allowed, idlest)) {
		TELL(findings, ": %s may use only CPU%s %.100s.",
		     phrase_name(&findings->prose, task).text, plural(cpu_list_count(allowed)),
		     allowed.data);
		return true;
	}
	TELL(findings,
	     task_settings(findings->model, task)
		     ? ". Their affinity allowed that CPU when last seen, so it has changed, or "
		       "the scheduler does not balance between them."
		     : ", so they seem not to be allowed there.");
	return false;
}

static void report(struct findings *findings, const struct problem *problem, int32_t idlest)
{
	const struct task *task = problem->worst;
	struct finding finding = finding_of("confined", task, ABOUT_WAITS, problem->ns, 0);

	// The machine can have given it no more than it had idle.
	finding.rank = (double)MIN(problem->ns, findings->window_ns);
	tell_victims(findings, problem);
	TELL(findings, " queued for ");
	tell_cpus(findings, task);
	TELL(findings, " for %s in all while another CPU was idle (CPU %d was %s idle)",
	     format_duration(problem->ns).text, idlest,
	     phrase_percent(run_queues_use(findings->queues, idlest).idle_ns, findings->window_ns)
		     .text);
	finding.is_inferred = !tell_affinity(findings, task, idlest);
	finding.remedy = REMEDY(findings,
				"Widen their affinity (`taskset -acp %d` shows it) or their "
				"cpuset.cpus, or run no more threads than they have CPUs.",
				task->tid);
	findings_add_stall(findings, finding, stalls_longest(findings->stalls, task, TASK_WAITING));
}

static bool is_confined(const struct findings *findings, const struct problem *problem)
{
	return problem && problem->victims > 1 &&
	       problem->ns >= part_of_window(findings, 5, LEAST_NS);
}

static void find(struct findings *findings)
{
	CLEANUP(problems_deinit) struct problems problems = {0};
	CLEANUP(intern_deinit) struct intern names = {0};
	ARRAY(int32_t) homes = {0}; // by id in `names`: one more than a CPU
	int32_t idlest = idlest_cpu(findings, NO_ID);

	if (idlest == NO_ID)
		return;
	VICTIMS_EACH(task, findings) {
		int64_t ns = needless_wait_ns(findings, task, idlest);

		if (!ns)
			continue;

		// The tasks of one CPU have one problem, and so have those of one name.
		int32_t *home = &ARRAY_AT(homes, intern_id(&names, str_from(name_stem(task).text)));

		*home = *home ? *home
			      : stalls_longest(findings->stalls, task, TASK_WAITING)->cpu + 1;
		problems_add(&problems, findings, (struct str){(const char *)home, sizeof(*home)},
			     task, ns);
	}
	free(homes.items);
	ARRAY_EACH(problem, problems.all)
		if (is_confined(findings, problem))
			report(findings, problem, idlest);
	VICTIMS_EACH(task, findings)
		if (is_confined(findings, problem_of(&problems, task)))
			findings_explain(findings, task, ABOUT_WAITS, "confined");
}

const struct finding_rule confined_rule = {
	.kinds = {{"confined", EVIDENCE_WAITS | EVIDENCE_ALL_TASKS, .least_ns = LEAST_NS}},
	.order = 85,
	.needs_switches = true,
	.find = find,
};
