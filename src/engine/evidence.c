#include "engine/evidence.h"

#include "table/evidence.h"

unsigned evidence_lacking(const struct trace *trace)
{
	// An event that was switched on and never came was still examined.
	kind_set recorded = trace->kinds_seen | trace->kinds_enabled;
	const struct {
		enum evidence evidence;
		bool is_there;
	} tests[] = {
		{EVIDENCE_SWITCHES, trace_has(trace, SWITCH_KINDS) && trace->first_ns != UNKNOWN},
		{EVIDENCE_PREEMPTIONS, trace_has(trace, KIND(EV_SWITCH) | KIND(EV_SWITCH_OUT))},
		{EVIDENCE_BLOCKING, trace_has(trace, KIND(EV_SWITCH))},
		{EVIDENCE_WAKES, trace_has(trace, KIND(EV_WAKING) | KIND(EV_WAKEUP))},
		{EVIDENCE_ALL_TASKS, trace->scope != SCOPE_TASKS},
		{EVIDENCE_INTERRUPTS, recorded & (KIND(EV_IRQ_ENTRY) | KIND(EV_VECTOR_ENTRY))},
		{EVIDENCE_SOFTIRQS, recorded & KIND(EV_SOFTIRQ_ENTRY)},
		{EVIDENCE_SYSCALLS, recorded & KIND(EV_SYSCALL_ENTER)},
		{EVIDENCE_LOCKS, recorded & KIND(EV_LOCK_BEGIN)},
		{EVIDENCE_BLOCK_IO, recorded & KIND(EV_BLOCK_ISSUE)},
		{EVIDENCE_KVM, recorded & (KIND(EV_KVM_EXIT) | KIND(EV_KVM_ENTRY))},
		{EVIDENCE_SAMPLES, trace_has(trace, KIND(EV_SAMPLE))},
		{EVIDENCE_END, !trace->anomalies[ANOMALY_TRUNCATED].count},
		{EVIDENCE_LOSSES, !trace->omits_losses},
	};
	unsigned lacking = 0;

	for (size_t i = 0; i < COUNT_OF(tests); i++)
		lacking |= tests[i].is_there ? 0 : tests[i].evidence;
	return lacking;
}
