// Reclaiming or compacting memory, on or off the CPU, or held back at memory.high.
#include "causes/reclaim.h"
#include "causes/common/limits.h"
#include "causes/common/range_claims.h"
#include "facts/bindings.h"

// The kernel makes a task sleep off its excess over memory.high right after a reclaim that did not
// help, and for at least a hundredth of a second.
static const int64_t PENALTY_FOLLOWS_NS = 100 * NS_PER_US, LEAST_PENALTY_NS = 10 * NS_PER_MS;

struct reclaim {
	struct claimant claimant;
	struct model *model;
	struct ranges ranges;
	unsigned limit_mark, reclaim_mark;
};

static const char *cgroup_of(const struct reclaim *self, const struct task *task)
{
	const struct machine_cgroup *limit = memory_limit_of(self->model, task);

	if (limit)
		return limit->path.data;
	return task->cgroup && !str_is(task->cgroup->path, "/") ? task->cgroup->path.data
								: RECLAIM_UNNAMED_CGROUP;
}

static const struct task *reclaimer(struct reclaim *self, const struct event *ev)
{
	const struct task *task = model_current(self->model, ev);

	claimant_ask_always(&self->claimant, TASK_RUNNING);
	claimant_ask_always(&self->claimant, TASK_ASLEEP);
	claimant_ask_always(&self->claimant, TASK_BLOCKED);
	return task && !task_is_idle(task) ? task : NULL;
}

static void on_begin(void *state, const struct event *ev, UNUSED const struct field_value *values)
{
	struct reclaim *self = state;
	const struct task *task = reclaimer(self, ev);

	if (task)
		ranges_begin(&self->ranges, task, self->model->now_ns,
			     str_contains(ev->type->name, "memcg")        ? cgroup_of(self, task)
			     : str_contains(ev->type->name, "compaction") ? RECLAIM_COMPACTION
									  : NULL);
}

static void on_end(void *state, const struct event *ev, UNUSED const struct field_value *values)
{
	struct reclaim *self = state;
	const struct task *task = reclaimer(self, ev);

	if (task)
		ranges_end(&self->ranges, task, self->model->now_ns);
}

// A reclaim ends before its task makes another syscall.
static void on_syscall(void *state, const struct event *ev)
{
	struct reclaim *self = state;
	const struct task *task =
		self->ranges.by_task.count ? model_current(self->model, ev) : NULL;
	struct task_ranges *own = task ? ranges_of(&self->ranges, task) : NULL;

	if (own)
		own->depth = 0;
}

static void on_gap(void *state, UNUSED int32_t cpu)
{
	struct reclaim *self = state;

	if (trace_has_losses(self->model->trace))
		ranges_abandon(&self->ranges);
}

static bool is_penalty(const struct reclaim *self, const struct interval_facts *facts)
{
	const struct interval *sleep = facts->interval;
	const struct task_ranges *own = ranges_of(&self->ranges, sleep->task);

	return sleep->state == TASK_BLOCKED && own && own->last_end_ns && own->open.detail &&
	       !(facts->stack && facts->stack->has_kernel_names) &&
	       sleep->start_ns - own->last_end_ns < PENALTY_FOLLOWS_NS &&
	       interval_ns(sleep) >= LEAST_PENALTY_NS && !facts->waker &&
	       (!facts->interrupt || str_is(facts->interrupt->name->text, "TIMER"));
}

static void claim(void *state, const struct interval_facts *facts, struct division *division)
{
	struct reclaim *self = state;
	struct segment segment = whole_of(facts->interval, CAUSE_RECLAIM);

	claim_ranges(&self->ranges, facts->interval, CAUSE_RECLAIM, division);
	segment.is_inferred = is_penalty(self, facts);
	if (segment.is_inferred || stack_has(facts, self->limit_mark))
		segment.detail = cgroup_of(self, facts->interval->task);
	if (segment.detail || stack_has(facts, self->reclaim_mark))
		division_claim(division, segment);
}

#define STEPS(side)                                                                                \
	"mm_vmscan_direct_reclaim_" side "|mm_vmscan_memcg_reclaim_" side                          \
	"|mm_vmscan_node_reclaim_" side "|mm_compaction_" side

static void init(void *state, struct facts *facts)
{
	static const struct binding begin = {STEPS("begin"), {NULL}, on_begin};
	static const struct binding end = {STEPS("end"), {NULL}, on_end};
	struct reclaim *self = state;
	struct sleep_stacks *stacks = sleep_stacks_of(facts);

	self->model = facts->model;
	self->ranges.filter = facts->filter;
	self->limit_mark =
		sleep_stacks_mark(stacks, "mem_cgroup_handle_over_high|"
					  "__mem_cgroup_handle_over_high|"
					  "try_to_free_mem_cgroup_pages|mem_cgroup_oom*");
	self->reclaim_mark = sleep_stacks_mark(stacks, "try_to_free_pages|throttle_direct_reclaim|"
						       "try_to_compact_pages|reclaim_throttle");
	bindings_add(facts, &begin, self);
	bindings_add(facts, &end, self);
	model_observe(facts->model, &(struct observer){self, KIND(EV_SYSCALL_ENTER), on_syscall,
						       .ignores_args = true, .gap = on_gap});
}

static void deinit(void *state)
{
	ranges_deinit(&((struct reclaim *)state)->ranges);
}

void reclaim_describe(struct prose *prose, const char *detail)
{
	const struct machine_cgroup *limit =
		machine_find_cgroup(prose->facts->model->trace->machine, str_from(detail));

	if (!detail)
		SAY(prose, "the machine was short of free memory");
	else if (!strcmp(detail, RECLAIM_COMPACTION))
		SAY(prose, "memory was too fragmented for large pages");
	else if (!strcmp(detail, RECLAIM_UNNAMED_CGROUP))
		SAY(prose, "its cgroup was at its memory limit");
	else
		SAY(prose, "its cgroup %s was at its memory limit", detail);
	if (limit && cgroup_has_memory_limit(limit)) {
		SAY(prose, " (");
		say_memory_limit(prose, limit);
		SAY(prose, ")");
	}
}

static void explain(struct prose *prose, const struct cause_share *share)
{
	SAY(prose, "It spent %s on reclaiming memory, because ", format_duration(share->ns).text);
	reclaim_describe(prose, share->detail);
	SAY(prose, ". ");
}

const struct cause reclaim_cause = {
	.name = "reclaim",
	.precedence = 80,
	.is_delay = true,
	.activity = "reclaiming memory",
	.events = "vmscan:mm_vmscan_direct_reclaim_begin|vmscan:mm_vmscan_direct_reclaim_end|"
		  "vmscan:mm_vmscan_memcg_reclaim_begin|vmscan:mm_vmscan_memcg_reclaim_end|"
		  "compaction:mm_compaction_begin|compaction:mm_compaction_end",
	.clues = {WHEN_SLEEPING(CLUE_STACK)},
	.state = {.size = sizeof(struct reclaim), .init = init, .deinit = deinit},
	.claim = claim,
	.explain = explain,
};
