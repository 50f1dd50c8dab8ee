// How kernels, libtraceevent's plugins and `trace-cmd report -R` have printed each tracepoint.
// Any "field=value" text is also read without a form (pairs.h); such forms are here because they
// are faster, and exact whatever a task is called. Values that are printed without a name get the
// name of their field in the tracepoint.
#include "readers/text/form.h"

#define PREV "prev_comm={:s} prev_pid={:d} prev_prio={:d} prev_state={:w} "
#define NEXT "next_comm={:s} next_pid={:d} next_prio={:d}"
#define TASK "comm={:s} pid={:d} "
#define SHORT_PREV "{prev_comm:s}:{prev_pid:d} [{prev_prio:d}] "
#define SHORT_NEXT "==> {next_comm:s}:{next_pid:d} [{next_prio:d}]"
#define SHORT_TASK "{comm:s}:{pid:d} [{prio:d}]"
#define REQUEST "({cmd:s}) {sector:u} + {nr_sector:u} "
#define EXIT_REASON "reason {exit_reason:s} rip {guest_rip:x}"
#define EXIT_INFO                                                                                  \
	" info1 {info1:x} info2 {info2:x} intr_info {intr_info:x} error_code {error_code:x}"
#define PIO "pio_{rw:=read|write} at {port:x} size {size:u} count {count:u}"
#define MSR "msr_{write:=read|write} {ecx:x} = {data:x}"

#define MESSAGES "tracing_mark_write|0|print|bprint|bputs"
#define WAKES (KIND(EV_WAKING) | KIND(EV_WAKEUP) | KIND(EV_WAKEUP_NEW))
#define DELAYS (KIND(EV_STAT_SLEEP) | KIND(EV_STAT_IOWAIT))
#define SOFTIRQS (KIND(EV_SOFTIRQ_ENTRY) | KIND(EV_SOFTIRQ_EXIT))
#define BLOCK_RETURNS (KIND(EV_BLOCK_COMPLETE) | KIND(EV_BLOCK_REQUEUE))
#define VECTORS (KIND(EV_VECTOR_ENTRY) | KIND(EV_VECTOR_EXIT))

