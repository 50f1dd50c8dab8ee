#include "readers/text/context.h"

#include "trace/kernel_functions.h"
#include "trace/sample.h"

// The frame nearest the leaf decides, since softirqs run on the way out of a hard interrupt.
static uint8_t context_of_stack(const struct sample *stack)
{
	uint8_t context = 0;

	for (size_t i = 0; i < stack->frame_count && !context; i++) {
		struct str binary = stack->frames[i].binary;

		if (!str_starts(binary, "/") || str_contains(binary, "vmlinux"))
			context = kernel_function_context(stack->frames[i].symbol);
	}
	return context;
}

void mark_wakes_by_interrupts(struct batch *batch)
{
	struct sample stack;

	for (struct event *ev = batch->events; ev < batch->events + batch->count; ev++)
		if (KIND(ev->kind) & WAKE_KINDS && !(ev->flags & (EVENT_HARDIRQ | EVENT_SOFTIRQ)) &&
		    event_sample(ev, &stack))
			ev->flags |= context_of_stack(&stack);
}
