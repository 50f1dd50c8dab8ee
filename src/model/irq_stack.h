// The interrupts that a CPU is in, by their entry and exit events.
//
// Hard interrupts run with interrupts off, but a handler may call others: a controller such as
// Intel's VMD or a GPIO chip calls those of its devices, and arm64's IPI handler has a vector
// inside. Nothing nests in a vector, whose exit may be missing: perf cannot record irq_work's.
#pragma once

#include "trace/event.h"

enum { IRQ_STACK_DEPTH = 4 };

struct irq_stack {
	int32_t lines[IRQ_STACK_DEPTH]; // of the open handlers, the outermost first
	uint8_t handlers;
	bool in_vector;
};

// How many hard interrupts are open: 0 to IRQ_STACK_DEPTH + 1.
static inline unsigned irq_stack_depth(const struct irq_stack *stack)
{
	return stack->handlers + (unsigned)stack->in_vector;
}

// Applies an event of INTERRUPT_KINDS.
static inline void irq_stack_apply(struct irq_stack *stack, const struct event *ev)
{
	stack->in_vector = ev->kind == EV_VECTOR_ENTRY;
	if (ev->kind == EV_VECTOR_ENTRY || ev->kind == EV_VECTOR_EXIT)
		return;
	if (ev->kind != EV_IRQ_ENTRY && ev->kind != EV_IRQ_EXIT) {
		stack->handlers = 0; // softirqs run only when every handler has returned
		return;
	}

	int32_t line = (int32_t)event_int(ev, IRQ_NUMBER);
	uint8_t at = 0;

	while (at < stack->handlers && stack->lines[at] != line)
		at++;
	if (ev->kind == EV_IRQ_EXIT) {
		// An exit without an entry is that of a handler outside all that are known.
		stack->handlers = at < stack->handlers ? at : 0;
		return;
	}
	at = MIN(at, IRQ_STACK_DEPTH - 1);
	stack->lines[at] = line;
	stack->handlers = at + 1;
}
