// Which start an end belongs to, for each kind of pair.
#include "model/pair_rules.h"

#include "base/limits.h"

static inline void complete(struct pair_matcher *self, struct pair_start *start,
			    const struct moment *now, int64_t result, bool deliberate)
{
	enum { HIGHEST_ERRNO = 4095 };

	if (UNLIKELY(self->losses.count) && is_broken(self, start, now)) {
		abandon(self, start, PAIR_BROKEN);
		return;
	}

	struct pair pair = pair_between(TAKE(start->name), &start->at, now);

	// An interrupt runs from start to end, whoever it borrowed the CPU from.
	if (UNLIKELY(!pair.task) && pair.cpu != NO_ID &&
	    (pair.name->kind == PAIR_IRQ || pair.name->kind == PAIR_SOFTIRQ))
		pair.off = (struct time_off){0};
	pair.detail = start->detail;
	pair.result = result;
	pair.failed = result < 0 && result >= -HIGHEST_ERRNO;
	pair.deliberate |= deliberate || (pair.name->awaits_input &&
					  pair.off.asleep_ns > pair_duration_ns(&pair) / 2);
	report(self, &pair);
}

static inline void begin(struct pair_matcher *self, struct pair_start *start,
			 const struct pair_name *name, const struct moment *now, int64_t detail)
{
	abandon(self, start, PAIR_BROKEN);
	start->name = name;
	start->detail = detail;
	// Copying what was only just written would stall on the stores.
	moment_take(&start->at, &self->losses, now->task, now->cpu);
}

// False for an event without a time.
static ALWAYS_INLINE bool take_moment(struct pair_matcher *self, const struct event *ev,
				      struct moment *now)
{
	moment_take(now, &self->losses, model_current(self->model, ev), ev->cpu);
	return !(ev->flags & EVENT_UNTIMED);
}

static inline struct owner *owner_at(struct pair_matcher *self, owner_list *list, size_t index)
{
	struct owner **owner = &ARRAY_AT(*list, index);

	return LIKELY(*owner) ? *owner : (*owner = owner_create(self));
}

static inline struct pair_start *slot_of(struct pair_matcher *self, struct owner *owner,
					 enum slot slot)
{
	if (UNLIKELY(!owner->slots[slot]))
		owner->slots[slot] = ARENA_NEW(&self->arena, struct pair_start);
	return owner->slots[slot];
}

// NULL if the thread is unknown. Such an event must match nothing: another thread's is no partner.
static inline struct owner *thread_of(struct pair_matcher *self, const struct moment *now)
{
	if (LIKELY(now->task && !task_is_idle(now->task)))
		return owner_at(self, &self->by_task, now->task->index);
	if (now->cpu == NO_ID)
		return now->task || self->model->trace->names_cpus ? NULL : self->everyone;
	return now->task ? owner_at(self, &self->idle_by_cpu, (size_t)now->cpu) : NULL;
}

static void report_threadless(struct pair_matcher *self, const struct pair_name *name,
			      const struct moment *now, bool is_start)
{
	self->threadless += name->kind != PAIR_OTHER || !(name->lacks_start || name->lacks_end);
	report_alone(self, name, now, is_start ? PAIR_BROKEN : PAIR_NO_START);
}

static inline const struct type_plan *plan_of(struct pair_matcher *self,
					      const struct event_type *type, enum pair_kind kind)
{
	struct type_plan *plan = &ARRAY_AT(self->plans, type->id);
	struct str head, tail;

	if (LIKELY(plan->known))
		return plan;
	plan->known = true;
	if (kind != PAIR_OTHER) {
		plan->name = type->subject.length ? pair_name_get(&self->names, kind, type->subject)
						  : NULL;
	} else if (type->kind == EV_OTHER &&
		   (plan->side = pair_side_of(type->name, &head, &tail))) {
		SCOPED_FREE char *text = xformat("%.*s%.*s", STR_ARGS(head), STR_ARGS(tail));
		size_t before = self->names.all.count;
		struct pair_name *name = plan->name =
			pair_name_get(&self->names, kind, str_from(text));

		if (self->names.all.count > before)
			name->lacks_start = name->lacks_end = true;
		*(plan->side == SIDE_START ? &name->lacks_start : &name->lacks_end) = false;
	}
	return plan;
}

