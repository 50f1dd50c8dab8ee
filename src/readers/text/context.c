#include "readers/text/context.h"

#include "trace/sample.h"

// EVENT_HARDIRQ or EVENT_SOFTIRQ for a kernel function that runs only there, and otherwise 0.
static uint8_t context_of_function(struct str symbol)
{
	// Neither those of irq threads, which are tasks, nor those that also deliver signals and
	// preempt on the way back to a task, such as asm_sysvec_* and ret_from_intr.
	static const struct {
		const char *name;
		uint8_t context;
		bool is_prefix;
	} functions[] = {
		{"__do_softirq", EVENT_SOFTIRQ},
		{"handle_softirqs", EVENT_SOFTIRQ},
		{"__softirqentry_text_start", EVENT_SOFTIRQ},
		{"handle_irq_event", EVENT_HARDIRQ, true},
		{"__handle_irq_event_percpu", EVENT_HARDIRQ},
		{"handle_percpu_devid_irq", EVENT_HARDIRQ},
		{"hrtimer_interrupt", EVENT_HARDIRQ},
		{"do_IRQ", EVENT_HARDIRQ},
		{"__common_interrupt", EVENT_HARDIRQ},
		{"generic_smp_call_function_single_interrupt", EVENT_HARDIRQ},
		{"__sysvec_", EVENT_HARDIRQ, true},
		{"smp_apic_timer_interrupt", EVENT_HARDIRQ},
		{"smp_call_function_interrupt", EVENT_HARDIRQ},
		{"smp_call_function_single_interrupt", EVENT_HARDIRQ},
		{"smp_irq_work_interrupt", EVENT_HARDIRQ},
		{"smp_reschedule_interrupt", EVENT_HARDIRQ},
		{"xen_evtchn_do_upcall", EVENT_HARDIRQ},
		{"gic_handle_irq", EVENT_HARDIRQ},
		{"do_interrupt_handler", EVENT_HARDIRQ},
		{"handle_riscv_irq", EVENT_HARDIRQ},
		{"__irq_exit_rcu", EVENT_HARDIRQ},
		{"irq_exit", EVENT_HARDIRQ},
		{"irq_exit_rcu", EVENT_HARDIRQ},
	};

	// The compiler marks its copies of a function, as in "handle_softirqs.constprop.0".
	str_cut(symbol, ".", &symbol, NULL);
	for (size_t i = 0; i < COUNT_OF(functions); i++)
		if (functions[i].is_prefix ? str_starts(symbol, functions[i].name)
					   : str_is(symbol, functions[i].name))
			return functions[i].context;
	return 0;
}

// The frame nearest the leaf decides, since softirqs run on the way out of a hard interrupt.
static uint8_t context_of_stack(const struct sample *stack)
{
	uint8_t context = 0;

	for (size_t i = 0; i < stack->frame_count && !context; i++) {
		struct str binary = stack->frames[i].binary;

		if (!str_starts(binary, "/") || str_contains(binary, "vmlinux"))
			context = context_of_function(stack->frames[i].symbol);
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
