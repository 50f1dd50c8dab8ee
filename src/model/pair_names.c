#include "model/pair_names.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/limits.h"
#include "model/exit_reasons.h"
#include "model/syscall_names.h"

enum { LONGEST_NAME = 256 };

// Room for far more than a trace has: a look-up that meets another key is a mispredicted branch.
enum { SPARSE_CODES = 256 };

const char *pair_kind_name(enum pair_kind kind)
{
	static const char *const names[PAIR_KIND_COUNT] = {"syscall",  "irq",  "softirq", "block",
							   "lock",     "kvm",  "pair",    "marker",
							   "function", "step", "guest"};

	return names[kind];
}

void pair_names_deinit(struct pair_names *names)
{
	for (size_t kind = 0; kind < PAIR_KIND_COUNT; kind++) {
		intern_deinit(&names->texts[kind]);
		free(names->by_text[kind].items);
		map_deinit(&names->by_code[kind]);
	}
	intern_deinit(&names->exit_words);
	free(names->by_exit_word.items);
	free(names->all.items);
	arena_deinit(&names->arena);
}

static bool is_among(struct str name, const char *words)
{
	struct str rest = str_from(words);

	for (struct str word; str_split(&rest, ' ', &word);)
		if (str_equal(word, name))
			return true;
	return false;
}

static void describe_syscall(struct pair_name *name)
{
	struct str call = name->text;

	if (str_ends(call, "_time64") || str_ends(call, "_time32"))
		call.length -= strlen("_time64");
	name->deliberate = is_among(
		call,
		"nanosleep clock_nanosleep pause restart_syscall poll ppoll select _newselect "
		"pselect6 epoll_wait epoll_pwait epoll_pwait2 futex futex_wait futex_waitv "
		"wait4 waitid waitpid sigsuspend rt_sigsuspend rt_sigtimedwait accept accept4 "
		"io_getevents io_pgetevents msgrcv mq_timedreceive semop semtimedop");
	name->awaits_input =
		is_among(call, "read readv recv recvfrom recvmsg recvmmsg splice io_uring_enter");
	name->never_returns = is_among(call, "exit exit_group");
}

struct pair_name *pair_name_get(struct pair_names *names, enum pair_kind kind, struct str text)
{
	uint32_t id;

	text = str_head(text, LONGEST_NAME);
	if (intern_find(&names->texts[kind], text, &id))
		return names->by_text[kind].items[id];
	if (names->all.count >= LIMIT_PAIR_NAMES && !str_is(text, "other"))
		return pair_name_get(names, kind, STR("other"));

	struct pair_name *name = ARENA_NEW(&names->arena, struct pair_name);

	name->text = intern_copy(&names->texts[kind], text);
	name->kind = kind;
	name->index = (uint32_t)names->all.count;
	name->deliberate = kind == PAIR_KVM && exit_reason_is_halt(text);
	if (kind == PAIR_SYSCALL)
		describe_syscall(name);
	ARRAY_PUSH(names->by_text[kind], name);
	ARRAY_PUSH(names->all, name);
	return name;
}

// Formats a name, and remembers it under a code.
PRINTF_LIKE(4, 5)
static struct pair_name *learn(struct pair_names *names, enum pair_kind kind, uint64_t code,
			       const char *format, ...)
{
	char text[LONGEST_NAME];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);

	struct pair_name *name = pair_name_get(names, kind, str_from(text));

	map_reserve(&names->by_code[kind], SPARSE_CODES);
	if (names->by_code[kind].count < LIMIT_PAIR_NAMES)
		map_put(&names->by_code[kind], code, name);
	return name;
}

static struct pair_name *learn_word_or_number(struct pair_names *names, enum pair_kind kind,
					      uint64_t code, struct str word, int64_t number)
{
	if (word.length)
		return learn(names, kind, code, "%.*s", STR_ARGS(word));
	if (number == UNKNOWN)
		return learn(names, kind, code, "unknown");
	return learn(names, kind, code, "%" PRId64, number);
}

struct pair_name *pair_name_learn_syscall(struct pair_names *names, const struct trace *trace,
					  int64_t number)
{
	const struct syscall_table *table =
		syscall_table_find(names->arch.data ? names->arch : trace->arch);

	names->lacked_arch |= !table && number >= 0;
	return learn_word_or_number(names, PAIR_SYSCALL, (uint64_t)number,
				    syscall_name(table, number), number);
}

struct pair_name *pair_name_of_irq(struct pair_names *names, const struct event *ev)
{
	uint64_t code = (uint64_t)event_int(ev, IRQ_NUMBER);
	struct pair_name *name = map_get(&names->by_code[PAIR_IRQ], code);
	struct str handler = ev->kind == EV_IRQ_ENTRY ? event_text(ev, IRQ_NAME) : STR_UNKNOWN;