static start_stack *stack_of(struct pair_matcher *self, const struct owner *owner,
			     const struct pair_name *name)
{
	uint64_t key = map_key_pair(owner->index, name->index);
	start_stack *stack = map_get(&self->stacks, key);

	if (!stack)
		map_put(&self->stacks, key, stack = ARENA_NEW(&self->arena, start_stack));
	return stack;
}

// Starts whose ends never come must not pile up, so a full stack gives up its outer half.
static void stack_push(struct pair_matcher *self, start_stack *stack, size_t depth,
		       struct pair_start start)
{
	if (stack->count >= depth) {
		size_t dropped = stack->count - depth / 2;

		for (size_t i = 0; i < dropped; i++)
			abandon(self, &stack->items[i], PAIR_BROKEN);
		stack->count -= dropped;
		memmove(stack->items, stack->items + dropped, stack->count * sizeof(start));
	}
	ARRAY_PUSH(*stack, start);
}

static void match_nested(struct pair_matcher *self, const struct owner *owner,
			 const struct pair_name *name, bool is_start, const struct moment *now)
{
	enum { DEEPEST_RECURSION = 1024 };
	start_stack *stack = stack_of(self, owner, name);
	size_t depth = name->kind != PAIR_OTHER ? 1
		       : name->lacks_end        ? LIMIT_NESTING
						: DEEPEST_RECURSION;

	if (is_start)
		stack_push(self, stack, depth, (struct pair_start){name, *now, UNKNOWN});
	else if (stack->count)
		complete(self, &stack->items[--stack->count], now, UNKNOWN, false);
	else
		report_alone(self, name, now, PAIR_NO_START);
}

static void enter_syscall(struct pair_matcher *self, struct owner *thread,
			  const struct pair_name *name, bool is_raw, const struct moment *now)
{
	struct pair_start *call = slot_of(self, thread, SLOT_SYSCALL);

	thread->awaits_second_exit = false;
	if (UNLIKELY(call->name) && is_raw != thread->call_is_raw && !thread->call_is_doubled &&
	    moments_stay(&call->at, now) && call->at.losses == now->losses) {
		thread->call_is_doubled = true;
		call->name = is_raw ? call->name : name;
		return;
	}
	begin(self, call, name, now, UNKNOWN);
	thread->call_is_raw = is_raw;
	thread->call_is_doubled = thread->call_ran_guest = false;
}

// `name` is NULL for an exit that does not tell its call.
static void leave_syscall(struct pair_matcher *self, struct owner *thread,
			  const struct pair_name *name, const struct event *ev,
			  const struct moment *now)
{
	struct pair_start *call = slot_of(self, thread, SLOT_SYSCALL);
	bool is_raw = !ev->type->subject.length;

	if (LIKELY(call->name && (call->name == name || !name || thread->call_is_doubled))) {
		complete(self, call, now, event_int(ev, SYSCALL_RESULT), thread->call_ran_guest);
		thread->awaits_second_exit = true;
		thread->call_is_raw = is_raw;
		return;
	}
	abandon(self, call, PAIR_BROKEN);
	if (!thread->awaits_second_exit || is_raw == thread->call_is_raw)
		report_alone(self,
			     name ? name
				  : pair_name_get(&self->names, PAIR_SYSCALL, STR("unknown")),
			     now, PAIR_NO_START);
	thread->awaits_second_exit = false;
}

static void on_syscall(void *matcher, const struct event *ev)
{
	struct pair_matcher *self = matcher;
	struct moment now;

	if (!take_moment(self, ev, &now))
		return;

	struct owner *thread = thread_of(self, &now);
	bool is_start = ev->kind == EV_SYSCALL_ENTER, is_raw = !ev->type->subject.length;
	int64_t number = is_raw ? event_int(ev, SYSCALL_NUMBER) : 0;
	const struct pair_name *name =
		is_raw ? pair_name_of_syscall(&self->names, self->model->trace, number)
		       : plan_of(self, ev->type, PAIR_SYSCALL)->name;

	if (UNLIKELY(!thread))
		report_threadless(self, name, &now, is_start);
	else if (UNLIKELY(thread == self->everyone)) // several threads' calls may be interleaved
		match_nested(self, thread, name, is_start, &now);
	else if (is_start)
		enter_syscall(self, thread, name, is_raw, &now);
	else // sigreturn leaves with the number -1
		leave_syscall(self, thread, number < 0 ? NULL : name, ev, &now);
}

