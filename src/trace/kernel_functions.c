#include "trace/kernel_functions.h"

#include "trace/event.h"

// The compiler marks its copies of a function, as in "handle_softirqs.constprop.0".
static bool is_among(struct str symbol, const char *names)
{
	str_cut(symbol, ".", &symbol, NULL);
	return symbol.length && str_is_among(symbol, names);
}

// Not those of irq threads, which are tasks.
uint8_t kernel_function_context(struct str symbol)
{
	if (is_among(symbol, "__do_softirq|handle_softirqs|__softirqentry_text_start"))
		return EVENT_SOFTIRQ;
	if (is_among(symbol,
		     "handle_irq_event*|__handle_irq_event_percpu|handle_percpu_devid_irq|"
		     "hrtimer_interrupt|do_IRQ|__common_interrupt|__sysvec_*|"
		     "generic_smp_call_function_single_interrupt|smp_apic_timer_interrupt|"
		     "smp_call_function_interrupt|smp_call_function_single_interrupt|"
		     "smp_irq_work_interrupt|smp_reschedule_interrupt|xen_evtchn_do_upcall|"
		     "gic_handle_irq|do_interrupt_handler|handle_riscv_irq|__irq_exit_rcu|irq_exit|"
		     "irq_exit_rcu"))
		return EVENT_HARDIRQ;
	return 0;
}

bool kernel_function_schedules(struct str symbol)
{
	return is_among(symbol, "schedule|schedule_*|__schedule*|io_schedule*|preempt_schedule*|"
				"__cond_resched*|_cond_resched*|__sched_text_start*|perf_trace_*|"
				"trace_event_*|__traceiter_*");
}

bool kernel_function_enters_interrupt(struct str symbol)
{
	return is_among(
		symbol,
		"irq_enter*|do_softirq*|flush_smp_call_function_queue|asm_sysvec_*|sysvec_*|"
		"asm_common_interrupt|common_interrupt|ret_from_intr|apic_timer_interrupt|"
		"reschedule_interrupt|call_function_*|xen_pv_evtchn_do_upcall|el1h_64_irq*|"
		"el1_irq|el1_interrupt|do_irq");
}

bool kernel_function_idles(struct str symbol)
{
	return is_among(
		symbol,
		"do_idle|cpu_idle*|cpu_startup_entry|cpuidle_enter*|arch_cpu_idle|"
		"default_idle*|poll_idle|mwait_idle*|intel_idle*|acpi_idle_*|acpi_safe_halt|"
		"acpi_processor_ffh_cstate_enter|native_safe_halt|pv_native_safe_halt|"
		"cpu_do_idle|xen_safe_halt");
}
