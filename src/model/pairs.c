// The pair matcher: each start event waits under a key until an end event with that key comes.
//
// It assumes that events come in time order, and that the trace marks where some were lost.
//
// The key is the thing that does one at a time: a thread for syscalls, softirqs and KVM exits.
// Where pairs nest, it has a stack: a thread for locks, a CPU for interrupt handlers. Block
// requests have no such owner, and go by their sectors (pair_block.c). pair_rules.c has the other
// rules.
//
// A start keeps a `struct moment`: the time, and its task's totals in each state. The end subtracts
// it from its own, which splits the pair's time without any log of what came between:
//
//	ms	event			blocked	waited
//	1	sys_enter fsync		20	5	kept
//	2	switch out, state D
//	9	wake
//	10	switch in
//	11	sys_exit fsync		27	6	10 ms: 7 blocked, 1 waiting, so 2 running
//
// Every start and every end is reported once, with a fate. A pair that lost events may have cut is
// not measured, since two short pairs would look like one long one.
#include "model/pairs.h"

#include "model/pair_rules.h"

int64_t pair_unswitched_ns(const struct pair *pair)
{
	if (pair->off.wait_ns == UNKNOWN)
		return UNKNOWN;
	return pair_duration_ns(pair) - pair->off.wait_ns - pair->off.asleep_ns -
	       pair->off.blocked_ns;
}

struct pair_split pair_split(const struct pair *pair, const struct trace *trace)
{
	if (pair->off.wait_ns == UNKNOWN || !trace_splits_time(trace))
		return (struct pair_split){UNKNOWN, UNKNOWN, UNKNOWN};
	return (struct pair_split){pair_unswitched_ns(pair), pair->off.wait_ns,
				   pair->off.asleep_ns + pair->off.blocked_ns};
}

struct owner *pair_owner_create(struct pair_matcher *self)
{
	struct owner *owner = ARENA_NEW(&self->arena, struct owner);

	owner->index = (uint32_t)self->owners.count;
	ARRAY_PUSH(self->owners, owner);
	return owner;
}

void pair_report(const struct pair_matcher *self, const struct pair *pair)
{
	if (!is_requested(self, pair->name))
		return;
	if (self->batched_kinds & PAIR_KIND(pair->name->kind))
		*(struct pair *)offload_add(self->stream, sizeof(*pair)) = *pair;
	tell(self, pair);
}

void pair_report_alone(const struct pair_matcher *self, const struct pair_name *name,
		       const struct moment *at, enum pair_fate fate)
{
	struct pair pair = pair_alone(name, at, fate);

	if (!name->never_returns)
		pair_report(self, &pair);
}

void pair_complete(struct pair_matcher *self, struct pair_start *start, const struct moment *now,
		   int64_t result, bool deliberate)
{
	if (UNLIKELY(self->losses.count) && is_broken(self, start, now)) {
		abandon(self, start, PAIR_BROKEN);
		return;
	}

	const struct pair_name *name = TAKE(start->name);

	if (!is_requested(self, name))
		return;

	struct pair own, *pair = room_for_pair(self, name, &own);

	pair_set_between(pair, name, &start->at, now);
	// An interrupt runs from start to end, whoever it borrowed the CPU from.
	if (UNLIKELY(!pair->task) && pair->cpu != NO_ID &&
	    (name->kind == PAIR_IRQ || name->kind == PAIR_SOFTIRQ))
		pair->off = (struct time_off){0};
	pair->detail = start->detail;
	pair->result = result;
	pair->failed = is_error(result);
	pair->deliberate |= deliberate || (name->awaits_input &&
					   pair->off.asleep_ns > pair_duration_ns(pair) / 2);
	tell(self, pair);
}

// Whether lost events may have hidden the end of a start that has had none so far.
static bool may_have_ended(struct pair_matcher *matcher, const struct pair_start *start)
{
	struct moment now;

	if (LIKELY(!matcher->losses.count))
		return false;
	moment_take_off_cpu(&now, &matcher->losses, start->at.task, start->at.cpu);
	return is_broken(matcher, start, &now);
}

void pair_give_up(struct pair_matcher *matcher, struct pair_start *start)
{
	if (start && start->name)
		abandon(matcher, start,
			may_have_ended(matcher, start) ? PAIR_BROKEN : PAIR_UNFINISHED);
}

struct pair_matcher *pair_matcher_create(struct model *model, const struct pair_request *request)
{
	struct pair_matcher *matcher = NEW(struct pair_matcher);

