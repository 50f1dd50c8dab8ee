#include "causes/common/quota.h"

enum { FEW_SUSPECTS = 16 };
enum { KEPT_STOPS = 64, LEAST_ON_TIMER = 3, LEAST_ON_GRID = 5, LEAST_ON_FAST_TIMER = 8 };

// Tasks that come back this close together were released by one refill.
static const int64_t TOGETHER_NS = 500 * NS_PER_US;
static const int64_t IDLE_JITTER_NS = NS_PER_MS, BUSY_JITTER_NS = 6 * NS_PER_MS;

void quota_deinit(struct quota_group *group)
{
	free(group->stops.items);
	free(group->others.items);
}

void quota_add_stop(struct quota_group *group, struct stop stop)
{
	bool is_full = group->stops.count == KEPT_STOPS;

	group->has_idled |= stop.kind == STOP_IDLED;
	if (stop.is_cut)
		return;
	stop.group_run_ns = group->run_ns;
	if (group->stops.count) {
		struct stop *last = &group->stops.items[group->stops.count - 1];

		if (stop.start_ns < last->end_ns || stop.end_ns - last->end_ns < TOGETHER_NS) {
			last->kind = MIN(last->kind, stop.kind);
			return;
		}
	}
	group->long_stops += !is_full && stop.kind != STOP_IN_IDLE;
	if (!is_full && (stop.kind != STOP_LONG || stop.timer))
		ARRAY_PUSH(group->stops, stop);
	else if (!is_full && group->others.count < KEPT_STOPS)
		ARRAY_PUSH(group->others, stop);
}

// The stop whose timer most others share, or NULL.
static const struct stop *commonest_timer(const struct quota_group *group, int64_t *count)
{
	const struct stop *best = NULL;

	*count = 0;
	ARRAY_EACH(stop, group->stops) {
		int64_t alike = 0;

		ARRAY_EACH(other, group->stops)
			alike += other->timer == stop->timer && other->kind != STOP_IN_IDLE;
		if (stop->timer && alike > *count) {
			best = stop;
			*count = alike;
		}
	}
	return best;
}

// How many more stops must agree, so that chance passes no more often among all the suspects than
// among a few. Some stops may disagree, so each further one only about halves the chance.
static int64_t extra_stops(size_t suspects)
{
	int64_t extra = 0;

	for (suspects /= FEW_SUSPECTS; suspects; suspects /= 2)
		extra++;
	return extra;
}

static void judge_timer(struct quota_group *group, int64_t extra)
{
	int64_t count, period_ns = INT64_MAX;
	const struct stop *example = commonest_timer(group, &count);

	if (!example ||
	    count < (example->is_period_timer ? 2 - group->has_idled : LEAST_ON_TIMER) + extra ||
	    2 * count <= group->long_stops)
		return;
	ARRAY_EACH(stop, group->stops)
		if (stop->timer == example->timer)
			period_ns = MIN(period_ns, stop->timer_interval_ns);
	// Many waits end soon after a fast timer by chance.
	if (!group->has_idled && quota_slack_ns(period_ns) > period_ns / 4 &&
	    (count < LEAST_ON_FAST_TIMER + extra || 4 * count < 3 * group->long_stops))
		return;
	group->has_timer = true;
	group->is_timer_named = example->is_period_timer;
	// An interval longer than the kernel allows a period to be is that of a first expiry.
	if (period_ns <= NS_PER_S + NS_PER_S / 100)
		group->grid = (struct grid){period_ns, example->timer_ns, (size_t)count};
}

static struct grid fit(const struct quota_group *group, enum stop_kind kind, int64_t jitter_ns)
{
	int64_t ends_ns[KEPT_STOPS];
	size_t count = 0;

	ARRAY_EACH(stop, group->stops)
		if (stop->kind == kind)
			ends_ns[count++] = stop->end_ns;
	return count > 2 ? grid_fit(ends_ns, count, jitter_ns)
			 : (struct grid){.period_ns = UNKNOWN};
}

