// The pair matcher's state, and the steps that its rules are made of. For pairs.c and pair_rules.c.
#pragma once

#include "model/pairs.h"
#include "model/pending.h"

// The pairs of which a thread or a CPU has one open at most.
enum slot { SLOT_SYSCALL, SLOT_EXIT, SLOT_GUEST, SLOT_IRQ, SLOT_VECTOR, SLOT_SOFTIRQ, SLOT_COUNT };

// Open starts that nest, the innermost last.
typedef ARRAY(struct pair_start) start_stack;

// A thread, a CPU's idle task, or a CPU.
struct owner {
	struct pair_start *slots[SLOT_COUNT]; // each is allocated on first use
	start_stack locks;
	uint32_t index;

	// A trace may have each syscall twice, as a raw and as a named event.
	bool call_is_raw, call_is_doubled, awaits_second_exit;
	bool call_ran_guest, is_vcpu;
};

// What an event type's name says, worked out at first sight.
struct type_plan {
	struct pair_name *name;
	enum pair_side side;
	bool known;
};

typedef ARRAY(struct owner *) owner_list;

struct pair_matcher {
	struct model *model;
	struct pair_request request;
	struct pair_names names;
	struct losses losses;
	const struct pair_name *guest;
	int64_t threadless;

	owner_list owners, by_task, idle_by_cpu, by_cpu;
	struct owner *everyone; // in a trace that names neither threads nor CPUs
	ARRAY(struct type_plan) plans; // by type id
	struct map stacks; // of PAIR_OTHER, by owner and name
	struct pending requests; // of PAIR_BLOCK, by device and sector
	struct arena arena;
};

static inline void report(const struct pair_matcher *self, const struct pair *pair)
{
	if (self->request.pair && self->request.kinds & PAIR_KIND(pair->name->kind))
		self->request.pair(self->request.self, pair);
}

static inline void report_alone(const struct pair_matcher *self, const struct pair_name *name,
				const struct moment *at, enum pair_fate fate)
{
	struct pair pair = pair_alone(name, at, fate);

	if (!name->never_returns)
		report(self, &pair);
}

// Gives up a start, if one is open.
static inline void abandon(const struct pair_matcher *self, struct pair_start *start,
			   enum pair_fate fate)
{
	if (UNLIKELY(start->name))
		report_alone(self, TAKE(start->name), &start->at, fate);
}

static inline bool is_broken(struct pair_matcher *self, const struct pair_start *start,
			     const struct moment *now)
{
	enum pair_kind kind = start->name->kind;

	if (kind == PAIR_BLOCK)
		return losses_anywhere(&self->losses, &start->at);
	// None of these can change its CPU.
	if (kind == PAIR_IRQ || kind == PAIR_SOFTIRQ || kind == PAIR_GUEST)
		return start->at.cpu != now->cpu || losses_on_cpu(&self->losses, &start->at);
	return losses_touch_thread(&self->losses, &start->at, now);
}

static inline struct owner *owner_create(struct pair_matcher *self)
{
	struct owner *owner = ARENA_NEW(&self->arena, struct owner);

	owner->index = (uint32_t)self->owners.count;
	ARRAY_PUSH(self->owners, owner);
	return owner;
}

// Adds an observer for each kind of pair that was requested.
void pair_rules_observe(struct pair_matcher *self);