// A form belongs to some kinds, and to the tracepoints outside the vocabulary that it names.
static const struct {
	kind_set kinds;
	const char *pattern;
	const char *names;
} spellings[] = {
	{KIND(EV_SWITCH), PREV "==> " NEXT},
	{KIND(EV_SWITCH), PREV NEXT},
	{KIND(EV_SWITCH), "task " SHORT_PREV "({prev_state:w}) " SHORT_NEXT},
	{KIND(EV_SWITCH), SHORT_PREV "{prev_state:w} " SHORT_NEXT},

	{WAKES, TASK "prio={:d} target_cpu={:d}"},
	{WAKES, TASK "prio={:d} success={:d} target_cpu={:d}"},
	{WAKES, SHORT_TASK " CPU:{target_cpu:d}"},
	{WAKES, SHORT_TASK " success={:d} CPU:{target_cpu:d}"},
	{WAKES, SHORT_TASK "<CANT FIND FIELD success> CPU:{target_cpu:d}"},
	{WAKES, "task " SHORT_TASK " success={:d} [{target_cpu:d}]"},
	{WAKES, "task " SHORT_TASK " success={:d}"},
	{WAKES, SHORT_TASK " success={:d}"},

	{KIND(EV_MIGRATE), TASK "prio={:d} orig_cpu={:d} dest_cpu={:d}"},
	{KIND(EV_MIGRATE), "task " SHORT_TASK " from: {orig_cpu:d}  to: {dest_cpu:d}"},
	{KIND(EV_RUNTIME), TASK "runtime={:u} [ns] vruntime={:u} [ns]"},
	{KIND(EV_RUNTIME), TASK "runtime={:u} [ns]"},
	{KIND(EV_RUNTIME), TASK "runtime={:u} vruntime={:u}"},
	{KIND(EV_RUNTIME), TASK "runtime={:u}"},
	{KIND(EV_RUNTIME),
	 "task: {comm:s}:{pid:d} runtime: {runtime:u} [ns], vruntime: {vruntime:u} [ns]"},
	{DELAYS, TASK "delay={:u} [ns]"},
	{DELAYS, TASK "delay={:u}"},
	{KIND(EV_STAT_SLEEP), "task: {comm:s}:{pid:d} sleep: {delay:u} [ns]"},
	{KIND(EV_STAT_IOWAIT), "task: {comm:s}:{pid:d} iowait: {delay:u} [ns]"},

	{KIND(EV_FORK), TASK "child_comm={:s} child_pid={:d}"},
	{KIND(EV_FORK), "parent_comm={:s} parent_pid={:d} child_comm={:s} child_pid={:d}"},
	{KIND(EV_FORK), "parent {comm:s}:{pid:d}  child {child_comm:s}:{child_pid:d}"},
	{KIND(EV_EXIT), TASK "prio={:d}"},
	{KIND(EV_EXIT), "task " SHORT_TASK},
	{KIND(EV_EXEC), "filename={:s} pid={:d} old_pid={:d}"},
	{KIND(EV_NAME), "pid={:d} oldcomm={:s} newcomm={:s} oom_score_adj={:d}"},
	{KIND(EV_NAME), "oldcomm={:s} newcomm={:s} oom_score_adj={:d}"},

	{0, "NR {id:d} ({args:l})", "sys_enter"},
	{0, "NR {id:d} = {ret:d}", "sys_exit"},
	{KIND(EV_SYSCALL_EXIT), "{ret:d}"},

	{KIND(EV_IRQ_ENTRY), "irq={:d} name={:s}"},
	{KIND(EV_IRQ_ENTRY), "irq={:d} handler={name:s}"},
	{KIND(EV_IRQ_EXIT), "irq={:d} ret={:=unhandled|handled}"},
	{SOFTIRQS, "vec={:u} [action={:w}]", "softirq_raise"},
	{SOFTIRQS, "softirq={vec:u} action={:w}"},
	{VECTORS, "vector={:d}"},
	{VECTORS, "({reason:s})"},

	{KIND(EV_BLOCK_ISSUE), "{dev:v} {rwbs:w} {bytes:u} " REQUEST "[{comm:s}]",
	 "block_rq_insert|block_rq_merge|block_io_start|block_io_done"},
	{KIND(EV_BLOCK_ISSUE), "{dev:v} {rwbs:w} {bytes:u} " REQUEST "{ioprio:w} [{comm:s}]",
	 "block_rq_insert|block_rq_merge|block_io_start|block_io_done"},
	{BLOCK_RETURNS, "{dev:v} {rwbs:w} " REQUEST "[{error:d}]", "block_rq_error"},
	{BLOCK_RETURNS, "{dev:v} {rwbs:w} " REQUEST "{ioprio:w} [{error:d}]", "block_rq_error"},
	{KIND(EV_BIO_QUEUE), "{dev:v} {rwbs:w} {sector:u} + {nr_sector:u} [{comm:s}]",
	 "block_bio_backmerge|block_bio_frontmerge|block_getrq"},
	{KIND(EV_BIO_COMPLETE), "{dev:v} {rwbs:w} {sector:u} + {nr_sector:u} [{error:d}]"},

	{KIND(EV_LOCK_BEGIN), "{lock_addr:x} (flags={:&SPIN|READ|WRITE|RT|PERCPU|MUTEX})"},
	{KIND(EV_LOCK_END), "{lock_addr:x} (ret={:d})"},

	{KIND(EV_TIMER_LATENCY), "#{seqnum:u}{:_}context{:_}{context:=irq|thread|user-ret} "
				 "timer_latency{:_}{timer_latency:u} ns"},
	{KIND(EV_TIMER_LATENCY),
	 "seq:{seqnum:u}{:_}context:{context:u}{:_}timer_latency:{timer_latency:u}"},

	{KIND(EV_KVM_ENTRY), "vcpu {vcpu_id:u}, rip {rip:x}"},
	{KIND(EV_KVM_ENTRY),
	 "vcpu {vcpu_id:u}, rip {rip:x} intr_info {intr_info:x} error_code {error_code:x}"},
	{KIND(EV_KVM_ENTRY), "vcpu {vcpu_id:u} rip {rip:x}"},
	{KIND(EV_KVM_ENTRY), "vcpu {vcpu_id:u}"},
	{KIND(EV_KVM_ENTRY), "PC: {vcpu_pc:x}"},
	{KIND(EV_KVM_EXIT), "vcpu {vcpu_id:u} " EXIT_REASON EXIT_INFO},
	{KIND(EV_KVM_EXIT), "vcpu {vcpu_id:u} " EXIT_REASON EXIT_INFO " requests {requests:x}"},
	{KIND(EV_KVM_EXIT), "vcpu {vcpu_id:u} " EXIT_REASON " info {info1:x} {info2:x}"},
	{KIND(EV_KVM_EXIT), "vcpu {vcpu_id:u} " EXIT_REASON},
	{KIND(EV_KVM_EXIT), EXIT_REASON " info {info1:x} {info2:x}"},
	{KIND(EV_KVM_EXIT), EXIT_REASON},
	{KIND(EV_KVM_EXIT), "{ret:w}: HSR_EC: {esr_ec:x} ({class:w}), PC: {vcpu_pc:x}"},
	{KIND(EV_KVM_EXIT), "HSR_EC: {esr_ec:x}, PC: {vcpu_pc:x}"},
	{KIND(EV_KVM_EXIT), "SEPC:{sepc:x}, SCAUSE:{scause:x}, STVAL:{stval:x}, HTVAL:{htval:x}, "
			    "HTINST:{htinst:x}"},
	{KIND(EV_KVM_PIO), PIO " val {val:x}"},
	{KIND(EV_KVM_PIO), PIO},
	{KIND(EV_KVM_MMIO),
	 "mmio {type:=unsatisfied-read|read|write} len {len:u} gpa {gpa:x} val {val:x}"},
	{KIND(EV_KVM_FAST_MMIO), "fast mmio at gpa {gpa:x}"},
	{KIND(EV_KVM_MSR), MSR},
	{KIND(EV_KVM_MSR), MSR " ({exception:w})"},

	{KIND(EV_CPU_FREQUENCY) | KIND(EV_CPU_IDLE), "state={:u} cpu_id={:u}"},
	{KIND(EV_SUSPEND), "{action:s}[{val:u}] {start:=end|begin}"},

	{0, "{ip:w} <-{parent_ip:w}", "function"},
	{0, "{ip:w} <-- {parent_ip:w}", "function"},
	{0, "{buf:s}", MESSAGES},
};

static bool is_among(struct str name, const char *names)
{
	struct str rest = str_from(names);

	for (struct str other; str_split(&rest, '|', &other);)
		if (str_equal(name, other))
			return true;
	return false;
}

bool is_message_event(struct str name)
{
	return is_among(name, MESSAGES);
}

struct form *forms_of_event(struct arena *arena, struct str name, enum event_kind kind)
{
	struct form *first = NULL, **last = &first;

	for (size_t i = 0; i < COUNT_OF(spellings); i++) {
		if (!(spellings[i].kinds & KIND(kind)) && !is_among(name, spellings[i].names))
			continue;
		*last = form_compile(arena, spellings[i].pattern);
		last = &(*last)->next;
	}
	return first;
}