	// Several handlers can share a line.
	if (handler.length && !(name && str_equal(name->text, handler)))
		return learn(names, PAIR_IRQ, code, "%.*s", STR_ARGS(handler));
	return name ? name : learn(names, PAIR_IRQ, code, "irq %" PRIu64, code);
}

struct str softirq_name(int64_t number)
{
	static const char *const names[] = {"HI",       "TIMER",   "NET_TX", "NET_RX",  "BLOCK",
					    "IRQ_POLL", "TASKLET", "SCHED",  "HRTIMER", "RCU"};

	return (uint64_t)number < COUNT_OF(names) ? str_from(names[number]) : STR_UNKNOWN;
}

struct pair_name *pair_name_learn_softirq(struct pair_names *names, const struct event *ev)
{
	int64_t number = event_int(ev, IRQ_NUMBER);
	struct str word = event_label(ev, IRQ_NUMBER);

	return learn_word_or_number(names, PAIR_SOFTIRQ, (uint64_t)number,
				    word.data ? word : softirq_name(number), number);
}

struct pair_name *pair_name_of_block(struct pair_names *names, const struct event *ev)
{
	static const char letters[] = "RWDF";
	static const char *const operations[] = {" read",  " write", " discard",
						 " flush", " other", ""};
	struct str flags = event_text(ev, BLOCK_OPERATION);
	uint32_t device = (uint32_t)event_int(ev, BLOCK_DEVICE), operation = 0;

	// An F before the operation asks for a flush first. A write of nothing is that alone.
	if (str_starts(flags, "FW") && event_int(ev, BLOCK_SECTORS) != 0)
		flags = str_skip(flags, 1);
	while (flags.length && letters[operation] && letters[operation] != flags.data[0])
		operation++;
	if (!flags.length)
		operation = COUNT_OF(operations) - 1;

	uint64_t code = map_key_pair(device, operation);
	struct pair_name *name = map_get(&names->by_code[PAIR_BLOCK], code);

	return name ? name
		    : learn(names, PAIR_BLOCK, code, "%u:%u%s", device >> 20, device & 0xfffff,
			    operations[operation]);
}

// The flags are those of the kernel's trace/events/lock.h.
struct pair_name *pair_name_of_lock(struct pair_names *names, const struct event *ev)
{
	enum { SPIN = 1, READ = 2, WRITE = 4, RT = 8, PER_CPU = 16, MUTEX = 32 };
	int64_t flags = ev->kind == EV_LOCK_BEGIN ? event_int(ev, LOCK_FLAGS) : UNKNOWN;
	struct pair_name *name = map_get(&names->by_code[PAIR_LOCK], (uint64_t)flags);

	if (LIKELY(name))
		return name;

	const char *access = flags & READ ? ":R" : flags & WRITE ? ":W" : "";
	const char *type = flags == UNKNOWN  ? "unknown"
			   : flags & MUTEX   ? "mutex"
			   : flags & PER_CPU ? "percpu-rwsem"
			   : flags & RT      ? (*access ? "rt-rwlock" : "rt-mutex")
			   : flags & SPIN    ? (*access ? "rwlock" : "spinlock")
					     : (*access ? "rwsem" : "semaphore");

	return learn(names, PAIR_LOCK, (uint64_t)flags, "%s%s", type, access);
}

static RARE struct pair_name *learn_exit(struct pair_names *names, const struct event *ev,
					 enum exit_isa isa, int64_t code, uint64_t key)
{
	struct str word = event_label(ev, isa == EXIT_ISA_ARM_CLASS ? KVM_ARM_CLASS : KVM_REASON);
	bool is_intel = isa == EXIT_ISA_INTEL;

	// Only a cdict, which stores elapsed times, leaves the vendor to be told from the code.
	if (!word.data && (isa != EXIT_ISA_UNKNOWN || event_int(ev, KVM_ELAPSED_NS) != UNKNOWN))
		word = exit_reason_name(isa, is_intel ? code & EXIT_INTEL_REASON_MASK : code);
	if (word.length && is_intel && code & EXIT_FAILED_ENTRY)
		return learn(names, PAIR_KVM, key, "%.*s" EXIT_FAILED_ENTRY_SUFFIX, STR_ARGS(word));
	return learn_word_or_number(names, PAIR_KVM, key, word, code);
}

static NEVER_INLINE struct pair_name *name_of_exit_word(struct pair_names *names, struct str word)
{
	uint32_t id;

	if (LIKELY(intern_find(&names->exit_words, word, &id)))
		return names->by_exit_word.items[id];

	struct pair_name *name = pair_name_get(names, PAIR_KVM, exit_reason_respell(word));

	if (names->by_exit_word.count < LIMIT_PAIR_NAMES && word.length <= LONGEST_NAME) {
		intern_id(&names->exit_words, word);
		ARRAY_PUSH(names->by_exit_word, name);
	}
	return name;
}

