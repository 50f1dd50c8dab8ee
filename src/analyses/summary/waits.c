// Findings about tasks that were kept from running.
#include "analyses/summary/findings.h"

static const int64_t LEAST_STARVED_NS = 5 * NS_PER_MS, LONG_WAIT_NS = 30 * NS_PER_MS;
static const int64_t LONG_OPEN_WAIT_NS = 20 * NS_PER_MS, LONG_BLOCK_NS = 50 * NS_PER_MS;

// Above this a task has asked to come last: nice 10.
enum { BACKGROUND_PRIO = 129 };

// What one real-time task did to the others.
struct crowding {
	int64_t ns, worst_ns;
	const struct task *worst;
	size_t victims;
};

static int64_t run_ns_of(struct summary *summary, const struct task *task)
{
	return stats_of(summary, task)->state_ns[TASK_RUNNING];
}

static const struct waiter *chosen_waiter(struct summary *summary, const struct task *task)
{
	return filter_has_task(summary->context->filter, task)
		       ? contention_of(summary->contention, task)
		       : NULL;
}

static int64_t idle_ns_of(const struct summary *summary, int32_t cpu)
{
	return contention_cpu(summary->contention, cpu).idle_ns;
}

static void find_idlest_cpus(struct summary *summary)
{
	int32_t *idlest = summary->idlest;

	idlest[0] = idlest[1] = NO_ID;
	for (int32_t cpu = 0; (size_t)cpu < summary->context->model->cpus.count; cpu++) {
		int64_t ns = idle_ns_of(summary, cpu);

		accumulate(&summary->idle_ns, ns);
		if (ns > idle_ns_of(summary, idlest[0])) {
			idlest[1] = idlest[0];
			idlest[0] = cpu;
		} else if (ns > idle_ns_of(summary, idlest[1])) {
			idlest[1] = cpu;
		}
	}
}

// Says so if another CPU was idle for most of a task's waits, and returns whether one was.
static bool say_idle_cpus(struct summary *summary, const struct waiter *waiter, int32_t own)
{
	const struct model *model = summary->context->model;
	int32_t idlest = summary->idlest[summary->idlest[0] == own];
	int64_t idle_ns = summary->idle_ns - idle_ns_of(summary, own);

	// One pass cannot know that a CPU's silence will last to the end, and so be unknown time.
	idle_ns = MIN(idle_ns, waiter->spare_ns);
	if (model->trace->scope == SCOPE_TASKS || idle_ns <= waiter->wait_ns / 2)
		return false;
	SAY(summary, ", although another CPU was idle for %s of that time (CPU %d was %s idle)",
	    phrase_percent(idle_ns, waiter->wait_ns).text, idlest,
	    phrase_percent(idle_ns_of(summary, idlest), summary->window_ns).text);
	return true;
}

static void report_crowding(struct summary *summary, const struct task *hog,
			    const struct crowding *crowding)
{
	const struct context *context = summary->context;
	const struct interval *wait =
		stall_finder_longest(&summary->stalls, crowding->worst, TASK_WAITING);
	struct finding finding = finding_of("realtime_hog", crowding->worst, crowding->ns, 4);

	finding.culprit = hog;
	SAY(summary, "The real-time task %s, at priority %s, ran for %s and kept ",
	    phrase_task(context, hog).text, phrase_priority(hog->prio).text,
	    format_duration(run_ns_of(summary, hog)).text);
	if (crowding->victims > 1)
		SAY(summary, "%zu tasks waiting for %s in all, most of all %s for %s",
		    crowding->victims, format_duration(crowding->ns).text,
		    phrase_task(context, crowding->worst).text,
		    format_duration(crowding->worst_ns).text);
	else
		SAY(summary, "%s waiting for %s", phrase_task(context, crowding->worst).text,
		    format_duration(crowding->ns).text);
	say_idle_cpus(summary, contention_of(summary->contention, crowding->worst),
		      wait ? wait->cpu : NO_ID);
	SAY(summary, ".");
	finding_add_stall(summary, finding, wait);
}

static bool crowds_out(const struct summary *summary, const struct crowding *crowding)
{
	return crowding->worst_ns >= part_of_window(summary, 10, LEAST_STARVED_NS);
}

