// Which start an end belongs to, for each kind of pair.
#include "model/pair_rules.h"

#include <assert.h>

#include "base/limits.h"

static inline struct pair_start *slot_of(struct pair_matcher *self, struct owner *owner,
					 enum slot slot)
{
	if (UNLIKELY(!owner->slots[slot]))
		owner->slots[slot] = ARENA_NEW(&self->arena, struct pair_start);
	return owner->slots[slot];
}

static inline struct writer writer_of(struct pair_matcher *self, const struct event *ev)
{
	return (struct writer){model_current(self->model, ev), ev->cpu};
}

static struct moment moment_of(const struct pair_matcher *self, struct writer writer)
{
	struct moment now;

	moment_take(&now, &self->losses, writer.task, writer.cpu);
	return now;
}

static RARE void report_alone_here(struct pair_matcher *self, const struct pair_name *name,
				   struct writer writer, enum pair_fate fate)
{
	struct moment now = moment_of(self, writer);

	pair_report_alone(self, name, &now, fate);
}

// Most pairs are of a task that has kept its CPU, in a trace that has lost nothing. Their end needs
// no moment.
static ALWAYS_INLINE void complete_here(struct pair_matcher *self, struct pair_start *start,
					struct writer writer, int64_t result, bool deliberate)
{
	const struct task *task = writer.task;
	const struct pair_name *name = start->name;

	if (UNLIKELY(!task || task != start->at.task || task->since_ns != start->at.since_ns ||
		     task->state != start->at.state || self->losses.count ||
		     !is_requested(self, name))) {
		struct moment now;

		moment_take(&now, &self->losses, task, writer.cpu);
		pair_complete(self, start, &now, result, deliberate);
		return;
	}

	struct pair own, *pair = room_for_pair(self, name, &own);

	start->name = NULL;
	*pair = (struct pair){name,
			      task,
			      start->at.time_ns,
			      self->model->now_ns,
			      writer.cpu,
			      PAIR_COMPLETE,
			      result,
			      start->detail,
			      .failed = is_error(result),
			      .deliberate = deliberate | name->deliberate};
	tell(self, pair);
}

static ALWAYS_INLINE void begin_nested(struct pair_matcher *self, start_stack *stack, size_t depth,
				       const struct pair_name *name, struct writer writer,
				       int64_t detail)
{
	struct pair_start *start = stack_push(self, stack, depth);

	start->name = NULL;
	begin(self, start, name, writer, detail);
}

static void report_threadless(struct pair_matcher *self, const struct pair_name *name,
			      struct writer writer, bool is_start)
{
	self->threadless += name->kind != PAIR_OTHER || !(name->lacks_start || name->lacks_end);
	report_alone_here(self, name, writer, is_start ? PAIR_BROKEN : PAIR_NO_START);
}

