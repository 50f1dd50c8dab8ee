// Each vCPU's time, exits and the targets of those.
#pragma once

#include "base/histogram.h"
#include "facts/facts.h"
#include "model/pairs.h"

// Time outside the guest. What is not `unknown_ns`, preempted or halted was spent in the host.
struct exit_time {
	int64_t total_ns, preempted_ns, halted_ns, unknown_ns;
};

static inline void exit_time_add(struct exit_time *into, const struct exit_time *from)
{
	accumulate(&into->total_ns, from->total_ns);
	accumulate(&into->preempted_ns, from->preempted_ns);
	accumulate(&into->halted_ns, from->halted_ns);
	accumulate(&into->unknown_ns, from->unknown_ns);
}

// The exits of one reason that count in the window, each taken whole.
struct reason_stats {
	const struct pair_name *reason;
	int64_t count, max_at_ns;
	struct exit_time time;
	struct histogram durations; // of those whose entry was seen
};

void reason_stats_merge(struct reason_stats *into, const struct reason_stats *from);

enum target_kind { TARGET_PORT, TARGET_MMIO, TARGET_MSR, TARGET_KINDS };
enum target_access { ACCESS_READ, ACCESS_WRITE, ACCESS_UNTOLD, TARGET_ACCESSES };

// It has no padding, since its bytes are a key.
struct target {
	uint64_t address;
	uint32_t vcpu; // index in the collector's list
	uint8_t kind, access;
	uint16_t is_rest; // stands for all addresses past the limit
};

struct target_stats {
	struct target target;
	int64_t count, timed, total_ns;
};

// Places in the collector's `targets`, plus 1.
struct vcpu_targets {
	struct map by_address;
	uintptr_t rest;
};

struct vcpu {
	const struct task *task; // NULL for the exits whose thread is unknown
	uint32_t index;
	int64_t number; // or UNKNOWN
	int64_t exits, guest_ns;
	struct exit_time time; // clipped to the window, like `guest_ns`
	bool has_guest_time, has_exit_time;
	struct map reasons; // of `reason_stats`, by the name's index
	struct vcpu_targets targets[TARGET_KINDS][TARGET_ACCESSES];
};

struct kvm_collector {
	struct facts *facts;
	struct pair_matcher *matcher;
	ARRAY(struct vcpu_thread *) threads; // like `by_task`; each is made at first need

	char gap[64]; // until the pass ends, another thread may change the rest
	ARRAY(struct vcpu *) vcpus; // in order of their first exits
	ARRAY(struct vcpu *) by_task; // by task index + 1; 0 is for no task
	ARRAY(struct target_stats) targets;
	int64_t broken; // exits whose entry is missing, other than a vCPU's last
	struct arena arena;
};

struct kvm_collector *kvm_collector_of(struct facts *facts);
