#include "readers/common/vocabulary.h"

typedef const struct arg_spelling spellings[EVENT_MAX_ARGS];

#define TID(fields) [TASK_TID] = {fields, ARG_IS_REQUIRED}
#define NAME(fields) [TASK_NAME] = {fields, ARG_IS_TEXT}

static spellings no_args = {{0}};
static spellings switch_args = {
	[SWITCH_PREV_TID] = {"prev_tid|prev_pid", ARG_IS_REQUIRED},
	[SWITCH_PREV_NAME] = {"prev_comm", ARG_IS_TEXT},
	[SWITCH_PREV_PRIO] = {"prev_prio", ARG_IS_PRIO},
	[SWITCH_PREV_STATE] = {"prev_state", ARG_IS_STATE},
	[SWITCH_NEXT_TID] = {"next_tid|next_pid", ARG_IS_REQUIRED},
	[SWITCH_NEXT_NAME] = {"next_comm", ARG_IS_TEXT},
	[SWITCH_NEXT_PRIO] = {"next_prio", ARG_IS_PRIO},
};
static spellings wake_args = {
	TID("tid|pid"),
	NAME("comm"), [WAKE_PRIO] = {"prio", ARG_IS_PRIO}, [WAKE_CPU] = {"target_cpu|dest_cpu", 0}};
static spellings runtime_args = {TID("tid|pid"),
				 NAME("comm"), [STAT_NS] = {"runtime|delay", ARG_IS_REQUIRED}};
// The kernel's `child_pid` is a tid. LTTng's is a pid, and comes with a `child_tid`.
static spellings fork_args = {
	TID("child_tid|child_pid"),
	NAME("child_comm"), [FORK_PARENT_TID] = {"parent_tid|parent_pid|pid", 0}};
static spellings exit_args = {TID("tid|pid"), NAME("comm")};
static spellings exec_args = {TID("tid|pid"), [EXEC_PATH] = {"filename", ARG_IS_TEXT},
			      [EXEC_OLD_TID] = {"old_tid|old_pid", 0}};
static spellings rename_args = {[TASK_TID] = {"tid|pid|common_pid", 0}, NAME("newcomm")};
static spellings dump_args = {
	TID("tid"), NAME("name"), [TASK_PID] = {"pid", 0}, [NAME_PARENT_PID] = {"ppid", 0}};
static spellings cgroup_args = {TID("pid"), [CGROUP_PATH] = {"dst_path", ARG_IS_TEXT}};
static spellings raw_syscall_args = {
	[SYSCALL_NUMBER] = {"id", ARG_IS_REQUIRED}, [SYSCALL_RESULT] = {"ret", 0}};
static spellings syscall_args = {
	[SYSCALL_NUMBER] = {"__syscall_nr|nr", 0}, [SYSCALL_RESULT] = {"ret", 0}};
static spellings lttng_syscall_args = {[SYSCALL_RESULT] = {"ret", 0}};
static spellings irq_args = {
	[IRQ_NUMBER] = {"irq", ARG_IS_REQUIRED}, [IRQ_NAME] = {"name", ARG_IS_TEXT}};
static spellings vector_args = {[IRQ_NUMBER] = {"vector", 0}};
static spellings softirq_args = {[IRQ_NUMBER] = {"vec", ARG_IS_REQUIRED}};
static spellings block_args = {
	[BLOCK_DEVICE] = {"dev", ARG_IS_REQUIRED}, [BLOCK_SECTOR] = {"sector", ARG_IS_REQUIRED},
	[BLOCK_SECTORS] = {"nr_sector", 0},        [BLOCK_OPERATION] = {"rwbs", ARG_IS_TEXT},
	[BLOCK_ERROR] = {"error|errors", 0},
};
static spellings lock_args = {
	[LOCK_ADDRESS] = {"lock_addr", 0}, [LOCK_FLAGS] = {"flags", 0}, [LOCK_RESULT] = {"ret", 0}};
static spellings timerlat_args = {[TIMERLAT_CONTEXT] = {"context", ARG_IS_REQUIRED},
				  [TIMERLAT_NS] = {"timer_latency", ARG_IS_REQUIRED}};
