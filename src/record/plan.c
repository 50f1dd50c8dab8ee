#include "record/plan.h"

#include <unistd.h>

#include "base/suggest.h"
#include "causes/cause.h"
#include "record/machine.h"
#include "record/syscall_filter.h"

// In the order of their bits.
static const struct {
	const char *name;
	const char *needs; // of the kernel
} subjects_known[] = {
	{"sched", "CONFIG_EVENT_TRACING"},
	{"kvm", "KVM, which `sudo modprobe kvm` loads"},
	{"syscalls", "CONFIG_FTRACE_SYSCALLS"},
	{"irq", "CONFIG_EVENT_TRACING"},
	{"block", "CONFIG_BLOCK"},
	{"locks", "Linux 5.19 or later"},
	{"freq", "CONFIG_CPU_FREQ or CONFIG_CPU_IDLE"},
	{"stacks"},
	{"samples"},
	{"load"},
	{"causes", "CONFIG_EVENT_TRACING"},
	{"faults", "the tracepoint exceptions:page_fault_user"},
	{"dwarf"},
};

// The analyses of kvm and of frequencies need to know who ran when.
enum { NEED_SWITCHES = WITH_KVM | WITH_FREQ };

#define VECTOR(name)                                                                               \
	{"irq_vectors", name "_entry", WITH_IRQ},                                                  \
	{                                                                                          \
		"irq_vectors", name "_exit", WITH_IRQ                                              \
	}

// Those of the subjects but `causes`, for which each cause names its own.
static const struct tracepoint {
	const char *system, *name;
	enum subject subject;
	unsigned also_for;
	bool takes_stack;
} tracepoints[] = {
	{"sched", "sched_switch", WITH_SCHED, NEED_SWITCHES, .takes_stack = true},
	{"sched", "sched_waking", WITH_SCHED, WITH_KVM},
	{"sched", "sched_wakeup", WITH_SCHED, WITH_KVM},
	{"sched", "sched_wakeup_new", WITH_SCHED},
	{"sched", "sched_migrate_task", WITH_SCHED},
	{"sched", "sched_process_fork", WITH_SCHED},
	{"sched", "sched_process_exec", WITH_SCHED},
	{"sched", "sched_process_exit", WITH_SCHED},
	{"sched", "sched_stat_runtime", WITH_SCHED},
	{"raw_syscalls", "sys_enter", WITH_SYSCALLS},
	{"raw_syscalls", "sys_exit", WITH_SYSCALLS},
	{"irq", "irq_handler_entry", WITH_IRQ},
	{"irq", "irq_handler_exit", WITH_IRQ},
	{"irq", "softirq_entry", WITH_IRQ},
	{"irq", "softirq_exit", WITH_IRQ},
	// Not irq_work: perf's own wakeups raise it, so the kernel refuses to sample its exit.
	VECTOR("local_timer"),
	VECTOR("reschedule"),
	VECTOR("call_function"),
	VECTOR("call_function_single"),
	VECTOR("thermal_apic"),
	{"block", "block_rq_issue", WITH_BLOCK},
	{"block", "block_rq_requeue", WITH_BLOCK},
	{"block", "block_rq_complete", WITH_BLOCK},
	{"exceptions", "page_fault_user", WITH_FAULTS},
	{"lock", "contention_begin", WITH_LOCKS, .takes_stack = true},
	{"lock", "contention_end", WITH_LOCKS},
	{"power", "cpu_frequency", WITH_FREQ},
	{"power", "cpu_idle", WITH_FREQ},
	{"kvm", "kvm_entry", WITH_KVM},
	{"kvm", "kvm_exit", WITH_KVM},
	{"kvm", "kvm_pio", WITH_KVM},
	{"kvm", "kvm_mmio", WITH_KVM},
	{"kvm", "kvm_fast_mmio", WITH_KVM},
	{"kvm", "kvm_msr", WITH_KVM},
};

struct error *subjects_parse(const char *list, unsigned *subjects)
{
	struct str rest = str_from(list);

	for (struct str name; str_split(&rest, ',', &name);) {
		struct suggestion guess = {.typed = str_trim(name)};
		size_t i = 0;

		if (str_eat(&guess.typed, "+"))
			*subjects |= WITH_DEFAULT;
		while (i < COUNT_OF(subjects_known) && !str_is(guess.typed, subjects_known[i].name))
			suggestion_offer(&guess, subjects_known[i++].name);
		if (i == COUNT_OF(subjects_known))
			return suggestion_error(&guess, "--with");
		*subjects |= 1U << i;
	}
	return NULL;
}

void plan_deinit(struct plan *plan)
{
	free(plan->words.items);
	free(plan->gaps.items);
	arena_deinit(&plan->arena);
}

static const char *stack_term(unsigned subjects)
{
	return subjects & WITH_DWARF ? "call-graph=dwarf" : "call-graph=fp";
}

// The causes need the stack of a sleep. That of a contended lock costs more than the contention.
// Switches from idle need none, but `perf sched` reads only one of two events of the same name.
// The stack of a wake shows where a lock was released, and is taken on request.
static bool has_stack(const struct tracepoint *event, unsigned subjects)
{
	if (!strcmp(event->name, "sched_waking"))
		return subjects & WITH_CAUSES && subjects & (WITH_STACKS | WITH_DWARF);
	return event->takes_stack &&
	       subjects & (WITH_STACKS | (event->subject == WITH_SCHED ? WITH_CAUSES : 0));
}

static void filter_syscalls(struct plan *plan, unsigned subjects)
{
	struct str filter = subjects & WITH_SYSCALLS ? STR_UNKNOWN : syscall_filter(&plan->arena);

	plan->filters_syscalls = filter.length > 0;
	if (filter.length) {
		ARRAY_PUSH(plan->words, "--filter");
		ARRAY_PUSH(plan->words, filter.data);
	}
	// Each write of perf's would be recorded, and so cause another.
	ARRAY_PUSH(plan->words, "--exclude-perf");
}