	matcher->model = model;
	matcher->request = *request;
	if (request->pairs)
		matcher->stream =
			offload_stream_create(model->offload, request->pairs, request->self);
	matcher->batched_kinds = request->pairs ? ~request->unbatched_kinds : 0;
	matcher->names.arch = str_from(request->arch);
	matcher->guest = pair_name_get(&matcher->names, PAIR_GUEST, STR("guest"));
	matcher->everyone = pair_owner_create(matcher);
	losses_init(&matcher->losses, model);
	pair_block_init(matcher);
	pair_slices_init(matcher);
	pair_rules_observe(matcher);
	return matcher;
}

void pair_matcher_destroy(struct pair_matcher *matcher)
{
	if (!matcher)
		return;
	ARRAY_EACH(owner, matcher->owners) {
		free((*owner)->locks.items);
		free((*owner)->handlers.items);
		free((*owner)->markers.items);
		free((*owner)->calls.items);
	}
	MAP_EACH(entry, &matcher->stacks)
		free(((start_stack *)entry->value)->items);
	free(matcher->owners.items);
	free(matcher->by_task.items);
	free(matcher->idle_by_cpu.items);
	free(matcher->by_cpu.items);
	free(matcher->plans.items);
	map_deinit(&matcher->stacks);
	pair_block_deinit(matcher);
	pair_slices_deinit(matcher);
	losses_deinit(&matcher->losses);
	pair_names_deinit(&matcher->names);
	offload_stream_destroy(matcher->stream);
	arena_deinit(&matcher->arena);
	free(matcher);
}

void pair_matcher_finish(struct pair_matcher *matcher)
{
	ARRAY_EACH(owner, matcher->owners) {
		for (size_t slot = 0; slot < SLOT_COUNT; slot++)
			pair_give_up(matcher, (*owner)->slots[slot]);
		ARRAY_EACH(start, (*owner)->handlers)
			pair_give_up(matcher, start);
		ARRAY_EACH(start, (*owner)->locks)
			pair_give_up(matcher, start);
		ARRAY_EACH(start, (*owner)->markers)
			pair_give_up(matcher, start);
		ARRAY_EACH(start, (*owner)->calls)
			pair_give_up(matcher, start);
	}
	pair_slices_finish(matcher);
	MAP_EACH(entry, &matcher->stacks)
		ARRAY_EACH(start, *(start_stack *)entry->value)
			pair_give_up(matcher, start);
	pending_give_up_all(&matcher->block.requests);
	pending_give_up_all(&matcher->block.bios);
	if (matcher->stream)
		offload_stream_finish(matcher->stream);
}

void *pair_matcher_annex(struct pair_matcher *matcher, size_t size)
{
	return offload_annex(matcher->stream, size);
}

const struct pair_names *pair_matcher_names(const struct pair_matcher *matcher)
{
	return &matcher->names;
}

int64_t pair_matcher_threadless(const struct pair_matcher *matcher)
{
	return matcher->threadless;
}

const struct pair_start *pair_matcher_open(struct pair_matcher *matcher, const struct task *task,
					   enum pair_kind kind)
{
	const struct owner *owner = task && task->index < matcher->by_task.count
					    ? matcher->by_task.items[task->index]
					    : NULL;
	const struct pair_start *start = NULL;

	if (!owner)
		return NULL;
	if (kind == PAIR_LOCK && owner->locks.count)
		start = &owner->locks.items[owner->locks.count - 1];
	else if (kind == PAIR_SYSCALL)
		start = owner->slots[SLOT_SYSCALL];
	else if (kind == PAIR_KVM || kind == PAIR_GUEST)
		start = owner->slots[kind == PAIR_KVM ? SLOT_EXIT : SLOT_GUEST];
	return start && start->name && !may_have_ended(matcher, start) ? start : NULL;
}

size_t pair_matcher_nested(struct pair_matcher *matcher, const struct task *task,
			   enum pair_kind kind, const struct pair_start **out)
{
	const struct owner *owner = ARRAY_AT(matcher->by_task, task->index);
	const start_stack *stack = !owner                ? NULL
				   : kind == PAIR_MARKER ? &owner->markers
							 : &owner->calls;
	size_t count = stack ? stack->count : 0;

	for (*out = count ? stack->items : NULL; count && may_have_ended(matcher, *out); count--)
		++*out;
	return count;
}
