#include "facts/samples/roles.h"

// A name that ends in '*' is a prefix. Each list ends in NULL.
static const char *const scheduler[] = {
	"schedule",        "perf_trace_*",   "trace_event_*",       "__traceiter_*",
	"__schedule*",     "schedule_*",     "io_schedule*",        "preempt_schedule*",
	"__cond_resched*", "_cond_resched*", "__sched_text_start*", NULL,
};

static const char *const interrupt[] = {
	// Any architecture
	"__do_softirq",
	"handle_softirqs",
	"do_softirq*",
	"irq_enter*",
	"irq_exit*",
	"__irq_exit_rcu",
	"handle_irq_event*",
	"__handle_irq_event_percpu",
	"hrtimer_interrupt",
	"generic_handle_domain_irq",
	"__handle_domain_irq",
	"do_IRQ",
	"do_irq",
	"__flush_smp_call_function_queue",
	"flush_smp_call_function_queue",
	// x86
	"asm_sysvec_*",
	"sysvec_*",
	"__sysvec_*",
	"asm_common_interrupt",
	"common_interrupt",
	"ret_from_intr",
	"apic_timer_interrupt",
	"smp_apic_timer_interrupt",
	"reschedule_interrupt",
	"call_function_*",
	"xen_evtchn_do_upcall",
	"xen_pv_evtchn_do_upcall",
	// arm64
	"el1h_64_irq*",
	"el1_irq",
	"el1_interrupt",
	"gic_handle_irq",
	NULL,
};

static const char *const idle_loop[] = {
	"do_idle",
	"cpu_idle*",
	"cpu_startup_entry",
	"cpuidle_enter*",
	"arch_cpu_idle",
	"default_idle*",
	"poll_idle",
	"mwait_idle*",
	"intel_idle*",
	"acpi_idle_*",
	"acpi_processor_ffh_cstate_enter",
	"acpi_safe_halt",
	"native_safe_halt",
	"pv_native_safe_halt",
	"cpu_do_idle",
	"xen_safe_halt",
	NULL,
};

static bool is_listed(struct str symbol, const char *const *names)
{
	for (; *names; names++) {
		struct str name = str_from(*names);
		size_t length = name.length - str_ends(name, "*");

		if (str_equal(length < name.length ? str_head(symbol, length) : symbol,
			      str_head(name, length)))
			return true;
	}
	return false;
}

enum place_role place_role_judge(const struct place *place)
{
	struct str symbol = place->symbol;

	// The compiler's copies of a function: "intel_idle.constprop.0".
	str_cut(symbol, ".", &symbol, NULL);
	if (is_listed(symbol, scheduler))
		return PLACE_SCHEDULER;
	if (is_listed(symbol, interrupt))
		return PLACE_INTERRUPT;
	return is_listed(symbol, idle_loop) ? PLACE_IDLE_LOOP : PLACE_ORDINARY;
}