static void find_realtime_hogs(struct summary *summary)
{
	const struct task_set *tasks = &summary->context->model->tasks;
	SCOPED_FREE struct crowding *by_hog = xcalloc(tasks->all.count, sizeof(*by_hog));

	ARRAY_EACH(task, tasks->all) {
		const struct waiter *waiter = chosen_waiter(summary, *task);

		for (size_t i = 0; waiter && i < waiter->charges.count; i++) {
			const struct charge *charge = &waiter->charges.items[i];
			struct crowding *crowding = &by_hog[charge->culprit];
			int64_t prio = task_at(summary, charge->culprit)->prio;

			if (!prio_is_realtime(prio) || (*task)->prio <= prio)
				continue;
			accumulate(&crowding->ns, charge->ns);
			crowding->victims++;
			if (charge->ns > crowding->worst_ns) {
				crowding->worst_ns = charge->ns;
				crowding->worst = *task;
			}
		}
	}
	ARRAY_EACH(task, tasks->all) {
		const struct waiter *waiter = chosen_waiter(summary, *task);

		if (crowds_out(summary, &by_hog[(*task)->index]))
			report_crowding(summary, *task, &by_hog[(*task)->index]);
		if (waiter && waiter->charges.count &&
		    waiter->charges.items[0].ns > waiter->wait_ns / 2 &&
		    crowds_out(summary, &by_hog[waiter->charges.items[0].culprit]))
			ARRAY_AT(summary->explained, (*task)->index) = true;
	}
}

static double weight_of_victim(const struct task *task)
{
	return task->prio > BACKGROUND_PRIO ? 0.1 : 1;
}

// Names the task that took much of one wait, if one did.
static const struct task *say_blame(struct summary *summary, struct blame blame, int64_t ns)
{
	if (!blame.culprit || blame.ns < ns / 10)
		return NULL;
	SAY(summary, ", %s of it behind %s", phrase_percent(blame.ns, ns).text,
	    phrase_task(summary->context, blame.culprit).text);
	return blame.culprit;
}

static void find_still_waiting(struct summary *summary, const struct task *task,
			       const struct waiter *waiter)
{
	const struct task_stalls *stalls = &ARRAY_AT(summary->stalls.by_task, task->index);
	const struct interval *wait = stalls->open_wait;
	int64_t ns = interval_ns(wait), usual_ns = stalls->longest_ns[TASK_WAITING];

	if (ns < LONG_OPEN_WAIT_NS || wait->woken_twice || ns / 2 < usual_ns ||
	    !filter_has_time(summary->context->filter, wait->end_ns))
		return;

	struct finding finding = finding_of("still_waiting", task, ns,
					    unusualness(ns, usual_ns) * weight_of_victim(task));

	SAY(summary, "%s was still waiting for %s when the trace ended, after %s",
	    phrase_task(summary->context, task).text, phrase_cpu(wait->cpu).text,
	    format_duration(ns).text);
	finding.culprit = say_blame(summary, waiter->open, ns);
	SAY(summary, ".");
	finding_add_stall(summary, finding, wait);
	ARRAY_AT(summary->explained, task->index) |= ns > waiter->wait_ns / 2;
}

// How long a task waited behind those that ran at least twice as long as it did.
static int64_t behind_greedier(struct summary *summary, const struct waiter *waiter, int64_t run_ns)
{
	int64_t ns = 0, charged_ns = 0;

	ARRAY_EACH(charge, waiter->charges) {
		charged_ns += charge->ns;
		if (run_ns_of(summary, task_at(summary, charge->culprit)) / 2 >= run_ns)
			ns += charge->ns;
	}
	// In a crowd, those that were charged stand for the rest.
	return ns && ns == charged_ns ? waiter->behind_ns : ns;
}

// Equals that share a CPU are not starved: that CPU is saturated.
static bool find_starved(struct summary *summary, const struct task *task,
			 const struct waiter *waiter)
{
	int64_t run_ns = run_ns_of(summary, task);
	int64_t behind_ns = behind_greedier(summary, waiter, run_ns);
	const struct interval *wait = stall_finder_longest(&summary->stalls, task, TASK_WAITING);

	if (!wait || behind_ns / 2 < run_ns || behind_ns < waiter->wait_ns / 2 ||
	    behind_ns < part_of_window(summary, 25, LEAST_STARVED_NS))
		return false;

	struct finding finding =
		finding_of("starved", task, waiter->behind_ns,
			   unusualness(waiter->behind_ns, run_ns) * weight_of_victim(task));

	SAY(summary, "%s waited %s for a CPU", phrase_task(summary->context, task).text,
	    format_duration(waiter->wait_ns).text);
	finding.culprit = say_culprits(summary, waiter);
	finding.rank *= say_idle_cpus(summary, waiter, wait->cpu) ? 1.5 : 1;
	SAY(summary, "; it ran for %s, and its longest wait was %s.", format_duration(run_ns).text,
	    format_duration(interval_ns(wait)).text);
	finding_add_stall(summary, finding, wait);
	return true;
}

