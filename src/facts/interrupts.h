// Which interrupt each CPU is in and has been in, and which task raised it.
#pragma once

#include "facts/calls.h"
#include "facts/history.h"

enum { SOFTIRQ_TIMER = 1, SOFTIRQ_NET_TX, SOFTIRQ_NET_RX, SOFTIRQ_BLOCK, SOFTIRQ_COUNT = 10 };

// An interrupt that is under way.
struct open_interrupt {
	const struct pair_name *name; // NULL for none
	const struct task *raiser; // or NULL
	int64_t number;
};

struct cpu_interrupts {
	struct history history; // a turn's tag is for `interrupts_name`, and its holder the raiser
	struct open_interrupt present; // the innermost

	struct open_interrupt soft, hard[4];
	size_t depth;
	const struct task *raised_by[SOFTIRQ_COUNT];
	int64_t device_end_ns, soft_end_ns; // of the latest that ended
};

struct interrupts {
	struct model *model;
	struct calls *calls;
	struct pair_names names;
	ARRAY(struct cpu_interrupts *) by_cpu; // NULL for a CPU that has had none

	ARRAY(struct open_interrupt) preempted; // by task index

	// Called when a CPU's history has grown by a block.
	void (*on_block)(void *owner, int32_t cpu, struct history *history);
	void *owner;

	struct {
		const struct task *task;
		int64_t at_ns;
	} sender; // the latest whose syscall ran a network softirq
};

struct interrupts *interrupts_of(struct facts *facts);

static inline struct cpu_interrupts *interrupts_on(const struct interrupts *self, int32_t cpu)
{
	return (size_t)cpu < self->by_cpu.count ? self->by_cpu.items[cpu] : NULL;
}

// NULL for a turn in which no interrupt ran.
static inline const struct pair_name *interrupts_name(const struct interrupts *self, int32_t tag)
{
	return tag ? self->names.all.items[tag - 1] : NULL;
}

// What a CPU is in at the present event, or NULL.
static inline const struct open_interrupt *interrupts_present(const struct interrupts *self,
							      int32_t cpu)
{
	const struct cpu_interrupts *own = interrupts_on(self, cpu);

	return own && own->present.name ? &own->present : NULL;
}

// A switch or a gap ends whatever was open. Under PREEMPT_RT a softirq goes on with its task.
void interrupts_switch(struct interrupts *self, const struct cpu_span *span);

// Appends the turns between two times in which an interrupt ran.
void interrupts_read(struct interrupts *self, int32_t cpu, int64_t from_ns, int64_t to_ns,
		     enum history_detail detail, turn_list *turns);
