#include "record/plan.h"

#include <unistd.h>

#include "base/suggest.h"
#include "record/machine.h"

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
};

// The analyses of kvm and of frequencies need to know who ran when.
enum { NEED_SWITCHES = WITH_KVM | WITH_FREQ };

#define VECTOR(name)                                                                               \
	{"irq_vectors", name "_entry", WITH_IRQ},                                                  \
	{                                                                                          \
		"irq_vectors", name "_exit", WITH_IRQ                                              \
	}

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
	{"kvm", "kvm_entry", WITH_KVM},
	{"kvm", "kvm_exit", WITH_KVM},
	{"kvm", "kvm_pio", WITH_KVM},
	{"kvm", "kvm_mmio", WITH_KVM},
	{"kvm", "kvm_msr", WITH_KVM},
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
	{"block", "block_rq_complete", WITH_BLOCK},
	{"lock", "contention_begin", WITH_LOCKS, .takes_stack = true},
	{"lock", "contention_end", WITH_LOCKS},
	{"power", "cpu_frequency", WITH_FREQ},
	{"power", "cpu_idle", WITH_FREQ},
};

struct error *subjects_parse(const char *list, unsigned *subjects)
{
	struct str rest = str_from(list);

	for (struct str name; str_split(&rest, ',', &name);) {
		struct suggestion guess = {.typed = str_trim(name)};
		size_t i = 0;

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

// Returns the subjects that the kernel has.
static unsigned add_tracepoints(struct plan *plan, unsigned subjects, const char *folder)
{
	unsigned found = 0;

	for (const struct tracepoint *each = tracepoints;
	     each < tracepoints + COUNT_OF(tracepoints); each++) {
		SCOPED_FREE char *path = xformat("%s/%s/%s", folder, each->system, each->name);
		bool has_stack = each->takes_stack && subjects & WITH_STACKS;

		if (!(subjects & (each->subject | each->also_for)) || access(path, F_OK))
			continue;
		found |= each->subject & subjects;
		ARRAY_PUSH(plan->words, "-e");
		ARRAY_PUSH(plan->words, arena_format(&plan->arena, "%s:%s%s", each->system,
						     each->name, has_stack ? "/call-graph=fp/" : "")
						.data);
		// Each write of perf's would be recorded, and so cause another.
		if (each->subject == WITH_SYSCALLS)
			ARRAY_PUSH(plan->words, "--exclude-perf");
	}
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

struct error *plan_init(struct plan *plan, unsigned subjects, const char *root)
{
	enum { TAKE_STACKS = WITH_SCHED | WITH_LOCKS | WITH_SAMPLES | NEED_SWITCHES };
	SCOPED_FREE char *folder = NULL;
	unsigned found = subjects & WITH_SAMPLES;

	if (subjects & WITH_STACKS && !(subjects & TAKE_STACKS))
		subjects |= WITH_SCHED;
	if (subjects & ~(unsigned)(WITH_SAMPLES | WITH_STACKS)) {
		TRY(machine_find_events(root, &folder));
		found |= add_tracepoints(plan, subjects, folder);
	}
	// A timer works in every VM, and weighs samples in time. 997 Hz keeps in step with nothing.
	if (subjects & WITH_SAMPLES) {
		ARRAY_PUSH(plan->words, "-e");
		ARRAY_PUSH(plan->words,
			   subjects & WITH_STACKS
				   ? "cpu-clock/name=cpu-clock,period=1003009,call-graph=fp/"
				   : "cpu-clock/name=cpu-clock,period=1003009/");
	}
	describe(plan, subjects, found | (subjects & WITH_STACKS));
	if (!found)
		return error_remedy(error_create(ERR_NO_ANSWER, "%s", plan->gaps.items[0].data),
				    "Choose something else with --with.");
	return NULL;
}
