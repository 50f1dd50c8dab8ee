#include "readers/ctf/tracer.h"

#include "base/limits.h"

// LTTng subtracts MAX_RT_PRIO, so its priorities are below 40.
enum { PRIO_OFFSET = 100, LOWERED_PRIO_END = 40 };

static struct str env(const struct ctf_schema *schema, const char *name)
{
	return ctf_schema_env(schema, str_from(name));
}

enum ctf_tracer ctf_tracer_of(const struct ctf_schema *schema)
{
	struct str name = env(schema, "tracer_name");

	if (str_is(name, "lttng-modules"))
		return CTF_LTTNG_KERNEL;
	if (str_is(name, "lttng-ust"))
		return CTF_LTTNG_USER;
	return str_is(name, "perf") ? CTF_PERF : CTF_OTHER_TRACER;
}

static struct str release_of(const struct ctf_schema *schema)
{
	return env(schema, ctf_tracer_of(schema) == CTF_PERF ? "release" : "kernel_release");
}

// LTTng does not record the architecture. The kernel's release may name it, and only x86-64 has
// vm86old among its 32-bit syscalls.
static struct str infer_arch(const struct ctf_schema *schema)
{
	static const struct {
		const char *word, *arch;
	} signs[] = {
		{"amd64", "x86_64"},    {"x86_64", "x86_64"},   {"arm64", "aarch64"},
		{"aarch64", "aarch64"}, {"ppc64le", "ppc64le"}, {"s390x", "s390x"},
		{"riscv64", "riscv64"},
	};

	for (size_t i = 0; i < COUNT_OF(signs); i++)
		if (str_contains(env(schema, "kernel_release"), signs[i].word))
			return str_from(signs[i].arch);
	for (size_t i = 0; i < schema->events.count; i++)
		if (str_is(schema->events.items[i]->name, "compat_syscall_entry_vm86old"))
			return STR("x86_64");
	return STR_UNKNOWN;
}

static void learn(struct trace *trace, struct str *fact, struct str value)
{
	if (!fact->data && value.length)
		*fact = arena_copy(&trace->arena, value);
}

void ctf_tracer_describe(const struct ctf_schema *schema, struct trace *trace)
{
	enum ctf_tracer tracer = ctf_tracer_of(schema);

	learn(trace, &trace->host, env(schema, "hostname"));
	learn(trace, &trace->host, env(schema, "host"));
	learn(trace, &trace->kernel, release_of(schema));
	learn(trace, &trace->arch, env(schema, "machine"));
	if (tracer == CTF_LTTNG_KERNEL) {
		learn(trace, &trace->arch, infer_arch(schema));
		trace->scope = SCOPE_SYSTEM;
	} else if (tracer == CTF_LTTNG_USER && trace->scope == SCOPE_UNKNOWN) {
		trace->scope = SCOPE_TASKS;
	}
}

// Before 2.6, LTTng called the entry to a syscall `sys_NAME`; so `sys_exit` is a call of exit().
static struct str modern_name(struct ctf_schema *schema, struct str name)
{
	struct str call = name;

	if (str_eat(&call, "sys_") || str_eat(&call, "compat_sys_"))
		return arena_format(&schema->arena, "syscall_entry_%.*s", STR_ARGS(call));
	return name;
}

struct ctf_identity ctf_tracer_identify(struct ctf_schema *schema, struct str name,
					const struct ctf_node *payload)
{
	static const struct arg_spelling comm_args[EVENT_MAX_ARGS] = {
		[TASK_TID] = {"tid", ARG_IS_REQUIRED},
		[TASK_NAME] = {"comm", ARG_IS_TEXT},
		[TASK_PID] = {"pid", 0},
	};
	enum ctf_tracer tracer = ctf_tracer_of(schema);
	struct ctf_identity identity = {.name = name.data ? name : STR("")};

	if (tracer == CTF_LTTNG_KERNEL) {
		identity.meaning = vocabulary_lookup(modern_name(schema, name));
	} else if (tracer == CTF_PERF && ctf_node_member(payload, STR("common_type"))) {
		str_cut(name, ":", &identity.system, &identity.name);
		identity.meaning = vocabulary_lookup(identity.name);
	} else if (tracer == CTF_PERF && str_is(name, "perf_comm")) {
		identity.meaning = (struct meaning){.kind = EV_NAME, .args = comm_args};
	} else {
		identity.meaning = vocabulary_lookup(tracer == CTF_OTHER_TRACER ? name : STR(""));
		if (tracer == CTF_PERF && ctf_node_member(payload, STR("perf_ip")))
			identity.meaning.kind = EV_SAMPLE;
	}
	return identity;
}

static struct leave_table states_from_labels(const struct ctf_ranges *labels)
{
	static const struct {
		const char *label;
		char letter;
	} letters[] = {
		{"TASK_RUNNING", 'R'},         {"TASK_STATE_MAX", '+'}, {"TASK_REPORT_MAX", '+'},
		{"TASK_UNINTERRUPTIBLE", 'D'}, {"TASK_NOLOAD", 'N'},    {"EXIT_DEAD", 'X'},
		{"EXIT_ZOMBIE", 'Z'},
	};
	struct leave_table table = {0};

