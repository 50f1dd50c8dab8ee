#include "analyses/why/chain.h"

#include "causes/common/activity.h"

enum { LONGEST_CHAIN = 16 };

static int64_t overlap_ns(int64_t start_ns, int64_t end_ns, const struct interval *during)
{
	return MAX(MIN(end_ns, during->end_ns) - MAX(start_ns, during->start_ns), 0);
}

static void link_add(struct link *link, const struct logged_interval *logged,
		     const struct interval *during)
{
	const struct interval *interval = &logged->interval;
	int64_t ns = overlap_ns(interval->start_ns, interval->end_ns, during);

	if (!link->intervals++)
		link->first_ns = MAX(interval->start_ns, during->start_ns);
	accumulate(&link->state_ns, ns);
	if (ns <= interval_ns(&link->interval))
		return;
	link->interval = *interval;
	link->context = logged->context;
	link->interval.start_ns = MAX(interval->start_ns, during->start_ns);
	link->interval.end_ns = link->interval.start_ns + ns;
}

// Names the syscall that the task was in for half of the time or more, if there is one.
static void find_call(const call_list *calls, const struct interval *during, struct link *link)
{
	ARRAY(int64_t) totals = {0};

	ARRAY_EACH(call, *calls) {
		if (call->task->index != link->interval.task->index)
			continue;

		int64_t *total_ns = &ARRAY_AT(totals, call->name->index);

		accumulate(total_ns, overlap_ns(call->start_ns, call->end_ns, during));
		if (*total_ns > link->call_ns && *total_ns >= link->during_ns / 2) {
			link->call = call->name;
			link->call_ns = *total_ns;
		}
	}
	free(totals.items);
}

static struct link link_of(struct interval_log *log, const struct task *task,
			   const struct interval *during)
{
	struct link by_state[TASK_STATE_COUNT] = {0}, *most = &by_state[TASK_UNKNOWN];
	int64_t known_ns = 0;

	INTERVAL_LOG_EACH(each, log, task, during->start_ns, during->end_ns)
		if (each->interval.state != TASK_UNKNOWN)
			link_add(&by_state[each->interval.state], each, during);
	for (struct link *link = by_state; link < by_state + TASK_UNKNOWN; link++) {
		accumulate(&known_ns, link->state_ns);
		if (link->state_ns > most->state_ns)
			most = link;
	}
	if (interval_ns(during) - known_ns > most->state_ns || !most->state_ns) {
		most = &by_state[TASK_UNKNOWN];
		*most = (struct link){
			.interval = {.task = task, .state = TASK_UNKNOWN, .cpu = NO_ID},
			.first_ns = during->start_ns,
			.state_ns = interval_ns(during) - known_ns};
	}
	most->during_ns = interval_ns(during);
	return *most;
}

static void add_culprit(struct interval_log *log, const struct interval *wait, chain *links)
{
	struct activity activity = activity_between(log, wait->task, wait->start_ns, wait->end_ns);
	struct link link = {.kind = LINK_CULPRIT, .during_ns = interval_ns(wait)};

	if (activity.cause != CAUSE_TASK || !activity.culprit)
		return;
	INTERVAL_LOG_EACH(each, log, activity.culprit, wait->start_ns, wait->end_ns)
		if (each->interval.state == TASK_RUNNING)
			link_add(&link, each, wait);
	link.state_ns = activity.culprit_ns;
	if (link.interval.task)
		ARRAY_PUSH(*links, link);
}

void chain_follow(struct interval_log *log, const call_list *calls, const struct interval *stall,
		  const struct sleep_context *context, chain *links)
{
	struct link last = {.interval = *stall,
			    .context = *context,
			    .first_ns = stall->start_ns,
			    .state_ns = interval_ns(stall),
			    .intervals = 1};

	ARRAY_PUSH(*links, last);
	while (state_is_sleep(last.interval.state) && last.interval.waker.known &&
	       !last.interval.open && links->count < LONGEST_CHAIN) {
		struct interval sleep = last.interval;

		if (waker_is_interrupt(&sleep.waker)) {
			ARRAY_PUSH(*links, (struct link){LINK_INTERRUPT, sleep, last.context});
			return;
		}
		if (!sleep.waker.task)
			return;
		last = link_of(log, sleep.waker.task, &sleep);
		find_call(calls, &sleep, &last);
		ARRAY_PUSH(*links, last);
		if (last.interval.state == TASK_WAITING)
			add_culprit(log, &last.interval, links);
	}
}
