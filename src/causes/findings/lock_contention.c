// Time lost to a lock: a program's, from the causes, or a type of the kernel's, from its events.
#include "causes/common/lock_waits.h"
#include "causes/common/pair_findings.h"
#include "causes/common/victims.h"
#include "causes/lock.h"
#include "facts/futexes.h"
#include "model/subject.h"

#define LEAST_NS (5 * NS_PER_MS)

static void prepare(struct facts *facts)
{
	lock_waits_of(facts);
	slow_pairs_of(facts);
}

static bool is_worth_telling(const struct findings *findings, int64_t total_ns, int64_t longest_ns)
{
	return total_ns >= part_of_window(findings, 20, LEAST_NS) || longest_ns >= LONG_STALL_NS;
}

// A task's time on one lock, and the holder that had most of it.
static struct cause_sum sum_on_lock(struct findings *findings, const struct task *task,
				    const char *lock)
{
	struct cause_sum sum = {.detail = lock};

	ARRAY_EACH(row, task_causes_of(findings->totals, task)->rows) {
		if (row->cause != CAUSE_LOCK || !row->detail || strcmp(row->detail, lock) != 0)
			continue;
		accumulate(&sum.ns, row->ns);
		sum.count += row->count;
		sum.is_inferred |= row->is_inferred;
		if (row->max_ns > sum.max_ns) {
			sum.max_ns = row->max_ns;
			sum.max_at_ns = row->max_at_ns;
		}
		if (row->culprit && row->ns > sum.culprit_ns) {
			sum.culprit = row->culprit->original;
			sum.culprit_ns = row->ns;
		}
	}
	return sum;
}

// Ends the sentence with who held it, and tells what that task did. Returns the wait that this is
// about, or NULL.
static const struct lock_wait *tell_holder(struct findings *findings, struct finding *finding,
					   const struct cause_sum *sum)
{
	const struct task_lock_waits *waits =
		lock_waits_find(lock_waits_of(findings->facts), finding->task);
	const struct lock_wait *wait = waits ? &waits->longest : NULL;

	if (!sum->culprit || sum->culprit_ns < sum->ns / 10) {
		TELL(findings, ".");
		return NULL;
	}
	finding->culprit = sum->culprit;
	TELL(findings, ", which %s held", TASK_TEXT(findings, sum->culprit));
	if (sum->culprit_ns < sum->ns - sum->ns / 100)
		TELL(findings, " for %s of that time",
		     phrase_percent(sum->culprit_ns, sum->ns).text);
	TELL(findings, ".");
	if (!wait || wait->holder != sum->culprit || strcmp(wait->lock, sum->detail) != 0)
		return NULL;

	struct phrase name = phrase_name(&findings->prose, wait->holder);
	bool shows_activity = wait->activity.cause != CAUSE_UNKNOWN;

	if (shows_activity) {
		TELL(findings, " The longest wait behind it took %s, and %s ",
		     format_duration(wait->ns).text, name.text);
		activity_say(&findings->prose, &wait->activity, wait->ns);
		TELL(findings, ".");
	}
	if (wait->release_site)
		TELL(findings, " %s released the lock in %s.", name.text, wait->release_site);
	else if (wait->site && !wait->activity.site)
		TELL(findings, " To see where it releases the lock, record with `--with +stacks`.");
	return shows_activity ? wait : NULL;
}

// The lock outranks its holder's own delay, unless the waiter suffers from that too.
static void explain_holder(struct findings *findings, struct finding *finding,
			   const struct lock_wait *wait)
{
	const struct task_marks *own = marks_of(findings, finding->task);

	if (wait->activity.cause == CAUSE_THROTTLED && own->explained_by[ABOUT_WAITS]) {
		finding->symptom_of = own->explained_by[ABOUT_WAITS];
		return;
	}
	if (wait->activity.cause == CAUSE_LOCK || own->explained_by[ABOUT_SLEEPS])
		return;
	findings_explain_causes(findings, wait->holder, CAUSE_BIT(wait->activity.cause),
				"lock_contention");
	ARRAY_EACH(other, findings->all)
		if (other->task == wait->holder && !other->symptom_of &&
		    !strcmp(other->kind, causes[wait->activity.cause]->name))
			other->symptom_of = "lock_contention";
}

static struct str remedy(struct findings *findings, const struct lock_wait *wait, const char *lock)
{
	if (lock_is_in_kernel(lock))
		return REMEDY(findings,
			      "Find the lock and its callers with `perf lock contention -a`.");
	if (wait && wait->activity.call)
		return REMEDY(findings,
			      "Release the lock before calling %s, or give the waiters a lock of "
			      "their own.",
			      wait->activity.call);
	return REMEDY(findings, "Do less while holding the lock, or split it.");
}

