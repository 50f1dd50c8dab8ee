// Runnable, and held back by a cgroup's CPU quota. No tracepoint marks that.
//
// Tasks are grouped by cgroup, or by process where the trace names none. Each long wait is cut into
// stops, which are evidence about the group (common/quota.h). A stop in which the CPU turned to
// idle is claimed at once, up to the end of the idle time. Any other is claimed only in a second
// pass, up to the boundary of the period that the first has found:
//
//	boundary                          v
//	CPU       |api-0|api-1|other......|..|api-0
//	api-0           |task |throttled  |task|
#include "causes/throttled.h"

#include "causes/common/limits.h"
#include "causes/common/resolver.h"
#include "causes/common/spending.h"

enum { MOST_GROUPS = 1 << 14 };

static const int64_t LEAST_IDLE_NS = 500 * NS_PER_US, LONG_STOP_NS = 10 * NS_PER_MS;
static const int64_t BRIEF_RUN_NS = 50 * NS_PER_US;

struct group {
	struct quota_group quota;
	const struct quota_group *verdict; // in a later pass: the first's, if it has a period
	int64_t boundary_ns; // the latest that is known, which follows the drift of the clock
};

struct member {
	struct group *group; // that it was last throttled with, or may have been
	uint64_t key;
	int64_t usual_ns[2]; // its last two ordinary waits
	int64_t run_ns; // its total at its last long stop
	bool has_idled;
};

// A task's stored limit, for as long as it stays in one cgroup.
struct known_limit {
	bool is_sought;
	const struct cgroup *in;
	const struct machine_cgroup *limit;
};

struct throttling {
	struct claimant claimant;
	struct facts *facts;
	struct timers *timers;
	struct map groups;
	const struct map *learned;
	ARRAY(struct member) members; // by task index
	ARRAY(struct known_limit) limits; // likewise
	struct map spendings; // by the key of a stored limit
	struct arena arena;
};

// Under cgroup v1, and inside a container, a throttled task may seem to be in the root.
static const struct cgroup *cgroup_of(const struct task *task)
{
	return task->cgroup && task->cgroup->path.length > 1 ? task->cgroup : NULL;
}

static const struct machine_cgroup *stored_limit_of(struct throttling *self,
						    const struct task *task)
{
	struct known_limit *known = &ARRAY_AT(self->limits, task->index);

	if (!known->is_sought || known->in != task->cgroup)
		*known = (struct known_limit){true, task->cgroup,
					      cpu_limit_of(self->facts->model, task)};
	return known->limit;
}

static inline const struct machine_cgroup *limit_of(struct throttling *self,
						    const struct task *task)
{
	return self->facts->model->trace->machine ? stored_limit_of(self, task) : NULL;
}

static ALWAYS_INLINE uint64_t key_of(struct throttling *self, const struct task *task)
{
	const struct machine_cgroup *limit = limit_of(self, task);

	if (limit)
		return (uint64_t)(limit - self->facts->model->trace->machine->cgroups.items) << 2 |
		       3;
	return cgroup_of(task) ? (uint64_t)task->cgroup->index << 2
	       : task->pid > 0 ? (uint64_t)task->pid << 2 | 1
			       : (uint64_t)task->id << 2 | 2;
}

// NULL past the limit.
static struct group *group_of(struct throttling *self, const struct task *task)
{
	struct group *group = map_get(&self->groups, key_of(self, task));

	if (group || self->groups.count >= MOST_GROUPS)
		return group;

	const struct group *known =
		self->learned ? map_get(self->learned, key_of(self, task)) : NULL;

	map_put(&self->groups, key_of(self, task), group = ARENA_NEW(&self->arena, struct group));
	if (known && known->quota.grid.period_ns != UNKNOWN) {
		group->verdict = &known->quota;
		group->boundary_ns = known->quota.grid.origin_ns;
	}
	claimant_ask_always(&self->claimant, TASK_RUNNING);
	return group;
}

// Without cgroups, a task that has been throttled itself is taken to share the quota.
static bool is_fellow(struct throttling *self, const struct task *task, const struct turn *turn)
{
	if (turn->holder >= HOLDER_SEVERAL || turn->cpu == NO_ID)
		return true;

	const struct task *holder = self->facts->model->tasks.all.items[turn->holder];

	return turn->holder && (key_of(self, holder) == key_of(self, task) ||
				(!cgroup_of(task) && !limit_of(self, task) &&
				 ARRAY_AT(self->members, holder->index).has_idled));
}

// Newer kernels throttle a task only as it returns to user space, so one that wakes runs briefly.
static bool ends_stop(struct throttling *self, const struct task *task, const struct turn *turn,
		      const struct turn *end)
{
	return is_fellow(self, task, turn) &&
	       (turn->holder >= HOLDER_SEVERAL || turn->cpu == NO_ID ||
		turn->end_ns - turn->start_ns > BRIEF_RUN_NS || turn + 1 == end || turn[1].holder);
}