// False if the kernel lacks it.
static bool add_tracepoint(struct plan *plan, const struct tracepoint *event, unsigned subjects,
			   const char *folder)
{
	SCOPED_FREE char *path = xformat("%s/%s/%s", folder, event->system, event->name);
	struct str word = arena_format(&plan->arena, "%s:%s", event->system, event->name);

	if (access(path, F_OK))
		return false;
	if (has_stack(event, subjects))
		word = arena_format(&plan->arena, "%s/%s/", word.data, stack_term(subjects));
	ARRAY_PUSH(plan->words, "-e");
	ARRAY_PUSH(plan->words, word.data);
	if (event->subject == WITH_SYSCALLS)
		filter_syscalls(plan, subjects);
	return true;
}

typedef ARRAY(struct tracepoint) tracepoint_list;

// `event` is "system:name".
static void want_for_causes(struct plan *plan, tracepoint_list *list, struct str event)
{
	struct str system, name;

	if (!str_cut(event, ":", &system, &name))
		return;
	ARRAY_EACH(each, *list) {
		if (str_is(system, each->system) && str_is(name, each->name)) {
			each->also_for |= WITH_CAUSES;
			return;
		}
	}
	ARRAY_PUSH(*list, (struct tracepoint){arena_copy(&plan->arena, system).data,
					      arena_copy(&plan->arena, name).data, WITH_CAUSES});
}

// Returns the subjects that the kernel has.
static unsigned add_tracepoints(struct plan *plan, unsigned subjects, const char *folder)
{
	tracepoint_list list = {0};
	unsigned found = 0;

	for (size_t i = 0; i < COUNT_OF(tracepoints); i++)
		ARRAY_PUSH(list, tracepoints[i]);
	for (size_t i = 0; i < CAUSE_COUNT; i++)
		for (struct str rest = str_from(causes[i]->events), event;
		     str_split(&rest, '|', &event);)
			want_for_causes(plan, &list, event);
	ARRAY_EACH(each, list)
		if (subjects & (each->subject | each->also_for) &&
		    add_tracepoint(plan, each, subjects, folder))
			found |= (each->subject | WITH_CAUSES) & subjects;
	free(list.items);
	return found;
}

static void describe(struct plan *plan, unsigned wanted, unsigned found)
{
	for (size_t i = 0; i < COUNT_OF(subjects_known); i++) {
		if (found >> i & 1)
			plan->what =
				arena_format(&plan->arena, "%.*s%s%s", STR_ARGS(plan->what),
					     plan->what.length ? ", " : "", subjects_known[i].name);
		else if (wanted >> i & 1 && subjects_known[i].needs)
			ARRAY_PUSH(plan->gaps,
				   arena_format(&plan->arena,
						"this kernel has no events for `%s`: they need %s",
						subjects_known[i].name, subjects_known[i].needs));
	}
}

// A timer works in every VM, and weighs samples in time. 997 Hz keeps in step with nothing.
static void add_samples(struct plan *plan, unsigned subjects)
{
	ARRAY_PUSH(plan->words, "-e");
	ARRAY_PUSH(plan->words,
		   arena_format(&plan->arena, "cpu-clock/name=cpu-clock,period=1003009%s%s/",
				plan->has_stacks ? "," : "",
				plan->has_stacks ? stack_term(subjects) : "")
			   .data);
}

struct error *plan_init(struct plan *plan, unsigned subjects, const char *root)
{
	enum {
		KINDS_OF_STACK = WITH_STACKS | WITH_DWARF,
		TAKE_STACKS = WITH_SCHED | WITH_CAUSES | WITH_LOCKS | WITH_SAMPLES | NEED_SWITCHES,
	};
	SCOPED_FREE char *folder = NULL;
	unsigned found = subjects & WITH_SAMPLES;

	if (subjects & KINDS_OF_STACK && !(subjects & TAKE_STACKS))
		subjects |= WITH_SCHED;

	unsigned asked = subjects;

	if (subjects & WITH_CAUSES)
		subjects |= WITH_SCHED;
	else if (subjects & WITH_DWARF)
		subjects |= WITH_STACKS;
	plan->has_stacks = subjects & (WITH_STACKS | WITH_CAUSES);
	plan->has_samples = subjects & WITH_SAMPLES;
	if (subjects & ~(unsigned)(WITH_SAMPLES | KINDS_OF_STACK)) {
		TRY(machine_find_events(root, &folder));
		found |= add_tracepoints(plan, subjects, folder);
	}
	if (plan->has_samples)
		add_samples(plan, subjects);
	// The monotonic clock is the one of programs' logs, and of the timers' own events.
	ARRAY_PUSH(plan->words, "--clockid=monotonic");
	if (subjects & WITH_CAUSES)
		ARRAY_PUSH(plan->words, "--all-cgroups");
	// Build ids otherwise cost a second pass over the file, which perf skips if it is
	// compressed.
	ARRAY_PUSH(plan->words, "--no-buildid");
	if (plan->has_stacks || plan->has_samples)
		ARRAY_PUSH(plan->words, "--buildid-mmap");
	// The thread that watches for BPF programs takes a second to stop.
	if (!plan->has_samples)
		ARRAY_PUSH(plan->words, "--no-bpf-event");
	describe(plan, asked, (found | KINDS_OF_STACK) & asked);
	if (!found)
		return error_remedy(error_create(ERR_NO_ANSWER, "%s", plan->gaps.items[0].data),
				    "Choose something else with --with.");
	ARRAY_PUSH(plan->words, NULL);
	return NULL;
}
