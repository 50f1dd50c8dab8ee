// The vocabulary: what an event means to the model and the analyses, whatever its format calls it.
// Each kind has a few numbered arguments. Any of them may be absent from a given trace, except
// those marked "required"; a reader that cannot supply those delivers the event as EV_OTHER.
#pragma once

#include <stdint.h>

enum event_kind {
	EV_OTHER,

	EV_SWITCH, // SWITCH_*
	EV_SWITCH_OUT, // the event's own task leaves, and the next is not told: SWITCH_PREV_STATE
	EV_SWITCH_IN, // the event's own task arrives
	EV_SLICE, // a finished run, in a format that holds no raw switches: SWITCH_*
	EV_WAKING, // TASK_*, WAKE_*
	EV_WAKEUP,
	EV_WAKEUP_NEW,
	EV_MIGRATE, // TASK_*, WAKE_*; the CPU is the destination
	EV_RUNTIME, // TASK_*, STAT_NS
	EV_STAT_SLEEP,
	EV_STAT_IOWAIT,
	EV_FORK, // TASK_* is the child; TASK_PID, FORK_PARENT_TID
	EV_EXIT, // TASK_*
	EV_EXEC, // TASK_TID, EXEC_*
	EV_CGROUP, // a task joins a cgroup: TASK_TID, CGROUP_PATH
	EV_NAME, // a task has this name from now on: TASK_*, TASK_PID
	EV_NAME_HINT, // the same, from a source that may be stale; any other name overrides it

	// Events of the event's CPU are missing from its last event until its next one. An unknown
	// CPU means every CPU. Deliver it as early as the format allows. LOST_COUNT.
	EV_LOST,

	EV_SYSCALL_ENTER, // SYSCALL_NUMBER, or the type's `subject`
	EV_SYSCALL_EXIT, // also SYSCALL_RESULT
	EV_IRQ_ENTRY, // IRQ_*
	EV_IRQ_EXIT,
	EV_VECTOR_ENTRY, // an interrupt without a handler, such as local_timer: the type's
			 // `subject`
	EV_VECTOR_EXIT,
	EV_SOFTIRQ_ENTRY, // IRQ_NUMBER
	EV_SOFTIRQ_EXIT,
	EV_BLOCK_ISSUE, // BLOCK_*
	EV_BLOCK_COMPLETE, // of all of a request, or of its next part
	EV_BLOCK_REQUEUE,
	EV_BIO_QUEUE, // BLOCK_*
	EV_BIO_COMPLETE,
	EV_LOCK_BEGIN, // LOCK_*
	EV_LOCK_END,
	EV_TIMER_LATENCY, // how late the timerlat tracer's timer was served: TIMERLAT_*

	EV_KVM_ENTRY, // KVM_VCPU, KVM_ELAPSED_NS
	EV_KVM_EXIT, // KVM_*
	EV_KVM_PIO, // ACCESS_*
	EV_KVM_MMIO,
	EV_KVM_FAST_MMIO, // a write that only rings a doorbell: ACCESS_TARGET
	EV_KVM_MSR,

	EV_CPU_FREQUENCY, // POWER_*; the value is kHz
	EV_CPU_IDLE, // the value is the state; 0xffffffff or -1 leaves idle
	EV_SUSPEND, // a step of suspend or resume begins or ends: SUSPEND_*
	EV_POLL, // polled CPU time of the event's own task: POLL_*

	EV_MARKER, // what a program or a driver wrote into the trace: MARKER_*
	EV_FUNCTION_ENTRY, // of the function_graph tracer: FUNCTION_*
	EV_FUNCTION_EXIT,

	EV_SAMPLE, // of a counter or a timer; see `event_sample`
	EV_MAPPING, // MAPPING_*; the event's pid is the process, or unknown for the kernel

	EVENT_KIND_COUNT
};

// A set of kinds.
typedef uint64_t kind_set;
#define KIND(kind) ((kind_set)1 << (kind))
#define ALL_KINDS (KIND(EVENT_KIND_COUNT) - 1)
#define SWITCH_KINDS (KIND(EV_SWITCH) | KIND(EV_SWITCH_OUT) | KIND(EV_SWITCH_IN) | KIND(EV_SLICE))
#define FUNCTION_KINDS (KIND(EV_FUNCTION_ENTRY) | KIND(EV_FUNCTION_EXIT))
#define WAKE_KINDS (KIND(EV_WAKING) | KIND(EV_WAKEUP) | KIND(EV_WAKEUP_NEW))
#define INTERRUPT_KINDS (KIND(EV_SOFTIRQ_EXIT + 1) - KIND(EV_IRQ_ENTRY))
#define BLOCK_KINDS (KIND(EV_BIO_COMPLETE + 1) - KIND(EV_BLOCK_ISSUE))
#define KVM_ACCESS_KINDS (KIND(EV_KVM_MSR + 1) - KIND(EV_KVM_PIO))