// Whether the CPU chose its idle task over the waiter, which was surely on its queue.
static bool turned_to_idle(const struct throttling *self, const struct interval_facts *facts,
			   const struct turn *turn)
{
	const struct interval *wait = facts->interval;
	const struct trace *trace = self->facts->model->trace;

	if (facts->queue->is_assumed ||
	    (turn->cpu != wait->cpu && !trace_has(trace, KIND(EV_MIGRATE))))
		return false;
	if (turn == facts->queue->tasks.items)
		return wait->after_preemption;
	return turn[-1].cpu == turn->cpu && turn[-1].holder && turn[-1].holder != HOLDER_UNKNOWN &&
	       (wait->after_preemption || trace_has(trace, KIND(EV_WAKEUP)));
}

// Who had the CPU during one stop.
struct stop_turns {
	const struct turn *first, *after;
	int64_t idle_ns, idle_end_ns, above_ns, below_ns; // the last two by priority
	bool has_idled;
};

static void add_up(const struct throttling *self, const struct interval_facts *facts,
		   struct stop_turns *turns)
{
	int32_t prio = prio_tag(facts->interval->prio);

	for (const struct turn *turn = turns->first; turn < turns->after; turn++) {
		int64_t ns = turn->end_ns - turn->start_ns;

		if (turn->holder) {
			turns->above_ns += turn->tag < prio ? ns : 0;
			turns->below_ns += turn->tag > prio && prio != NO_TAG ? ns : 0;
			continue;
		}
		turns->idle_ns += ns;
		turns->idle_end_ns = turn->end_ns;
		turns->has_idled |= ns >= LEAST_IDLE_NS && turned_to_idle(self, facts, turn);
	}
}

// A task of low weight also waits long, but always, and for a short turn each time.
static bool is_unfair(const struct member *member, const struct task *task,
		      const struct stop_turns *turns, int64_t ns)
{
	int64_t usual_ns = MAX(member->usual_ns[0], member->usual_ns[1]);

	if (turns->above_ns > ns / 4 ||
	    task->spent_ns[TASK_RUNNING] - member->run_ns < LONG_STOP_NS / 2)
		return false;
	return turns->below_ns > ns / 2 || (member->usual_ns[1] && ns / 3 >= usual_ns);
}

static void find_timer(struct throttling *self, struct stop *stop)
{
	const struct expiry *expiry;
	bool is_steady = false;

	for (size_t age = 0; (expiry = timers_recent(self->timers, age)); age++) {
		const struct timer *timer = expiry->timer;
		int64_t before_ns = stop->end_ns - expiry->at_ns;

		if (expiry->at_ns <= stop->start_ns)
			return;
		if (before_ns < 0 || timer->wakes || timer->fired_ns != expiry->at_ns ||
		    before_ns > (stop->kind <= STOP_IN_IDLE ? NS_PER_MS
							    : quota_slack_ns(timer->interval_ns)))
			continue;

		bool is_named = timer->refills_quota;

		// Of timers without names, the latest that is steady, or else the latest.
		if (!is_named &&
		    (timer->is_named || (stop->timer && (is_steady || !timer->is_steady))))
			continue;
		is_steady = is_named || timer->is_steady;
		stop->timer = timer->address;
		stop->timer_ns = expiry->at_ns;
		stop->timer_interval_ns = timer->interval_ns;
		stop->is_period_timer = is_named;
	}
}

// The boundary that ended a stop, or UNKNOWN. One that seems a little later does so by drift.
static int64_t boundary_before(struct group *group, const struct stop *stop, int64_t end_ns)
{
	int64_t period_ns = group->verdict->grid.period_ns,
		early_ns = MIN(period_ns / 20, NS_PER_MS);
	int64_t since_ns = (add_saturating(end_ns, early_ns) - group->boundary_ns) % period_ns;
	int64_t boundary_ns =
		MIN(end_ns, end_ns + early_ns - since_ns - (since_ns < 0 ? period_ns : 0));

	if (stop->timer && stop->timer_ns - boundary_ns < early_ns &&
	    boundary_ns - stop->timer_ns < early_ns)
		boundary_ns = stop->timer_ns;
	if (end_ns - boundary_ns > quota_slack_ns(period_ns))
		return UNKNOWN;
	if (stop->timer_ns == boundary_ns || end_ns - boundary_ns < early_ns)
		group->boundary_ns = boundary_ns;
	return boundary_ns;
}