static void on_interrupt(void *matcher, const struct event *ev)
{
	struct pair_matcher *self = matcher;
	struct moment now;

	if (!take_moment(self, ev, &now))
		return;

	kind_set kind = KIND(ev->kind);
	bool is_start =
		kind & (KIND(EV_IRQ_ENTRY) | KIND(EV_VECTOR_ENTRY) | KIND(EV_SOFTIRQ_ENTRY));
	enum slot slot = kind & (KIND(EV_IRQ_ENTRY) | KIND(EV_IRQ_EXIT))         ? SLOT_IRQ
			 : kind & (KIND(EV_VECTOR_ENTRY) | KIND(EV_VECTOR_EXIT)) ? SLOT_VECTOR
										 : SLOT_SOFTIRQ;
	const struct pair_name *name = slot == SLOT_IRQ ? pair_name_of_irq(&self->names, ev)
				       : slot == SLOT_VECTOR
					       ? plan_of(self, ev->type, PAIR_IRQ)->name
					       : pair_name_of_softirq(&self->names, ev);
	struct owner *owner = ev->cpu == NO_ID ? thread_of(self, &now)
					       : owner_at(self, &self->by_cpu, (size_t)ev->cpu);

	if (UNLIKELY(!owner)) {
		report_threadless(self, name, &now, is_start);
		return;
	}

	struct pair_start *start = slot_of(self, owner, slot);
	int64_t number = event_int(ev, IRQ_NUMBER);

	if (is_start) {
		begin(self, start, name, &now, number);
	} else if (start->name && start->detail == number &&
		   (slot == SLOT_IRQ || start->name == name)) {
		complete(self, start, &now, UNKNOWN, false);
	} else {
		abandon(self, start, PAIR_BROKEN);
		report_alone(self, name, &now, PAIR_NO_START);
	}
}

static void on_block(void *matcher, const struct event *ev)
{
	struct pair_matcher *self = matcher;
	struct moment now;

	if (!take_moment(self, ev, &now))
		return;

	// A flush has no sector: it is issued at 0 and completes at -1.
	int64_t sector = event_int(ev, BLOCK_SECTOR);
	bool has_sector = sector > 0 || (sector == 0 && event_int(ev, BLOCK_SECTORS) != 0);
	const struct pair_name *name = pair_name_of_block(&self->names, ev);
	uint64_t key = pending_key_mix(pending_key_mix(0, (uint64_t)event_int(ev, BLOCK_DEVICE)),
				       has_sector ? (uint64_t)sector : ~(uint64_t)name->index);
	struct pair_start *start = pending_find(&self->requests, key);

	if (ev->kind == EV_BLOCK_ISSUE) {
		begin(self, start ? start : pending_add(&self->requests, key), name, &now,
		      known_if(has_sector, sector));
	} else if (start) {
		moment_take_aside(&now, &self->losses, start->at.task, ev->cpu);
		complete(self, start, &now, event_int(ev, BLOCK_ERROR), false);
		pending_remove(&self->requests, key);
	} else {
		now.task = NULL; // whoever happened to be on this CPU did not ask for it
		report_alone(self, name, &now, PAIR_NO_START);
	}
}

static void on_lock(void *matcher, const struct event *ev)
{
	struct pair_matcher *self = matcher;
	struct moment now;

	if (!take_moment(self, ev, &now))
		return;

	struct owner *thread = thread_of(self, &now);
	int64_t address = event_int(ev, LOCK_ADDRESS);
	size_t depth = thread ? thread->locks.count : 0;

	while (depth && thread->locks.items[depth - 1].detail != address)
		depth--;
	if (!thread) {
		report_threadless(self, pair_name_of_lock(&self->names, ev), &now,
				  ev->kind == EV_LOCK_BEGIN);
	} else if (ev->kind == EV_LOCK_END && !depth) {
		report_alone(self, pair_name_of_lock(&self->names, ev), &now, PAIR_NO_START);
	} else if (ev->kind == EV_LOCK_END) {
		while (thread->locks.count > depth)
			abandon(self, &thread->locks.items[--thread->locks.count], PAIR_BROKEN);
		complete(self, &thread->locks.items[--thread->locks.count], &now,
			 event_int(ev, LOCK_RESULT), false);
	} else if (!depth) {
		stack_push(self, &thread->locks, LIMIT_NESTING,
			   (struct pair_start){pair_name_of_lock(&self->names, ev), now, address});
	} else if (is_broken(self, &thread->locks.items[depth - 1], &now)) {
		// Otherwise it is one wait: a mutex begins anew each time it stops or starts
		// spinning.
		begin(self, &thread->locks.items[depth - 1], pair_name_of_lock(&self->names, ev),
		      &now, address);
	}
}