// The top bit of scause marks an interrupt, on a machine of 64 bits or of 32.
static NEVER_INLINE struct pair_name *name_of_riscv_exit(struct pair_names *names,
							 const struct event *ev)
{
	int64_t cause = event_int(ev, KVM_RISCV_CAUSE), code = cause & INT32_MAX;
	enum exit_isa isa = cause == code ? EXIT_ISA_RISCV_EXCEPTION : EXIT_ISA_RISCV_INTERRUPT;

	if (cause == RISCV_VIRTUAL_INSTRUCTION && event_int(ev, KVM_RISCV_VALUE) == RISCV_EXIT_WFI)
		code = RISCV_EXIT_WFI;

	uint64_t key = map_key_pair(isa, (uint32_t)code);
	struct pair_name *name = map_get(&names->by_code[PAIR_KVM], key);
	struct str word = name ? STR_UNKNOWN : exit_reason_name(isa, code);

	if (LIKELY(name))
		return name;
	return word.data || cause == code ? learn_word_or_number(names, PAIR_KVM, key, word, code)
					  : learn(names, PAIR_KVM, key, "IRQ_%" PRId64, code);
}

static NEVER_INLINE struct pair_name *name_of_any_exit(struct pair_names *names,
						       const struct event *ev)
{
	if (event_has(ev, KVM_REASON_NAME) && event_text(ev, KVM_REASON_NAME).length)
		return name_of_exit_word(names, event_text(ev, KVM_REASON_NAME));

	int64_t code = event_int(ev, KVM_REASON), vendor = event_int(ev, KVM_ISA);
	int64_t arm_class = event_int(ev, KVM_ARM_CLASS);
	enum exit_isa isa = vendor == EXIT_ISA_INTEL || vendor == EXIT_ISA_AMD
				    ? (enum exit_isa)vendor
				    : EXIT_ISA_UNKNOWN;

	if (code == UNKNOWN && event_int(ev, KVM_RISCV_CAUSE) != UNKNOWN)
		return name_of_riscv_exit(names, ev);
	if (arm_class != UNKNOWN) {
		bool is_trap = code == ARM_EXIT_TRAP || code == UNKNOWN;

		isa = is_trap ? EXIT_ISA_ARM_CLASS : EXIT_ISA_ARM_EXCEPTION;
		code = is_trap ? arm_class : code;
	}

	// A code has 32 bits, and -1 is one of AMD's.
	uint64_t key = code == UNKNOWN ? UINT64_MAX : map_key_pair(isa, (uint32_t)code);
	struct pair_name *name = map_get(&names->by_code[PAIR_KVM], key);

	return LIKELY(name)
		       ? name
		       : learn_exit(names, ev, isa, known_if(code != UNKNOWN, (uint32_t)code), key);
}

// Without a call for an x86 tracepoint whose code is known.
struct pair_name *pair_name_of_exit(struct pair_names *names, const struct event *ev)
{
	const struct arg *args = ev->type->args;

	if (args[KVM_REASON].layout != ARG_UINT32 || args[KVM_ISA].layout != ARG_UINT32 ||
	    (args[KVM_REASON_NAME].layout | args[KVM_ARM_CLASS].layout) != ARG_ABSENT)
		return name_of_any_exit(names, ev);

	uint32_t vendor = (uint32_t)event_int(ev, KVM_ISA);
	uint64_t key = map_key_pair(vendor, (uint32_t)event_int(ev, KVM_REASON));
	bool is_x86 = vendor == EXIT_ISA_INTEL || vendor == EXIT_ISA_AMD;

	return (is_x86 ? map_get(&names->by_code[PAIR_KVM], key) : NULL)
		       ?: name_of_any_exit(names, ev);
}

enum pair_side pair_side_of(struct str event_name, struct str *head, struct str *tail)
{
	static const struct {
		const char *word;
		enum pair_side side;
		bool may_be_inside;
	} markers[] = {
		{"_entry", SIDE_START, true}, {"_enter", SIDE_START, true},
		{"_exit", SIDE_END, true},    {"_begin", SIDE_START, false},
		{"_end", SIDE_END, false},
	};

	// The first marker counts: sys_enter_exit_group is a start.
	for (size_t at = 1; at < MIN(event_name.length, LONGEST_NAME); at++) {
		for (size_t i = 0; i < COUNT_OF(markers); i++) {
			struct str rest = str_skip(event_name, at);

			if (!str_eat(&rest, markers[i].word) ||
			    (rest.length && !(markers[i].may_be_inside && rest.data[0] == '_')))
				continue;
			*head = str_head(event_name, at);
			*tail = rest;
			return markers[i].side;
		}
	}
	return SIDE_NONE;
}
