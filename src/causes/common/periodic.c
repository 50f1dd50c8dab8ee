#include "causes/common/periodic.h"

#include "causes/common/grid.h"
#include "causes/common/period.h"

enum { MOST_MISSES = 1 << 17, MOST_POINTS = 512 };

enum { CONVINCING_ACTIVATIONS = 32 };

// Of one activation, while the task has shown no period.
enum { MOST_EARLY_CALLS = 32 };

// A task that has shown no period in so many tries is looked at only now and then.
enum { PATIENT_TRIES = 32, PASSED_OVER = 8 * KEPT_ACTIVATIONS };

static const int64_t SHORTEST_SLEEP_NS = 100 * NS_PER_US;

int64_t periodic_deadline_ns(const struct periodic *self, const struct periodic_task *own)
{
	if (self->request.deadline_ns)
		return self->request.deadline_ns;
	return known_if(!own->is_relative || self->request.period_ns, own->period_ns);
}

static void add_point(struct periodic_task *own, struct response point)
{
	struct response *points = own->series.items;

	if ((own->activations - 1) % own->series_stride) {
		if (point.response_ns > points[own->series.count - 1].response_ns)
			points[own->series.count - 1] = point;
		return;
	}
	if (own->series.count == MOST_POINTS) {
		for (size_t i = 0; i < MOST_POINTS / 2; i++)
			points[i] = points[2 * i + (points[2 * i + 1].response_ns >
						    points[2 * i].response_ns)];
		own->series.count /= 2;
		own->series_stride *= 2;
	}
	ARRAY_PUSH(own->series, point);
}

// `steps` is how many periods later the next release came, or 0 if that is not known.
static void count_activation(struct periodic *self, struct periodic_task *own,
			     const struct activation *done, int64_t steps)
{
	int64_t response_ns = done->end_ns - done->release_ns;
	int64_t deadline_ns = periodic_deadline_ns(self, own);
	bool is_late = deadline_ns != UNKNOWN && response_ns > deadline_ns;

	if (!filter_has_time(self->filter, done->release_ns) || response_ns < 0 ||
	    (done->is_cut && !is_late))
		return;
	own->activations++;
	if (response_ns > own->responses.max || !own->responses.count)
		own->max_at_ns = done->release_ns;
	histogram_add(&own->responses, response_ns);
	if (done->first_run_ns != UNKNOWN)
		histogram_add(&own->latencies, MAX(done->first_run_ns - done->release_ns, 0));
	if (self->request.keeps_series)
		add_point(own, (struct response){done->release_ns, response_ns});
	if (response_ns <= own->period_ns && !is_late)
		return;

	int64_t passed = response_ns / own->period_ns;
	int64_t skipped = own->is_relative ? 0
			  : steps          ? MIN(steps - 1, passed)
					   : MAX(passed - 1, 0);

	// A deadline beyond the period lets releases queue, and only syscalls show that none did.
	if (!is_late) {
		accumulate(&own->misses, done->call ? skipped : 0);
		return;
	}
	own->late++;
	accumulate(&own->misses, 1 + skipped);
	if (self->kept_misses++ < MOST_MISSES)
		ARRAY_PUSH(own->late_ones,
			   (struct miss){done->release_ns, response_ns, skipped, done->largest});
}

// Unless the task returns to its grid, a sleep for something else was no step of the activation.
static void end_at_first_sleep(struct activation *done)
{
	done->is_cut &= done->end_ns == done->first_sleep_ns;
	done->end_ns = done->first_sleep_ns;
}

static void judge(struct periodic *self, struct periodic_task *own, struct activation *done,
		  struct activation *next)
{
	if (next->follows_cut || next->kind != done->kind ||
	    !(own->is_relative ||
	      is_on_grid(own->period_ns, MAX(next->release_ns - done->release_ns, 0))))
		end_at_first_sleep(done);
	if (next->follows_cut) {
		count_activation(self, own, done, 0);
		return;
	}

	bool overran = done->end_ns - done->release_ns > own->period_ns;

	// A timer that was due already wakes its task at once.
	if (overran && !own->is_relative && !next->is_exact && next->sleep_ns < SHORTEST_SLEEP_NS)
		next->release_ns = MIN(done->release_ns + own->period_ns, next->release_ns);

	int64_t gap_ns = MAX(next->release_ns - done->release_ns, 0);
	int64_t steps = grid_steps(own->period_ns, gap_ns);