static void judge_stop(struct throttling *self, const struct interval_facts *facts,
		       struct stop_turns turns, struct division *division)
{
	const struct task *task = facts->interval->task;
	struct member *member = &ARRAY_AT(self->members, task->index);
	struct stop stop = {.start_ns = turns.first->start_ns, .end_ns = turns.after[-1].end_ns};
	struct segment segment = whole_of(facts->interval, CAUSE_THROTTLED);
	int64_t ns = stop.end_ns - stop.start_ns, end_ns = stop.end_ns;

	stop.return_ns = end_ns;
	stop.is_cut = turns.after < facts->queue->tasks.items + facts->queue->tasks.count &&
		      turns.after->holder == HOLDER_UNKNOWN;
	add_up(self, facts, &turns);
	stop.kind = turns.has_idled                                             ? STOP_IDLED
		    : turns.idle_ns >= MAX(ns / 2, NS_PER_MS)                   ? STOP_IN_IDLE
		    : ns >= LONG_STOP_NS && is_unfair(member, task, &turns, ns) ? STOP_UNFAIR
										: STOP_LONG;
	member->usual_ns[1] = stop.kind == STOP_LONG ? member->usual_ns[0] : 0;
	member->usual_ns[0] = stop.kind == STOP_LONG ? ns : 0;
	if (stop.kind == STOP_LONG && ns < LONG_STOP_NS)
		return;
	member->run_ns = stop.kind == STOP_LONG ? member->run_ns : task->spent_ns[TASK_RUNNING];
	if (stop.kind <= STOP_IN_IDLE)
		stop.end_ns = turns.idle_end_ns;
	find_timer(self, &stop);

	// Most long waits are nothing but that, and need no record.
	struct group *group = stop.kind == STOP_LONG && !stop.timer && !self->learned
				      ? map_get(&self->groups, key_of(self, task))
				      : group_of(self, task);

	if (!group)
		return;
	member->group = group;
	member->key = key_of(self, task);
	member->has_idled |= turns.has_idled;
	if (!facts->interval->open)
		quota_add_stop(&group->quota, stop);
	segment.cpu = turns.first->cpu;
	segment.start_ns = stop.start_ns;
	segment.end_ns = turns.has_idled ? stop.end_ns : stop.start_ns;
	if (end_ns - segment.end_ns >= NS_PER_MS)
		accumulate(&group->quota.unclaimed_ns, end_ns - segment.end_ns);
	if (group->verdict)
		segment.end_ns = MAX(segment.end_ns, boundary_before(group, &stop, end_ns));

	const struct machine_cgroup *limit = limit_of(self, task);

	segment.detail = limit             ? limit->path.data
			 : cgroup_of(task) ? task->cgroup->path.data
					   : NULL;
	segment.is_inferred = !limit_has_throttled(limit);
	division_claim(division, segment);
}

// NULL unless the kernel counted the task's cgroup as throttled.
static struct spending *spending_of(struct throttling *self, const struct task *task)
{
	if (LIKELY(!limit_has_throttled(limit_of(self, task))))
		return NULL;

	struct spending *spending = map_get(&self->spendings, key_of(self, task));

	if (!spending && self->spendings.count < MOST_GROUPS)
		map_put(&self->spendings, key_of(self, task),
			spending = ARENA_NEW(&self->arena, struct spending));
	return spending;
}

// From when a stored quota ran out to each refill within the wait.
static void claim_by_spending(struct throttling *self, const struct interval *wait,
			      struct division *division)
{
	const struct spending *spending = spending_of(self, wait->task);
	const struct machine_cgroup *limit = limit_of(self, wait->task);
	struct segment segment = whole_of(wait, CAUSE_THROTTLED);

	for (size_t age = RECENT_EXPIRIES; spending && age--;) {
		const struct expiry *expiry = timers_recent(self->timers, age);

		if (!expiry || expiry->at_ns <= wait->start_ns || expiry->at_ns > wait->end_ns ||
		    expiry->timer->interval_ns < limit->cpu_period_ns - limit->cpu_period_ns / 10 ||
		    !expiry->timer->refills_quota)
			continue;
		segment.start_ns = spending_ran_out_ns(spending, limit, expiry->at_ns);
		segment.end_ns = expiry->at_ns;
		segment.detail = limit->path.data;
		if (segment.start_ns != UNKNOWN)
			division_claim(division, segment);
	}
}

static NEVER_INLINE void claim_wait(struct throttling *self, const struct interval_facts *facts,
				    struct division *division)
{
	const struct interval *interval = facts->interval;

	if (facts->clues & CLUE_REALTIME)
		return;

	const struct turn *turn = facts->queue->tasks.items,
			  *end = turn + facts->queue->tasks.count;

	for (; turn < end; turn++) {
		struct stop_turns turns = {.first = turn};

		while (turn < end && !ends_stop(self, interval->task, turn, end))
			turn++;
		turns.after = turn;
		if (turn > turns.first && turn[-1].end_ns - turns.first->start_ns >= LEAST_IDLE_NS)
			judge_stop(self, facts, turns, division);
		if (turn == end)
			break;
	}
	if (self->facts->model->trace->machine)
		claimant_ask_always(&self->claimant, TASK_RUNNING);
	claim_by_spending(self, interval, division);
}

