#include "facts/interrupts.h"

#include "facts/bindings.h"

// One thing leads to the next within this time: an interrupt to its softirq, or a packet that was
// sent on one CPU to the softirq that receives it on another.
static const int64_t CONSEQUENCE_NS = 100 * NS_PER_US;

static bool follows(int64_t now_ns, int64_t then_ns)
{
	return now_ns >= then_ns && now_ns - then_ns < CONSEQUENCE_NS;
}

static struct cpu_interrupts *cpu_state(struct interrupts *self, int32_t cpu)
{
	struct cpu_interrupts **slot = &ARRAY_AT(self->by_cpu, cpu);

	if (UNLIKELY(!*slot)) {
		*slot = NEW(struct cpu_interrupts);
		(*slot)->history = history_from(self->model->start_ns);
	}
	return *slot;
}

static void advance(struct interrupts *self, struct cpu_interrupts *own, int32_t cpu, int64_t at_ns)
{
	const struct open_interrupt *present = &own->present;

	if (history_append(&own->history, at_ns, present->raiser ? present->raiser->index : 0,
			   present->name ? (int32_t)present->name->index + 1 : 0) &&
	    self->on_block)
		self->on_block(self->owner, cpu, &own->history);
}

void interrupts_switch(struct interrupts *self, const struct cpu_span *span)
{
	struct cpu_interrupts *own = cpu_state(self, span->cpu);

	advance(self, own, span->cpu, span->end_ns);
	if (span->task && own->present.name)
		ARRAY_AT(self->preempted, span->task->index) = own->soft;
	own->present = (struct open_interrupt){0};
	if (span->next && span->next->in_softirq)
		own->present = own->soft = ARRAY_AT(self->preempted, span->next->index);
}

// Over loopback and veth, the sender's own syscall starts the work of receiving.
static const struct task *network_raiser(struct interrupts *self, const struct cpu_interrupts *own,
					 const struct task *current)
{
	int64_t now_ns = self->model->now_ns;
	const struct call *call = current ? calls_open(self->calls, current) : NULL;

	if (follows(now_ns, own->device_end_ns))
		return NULL;
	if (call && call->traits & CALL_SENDS) {
		self->sender.task = current;
		self->sender.at_ns = now_ns;
	}
	if (follows(now_ns, self->sender.at_ns))
		return self->sender.task;
	// A softirq that leaves work undone is started again.
	return follows(now_ns, own->soft_end_ns) && own->soft.number == SOFTIRQ_NET_RX
		       ? own->soft.raiser
		       : NULL;
}

static struct open_interrupt enter_softirq(struct interrupts *self, struct cpu_interrupts *own,
					   const struct event *ev)
{
	int64_t number = event_int(ev, IRQ_NUMBER);
	const struct task *raiser =
		(uint64_t)number < SOFTIRQ_COUNT ? TAKE(own->raised_by[number]) : NULL;

	if (number == SOFTIRQ_NET_RX) {
		const struct task *sender =
			network_raiser(self, own, model_current(self->model, ev));

		raiser = raiser ? raiser : sender;
	}
	return (struct open_interrupt){pair_name_of_softirq(&self->names, ev), raiser, number};
}

static void on_interrupt(void *context, const struct event *ev)
{
	struct interrupts *self = context;
	const struct cpu *cpu = model_cpu(self->model, ev->cpu);

	if (!cpu || ev->flags & EVENT_UNTIMED)
		return;

	struct cpu_interrupts *own = cpu_state(self, ev->cpu);
	unsigned after = interrupt_after(cpu, ev);

	advance(self, own, ev->cpu, self->model->now_ns);
	if (!(cpu->interrupt & EVENT_HARDIRQ))
		own->depth = 0;
	if (ev->kind == EV_SOFTIRQ_ENTRY) {
		own->soft = enter_softirq(self, own, ev);
	} else if (ev->kind == EV_SOFTIRQ_EXIT) {
		own->soft_end_ns = self->model->now_ns;
	} else if (ev->kind == EV_IRQ_ENTRY || ev->kind == EV_VECTOR_ENTRY) {
		own->depth -= own->depth == COUNT_OF(own->hard);
		own->hard[own->depth++].name =
			ev->kind == EV_IRQ_ENTRY
				? pair_name_of_irq(&self->names, ev)
				: pair_name_get(&self->names, PAIR_IRQ, ev->type->subject);
	} else {
		own->depth -= own->depth > 1;
		if (ev->kind == EV_IRQ_EXIT)
			own->device_end_ns = self->model->now_ns;
	}
	own->present = after & EVENT_HARDIRQ && own->depth ? own->hard[own->depth - 1]
		       : after & EVENT_SOFTIRQ             ? own->soft
							   : (struct open_interrupt){0};
}

static void on_raise(void *context, const struct event *ev, const struct field_value *values)
{
	struct interrupts *self = context;
	uint64_t number = (uint64_t)values[0].number;

	if (number >= SOFTIRQ_COUNT || !model_cpu(self->model, ev->cpu))
		return;

	struct cpu_interrupts *own = cpu_state(self, ev->cpu);
	const struct task *task = model_current(self->model, ev);

	if (own->present.name || ev->flags & (EVENT_HARDIRQ | EVENT_SOFTIRQ))
		task = ev->flags & EVENT_HARDIRQ ? NULL : own->present.raiser;
	if (task && !task_is_idle(task))
		own->raised_by[number] = task;
}

static void init(void *context, struct facts *facts)
{
	static const struct binding raise = {"softirq_raise|irq_softirq_raise", {"vec"}, on_raise};
	struct interrupts *self = context;

	self->model = facts->model;
	self->calls = calls_of(facts);
	model_observe(facts->model, &(struct observer){self, INTERRUPT_KINDS, on_interrupt});
	bindings_add(facts, &raise, self);
}

static void deinit(void *context)
{
	struct interrupts *self = context;

	ARRAY_EACH(own, self->by_cpu) {
		if (*own)
			history_deinit(&(*own)->history);
		free(*own);
	}
	free(self->by_cpu.items);
	free(self->preempted.items);
	pair_names_deinit(&self->names);
}

struct interrupts *interrupts_of(struct facts *facts)
{
	static const struct fact fact = {
		.size = sizeof(struct interrupts), .init = init, .deinit = deinit};

	return facts_get(facts, &fact);
}

void interrupts_read(struct interrupts *self, int32_t cpu, int64_t from_ns, int64_t to_ns,
		     enum history_detail detail, turn_list *turns)
{
	struct cpu_interrupts *own = interrupts_on(self, cpu);
	size_t kept = turns->count;

	if (!own)
		return;
	if (own->present.name)
		advance(self, own, cpu, to_ns);
	if (own->history.end_ns <= from_ns)
		return;
	history_read(&own->history, from_ns, to_ns, detail, cpu, turns);
	for (size_t i = kept; i < turns->count; i++)
		if (turns->items[i].tag)
			turns->items[kept++] = turns->items[i];
	turns->count = kept;
}