	if (is_on_grid(own->period_ns, gap_ns)) {
		own->on_grid++;
		accumulate(&own->grid_ns, gap_ns);
		own->grid_steps += steps;
		own->period_ns =
			self->request.period_ns ? own->period_ns : own->grid_ns / own->grid_steps;
	} else {
		own->off_grid++;
		own->lost_grid += overran;
		own->like_sleeps += own->is_relative && next->kind == BY_TIMER &&
				    is_on_grid(MAX(done->sleep_ns, 1), next->sleep_ns);
	}
	count_activation(self, own, done, MAX(steps, 1));
}

// Judges the activations that `rest` holds before its last, and leaves it as that last.
static void judge_catch_ups(struct periodic *self, struct periodic_task *own,
			    struct activation *rest, const struct prompt_call *calls)
{
	int64_t release_ns = rest->release_ns, period_ns = own->period_ns;

	if (rest->end_ns - release_ns < period_ns && !rest->is_cut)
		own->usual_calls = rest->prompt_calls;
	if (!rest->prompt_calls || own->is_relative)
		return;
	catch_ups_find((struct prompt_calls){calls, rest->prompt_calls, own->usual_calls,
					     rest->call_traits & CALL_SLEEPS},
		       release_ns, period_ns, period_ns / (rest->is_exact ? 100 : 10),
		       &self->catch_ups);
	ARRAY_EACH(catch_up, self->catch_ups) {
		struct activation done = *rest;

		done.end_ns = done.first_sleep_ns = rest->first_run_ns = catch_up->at_ns;
		done.is_cut = rest->follows_cut = false;
		rest->release_ns = release_ns + catch_up->steps * period_ns;
		rest->is_exact = true;
		if (rest->first_sleep_ns < catch_up->at_ns)
			rest->first_sleep_ns = rest->end_ns;
		judge(self, own, &done, rest);
	}
}

static void forget_oldest(struct periodic_task *own, size_t count)
{
	size_t calls = 0;

	for (size_t i = 0; i < count; i++)
		calls += own->kept.items[i].prompt_calls;
	own->kept.count -= count;
	memmove(own->kept.items, own->kept.items + count,
		own->kept.count * sizeof(*own->kept.items));
	own->prompt_calls.count -= calls;
	if (calls)
		memmove(own->prompt_calls.items, own->prompt_calls.items + calls,
			own->prompt_calls.count * sizeof(*own->prompt_calls.items));
}

// Leaves only the latest, which awaits the next release.
static void judge_kept(struct periodic *self, struct periodic_task *own)
{
	struct activation *kept = own->kept.items;

	for (size_t i = 0, calls = 0; i + 1 < own->kept.count; calls += kept[i++].prompt_calls) {
		// What came before the first release on the grid was the task's start-up.
		if (!own->on_grid && !own->is_relative && !self->request.period_ns &&
		    !is_on_grid(own->period_ns,
				MAX(kept[i + 1].release_ns - kept[i].release_ns, 0)))
			continue;
		judge_catch_ups(self, own, &kept[i],
				kept[i].prompt_calls ? own->prompt_calls.items + calls : NULL);
		judge(self, own, &kept[i], &kept[i + 1]);
	}
	forget_oldest(own, own->kept.count - 1);
}

// It is already in its place.
static void add_activation(struct periodic *self, struct periodic_task *own)
{
	own->kept.count++;
	if (own->period_ns || (own->kept.count == KEPT_ACTIVATIONS && period_find(self, own))) {
		judge_kept(self, own);
	} else if (own->kept.count == KEPT_ACTIVATIONS) {
		bool is_patient = ++own->failures < PATIENT_TRIES;

		own->to_pass_over = is_patient ? 0 : PASSED_OVER;
		forget_oldest(own, is_patient ? KEPT_ACTIVATIONS / 2 : KEPT_ACTIVATIONS);
	}
}

static struct activation *latest_of(const struct periodic_task *own)
{
	return own->kept.count ? &own->kept.items[own->kept.count - 1] : NULL;
}

// A task that timers release may also wait for input or a peer in the course of an activation.
// Given a period, so may one that those release.
static bool is_release(const struct periodic *self, struct periodic_task *own,
		       const struct activation *next)
{
	enum { ESTABLISHED = 2 };
	const struct activation *last = latest_of(own);

	if (last && next->kind != BY_TIMER &&
	    next->release_ns - last->release_ns < self->request.period_ns / 2 &&
	    filter_chooses_tasks(self->filter))
		return false;
	own->by_kind[next->kind]++;
	for (size_t better = 0; better < next->kind; better++)
		if (own->by_kind[better] >= MAX(ESTABLISHED, own->by_kind[next->kind] / 4))
			return false;
	own->is_timed = next->kind == BY_TIMER;
	own->is_exact |= next->is_exact;
	return true;
}

