// The names under which pairs are counted: "pread64", "NET_RX", "8:0 write", "rwsem:W", "HLT".
#pragma once

#include "base/intern.h"
#include "base/map.h"
#include "trace/trace.h"

enum pair_kind {
	PAIR_SYSCALL,
	PAIR_IRQ,
	PAIR_SOFTIRQ,
	PAIR_BLOCK,
	PAIR_LOCK,
	PAIR_KVM, // from an exit to the next entry
	PAIR_OTHER, // two events that their names pair, or the user does
	PAIR_MARKER, // a slice that a program wrote
	PAIR_FUNCTION, // a call that the function_graph tracer saw
	PAIR_STEP, // of a sequence; the matcher makes none
	PAIR_GUEST, // from a KVM entry to the next exit
	PAIR_KIND_COUNT,
};

// "syscall", "irq", "softirq", "block", "lock", "kvm", "pair", "marker", "function", "step" or
// "guest".
const char *pair_kind_name(enum pair_kind kind);

// One kind and name. It lives as long as its `pair_names`, and never moves.
struct pair_name {
	struct str text; // terminated; "unknown" where the trace does not tell
	enum pair_kind kind;
	uint32_t index; // dense, in order of first sight
	bool deliberate; // it exists to sleep: nanosleep, epoll_wait, a halt
	bool awaits_input; // a syscall whose interruptible sleep is on purpose: read, recvmsg
	bool never_returns;

	// PAIR_OTHER. Until both have been seen it may be no pair at all, like sched_process_exit.
	bool lacks_start, lacks_end;
};

// Starts zeroed.
struct pair_names {
	struct str arch; // overrides the trace's
	bool lacked_arch; // a syscall went by its number for want of a table
	ARRAY(struct pair_name *) all; // by index

	struct intern texts[PAIR_KIND_COUNT];
	ARRAY(struct pair_name *) by_text[PAIR_KIND_COUNT];
	struct map by_code[PAIR_KIND_COUNT];
	struct intern exit_words; // as a text trace prints them
	ARRAY(struct pair_name *) by_exit_word;
	struct arena arena;
};

void pair_names_deinit(struct pair_names *names);

struct pair_name *pair_name_get(struct pair_names *names, enum pair_kind kind, struct str text);

struct pair_name *pair_name_learn_syscall(struct pair_names *names, const struct trace *trace,
					  int64_t number) RARE;
struct pair_name *pair_name_learn_softirq(struct pair_names *names, const struct event *ev) RARE;

// Each of these takes an event of its kind. An end that carries no name gives "unknown".
static inline struct pair_name *pair_name_of_syscall(struct pair_names *names,
						     const struct trace *trace, int64_t number)
{
	return map_get(&names->by_code[PAIR_SYSCALL], (uint64_t)number)
		       ?: pair_name_learn_syscall(names, trace, number);
}

static inline struct pair_name *pair_name_of_softirq(struct pair_names *names,
						     const struct event *ev)
{
	return map_get(&names->by_code[PAIR_SOFTIRQ], (uint64_t)event_int(ev, IRQ_NUMBER))
		       ?: pair_name_learn_softirq(names, ev);
}

struct pair_name *pair_name_of_irq(struct pair_names *names, const struct event *ev);
struct pair_name *pair_name_of_block(struct pair_names *names, const struct event *ev);
struct pair_name *pair_name_of_lock(struct pair_names *names, const struct event *ev);
struct pair_name *pair_name_of_exit(struct pair_names *names, const struct event *ev);

// "NET_RX" for 3, or unknown.
struct str softirq_name(int64_t number);

enum pair_side { SIDE_NONE, SIDE_START, SIDE_END };

// The side that an event's name gives it: X_entry, X_enter or X_begin; X_exit or X_end; X_enter_Y
// or X_entry_Y; X_exit_Y. The pair is called `head` followed by `tail`: X, or X_Y.
enum pair_side pair_side_of(struct str event_name, struct str *head, struct str *tail);