static int compare_moments(const void *left, const void *right)
{
	return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

// On a CPU that is busy at times, only some stops end in idle. Others of a like length then count.
static struct grid fit_returns(const struct quota_group *group)
{
	enum { LEAST_RETURNS = 4 };
	int64_t returns_ns[2 * KEPT_STOPS], shortest_ns = INT64_MAX;
	size_t count = 0, distinct = 0;

	ARRAY_EACH(stop, group->stops)
		if (stop->kind == STOP_IDLED)
			shortest_ns = MIN(shortest_ns, stop->return_ns - stop->start_ns);
	for (size_t i = 0; i < group->stops.count + group->others.count; i++) {
		const struct stop *stop = i < group->stops.count
						  ? &group->stops.items[i]
						  : &group->others.items[i - group->stops.count];

		if (stop->return_ns - stop->start_ns >= shortest_ns / 2)
			returns_ns[count++] = stop->return_ns;
	}
	sort_items(returns_ns, count, sizeof(*returns_ns), compare_moments);
	for (size_t i = 0; i < count; i++)
		if (!distinct || returns_ns[i] - returns_ns[distinct - 1] > BUSY_JITTER_NS)
			returns_ns[distinct++] = returns_ns[i];
	return distinct >= LEAST_RETURNS ? grid_fit(returns_ns, distinct, BUSY_JITTER_NS)
					 : (struct grid){.period_ns = UNKNOWN};
}

// What the group ran in a period, over the returns after which it was stopped again before the next
// refill. The kernel notices an overrun only at a tick, and takes it from the following periods, so
// only the mean is right.
static int64_t estimate_quota(const struct quota_group *group)
{
	int64_t period_ns = group->grid.period_ns, run_ns = 0, periods = 0;

	for (size_t i = 1; period_ns != UNKNOWN && i < group->stops.count; i++) {
		const struct stop *stop = &group->stops.items[i];
		int64_t steps = grid_steps(period_ns, MAX(stop->return_ns - stop[-1].return_ns, 0));

		if (steps && stop->start_ns - stop[-1].return_ns < period_ns) {
			accumulate(&run_ns, stop->group_run_ns - stop[-1].group_run_ns);
			accumulate(&periods, steps);
		}
	}
	return run_ns && periods ? run_ns / periods : UNKNOWN;
}

bool quota_is_suspect(const struct quota_group *group)
{
	return !group->has_idled && group->stops.count > 1;
}

void quota_judge(struct quota_group *group, size_t suspects)
{
	int64_t extra = group->has_idled ? 0 : extra_stops(suspects);

	group->grid.period_ns = UNKNOWN;
	judge_timer(group, extra);
	if (group->grid.period_ns == UNKNOWN && group->has_idled)
		group->grid = fit(group, STOP_IDLED, IDLE_JITTER_NS);
	if (group->grid.period_ns == UNKNOWN && group->has_idled)
		group->grid = fit_returns(group);
	if (group->grid.period_ns == UNKNOWN) {
		struct grid grid = fit(group, STOP_UNFAIR, BUSY_JITTER_NS);

		if ((int64_t)grid.moments >= LEAST_ON_GRID + extra &&
		    2 * (int64_t)grid.moments > group->long_stops)
			group->grid = grid;
	}
	group->is_throttled = group->has_idled || group->grid.period_ns != UNKNOWN;
	group->quota_ns = estimate_quota(group);
}

int64_t quota_round_ns(int64_t ns)
{
	int64_t unit = 1;

	while (ns / unit >= 100)
		unit *= 10;
	return grid_steps(unit, ns) * unit;
}

void quota_say_evidence(struct prose *prose, const struct quota_group *group)
{
	bool has_grid = group->grid.period_ns != UNKNOWN;

	if (group->has_idled)
		SAY(prose, "it was runnable while its CPU idled%s", has_grid ? ", and " : "");
	if (!has_grid)
		return;
	SAY(prose, "%s%zu wait%s ended ", group->stops.count == KEPT_STOPS ? "at least " : "",
	    group->grid.moments, plural((int64_t)group->grid.moments));
	if (group->has_timer)
		SAY(prose, "right after %s, which fires every %s",
		    group->is_timer_named ? "the quota's timer" : "one timer",
		    phrase_exactly(quota_round_ns(group->grid.period_ns)).text);
	else
		SAY(prose, "on a %s boundary",
		    phrase_exactly(quota_round_ns(group->grid.period_ns)).text);
}
