#include "analyses/summary/kinds.h"

struct word finding_kind(size_t index)
{
	enum { CULPRITS = EVIDENCE_WAITS | EVIDENCE_ALL_TASKS };
	static const struct word kinds[] = {
		{"starved", CULPRITS},
		{"realtime_hog", CULPRITS},
		{"long_wait", CULPRITS},
		{"still_waiting", CULPRITS},
		{"saturated_cpu", EVIDENCE_SWITCHES | EVIDENCE_ALL_TASKS},
		{"migration_storm", EVIDENCE_SWITCHES},
		{"switch_storm", EVIDENCE_SWITCHES},
		{"long_interrupt", EVIDENCE_INTERRUPTS},
		{"long_blocked", EVIDENCE_SWITCHES | EVIDENCE_BLOCKING},
		{"lock_contention", EVIDENCE_LOCKS},
		{"slow_syscall", EVIDENCE_SYSCALLS},
		{"slow_io", EVIDENCE_BLOCK_IO},
		{"exit_storm", EVIDENCE_KVM},
		{"vcpu_preempted", EVIDENCE_KVM | EVIDENCE_SWITCHES | EVIDENCE_PREEMPTIONS},
		{"hot_symbol", EVIDENCE_SAMPLES},
		{"lost_events", EVIDENCE_LOSSES},
	};

	return index < COUNT_OF(kinds) ? kinds[index] : (struct word){0};
}
