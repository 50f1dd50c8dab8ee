#include "analyses/why/history.h"

#include "analyses/why/stalls.h"

enum { LONGEST_CHAIN = 16 };

static void drop_short_episodes(struct history *history)
{
	size_t kept = 0;

	history->shortest_ns = add_saturating(history->shortest_ns, history->shortest_ns + 1000);
	ARRAY_EACH(episode, history->episodes)
		if (history_wants(history, episode->start_ns, episode->end_ns))
			history->episodes.items[kept++] = *episode;
	history->episodes.count = kept;
}

void history_add(struct history *history, const struct episode *episode)
{
	ARRAY_PUSH(history->episodes, *episode);
	if (history->episodes.count < history->limit)
		return;
	while (history->episodes.count > history->limit / 2)
		drop_short_episodes(history);
}

static int64_t overlap_ns(const struct episode *a, const struct episode *b)
{
	return MAX(MIN(a->end_ns, b->end_ns) - MAX(a->start_ns, b->start_ns), 0);
}

static int64_t length_ns(const struct episode *episode)
{
	return episode->end_ns - episode->start_ns;
}

static void link_add(struct link *link, const struct episode *episode, const struct episode *during)
{
	int64_t ns = overlap_ns(episode, during);

	if (!link->episodes++)
		link->first_ns = MAX(episode->start_ns, during->start_ns);
	accumulate(&link->state_ns, ns);
	if (ns <= length_ns(&link->episode))
		return;
	link->episode = *episode;
	link->episode.start_ns = MAX(episode->start_ns, during->start_ns);
	link->episode.end_ns = link->episode.start_ns + ns;
}

// Names the syscall that the task was in for half of the time or more, if there is one.
static void find_call(const struct history *history, const struct episode *during,
		      struct link *link)
{
	ARRAY(int64_t) totals = {0};

	ARRAY_EACH(each, history->episodes) {
		if (!each->is_call || each->task != link->episode.task)
			continue;

		int64_t *total_ns = &ARRAY_AT(totals, each->call->index);

		accumulate(total_ns, overlap_ns(each, during));
		if (*total_ns > link->call_ns && *total_ns >= link->during_ns / 2) {
			link->call = each->call;
			link->call_ns = *total_ns;
		}
	}
	free(totals.items);
}

static struct link activity_of(const struct history *history, const struct task *task,
			       const struct episode *during)
{
	struct link by_state[TASK_STATE_COUNT] = {0}, *most = &by_state[TASK_UNKNOWN];
	int64_t known_ns = 0;

	ARRAY_EACH(each, history->episodes)
		if (each->task == task && !each->is_call && each->state != TASK_UNKNOWN &&
		    overlap_ns(each, during))
			link_add(&by_state[each->state], each, during);
	for (struct link *link = by_state; link < by_state + TASK_UNKNOWN; link++) {
		accumulate(&known_ns, link->state_ns);
		if (link->state_ns > most->state_ns)
			most = link;
	}
	if (length_ns(during) - known_ns > most->state_ns || !most->state_ns) {
		most = &by_state[TASK_UNKNOWN];
		*most = (struct link){.episode = {task, .state = TASK_UNKNOWN, .cpu = NO_ID},
				      .first_ns = during->start_ns,
				      .state_ns = length_ns(during) - known_ns};
	}
	most->during_ns = length_ns(during);
	find_call(history, during, most);
	return *most;
}

// Whoever ran longest, during a wait, on the CPU that ended it.
static void add_holder(const struct history *history, struct episode wait, chain *links)
{
	ARRAY(int64_t) totals = {0};
	struct link link = {LINK_HOLDER, .during_ns = length_ns(&wait)};
	const struct task *holder = NULL;

	ARRAY_EACH(each, history->episodes) {
		if (each->is_call || each->state != TASK_RUNNING || each->cpu != wait.cpu)
			continue;
		accumulate(&ARRAY_AT(totals, each->task->index), overlap_ns(each, &wait));
		if (totals.items[each->task->index] > (holder ? totals.items[holder->index] : 0))
			holder = each->task;
	}
	free(totals.items);
	if (!holder || wait.cpu == NO_ID)
		return;
	ARRAY_EACH(each, history->episodes)
		if (each->task == holder && !each->is_call && each->state == TASK_RUNNING &&
		    each->cpu == wait.cpu && overlap_ns(each, &wait))
			link_add(&link, each, &wait);
	ARRAY_PUSH(*links, link);
}

void history_follow(const struct history *history, const struct episode *stall, chain *links)
{
	struct episode last = *stall;

	ARRAY_PUSH(*links, (struct link){.episode = *stall,
					 .first_ns = stall->start_ns,
					 .state_ns = length_ns(stall),
					 .episodes = 1});
	while (state_is_rest(last.state) && last.waker.known && links->count < LONGEST_CHAIN) {
		if (waker_is_interrupt(&last.waker)) {
			ARRAY_PUSH(*links, (struct link){LINK_INTERRUPT, last});
			return;
		}
		if (!last.waker.task)
			return;

		struct link link = activity_of(history, last.waker.task, &last);

		ARRAY_PUSH(*links, link);
		last = link.episode;
		if (last.state == TASK_WAITING)
			add_holder(history, last, links);
	}
}