static void on_kvm(void *matcher, const struct event *ev)
{
	struct pair_matcher *self = matcher;
	struct moment now;

	if (!take_moment(self, ev, &now))
		return;

	struct owner *thread = thread_of(self, &now);
	bool leaves_guest = ev->kind == EV_KVM_EXIT;
	const struct pair_name *name =
		leaves_guest ? pair_name_of_exit(&self->names, ev) : self->guest;

	if (UNLIKELY(!thread)) {
		if (leaves_guest)
			report_threadless(self, name, &now, true);
		return;
	}

	struct pair_start *ending = slot_of(self, thread, leaves_guest ? SLOT_GUEST : SLOT_EXIT);
	int64_t elapsed_ns = thread->is_vcpu ? UNKNOWN : event_int(ev, KVM_ELAPSED_NS);

	// A cdict has no row for a thread's first event, only the time since it.
	if (UNLIKELY(elapsed_ns >= 0) && leaves_guest) {
		begin(self, ending, self->guest, &now, UNKNOWN);
		ending->at.time_ns -= MIN(elapsed_ns, now.time_ns);
	}
	if (LIKELY(ending->name))
		complete(self, ending, &now, UNKNOWN, false);
	else if (thread->is_vcpu && !leaves_guest) // every vCPU begins with an entry
		report_alone(self, pair_name_get(&self->names, PAIR_KVM, STR("unknown")), &now,
			     PAIR_NO_START);
	begin(self, slot_of(self, thread, leaves_guest ? SLOT_EXIT : SLOT_GUEST), name, &now,
	      event_int(ev, KVM_VCPU));
	thread->is_vcpu = thread->call_ran_guest = true;
}

static void on_other(void *matcher, const struct event *ev)
{
	struct pair_matcher *self = matcher;
	struct moment now;

	// An event of a known kind comes here if it is unreadable, or was not asked for.
	if (ev->type->kind != EV_OTHER)
		return;

	const struct type_plan *plan = plan_of(self, ev->type, PAIR_OTHER);

	if (LIKELY(!plan->side) || !take_moment(self, ev, &now))
		return;

	const struct owner *thread = thread_of(self, &now);

	if (thread)
		match_nested(self, thread, plan->name, plan->side == SIDE_START, &now);
	else
		report_threadless(self, plan->name, &now, plan->side == SIDE_START);
}

static const struct {
	unsigned pairs;
	kind_set events;
	void (*handle)(void *matcher, const struct event *ev);
} rules[] = {
	{PAIR_KIND(PAIR_SYSCALL), KIND(EV_SYSCALL_ENTER) | KIND(EV_SYSCALL_EXIT), on_syscall},
	{PAIR_KIND(PAIR_IRQ),
	 KIND(EV_IRQ_ENTRY) | KIND(EV_IRQ_EXIT) | KIND(EV_VECTOR_ENTRY) | KIND(EV_VECTOR_EXIT),
	 on_interrupt},
	{PAIR_KIND(PAIR_SOFTIRQ), KIND(EV_SOFTIRQ_ENTRY) | KIND(EV_SOFTIRQ_EXIT), on_interrupt},
	{PAIR_KIND(PAIR_BLOCK), KIND(EV_BLOCK_ISSUE) | KIND(EV_BLOCK_COMPLETE), on_block},
	{PAIR_KIND(PAIR_LOCK), KIND(EV_LOCK_BEGIN) | KIND(EV_LOCK_END), on_lock},
	{PAIR_KIND(PAIR_KVM) | PAIR_KIND(PAIR_GUEST), KIND(EV_KVM_ENTRY) | KIND(EV_KVM_EXIT),
	 on_kvm},
	{PAIR_KIND(PAIR_OTHER), KIND(EV_OTHER), on_other},
};

kind_set pair_event_kinds(unsigned kinds)
{
	kind_set events = 0;

	for (size_t i = 0; i < COUNT_OF(rules); i++)
		events |= rules[i].pairs & kinds ? rules[i].events : 0;
	return events;
}

void pair_rules_observe(struct pair_matcher *self)
{
	for (size_t i = 0; i < COUNT_OF(rules); i++)
		if (rules[i].pairs & self->request.kinds)
			model_observe(
				self->model,
				&(struct observer){self, rules[i].events, rules[i].handle,
						   .ignores_args = rules[i].handle == on_other});
}