static spellings kvm_entry_args = {[KVM_VCPU] = {"vcpu_id", 0}};
static spellings kvm_exit_args = {
	[KVM_VCPU] = {"vcpu_id", 0},
	[KVM_REASON] = {"exit_reason|ret", 0},
	[KVM_ISA] = {"isa", 0},
	[KVM_ARM_CLASS] = {"esr_ec", 0},
	[KVM_RISCV_CAUSE] = {"scause", 0},
	[KVM_RISCV_VALUE] = {"stval", 0},
};
static spellings pio_args = {
	[ACCESS_TARGET] = {"port", ARG_IS_REQUIRED}, [ACCESS_DIRECTION] = {"rw", 0}};
static spellings mmio_args = {
	[ACCESS_TARGET] = {"gpa", ARG_IS_REQUIRED}, [ACCESS_DIRECTION] = {"type", 0}};
static spellings msr_args = {
	[ACCESS_TARGET] = {"ecx", ARG_IS_REQUIRED}, [ACCESS_DIRECTION] = {"write", 0}};
static spellings power_args = {
	[POWER_VALUE] = {"state", ARG_IS_REQUIRED}, [POWER_CPU] = {"cpu_id", 0}};
static spellings suspend_args = {
	[SUSPEND_STEP] = {"action", ARG_IS_TEXT},
	[SUSPEND_STEP_ADDRESS] = {"action", 0},
	[SUSPEND_BEGINS] = {"start", 0},
};
static spellings marker_args = {
	[MARKER_TEXT] = {"buf", ARG_IS_TEXT},
	[MARKER_PHASE] = {"type|trace_type|flag", 0},
	[MARKER_NAME] = {"name|trace_name|func_name", ARG_IS_TEXT},
};
static spellings function_args = {
	[FUNCTION_NAME] = {"func", ARG_IS_TEXT},
	[FUNCTION_ADDRESS] = {"func", 0},
	[FUNCTION_DEPTH] = {"depth", 0},
	[FUNCTION_NS] = {"duration_ns", 0},
};

// Old Android kernels print a marker under the name "0". Drivers have markers of their own.
#define MARKERS                                                                                    \
	"print|tracing_mark_write|0|dpu_tracing_mark_write|g2d_tracing_mark_write"                 \
	"|lwis_tracing_mark_write|mali_tracing_mark_write|samsung_tracing_mark_write"              \
	"|sde_tracing_mark_write"

#define VECTORS(suffix)                                                                            \
	"local_timer" suffix "|reschedule" suffix "|call_function" suffix                          \
	"|call_function_single" suffix "|irq_work" suffix "|x86_platform_ipi" suffix               \
	"|thermal_apic" suffix "|threshold_apic" suffix "|deferred_error_apic" suffix              \
	"|error_apic" suffix "|spurious_apic" suffix "|ipi" suffix

