#include "table/evidence.h"

#include "base/memory.h"

void evidence_describe_lack(unsigned lacking, struct buffer *text)
{
	static const struct {
		enum evidence evidence;
		const char *lack, *remedy;
	} lacks[] = {
		{EVIDENCE_SWITCHES, "has no timed context switches", "-e sched:sched_switch"},
		{EVIDENCE_PREEMPTIONS, "does not tell a preemption from a sleep",
		 "-e sched:sched_switch"},
		{EVIDENCE_BLOCKING, "does not tell blocking from sleeping",
		 "-e sched:sched_switch"},
		{EVIDENCE_WAKES, "has no wake events", "-e sched:sched_waking"},
		{EVIDENCE_ALL_TASKS, "holds chosen tasks only", "-a"},
		{EVIDENCE_INTERRUPTS, "has no interrupt events", "-e 'irq:*'"},
		{EVIDENCE_SOFTIRQS, "has no softirq events", "-e 'irq:*'"},
		{EVIDENCE_SYSCALLS, "has no syscall events", "-e 'raw_syscalls:*'"},
		{EVIDENCE_LOCKS, "has no lock events", "-e 'lock:contention_*'"},
		{EVIDENCE_BLOCK_IO, "has no block requests", "-e 'block:block_rq_*'"},
		{EVIDENCE_MEMORY, "has neither reclaim events nor stacks", "-e 'vmscan:*'"},
		{EVIDENCE_KVM, "has no KVM events", "-e 'kvm:*'"},
		{EVIDENCE_SAMPLES, "has no samples", "-e cpu-clock"},
		{EVIDENCE_END, "is cut short, and what is missing could overturn it", NULL},
		{EVIDENCE_LOSSES, "is in a format that does not report lost events", NULL},
	};

	for (size_t i = 0; i < COUNT_OF(lacks); i++) {
		if (!(lacking & lacks[i].evidence))
			continue;
		buffer_format(text, "the trace %s", lacks[i].lack);
		if (lacks[i].remedy)
			buffer_format(text, "; record with %s", lacks[i].remedy);
		return;
	}
}