static RARE const struct type_plan *make_plan(struct pair_matcher *self,
					      const struct event_type *type, enum pair_kind kind)
{
	struct type_plan *plan = &ARRAY_AT(self->plans, type->id);
	struct str head, tail;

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

static inline const struct type_plan *plan_of(struct pair_matcher *self,
					      const struct event_type *type, enum pair_kind kind)
{
	return LIKELY(type->id < self->plans.count && self->plans.items[type->id].known)
		       ? &self->plans.items[type->id]
		       : make_plan(self, type, kind);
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

static void match_nested(struct pair_matcher *self, const struct owner *owner,
			 const struct pair_name *name, bool is_start, struct writer writer)
{
	enum { DEEPEST_RECURSION = 1024 };
	start_stack *stack = stack_of(self, owner, name);
	size_t depth = name->kind != PAIR_OTHER ? 1
		       : name->lacks_end        ? LIMIT_NESTING
						: DEEPEST_RECURSION;

	if (is_start)
		begin_nested(self, stack, depth, name, writer, UNKNOWN);
	else if (stack->count)
		complete_here(self, &stack->items[--stack->count], writer, UNKNOWN, false);
	else
		report_alone_here(self, name, writer, PAIR_NO_START);
}

static RARE bool stays_since(const struct pair_matcher *self, const struct moment *from,
			     struct writer writer)
{
	struct moment now = moment_of(self, writer);

	return moments_stay(from, &now) && from->losses == now.losses;
}

static void enter_syscall(struct pair_matcher *self, struct owner *thread,
			  const struct pair_name *name, bool is_raw, struct writer writer)
{
	struct pair_start *call = slot_of(self, thread, SLOT_SYSCALL);

	thread->awaits_second_exit = false;
	if (UNLIKELY(call->name) && is_raw != thread->call_is_raw && !thread->call_is_doubled &&
	    stays_since(self, &call->at, writer)) {
		thread->call_is_doubled = true;
		call->name = is_raw ? call->name : name;
		return;
	}
	begin(self, call, name, writer, UNKNOWN);
	thread->call_is_raw = is_raw;
	thread->call_is_doubled = thread->call_ran_guest = false;
}

// An exec that succeeds leaves x86 as the execve of the new program's ABI, whichever call it was.
static bool is_x86_exec(int64_t number)
{
	enum { X32 = 0x40000000 };

	return number == 59 || number == 322 || number == 11 || number == 358 ||
	       number == X32 + 520 || number == X32 + 545;
}

static RARE bool returns_from_exec(const struct owner *thread, const struct pair_name *name,
				   const struct event *ev)
{
	if (event_int(ev, SYSCALL_RESULT) != 0)
		return false;
	if (thread->call_is_raw && !ev->type->subject.length)
		return is_x86_exec(thread->call_number) &&
		       is_x86_exec(event_int(ev, SYSCALL_NUMBER));
	return str_starts(thread->slots[SLOT_SYSCALL]->name->text, "execve") &&
	       str_starts(name->text, "execve");
}

// `name` is NULL for an exit that does not tell its call.
static void leave_syscall(struct pair_matcher *self, struct owner *thread,
			  const struct pair_name *name, const struct event *ev,
			  struct writer writer)
{
	struct pair_start *call = slot_of(self, thread, SLOT_SYSCALL);
	bool is_raw = !ev->type->subject.length;

	if (LIKELY(call->name && (call->name == name || !name || thread->call_is_doubled ||
				  returns_from_exec(thread, name, ev)))) {
		complete_here(self, call, writer, event_int(ev, SYSCALL_RESULT),
			      thread->call_ran_guest);
		thread->awaits_second_exit = true;
		thread->call_is_raw = is_raw;
		return;
	}
	abandon(self, call, PAIR_BROKEN);
	if (!thread->awaits_second_exit || is_raw == thread->call_is_raw)
		report_alone_here(self,
				  name ? name
				       : pair_name_get(&self->names, PAIR_SYSCALL, STR("unknown")),
				  writer, PAIR_NO_START);
	thread->awaits_second_exit = false;
}

static void on_syscall(void *matcher, const struct event *ev)
{
	struct pair_matcher *self = matcher;
	const struct writer writer = writer_of(self, ev);

	if (UNLIKELY(ev->flags & EVENT_UNTIMED))
		return;

	struct owner *thread = thread_of(self, writer);
	bool is_start = ev->kind == EV_SYSCALL_ENTER, is_raw = !ev->type->subject.length;
	int64_t number = is_raw ? event_int(ev, SYSCALL_NUMBER) : 0;
	const struct pair_name *name =
		is_raw ? pair_name_of_syscall(&self->names, self->model->trace, number)
		       : plan_of(self, ev->type, PAIR_SYSCALL)->name;

	if (UNLIKELY(!thread)) {
		report_threadless(self, name, writer, is_start);
		return;
	}
	if (is_start)
		thread->call_number = number;
	if (UNLIKELY(thread == self->everyone)) // several threads' calls may be interleaved
		match_nested(self, thread, name, is_start, writer);
	else if (is_start)
		enter_syscall(self, thread, name, is_raw, writer);
	else // sigreturn leaves with the number -1
		leave_syscall(self, thread, number < 0 ? NULL : name, ev, writer);
}

// The depth of the innermost open start with this detail, or 0.
static size_t stack_find(const start_stack *stack, int64_t detail)
{
	size_t depth = stack->count;

	while (depth && stack->items[depth - 1].detail != detail)
		depth--;
	return depth;
}

static void stack_unwind(struct pair_matcher *self, start_stack *stack, size_t depth)
{
	while (stack->count > depth)
		abandon(self, &stack->items[--stack->count], PAIR_BROKEN);
}

// Ends the start at a depth. Those inside it have lost their ends.
static ALWAYS_INLINE void stack_end(struct pair_matcher *self, start_stack *stack, size_t depth,
				    struct writer writer, int64_t result)
{
	stack_unwind(self, stack, depth);
	complete_here(self, &stack->items[--stack->count], writer, result, false);
}

static ALWAYS_INLINE struct owner *cpu_of(struct pair_matcher *self, struct writer writer)
{
	return writer.cpu == NO_ID ? thread_of(self, writer)
				   : owner_at(self, &self->by_cpu, (size_t)writer.cpu);
}

// Handlers nest, as model/irq_stack.h says, but never one line's in itself.
static void on_handler(void *matcher, const struct event *ev)
{
	struct pair_matcher *self = matcher;
	const struct writer writer = writer_of(self, ev);

	if (UNLIKELY(ev->flags & EVENT_UNTIMED))
		return;

	struct owner *cpu = cpu_of(self, writer);
	const struct pair_name *name = pair_name_of_irq(&self->names, ev);
	int64_t line = event_int(ev, IRQ_NUMBER);
	size_t depth = cpu ? stack_find(&cpu->handlers, line) : 0;

	if (UNLIKELY(!cpu)) {
		report_threadless(self, name, writer, ev->kind == EV_IRQ_ENTRY);
	} else if (ev->kind == EV_IRQ_ENTRY) {
		if (UNLIKELY(depth))
			stack_unwind(self, &cpu->handlers, depth - 1);
		begin_nested(self, &cpu->handlers, LIMIT_NESTING, name, writer, line);
	} else if (LIKELY(depth)) {
		stack_end(self, &cpu->handlers, depth, writer, UNKNOWN);
	} else {
		stack_unwind(self, &cpu->handlers, 0);
		report_alone_here(self, name, writer, PAIR_NO_START);
	}
}

// A vector or a softirq, which do not nest in their own kind.
static void on_interrupt(void *matcher, const struct event *ev)
{
	struct pair_matcher *self = matcher;
	const struct writer writer = writer_of(self, ev);

	if (UNLIKELY(ev->flags & EVENT_UNTIMED))
		return;

	bool is_soft = ev->kind == EV_SOFTIRQ_ENTRY || ev->kind == EV_SOFTIRQ_EXIT;
	bool is_start = ev->kind == EV_SOFTIRQ_ENTRY || ev->kind == EV_VECTOR_ENTRY;
	const struct pair_name *name = is_soft ? pair_name_of_softirq(&self->names, ev)
					       : plan_of(self, ev->type, PAIR_IRQ)->name;
	// On PREEMPT_RT a softirq can be preempted, and another task may then run one on its CPU.
	struct owner *owner =
		is_soft && writer.task ? thread_of(self, writer) : cpu_of(self, writer);

	assert(name); // the vocabulary gives each vector a subject
	if (UNLIKELY(!owner)) {
		report_threadless(self, name, writer, is_start);
		return;
	}

	struct pair_start *start = slot_of(self, owner, is_soft ? SLOT_SOFTIRQ : SLOT_VECTOR);
	int64_t number = event_int(ev, IRQ_NUMBER);

	if (is_start) {
		begin(self, start, name, writer, number);
	} else if (start->name == name && start->detail == number) {
		complete_here(self, start, writer, UNKNOWN, false);
	} else {
		abandon(self, start, PAIR_BROKEN);
		report_alone_here(self, name, writer, PAIR_NO_START);
	}
}

// A thread that already waits at this address, `depth` deep, begins to again.
static void contend_again(struct pair_matcher *self, start_stack *locks, size_t depth,
			  const struct event *ev, const struct pair_name *name,
			  struct writer writer)
{
	const struct moment now = moment_of(self, writer);
	const struct pair_start *open = &locks->items[depth - 1];
	int64_t open_address = open->detail;
	bool is_interrupt = ev->flags & (EVENT_HARDIRQ | EVENT_SOFTIRQ);

	if (is_broken(self, open, &now)) {
		stack_unwind(self, locks, depth - 1);
	} else if (open->name == name && !is_interrupt) {
		// A mutex begins anew each time it stops or starts spinning. No other lock does.
		if (str_is(name->text, "mutex") || str_is(name->text, "unknown"))
			return;
		stack_unwind(self, locks, depth - 1);
	}
	// Otherwise it nests: an rt-mutex and a semaphore start with a spinlock of their own.
	begin_nested(self, locks, LIMIT_NESTING, name, writer, open_address);
}

static void on_lock(void *matcher, const struct event *ev)
{
	struct pair_matcher *self = matcher;
	const struct writer writer = writer_of(self, ev);

	if (UNLIKELY(ev->flags & EVENT_UNTIMED))
		return;

	struct owner *thread = thread_of(self, writer);
	int64_t address = event_int(ev, LOCK_ADDRESS);
	size_t depth = thread ? stack_find(&thread->locks, address) : 0;

	if (ev->kind == EV_LOCK_END && depth) {
		stack_end(self, &thread->locks, depth, writer, event_int(ev, LOCK_RESULT));
		return;
	}

	const struct pair_name *name = pair_name_of_lock(&self->names, ev);

	if (!thread)
		report_threadless(self, name, writer, ev->kind == EV_LOCK_BEGIN);
	else if (ev->kind == EV_LOCK_END)
		report_alone_here(self, name, writer, PAIR_NO_START);
	else if (depth)
		contend_again(self, &thread->locks, depth, ev, name, writer);
	else
		begin_nested(self, &thread->locks, LIMIT_NESTING, name, writer, address);
}

static void on_kvm(void *matcher, const struct event *ev)
{
	struct pair_matcher *self = matcher;
	const struct writer writer = writer_of(self, ev);

	if (UNLIKELY(ev->flags & EVENT_UNTIMED))
		return;

	struct owner *thread = thread_of(self, writer);
	bool leaves_guest = ev->kind == EV_KVM_EXIT;
	const struct pair_name *name =
		leaves_guest ? pair_name_of_exit(&self->names, ev) : self->guest;

	if (UNLIKELY(!thread)) {
		if (leaves_guest)
			report_threadless(self, name, writer, true);
		return;
	}

	struct pair_start *ending = slot_of(self, thread, leaves_guest ? SLOT_GUEST : SLOT_EXIT);
	int64_t elapsed_ns = thread->is_vcpu ? UNKNOWN : event_int(ev, KVM_ELAPSED_NS);

	// A cdict has no row for a thread's first event, only the time since it.
	if (UNLIKELY(elapsed_ns >= 0) && leaves_guest) {
		begin(self, ending, self->guest, writer, UNKNOWN);
		ending->at.time_ns -= MIN(elapsed_ns, self->model->now_ns);
	}
	if (LIKELY(ending->name))
		complete_here(self, ending, writer, UNKNOWN, false);
	else if (thread->is_vcpu && !leaves_guest) // every vCPU begins with an entry
		report_alone_here(self, pair_name_get(&self->names, PAIR_KVM, STR("unknown")),
				  writer, PAIR_NO_START);
	begin(self, slot_of(self, thread, leaves_guest ? SLOT_EXIT : SLOT_GUEST), name, writer,
	      event_int(ev, KVM_VCPU));
	thread->is_vcpu = thread->call_ran_guest = true;
}

static NEVER_INLINE void match_other(struct pair_matcher *self, const struct type_plan *plan,
				     const struct event *ev)
{
	const struct writer writer = writer_of(self, ev);

	if (ev->flags & EVENT_UNTIMED)
		return;

	const struct owner *thread = thread_of(self, writer);

	if (thread)
		match_nested(self, thread, plan->name, plan->side == SIDE_START, writer);
	else
		report_threadless(self, plan->name, writer, plan->side == SIDE_START);
}

static void on_other(void *matcher, const struct event *ev)
{
	struct pair_matcher *self = matcher;

	// An event of a known kind comes here if it is unreadable, or was not asked for.
	if (ev->type->kind != EV_OTHER)
		return;

	const struct type_plan *plan = plan_of(self, ev->type, PAIR_OTHER);

	if (UNLIKELY(plan->side))
		match_other(self, plan, ev);
}

static bool is_side_of_pair(void *matcher, const struct event_type *type)
{
	return type->kind == EV_OTHER && plan_of(matcher, type, PAIR_OTHER)->side;
}

// One event tells both ends: the timer was due so long before it.
static void on_timer_latency(void *matcher, const struct event *ev)
{
	static const char *const names[] = {"timerlat irq", "timerlat thread", "timerlat user-ret"};
	struct pair_matcher *self = matcher;
	int64_t context = event_int(ev, TIMERLAT_CONTEXT), late_ns = event_int(ev, TIMERLAT_NS);
	struct moment now;

	if ((uint64_t)context >= COUNT_OF(names) || late_ns < 0 || !take_moment(self, ev, &now))
		return;

	struct pair pair =
		pair_alone(pair_name_get(&self->names, PAIR_OTHER, str_from(names[context])), &now,
			   PAIR_COMPLETE);

	pair.end_ns = now.time_ns;
	pair.start_ns = now.time_ns - late_ns;
	pair_report(self, &pair);
}

static const struct {
	unsigned pairs;
	kind_set events;
	void (*handle)(void *matcher, const struct event *ev);
} rules[] = {
	{PAIR_KIND(PAIR_SYSCALL), KIND(EV_SYSCALL_ENTER) | KIND(EV_SYSCALL_EXIT), on_syscall},
	{PAIR_KIND(PAIR_IRQ), KIND(EV_IRQ_ENTRY) | KIND(EV_IRQ_EXIT), on_handler},
	{PAIR_KIND(PAIR_IRQ), KIND(EV_VECTOR_ENTRY) | KIND(EV_VECTOR_EXIT), on_interrupt},
	{PAIR_KIND(PAIR_SOFTIRQ), KIND(EV_SOFTIRQ_ENTRY) | KIND(EV_SOFTIRQ_EXIT), on_interrupt},
	{PAIR_KIND(PAIR_BLOCK), BLOCK_KINDS, pair_block_event},
	{PAIR_KIND(PAIR_LOCK), KIND(EV_LOCK_BEGIN) | KIND(EV_LOCK_END), on_lock},
	{PAIR_KIND(PAIR_KVM) | PAIR_KIND(PAIR_GUEST), KIND(EV_KVM_ENTRY) | KIND(EV_KVM_EXIT),
	 on_kvm},
	{PAIR_KIND(PAIR_OTHER), KIND(EV_OTHER), on_other},
	{PAIR_KIND(PAIR_OTHER), KIND(EV_TIMER_LATENCY), on_timer_latency},
	{PAIR_KIND(PAIR_MARKER), KIND(EV_MARKER), pair_marker_event},
	{PAIR_KIND(PAIR_FUNCTION), FUNCTION_KINDS, pair_function_event},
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
						   .ignores_args = rules[i].handle == on_other,
						   .wants_type = is_side_of_pair});
}