// A name that ends in '*' is a prefix, and the rest of the event's name is its subject.
static const struct {
	const char *names;
	enum event_kind kind;
	const struct arg_spelling *args;
} words[] = {
	{"sched_switch", EV_SWITCH, switch_args},
	{"sched_waking", EV_WAKING, wake_args},
	{"sched_wakeup", EV_WAKEUP, wake_args},
	{"sched_wakeup_new", EV_WAKEUP_NEW, wake_args},
	{"sched_migrate_task", EV_MIGRATE, wake_args},
	{"sched_stat_runtime", EV_RUNTIME, runtime_args},
	{"sched_stat_sleep", EV_STAT_SLEEP, runtime_args},
	{"sched_stat_iowait", EV_STAT_IOWAIT, runtime_args},
	{"sched_process_fork", EV_FORK, fork_args},
	{"sched_process_exit", EV_EXIT, exit_args},
	{"sched_process_exec", EV_EXEC, exec_args},
	{"cgroup_attach_task", EV_CGROUP, cgroup_args},
	{"task_rename", EV_NAME, rename_args},
	{"lttng_statedump_process_state", EV_NAME, dump_args},
	{"sys_enter|syscall_entry_unknown", EV_SYSCALL_ENTER, raw_syscall_args},
	{"sys_exit|syscall_exit_unknown", EV_SYSCALL_EXIT, raw_syscall_args},
	{"sys_enter_*", EV_SYSCALL_ENTER, syscall_args},
	{"sys_exit_*", EV_SYSCALL_EXIT, syscall_args},
	{"syscall_entry_*|compat_syscall_entry_*", EV_SYSCALL_ENTER, lttng_syscall_args},
	{"syscall_exit_*|compat_syscall_exit_*|exit_syscall", EV_SYSCALL_EXIT, lttng_syscall_args},
	{"irq_handler_entry", EV_IRQ_ENTRY, irq_args},
	{"irq_handler_exit", EV_IRQ_EXIT, irq_args},
	{VECTORS("_entry"), EV_VECTOR_ENTRY, vector_args},
	{VECTORS("_exit"), EV_VECTOR_EXIT, vector_args},
	{"softirq_entry|irq_softirq_entry", EV_SOFTIRQ_ENTRY, softirq_args},
	{"softirq_exit|irq_softirq_exit", EV_SOFTIRQ_EXIT, softirq_args},
	{"block_rq_issue", EV_BLOCK_ISSUE, block_args},
	{"block_rq_complete", EV_BLOCK_COMPLETE, block_args},
	{"block_rq_requeue", EV_BLOCK_REQUEUE, block_args},
	{"block_bio_queue", EV_BIO_QUEUE, block_args},
	{"block_bio_complete", EV_BIO_COMPLETE, block_args},
	{"contention_begin|lock_contention_begin", EV_LOCK_BEGIN, lock_args},
	{"contention_end|lock_contention_end", EV_LOCK_END, lock_args},
	{"timerlat", EV_TIMER_LATENCY, timerlat_args},
	{"kvm_entry|kvm_x86_entry", EV_KVM_ENTRY, kvm_entry_args},
	{"kvm_exit|kvm_x86_exit", EV_KVM_EXIT, kvm_exit_args},
	{"kvm_pio|kvm_x86_pio", EV_KVM_PIO, pio_args},
	{"kvm_mmio", EV_KVM_MMIO, mmio_args},
	{"kvm_fast_mmio|kvm_x86_fast_mmio", EV_KVM_FAST_MMIO, mmio_args},
	{"kvm_msr|kvm_x86_msr", EV_KVM_MSR, msr_args},
	{"cpu_frequency|power_cpu_frequency|cpu_frequency_devlib", EV_CPU_FREQUENCY, power_args},
	{"cpu_idle|power_cpu_idle", EV_CPU_IDLE, power_args},
	{"suspend_resume", EV_SUSPEND, suspend_args},
	{MARKERS, EV_MARKER, marker_args},
	{"funcgraph_entry", EV_FUNCTION_ENTRY, function_args},
	{"funcgraph_exit", EV_FUNCTION_EXIT, function_args},
};

static bool matches(struct str word, struct str name, struct str *subject)
{
	if (!str_ends(word, "*"))
		return str_equal(word, name);
	if (!str_equal(str_head(name, word.length - 1), str_head(word, word.length - 1)))
		return false;
	*subject = str_skip(name, word.length - 1);
	return true;
}

struct meaning vocabulary_lookup(struct str name)
{
	str_eat(&name, "x86_irq_vectors_");
	for (size_t i = 0; i < COUNT_OF(words); i++) {
		struct meaning meaning = {.kind = words[i].kind, .args = words[i].args};
		struct str rest = str_from(words[i].names);

		for (struct str word; str_split(&rest, '|', &word);) {
			if (!matches(word, name, &meaning.subject))
				continue;
			if (meaning.args == vector_args)
				meaning.subject = str_head(
					name, name.length - strlen(meaning.kind == EV_VECTOR_ENTRY
									   ? "_entry"
									   : "_exit"));
			return meaning;
		}
	}
	return (struct meaning){.kind = EV_OTHER, .args = no_args};
}
