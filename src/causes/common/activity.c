#include "causes/common/activity.h"

struct tally {
	int64_t ns, longest_ns;
	struct activity activity;
};

static int64_t overlap_ns(const struct segment *segment, int64_t from_ns, int64_t to_ns)
{
	return MAX(MIN(segment->end_ns, to_ns) - MAX(segment->start_ns, from_ns), 0);
}

static int64_t time_of_culprit(struct interval_log *log, const struct task *task,
			       const struct activity *activity, int64_t from_ns, int64_t to_ns)
{
	int64_t ns = 0;

	INTERVAL_LOG_EACH(each, log, task, from_ns, to_ns)
		for (size_t i = 0; i < each->segment_count; i++)
			if (each->segments[i].cause == activity->cause &&
			    each->segments[i].culprit == activity->culprit)
				accumulate(&ns, overlap_ns(&each->segments[i], from_ns, to_ns));
	return ns;
}

struct activity activity_between(struct interval_log *log, const struct task *task, int64_t from_ns,
				 int64_t to_ns)
{
	struct tally tallies[CAUSE_COUNT] = {0};
	size_t most = CAUSE_UNKNOWN;

	INTERVAL_LOG_EACH(each, log, task, from_ns, to_ns) {
		for (size_t i = 0; i < each->segment_count; i++) {
			const struct segment *segment = &each->segments[i];
			struct tally *tally = &tallies[segment->cause];
			int64_t ns = overlap_ns(segment, from_ns, to_ns);

			accumulate(&tally->ns, ns);
			if (ns <= tally->longest_ns)
				continue;
			tally->longest_ns = ns;
			tally->activity = (struct activity){
				.culprit = segment->culprit,
				.call = each->context.call ? each->context.call->text.data : NULL,
				.site = each->context.site,
				.culprit_prio = segment->culprit_prio,
				.prio = each->interval.prio,
			};
		}
	}
	if (task->state == TASK_RUNNING && task->since_ns < to_ns)
		accumulate(&tallies[CAUSE_RUNNING].ns, to_ns - MAX(task->since_ns, from_ns));
	for (size_t cause = 0; cause < CAUSE_COUNT; cause++)
		most = tallies[cause].ns > tallies[most].ns ? cause : most;

	if (tallies[most].ns < (to_ns - from_ns) / 4)
		return (struct activity){.cause = CAUSE_UNKNOWN};

	struct activity activity = tallies[most].activity;

	activity.cause = (uint8_t)most;
	activity.ns = tallies[most].ns;
	if (activity.culprit)
		activity.culprit_ns = time_of_culprit(log, task, &activity, from_ns, to_ns);
	return activity;
}

bool activity_is_inversion(const struct activity *holder, int64_t waiter_prio, int64_t wait_ns)
{
	return holder->cause == CAUSE_TASK && holder->culprit && holder->culprit_prio != NO_TAG &&
	       holder->prio != UNKNOWN && waiter_prio != UNKNOWN &&
	       waiter_prio < holder->culprit_prio && holder->culprit_prio <= holder->prio &&
	       holder->ns > wait_ns / 2 &&
	       (prio_is_realtime(waiter_prio) || holder->culprit_prio < holder->prio);
}

void activity_say(struct prose *prose, const struct activity *activity, int64_t whole_ns)
{
	const struct cause *cause = causes[activity->cause];

	SAY(prose, "spent %s ", phrase_part(activity->ns, whole_ns, "that").text);
	if (activity->call)
		SAY(prose, "in %s, ", activity->call);
	if (activity->culprit && cause->activity_with_culprit &&
	    activity->culprit_ns > activity->ns / 2)
		SAY(prose, cause->activity_with_culprit,
		    phrase_task(prose, activity->culprit).text);
	else
		SAY(prose, "%s", cause->activity);
	if (activity->site)
		SAY(prose, ", called from %s", activity->site);
}
