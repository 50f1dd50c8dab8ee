// A sequence is the packets of one writer. Each may lean on those before it, for its clock, its
// defaults, and the names and stacks that it gives by number.
#pragma once

#include "base/intern.h"
#include "base/map.h"
#include "readers/perfetto/record.h"

// Fields of InternedData.
enum interned_kind {
	INTERNED_EVENT_NAME = 2,
	INTERNED_FUNCTION = 5,
	INTERNED_FRAME = 6,
	INTERNED_CALLSTACK = 7,
	INTERNED_PATH = 17,
	INTERNED_MAPPING = 19,
	INTERNED_KERNEL_SYMBOL = 26,
};

enum { CLOCK_ID_MONOTONIC_RAW = 5, CLOCK_ID_BOOTTIME = 6 };

struct cpu_progress {
	int64_t last_ns;
	bool has_events;
};

struct sequence {
	struct sequences *all;
	struct map interned; // of `messages`, by kind and number
	struct map stacks; // those that were resolved: their id plus one, by number
	struct map clocks; // its own
	struct str defaults; // a TracePacketDefaults
	uint32_t generation; // of its kernel symbols, or 0 before it has any
	int32_t tid; // in old traces, whose track events name no track
	int64_t ftrace_offset_ns;
	ARRAY(struct cpu_progress) cpus; // of its ftrace events
	uint64_t damages; // of the file, up to its latest packet
	bool has_packets;
};

// Starts zeroed.
struct sequences {
	struct map by_id;
	struct map clocks; // that all share
	struct map kernel_symbols; // of `messages`, by generation and number
	uint32_t generations;
	struct intern messages;
	struct arena arena;
	size_t held_bytes; // about what all of this takes
};

void sequences_deinit(struct sequences *all);

struct sequence *sequence_get(struct sequences *all, uint32_t id);

// Forgets what it has interned, and its defaults.
void sequence_clear(struct sequence *sequence);

// A copy that lives as long as the sequences.
struct str sequences_keep(struct sequences *all, struct str bytes);

// Takes an InternedData.
void sequence_intern(struct sequences *all, struct sequence *sequence, struct str data);

// The message of that number; unknown if there is none.
struct str sequence_find(const struct sequence *sequence, enum interned_kind kind, uint64_t number);

// The same for a message that is only a string.
struct str sequence_text(const struct sequence *sequence, enum interned_kind kind, uint64_t number);

struct str kernel_symbol_find(const struct sequences *all, uint32_t generation, uint64_t number);

// Takes a ClockSnapshot.
void sequence_set_clocks(struct sequences *all, struct sequence *sequence, struct str snapshot);

// A timestamp as nanoseconds since boot, or UNKNOWN if no snapshot has that clock. On an
// incremental clock it is a step, and so must be passed once.
int64_t sequence_time(struct sequence *sequence, uint64_t clock_id, uint64_t timestamp);

// How far a shared clock is behind the time since boot, or UNKNOWN.
int64_t clock_offset_ns(const struct sequences *all, uint64_t clock_id);

// Two clocks are never read at quite the same moment. Following each new offset between them would
// shuffle events, so it is taken only if it has changed by more than that, as after a suspend.
int64_t steady_offset(int64_t old_ns, int64_t new_ns);