// Whether a sleep that ended in no release was a step of the latest activation. It was not if the
// task was back where it waits for work, as an event loop is, or had turned to something else.
static bool is_step(const struct periodic_task *own, const struct activation *last,
		    const struct activation *next)
{
	enum { LONGEST_IN_PERIODS = 16 };
	int64_t period_ns = MAX(own->period_ns, last->sleep_ns);

	if (next->follows_cut || next->sleep_ns / LONGEST_IN_PERIODS > period_ns)
		return false;
	if (!next->call)
		return last->is_exact || next->sleep_ns <= period_ns;
	return next->call != last->call || !(next->call_traits & (CALL_POLLS | CALL_FUTEX));
}

static void add_step(struct activation *last, struct activation *next, const struct work *work)
{
	if (next->sleep_ns > MAX(last->largest.ns, next->largest.ns))
		next->largest = (struct work_part){work->peer, next->sleep_ns, work->woken_by};
	last->largest = next->largest.ns > last->largest.ns ? next->largest : last->largest;
	last->end_ns = next->end_ns;
	last->is_cut = next->is_cut;
}

// A futex call that does not sleep is nearly always a wake.
static void add_prompt_calls(struct periodic_task *own, const struct work *work)
{
	struct activation *last = latest_of(own);

	if (!last || last->call_traits & CALL_FUTEX)
		return;
	ARRAY_EACH(call, work->prompt_calls) {
		if (call->name == last->call &&
		    (own->period_ns || last->prompt_calls < MOST_EARLY_CALLS)) {
			ARRAY_PUSH(own->prompt_calls, *call);
			last->prompt_calls++;
		}
	}
}

// Without the context of a wake, an interrupt seems to be a peer whenever it finds the CPU busy.
static enum release_kind kind_of(const struct work *work)
{
	if (work->woken_by == CAUSE_TIMER)
		return BY_TIMER;
	return work->woken_by == CAUSE_INPUT || work->is_inferred ? BY_INPUT : BY_PEER;
}

// Whether the trace seems only to lack the expiry: the sleep is like the last, and ends on the
// grid.
static bool lacks_timer(const struct periodic_task *own, const struct activation *last,
			const struct activation *next)
{
	return last && last->kind == BY_TIMER && next->kind == BY_INPUT &&
	       next->call == last->call &&
	       (own->period_ns
			? is_on_grid(own->period_ns, MAX(next->release_ns - last->release_ns, 0))
			: next->call && last->is_exact && next->sleep_ns > last->sleep_ns / 2);
}

static void on_work(void *context, const struct work *work)
{
	struct periodic *self = context;
	struct periodic_task **slot = &ARRAY_AT(self->by_task, work->task->index);

	if (!*slot) {
		if (!self->request.wants_all && work->woken_by != CAUSE_TIMER &&
		    !prio_is_realtime(work->prio))
			return;
		*slot = ARENA_NEW(&self->arena, struct periodic_task);
		(*slot)->task = work->task->original;
		self->followed_tasks++;
	}

	struct periodic_task *own = *slot;
	bool follows_cut = own->is_cut || work->woken_by == CAUSE_UNKNOWN;

	own->is_cut = work->is_cut || work->woken_by == CAUSE_UNKNOWN;
	if (work->woken_by == CAUSE_UNKNOWN || (own->to_pass_over && own->to_pass_over--))
		return;

	ARRAY_RESERVE(own->kept, own->kept.count + 1);

	struct activation *last = latest_of(own), *next = &own->kept.items[own->kept.count];

	*next = (struct activation){
		.release_ns = work->due_ns != UNKNOWN ? work->due_ns : work->start_ns,
		.first_run_ns = known_if(!work->hides_latency, work->first_run_ns),
		.end_ns = work->end_ns,
		.first_sleep_ns = work->end_ns,
		.sleep_ns = work->sleep_ns,
		.largest = work_largest_part(work),
		.call = work->call,
		.call_traits = work->call_traits,
		.kind = kind_of(work),
		.is_exact = work->due_ns != UNKNOWN,
		.was_relative = work->was_relative,
		.is_cut = work->is_cut,
		.follows_cut = follows_cut,
	};
	if (lacks_timer(own, last, next))
		next->kind = BY_TIMER;
	own->prio = work->prio;
	own->has_ended = work->ends_life;
	if (is_release(self, own, next)) {
		own->is_between = false;
		add_activation(self, own);
	} else if (last && !own->is_between && is_step(own, last, next)) {
		add_step(last, next, work);
	} else {
		own->is_between = true;
		return;
	}
	add_prompt_calls(own, work);
}