// Whether a finding about an interrupt, a syscall or a lock is about this time already.
static bool is_covered(const struct summary *summary, const struct interval *stall)
{
	for (size_t i = 0; i < summary->latency_findings; i++) {
		const struct finding *finding = &summary->findings.items[i];

		if (finding->start_ns != UNKNOWN &&
		    (finding->task
			     ? finding->task == stall->task
			     : stall->state == TASK_WAITING &&
				       !strcmp(finding->kind, "long_interrupt") &&
				       (finding->cpu == stall->cpu || finding->cpu == NO_ID)) &&
		    MIN(finding->start_ns + finding->duration_ns, stall->end_ns) -
				    MAX(finding->start_ns, stall->start_ns) >
			    interval_ns(stall) / 2)
			return true;
	}
	return false;
}

static void find_long_wait(struct summary *summary, const struct task *task,
			   const struct waiter *waiter)
{
	const struct interval *wait =
		ARRAY_AT(summary->stalls.by_task, task->index).longest[TASK_WAITING];
	const struct histogram *waits = &stats_of(summary, task)->waits;
	int64_t ns = interval_ns(wait);

	if (ns < LONG_WAIT_NS || wait->woken_twice)
		return;

	int64_t usual_ns = waits->count > 2 ? histogram_percentile(waits, 500) : 0;

	if (ns / 10 < usual_ns || is_covered(summary, wait))
		return;

	struct finding finding = finding_of("long_wait", task, ns, 2 * weight_of_victim(task));

	finding.comes_in_flocks = true;
	SAY(summary, "%s once waited %s for %s", phrase_task(summary->context, task).text,
	    format_duration(ns).text, phrase_cpu(wait->cpu).text);
	finding.culprit = say_blame(summary, waiter->longest, ns);
	if (usual_ns)
		SAY(summary, "; its median wait is %s", format_duration(usual_ns).text);
	SAY(summary, ".");
	finding_add_stall(summary, finding, wait);
}

static void find_long_blocked(struct summary *summary, const struct task *task)
{
	const struct interval *block = stall_finder_longest(&summary->stalls, task, TASK_BLOCKED);
	int64_t total_ns = stats_of(summary, task)->state_ns[TASK_BLOCKED], ns = interval_ns(block);
	bool is_long = ns >= LONG_BLOCK_NS;

	if (!block || (!is_long && total_ns < part_of_window(summary, 4, LONG_BLOCK_NS)) ||
	    (ns > total_ns / 2 && is_covered(summary, block)))
		return;

	struct finding finding = finding_of("long_blocked", task, total_ns, is_long ? 1.5 : 0.5);

	SAY(summary, "%s was blocked (state D) for %s", phrase_task(summary->context, task).text,
	    format_duration(MAX(total_ns, ns)).text);
	if (total_ns > ns)
		SAY(summary, " in all, and once for %s", format_duration(ns).text);
	if (block->open)
		SAY(summary, ", until the trace ended");
	else if (block->waker.task && !block->waker.interrupt && !task_is_idle(block->waker.task))
		SAY(summary, ", until %s woke it",
		    phrase_task(summary->context, finding.culprit = block->waker.task).text);
	SAY(summary, ".");
	finding_add_stall(summary, finding, block);
}

void find_in_waits(struct summary *summary)
{
	find_idlest_cpus(summary);
	find_realtime_hogs(summary);
	ARRAY_EACH(each, summary->context->model->tasks.all) {
		const struct task *task = *each;
		const struct waiter *waiter = chosen_waiter(summary, task);

		if (waiter)
			find_still_waiting(summary, task, waiter);
		if (waiter && !ARRAY_AT(summary->explained, task->index) &&
		    !find_starved(summary, task, waiter))
			find_long_wait(summary, task, waiter);
		if (filter_has_task(summary->context->filter, task))
			find_long_blocked(summary, task);
	}
}
