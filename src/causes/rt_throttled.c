// A real-time task that is runnable, and held back so that others can run.
//
// The scheduler never prefers idle or a normal task to a runnable real-time one, unless that is
// throttled (sched_rt_runtime_us), or the fair server of Linux 6.12 takes its share. So a switch
// from such a task to either marks the CPU, until it next runs a real-time task.
#include "causes/rt_throttled.h"

#include "causes/common/resolver.h"

struct rt_cpu {
	int64_t stopped_ns; // when it was last marked
	int64_t resumed_ns; // when that ended; INT64_MAX while it lasts
	int64_t returned_ns; // the latest end of a long stop
};

struct rt_throttling {
	struct claimant claimant;
	ARRAY(struct rt_cpu) cpus;
	struct rt_budget budget;
	struct calls *calls;
};

// The kernel's stopper threads have the top priority, and are on no real-time queue.
#define STOPPER_PREFIX "migration/"

// The period of the kernel's timer is the shortest time between two returns.
static void resume(struct rt_throttling *self, struct rt_cpu *cpu, int64_t at_ns)
{
	int64_t period_ns = at_ns - cpu->returned_ns;

	cpu->resumed_ns = at_ns;
	if (at_ns - cpu->stopped_ns < NS_PER_MS)
		return;
	if (cpu->returned_ns &&
	    (self->budget.period_ns == UNKNOWN || period_ns < self->budget.period_ns))
		self->budget = (struct rt_budget){cpu->stopped_ns - cpu->returned_ns, period_ns};
	cpu->returned_ns = at_ns;
}

static void see_run(struct rt_throttling *self, const struct interval *run)
{
	if (run->cpu == NO_ID || run->prio < 0 || str_starts(run->task->name, STOPPER_PREFIX))
		return;

	struct rt_cpu *cpu = &ARRAY_AT(self->cpus, run->cpu);

	if (cpu->resumed_ns == INT64_MAX)
		resume(self, cpu, run->start_ns);
	if (run->next && run->leave == LEAVE_PREEMPTED &&
	    (task_is_idle(run->next) ||
	     (run->next->prio != UNKNOWN && !prio_is_realtime(run->next->prio)))) {
		cpu->stopped_ns = run->end_ns;
		cpu->resumed_ns = INT64_MAX;
	}
}

static bool is_below_realtime(const struct turn *turn)
{
	return turn->cpu != NO_ID && turn->holder != HOLDER_UNKNOWN &&
	       (!turn->holder || (turn->tag != NO_TAG && !prio_is_realtime(turn->tag)));
}

// A SCHED_DEADLINE task sleeps until its next period by yielding, which leaves it runnable.
static bool has_yielded(struct rt_throttling *self, const struct interval *wait)
{
	const struct call *call = calls_open(self->calls, wait->task);

	return call && str_is(call->name->text, DEADLINE_YIELD);
}

// Its next period cannot have begun while its CPU idled or ran a normal task.
static void claim_yield(const struct interval_facts *facts, struct division *division)
{
	struct segment segment = whole_of(facts->interval, CAUSE_TIMER);

	segment.detail = DEADLINE_YIELD;
	segment.end_ns = segment.start_ns;
	ARRAY_EACH(turn, facts->queue->tasks)
		if (is_below_realtime(turn))
			segment.end_ns = turn->end_ns;
	division_claim(division, segment);
}

static void claim(void *state, const struct interval_facts *facts, struct division *division)
{
	struct rt_throttling *self = state;
	const struct interval *wait = facts->interval;

	if (wait->state == TASK_RUNNING) {
		see_run(self, wait);
		return;
	}
	if (wait->prio < 0 && wait->after_preemption && has_yielded(self, wait)) {
		claim_yield(facts, division);
		return;
	}
	if (!(facts->clues & CLUE_LONG))
		return;
	ARRAY_EACH(turn, facts->queue->tasks) {
		if (!is_below_realtime(turn))
			continue;

		struct segment segment = segment_of(turn, CAUSE_RT_THROTTLED);
		const struct rt_cpu *cpu = &ARRAY_AT(self->cpus, turn->cpu);

		segment.is_inferred = true;
		if (wait->prio < 0) {
			segment.detail = RT_DEADLINE_RUNTIME;
			if (wait->after_preemption)
				division_claim(division, segment);
		} else if (cpu->stopped_ns) {
			segment.start_ns = MAX(segment.start_ns, cpu->stopped_ns);
			segment.end_ns = MIN(segment.end_ns, cpu->resumed_ns);
			division_claim(division, segment);
		}
	}
}

static void init(void *state, struct facts *facts)
{
	struct rt_throttling *self = state;

	self->budget = (struct rt_budget){UNKNOWN, UNKNOWN};
	self->calls = calls_of(facts);
}

static void deinit(void *state)
{
	free(((struct rt_throttling *)state)->cpus.items);
}

struct rt_budget rt_budget_of(struct facts *facts)
{
	return ((const struct rt_throttling *)cause_state(facts, &rt_throttled_cause))->budget;
}

static void explain(struct prose *prose, const struct cause_share *share)
{
	SAY(prose, "For %s ", phrase_part(share->ns, share->stall_ns, "that time").text);
	if (share->detail)
		SAY(prose, "it had no runtime left in its SCHED_DEADLINE period%s. ",
		    trace_has(prose->facts->model->trace, KIND(EV_SYSCALL_ENTER))
			    ? ""
			    : ": it had used it up, or given it up with sched_yield");
	else
		SAY(prose,
		    "real-time throttling held it back: it was runnable, yet its CPU idled or "
		    "ran normal tasks. See sysctl kernel.sched_rt_runtime_us. ");
}

const struct cause rt_throttled_cause = {
	.name = "rt_throttled",
	.precedence = 30,
	.is_delay = true,
	.activity = "held back by real-time throttling",
	.needs = EVIDENCE_PREEMPTIONS,
	.events = "sched:sched_switch",
	.clues = {[TASK_RUNNING] = CLUE_REALTIME, [TASK_WAITING] = CLUE_REALTIME},
	.state = {.size = sizeof(struct rt_throttling), .init = init, .deinit = deinit},
	.claim = claim,
	.explain = explain,
};
