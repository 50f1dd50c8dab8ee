// A periodic task whose work was late or never done.
#include "causes/common/periodic.h"
#include "causes/common/victims.h"
#include "facts/timers.h"
#include "model/subject.h"

// A normal task that wakes less often than this merely polls.
static const int64_t LONGEST_PERIOD_NS = 100 * NS_PER_MS;

static void prepare(struct facts *facts)
{
	periodic_of(facts);
}

// A stream that a peer paces has no deadline of its own, unless its priority says so.
static bool cares(struct findings *findings, const struct periodic_task *own)
{
	const struct model *model = findings->model;

	if (task_is_kernel_thread(own->task))
		return false;
	if (prio_is_realtime(own->prio))
		return true;
	return own->is_timed && own->period_ns <= LONGEST_PERIOD_NS &&
	       (!model->subject || task_is_subject(model, own->task)) &&
	       (own->misses > own->activations / 100 || own->responses.max >= LONG_STALL_NS);
}

// The cause and culprit that took most of the late time.
static struct work_part main_part(const struct periodic_task *own)
{
	enum { MOST_EXAMINED = 256 };
	struct work_part most = {0};

	for (size_t i = 0; i < MIN(own->late_ones.count, MOST_EXAMINED); i++) {
		struct work_part part = own->late_ones.items[i].largest;

		part.ns = 0;
		ARRAY_EACH(miss, own->late_ones)
			if (miss->largest.cause == part.cause &&
			    miss->largest.culprit == part.culprit)
				accumulate(&part.ns, miss->largest.ns);
		most = part.ns > most.ns ? part : most;
	}
	return most;
}

static struct str remedy(struct findings *findings, const struct periodic_task *own,
			 struct work_part part)
{
	if (part.cause == CAUSE_RUNNING)
		return REMEDY(findings,
			      "Its own work is too long for its period; find it with `coresift "
			      "profile --task %d`.",
			      own->task->tid);
	if (part.cause == CAUSE_RT_THROTTLED && own->prio != UNKNOWN && own->prio < 0)
		return REMEDY(
			findings,
			"Give it more runtime in each period; `chrt -p %d` shows what it has.",
			own->task->tid);
	if (part.cause == CAUSE_TASK && part.culprit)
		return REMEDY(findings,
			      "Put it above that task with `chrt -f -p PRIORITY %d`, or move that "
			      "one away with `taskset -cp CPUS %d`.",
			      own->task->tid, part.culprit->tid);
	return REMEDY(findings,
		      "Remove that delay; `coresift why --task %d --at @%s` explains the worst.",
		      own->task->tid, format_time(own->max_at_ns).text);
}

static void report(struct findings *findings, const struct problem *problem)
{
	const struct periodic_task *own =
		periodic_find(periodic_of(findings->facts), problem->worst);
	struct work_part part = main_part(own);
	const struct cause *cause = causes[part.cause];
	enum aspect aspect = part.cause == CAUSE_RUNNING ? ABOUT_RUNS : ABOUT_WAITS;
	// A normal task that overruns by its own work may only be pacing itself.
	double weight = part.cause == CAUSE_RUNNING && !prio_is_realtime(own->prio) ? 3 : 16;
	struct finding finding =
		finding_of("deadline_miss", own->task, aspect, problem->ns, weight);
	const struct task_marks *marks = marks_of(findings, own->task);

	// A cause that has a finding of its own comes first.
	for (size_t i = 0; part.cause != CAUSE_TASK && i < ASPECT_COUNT; i++)
		finding.symptom_of =
			finding.symptom_of ? finding.symptom_of : marks->explained_by[i];
	TELL(findings, "%s missed %s of its %s deadlines, and spent most of the late time ",
	     TASK_TEXT(findings, own->task), format_count(own->misses).text,
	     format_count(own->activations + own->misses - own->late).text);
	if (part.culprit && cause->activity_with_culprit) {
		finding.culprit = part.culprit;
		TELL(findings, cause->activity_with_culprit, TASK_TEXT(findings, part.culprit));
	} else {
		TELL(findings, "%s", cause->activity);
	}
	TELL(findings, ". Its period is %s, and its worst response took %s",
	     format_duration(own->period_ns).text, format_duration(own->responses.max).text);
	if (problem->victims > 1)
		TELL(findings, "; %zu other task%s of that name missed some too",
		     problem->victims - 1, plural((int64_t)problem->victims - 1));
	TELL(findings, ".");
	finding.is_inferred = !own->is_exact;
	if (finding.is_inferred)
		TELL(findings, " The period is that of its wakeups%s.",
		     timers_of(findings->facts)->by_address.count
			     ? ""
			     : "; to have its timers, record with `coresift record --with causes`");
	finding.remedy = remedy(findings, own, part);
	finding.start_ns = own->max_at_ns;
	finding.duration_ns = own->responses.max;
	findings_add(findings, finding, "deadlines",
		     phrase_format("--task %d", own->task->tid).text);
	findings_explain(findings, own->task, aspect, "deadline_miss");
}

static void find(struct findings *findings)
{
	CLEANUP(problems_deinit) struct problems problems = {0};

	VICTIMS_EACH(task, findings) {
		const struct periodic_task *own = periodic_find(periodic_of(findings->facts), task);
		int64_t late_ns = 0;

		if (!own || !own->late_ones.count || !cares(findings, own))
			continue;
		ARRAY_EACH(miss, own->late_ones)
			accumulate(&late_ns, miss->response_ns);

		size_t cause = main_part(own).cause;

		// Without its timers, a task that sleeps until another has work for it may have had
		// no release meanwhile, like a compositor between frames.
		if (cause != CAUSE_UNKNOWN && (cause != CAUSE_PEER || own->is_exact))
			problems_add(&problems, findings, str_from(name_stem(task).text), task,
				     late_ns);
	}
	ARRAY_EACH(problem, problems.all)
		report(findings, problem);
}

const struct finding_rule deadline_miss_rule = {
	.kinds = {{"deadline_miss", EVIDENCE_WAITS}},
	.order = 70,
	.needs_switches = true,
	.prepare = prepare,
	.find = find,
};