static NEVER_INLINE void add_spending(struct throttling *self, const struct interval *run)
{
	struct spending *spending = spending_of(self, run->task);

	if (spending)
		spending_add(spending, limit_of(self, run->task), run->end_ns, interval_ns(run));
}

static void claim(void *state, const struct interval_facts *facts, struct division *division)
{
	struct throttling *self = state;
	const struct interval *interval = facts->interval;

	if (interval->state != TASK_RUNNING) {
		claim_wait(self, facts, division);
		return;
	}

	struct group *group = map_get(&self->groups, key_of(self, interval->task));

	if (group)
		accumulate(&group->quota.run_ns, interval_ns(interval));
	if (self->facts->model->trace->machine)
		add_spending(self, interval);
}

static void prefetch(void *state, struct coming_task task)
{
	struct throttling *self = state;
	const struct model *model = self->facts->model;
	const struct cpu *cpu = task.is_leaving ? model_cpu(model, task.cpu) : NULL;

	if (!task.is_near)
		ARRAY_PREFETCH(self->members, task.index);
	if (!cpu || !cpu->running || self->groups.count <= MAP_ENTRIES_IN_CACHE ||
	    model->trace->machine)
		return;

	uint64_t key = key_of(self, cpu->running);
	const struct group *group = task.is_near ? map_get(&self->groups, key) : NULL;

	if (group)
		__builtin_prefetch(&group->quota.run_ns);
	else
		map_prefetch(&self->groups, key);
}

static void init(void *state, struct facts *facts)
{
	struct throttling *self = state;
	const struct throttling *first = facts_find(facts->earlier, &throttled_cause.state);

	self->facts = facts;
	self->timers = timers_of(facts);
	self->learned = first ? &first->groups : NULL;
	model_observe(facts->model, &(struct observer){self, .prefetch = prefetch});
}

static void finish(void *state)
{
	struct throttling *self = state;
	size_t suspects = 0;

	MAP_EACH(entry, &self->groups)
		suspects += quota_is_suspect(&((struct group *)entry->value)->quota);
	MAP_EACH(entry, &self->groups) {
		struct quota_group *quota = &((struct group *)entry->value)->quota;

		quota_judge(quota, suspects);
		self->facts->wants_second_pass |=
			quota->grid.period_ns != UNKNOWN && quota->unclaimed_ns;
	}
}

static void deinit(void *state)
{
	struct throttling *self = state;

	MAP_EACH(entry, &self->groups)
		quota_deinit(&((struct group *)entry->value)->quota);
	map_deinit(&self->groups);
	map_deinit(&self->spendings);
	free(self->members.items);
	free(self->limits.items);
	arena_deinit(&self->arena);
}

const struct quota_group *throttled_group_of(struct facts *facts, const struct task *task)
{
	struct throttling *self = cause_state(facts, &throttled_cause);
	const struct member *member = &ARRAY_AT(self->members, task->index);
	const struct group *group =
		member->group ? map_get(self->learned ? self->learned : &self->groups, member->key)
			      : NULL;

	return group && group->quota.is_throttled ? &group->quota : NULL;
}

static void explain(struct prose *prose, const struct cause_share *share)
{
	const struct quota_group *group = throttled_group_of(prose->facts, share->task);
	const struct machine_cgroup *limit =
		machine_find_cgroup(prose->facts->model->trace->machine, str_from(share->detail));

	SAY(prose, "For %s it was held back by the CPU quota of its cgroup%s%s",
	    phrase_part(share->ns, share->stall_ns, "that time").text, share->detail ? " " : "",
	    share->detail ? share->detail : "");
	if (limit_has_throttled(limit)) {
		SAY(prose, ": ");
		say_cpu_limit(prose, limit);
		SAY(prose, ". ");
		return;
	}
	if (group) {
		SAY(prose, ": ");
		quota_say_evidence(prose, group);
	}
	SAY(prose, ". To be sure, see nr_throttled in that cgroup's cpu.stat. ");
}

const struct cause throttled_cause = {
	.name = "throttled",
	.precedence = 20,
	.is_delay = true,
	.activity = "held back by its CPU quota",
	.needs = EVIDENCE_PREEMPTIONS,
	.events = "cgroup:cgroup_attach_task|timer:hrtimer_expire_entry",
	.clues = {[TASK_WAITING] = CLUE_LONG},
	.state = {.size = sizeof(struct throttling),
		  .init = init,
		  .finish = finish,
		  .deinit = deinit},
	.claim = claim,
	.explain = explain,
};