	for (size_t i = 0; i < labels->count; i++) {
		char letter = 'S';

		for (size_t j = 0; j < COUNT_OF(letters); j++)
			if (str_is(labels->items[i].label, letters[j].label))
				letter = letters[j].letter;
		leave_table_add(&table, labels->items[i].low, letter);
	}
	// Labels that name no blocked state are not the kernel's.
	return table.blocked ? table : (struct leave_table){0};
}

static enum leave_state state_of(const struct leave_table *table, uint64_t bits)
{
	enum { REPORTED_PREEMPTION = 256 };

	// LTTng labels the kernel's inner bits even where it records the reported ones. No task
	// leaves with this inner bit alone (TASK_WAKEKILL), so it is the reported R+.
	if (!table->lettered || bits == REPORTED_PREEMPTION)
		return leave_from_integer(bits);
	return leave_from_table(table, bits);
}

// Until 2.5 at least, wakeups kept the kernel's scale while switches did not.
static bool lowers_prio(const struct ctf_schema *schema, enum event_kind kind)
{
	uint64_t minor;

	return ctf_tracer_of(schema) == CTF_LTTNG_KERNEL &&
	       !(KIND(kind) & WAKE_KINDS && str_is(env(schema, "tracer_major"), "2") &&
		 str_to_uint(env(schema, "tracer_minor"), &minor) && minor <= 5);
}

struct ctf_repairs ctf_repairs_for(const struct ctf_schema *schema, const struct meaning *meaning,
				   const struct ctf_node *const *args)
{
	enum event_kind kind = meaning->kind;
	struct ctf_repairs repairs = {
		.has_state = kind == EV_SWITCH && args[SWITCH_PREV_STATE],
		.has_block_flags = KIND(kind) & BLOCK_KINDS && args[BLOCK_OPERATION] &&
				   ctf_node_is_number(args[BLOCK_OPERATION]),
		.has_vcpu = (kind == EV_KVM_ENTRY || kind == EV_KVM_EXIT) && args[KVM_VCPU],
	};

	for (unsigned i = 0; i < EVENT_MAX_ARGS; i++)
		if (args[i] && meaning->args[i].traits & ARG_IS_PRIO && lowers_prio(schema, kind))
			repairs.lowered_prios |= (uint8_t)(1U << i);
	if (repairs.has_state)
		repairs.states = leave_table_of_old_kernel(release_of(schema));
	if (repairs.has_state && !repairs.states.lettered)
		repairs.states = states_from_labels(&args[SWITCH_PREV_STATE]->type->labels);
	repairs.are_needed = repairs.lowered_prios || repairs.has_state ||
			     repairs.has_block_flags || repairs.has_vcpu;
	return repairs;
}

// LTTng records as bits what the kernel prints as letters. `room` holds 16.
static struct str spell_block_flags(uint64_t bits, char *room)
{
	enum { WRITE = 1, DISCARD = 2, READ = 4, AHEAD = 8, SYNC = 32, META = 64, SECURE = 128 };
	enum { FLUSH = 256, FUA = 512, PREFLUSH = 1024, NO_OPERATION = 2048 };
	static const struct {
		unsigned bit;
		char letter;
	} letters[] = {
		{PREFLUSH, 'F'}, {FLUSH, 'F'}, {WRITE, 'W'},        {DISCARD, 'D'},
		{SECURE, 'E'},   {READ, 'R'},  {NO_OPERATION, 'N'}, {FUA, 'F'},
		{AHEAD, 'A'},    {SYNC, 'S'},  {META, 'M'},
	};
	size_t length = 0;

	bits &= NO_OPERATION - 1;
	if (!(bits & (WRITE | DISCARD | READ | FLUSH)))
		bits |= NO_OPERATION;
	for (size_t i = 0; i < COUNT_OF(letters); i++)
		if (bits & letters[i].bit)
			room[length++] = letters[i].letter;
	return (struct str){room, length};
}

void ctf_repairs_apply(const struct ctf_repairs *repairs, union arg_value *args)
{
	for (unsigned prios = repairs->lowered_prios; prios; prios &= prios - 1) {
		int64_t *prio = &args[__builtin_ctz(prios)].number;

		*prio += *prio < LOWERED_PRIO_END ? PRIO_OFFSET : 0;
	}
	if (repairs->has_state)
		args[SWITCH_PREV_STATE].number =
			state_of(&repairs->states, (uint64_t)args[SWITCH_PREV_STATE].number);
	// A block event leaves its last argument free, and the letters are kept there.
	if (repairs->has_block_flags)
		args[BLOCK_OPERATION].text = spell_block_flags(
			(uint64_t)args[BLOCK_OPERATION].number, (char *)&args[EVENT_MAX_ARGS - 1]);
	// On newer kernels the tracepoint takes a pointer, which some LTTng versions record as the
	// id.
	if (repairs->has_vcpu && (uint64_t)args[KVM_VCPU].number >= LIMIT_CPUS)
		args[KVM_VCPU].number = UNKNOWN;
}