enum { EVENT_MAX_ARGS = 8 };

// Priorities are on the kernel's scale, where 120 is normal.
enum {
	SWITCH_PREV_TID, // required; -1 means whichever task was running
	SWITCH_PREV_NAME,
	SWITCH_PREV_PRIO,
	SWITCH_PREV_STATE, // read it with `event_leave_state`
	SWITCH_NEXT_TID, // required
	SWITCH_NEXT_NAME,
	SWITCH_NEXT_PRIO,
	SWITCH_RAN_NS, // EV_SLICE only, and required there
};

enum { TASK_TID, TASK_NAME, TASK_PID }; // the tid is required
enum { WAKE_PRIO = 2, WAKE_CPU };
enum { STAT_NS = 2 };
enum { FORK_PARENT_TID = 3, FORK_PARENT_PID }; // the pid only if its mappings are inherited
enum { NAME_IS_EXEC = 3 }; // 1 if the name is that of a new program
enum { NAME_PARENT_PID = 4 }; // absent from a sideband type, unless its reader declares it
enum { CGROUP_PATH = 1 };
enum { EXEC_PATH = 1, EXEC_OLD_TID = 3 };
enum { LOST_COUNT };
enum { SYSCALL_NUMBER, SYSCALL_RESULT };
enum { IRQ_NUMBER, IRQ_NAME };

// The device is the kernel's dev_t, major << 20 | minor. The operation is text such as "WS".
enum { BLOCK_DEVICE, BLOCK_SECTOR, BLOCK_SECTORS, BLOCK_OPERATION, BLOCK_ERROR };
enum { TIMERLAT_CONTEXT, TIMERLAT_NS }; // 0 is the interrupt, 1 the thread, 2 back in the kernel
enum { LOCK_ADDRESS, LOCK_FLAGS, LOCK_RESULT };

enum {
	KVM_VCPU,
	KVM_REASON, // the code
	KVM_ISA, // 1 is Intel, 2 is AMD
	KVM_REASON_NAME, // where the trace has it as text
	KVM_ELAPSED_NS, // since this thread's previous entry or exit, where the format stores it
	KVM_ARM_CLASS, // arm64's exception class; KVM_REASON is then the kind of trap
	KVM_RISCV_CAUSE, // scause, in place of a reason
	KVM_RISCV_VALUE, // stval
};

// The direction is the tracepoint's: 0 reads and 1 writes, but for MMIO 0 and 1 read and 2 writes.
enum { ACCESS_TARGET, ACCESS_DIRECTION };
enum { POWER_VALUE, POWER_CPU };

// The step is text such as "machine_suspend". A binary payload has only that text's address, for
// which `event_label` gives the text.
enum { SUSPEND_STEP, SUSPEND_STEP_ADDRESS, SUSPEND_BEGINS };

// The CPU time that the task has gained since its previous poll, and when that was, if there was
// one. The event's CPU is where the task last ran, and the frequency is that CPU's.
enum { POLL_ACTIVE_NS, POLL_SINCE_NS, POLL_KHZ };

// Either the text, which may be atrace's "B|pid|name", or that taken apart. The phase is atrace's
// letter, or 1 to begin and 2 to end. Slices nest on their track, or else on their thread.
enum { MARKER_TEXT, MARKER_PHASE, MARKER_NAME, MARKER_TRACK };

// A binary payload has only the address, for which `event_label` may give the name. Text tells how
// long a call took: at its exit, or at an entry without one if the function called no other.
enum { FUNCTION_NAME, FUNCTION_ADDRESS, FUNCTION_DEPTH, FUNCTION_NS };

enum {
	MAPPING_START,
	MAPPING_LENGTH,
	MAPPING_OFFSET,
	MAPPING_PATH,
	MAPPING_BUILD_ID, // raw bytes
	MAPPING_IS_CODE,
	MAPPING_IS_FUNCTION, // 1 for one function that the kernel made; the path is its name
};