static void report(struct findings *findings, const struct problem *problem)
{
	const struct task *task = problem->worst;
	struct cause_sum sum =
		sum_on_lock(findings, task, sum_of(findings, task, CAUSE_BIT(CAUSE_LOCK)).detail);
	struct finding finding = finding_of("lock_contention", task, ABOUT_SLEEPS, problem->ns, 6);

	if (!is_worth_telling(findings, problem->ns, sum.max_ns) &&
	    !(prio_is_realtime(task->prio) && sum.max_ns >= LEAST_NS))
		return;

	bool is_interpreters = futexes_is_interpreter_lock(futexes_of(findings->facts), sum.detail);

	tell_victims(findings, problem);
	TELL(findings, " waited %s", format_duration(problem->ns).text);

	const struct task_lock_waits *waits = lock_waits_find(lock_waits_of(findings->facts), task);

	if (waits && waits->longest.site && !strcmp(waits->longest.lock, sum.detail))
		TELL(findings, " in %s", waits->longest.site);
	TELL(findings, " for %s",
	     is_interpreters ? "the interpreter's lock" : lock_phrase(sum.detail).text);

	const struct lock_wait *wait = tell_holder(findings, &finding, &sum);

	if (sum.is_inferred && finding.culprit)
		TELL(findings,
		     " A futex shows no holder, so that is the task that woke the waiter.");
	if (wait)
		explain_holder(findings, &finding, wait);
	finding.is_inferred = sum.is_inferred;
	finding.remedy = is_interpreters
				 ? REMEDY(findings, "Move the busy thread to another process, or "
						    "into code that releases that lock.")
				 : remedy(findings, wait, sum.detail);
	findings_add_at(findings, finding, wait ? wait->sleep_start_ns : sum.max_at_ns,
			wait ? wait->sleep_ns : sum.max_ns);
	findings_explain_causes(findings, task, CAUSE_BIT(CAUSE_LOCK), "lock_contention");
}

static void find_in_causes(struct findings *findings)
{
	CLEANUP(problems_deinit) struct problems problems = {0};
	bool has_events = trace_has(findings->model->trace, KIND(EV_LOCK_BEGIN));

	VICTIMS_EACH(task, findings) {
		const char *lock = sum_of(findings, task, CAUSE_BIT(CAUSE_LOCK)).detail;

		if (!lock ||
		    (lock_is_in_kernel(lock) && (has_events || task_is_kernel_thread(task))))
			continue;
		problems_add(
			&problems, findings,
			str_from(phrase_format("%d %s", lock[0] == '0' ? task->pid : 0, lock).text),
			task, sum_on_lock(findings, task, lock).ns);
	}
	ARRAY_EACH(problem, problems.all)
		report(findings, problem);
}

static void find_in_kernel(struct findings *findings, const struct latency_stats *stats)
{
	const struct task *task = slowest_task(stats);
	struct finding finding = finding_at_slowest("lock_contention", task, ABOUT_SLEEPS, stats);
	const struct lock_wait *wait = NULL;

	finding.cost_ns = stats->durations.sum;
	if (!is_worth_telling(findings, finding.cost_ns, finding.duration_ns) ||
	    (task && task_is_recorder(findings->model, task)))
		return;
	finding.rank = 2 * (double)finding.cost_ns;
	TELL(findings, "Contention for kernel locks of the type %s cost %s in %s wait%s",
	     stats->name->text.data, format_duration(finding.cost_ns).text,
	     format_count(stats->durations.count).text, plural(stats->durations.count));
	if (task) {
		struct cause_sum sum = sum_on_lock(findings, task, stats->name->text.data);

		TELL(findings, "; %s waited longest, %s, for such a lock",
		     TASK_TEXT(findings, task), format_duration(finding.duration_ns).text);
		wait = tell_holder(findings, &finding, &sum);
	} else {
		TELL(findings, ".");
	}
	if (wait)
		explain_holder(findings, &finding, wait);
	finding.remedy = remedy(findings, wait, stats->name->text.data);
	findings_add_with_latency(findings, finding, stats->name);
	if (task)
		findings_explain_causes(findings, task, CAUSE_BIT(CAUSE_LOCK), "lock_contention");
}

static void find(struct findings *findings)
{
	find_in_causes(findings);
	ARRAY_EACH(stats, slow_pairs_of(findings->facts)->by_name)
		if (stats->name->kind == PAIR_LOCK)
			find_in_kernel(findings, stats);
}

const struct finding_rule lock_contention_rule = {
	.kinds = {{"lock_contention", EVIDENCE_LOCKS, .least_ns = LEAST_NS}},
	.order = 30,
	.prepare = prepare,
	.find = find,
};