// What ends a task's life is not one more activation, unless it was late before it began.
static void judge_last(struct periodic *self, struct periodic_task *own)
{
	struct activation *last = own->kept.items;

	judge_catch_ups(self, own, last, own->prompt_calls.items);
	end_at_first_sleep(last);
	if (!last->is_cut || !own->has_ended ||
	    (last->first_run_ns != UNKNOWN &&
	     last->first_run_ns - last->release_ns > periodic_deadline_ns(self, own)))
		count_activation(self, own, last, 0);
}

// It has no grid after all, so it skipped nothing, and was late only for a deadline that it was
// given.
static void make_relative(const struct periodic *self, struct periodic_task *own)
{
	own->is_relative = true;
	if (!self->request.deadline_ns)
		own->late = own->late_ones.count = 0;
	own->misses = own->late;
	ARRAY_EACH(miss, own->late_ones)
		miss->skipped = 0;
}

static void finish(void *context)
{
	struct periodic *self = context;

	ARRAY_EACH(slot, self->by_task) {
		struct periodic_task *own = *slot;

		if (own && !own->period_ns && own->kept.count > 1 && period_find(self, own))
			judge_kept(self, own);
		if (!own || !own->period_ns)
			continue;
		judge_last(self, own);
		// Only a relative sleep moves the later releases whenever the task is late.
		if (!own->is_relative && !own->keeps_pace && 2 * own->lost_grid > own->late &&
		    !self->request.period_ns)
			make_relative(self, own);
	}
}

static void deinit(void *context)
{
	struct periodic *self = context;

	ARRAY_EACH(slot, self->by_task) {
		if (!*slot)
			continue;
		histogram_deinit(&(*slot)->latencies);
		histogram_deinit(&(*slot)->responses);
		free((*slot)->late_ones.items);
		free((*slot)->series.items);
		free((*slot)->kept.items);
		free((*slot)->prompt_calls.items);
	}
	free(self->by_task.items);
	free(self->catch_ups.items);
	arena_deinit(&self->arena);
}

static void prefetch(void *context, struct coming_task task)
{
	const struct periodic *self = context;

	if (task.is_leaving)
		return;
	// Where few tasks are followed, their places are all that is cold.
	if (self->followed_tasks <= MAP_ENTRIES_IN_CACHE) {
		ARRAY_PREFETCH(self->by_task, task.index);
		return;
	}

	const struct periodic_task *own = ARRAY_GET(self->by_task, task.index);

	if (own && !task.is_near)
		prefetch_bytes(own, sizeof(*own));
	else if (own && own->kept.count)
		prefetch_bytes(latest_of(own), 2 * sizeof(struct activation));
}

static void init(void *context, struct facts *facts);

static const struct fact fact = {.size = sizeof(struct periodic),
				 .init = init,
				 .finish = finish,
				 .deinit = deinit,
				 .is_redone = true};

static void init(void *context, struct facts *facts)
{
	struct periodic *self = context;
	const struct periodic *first = facts_find(facts->earlier, &fact);

	self->filter = facts->filter;
	if (first)
		self->request = first->request;
	works_listen(works_of(facts), on_work, self);
	model_observe(facts->model, &(struct observer){self, .prefetch = prefetch});
}

struct periodic *periodic_of(struct facts *facts)
{
	return facts_get(facts, &fact);
}

const struct periodic_task *periodic_find(struct periodic *self, const struct task *task)
{
	const struct periodic_task *own = ARRAY_AT(self->by_task, task->index);

	if (!own || !own->activations)
		return NULL;
	if (self->request.period_ns)
		return own;

	int64_t regular = own->on_grid + own->like_sleeps;
	int64_t wakes = own->by_kind[BY_TIMER] + own->by_kind[BY_INPUT] + own->by_kind[BY_PEER];

	// Among many wakes, a few are regular by chance.
	if (!own->is_timed && regular < MIN(wakes / 2, CONVINCING_ACTIVATIONS))
		return NULL;
	return regular >= 2 * (own->off_grid - own->like_sleeps) ? own : NULL;
}
