#include "readers/perfetto/sequence.h"

#include "readers/common/wire.h"

enum { ENTRY_BYTES = 64 }; // of a map's entry, with its free room and what it points to

struct clock {
	int64_t offset_ns;
	uint64_t unit_ns, present;
	bool is_incremental;
};

void sequence_clear(struct sequence *sequence)
{
	map_deinit(&sequence->interned);
	map_deinit(&sequence->stacks);
	sequence->interned = sequence->stacks = (struct map){0};
	sequence->defaults = STR_UNKNOWN;
	sequence->generation = 0;
}

void sequences_deinit(struct sequences *all)
{
	MAP_EACH(entry, &all->by_id) {
		struct sequence *sequence = entry->value;

		sequence_clear(sequence);
		map_deinit(&sequence->clocks);
		free(sequence->cpus.items);
	}
	map_deinit(&all->by_id);
	map_deinit(&all->clocks);
	map_deinit(&all->kernel_symbols);
	intern_deinit(&all->messages);
	arena_deinit(&all->arena);
}

struct sequence *sequence_get(struct sequences *all, uint32_t id)
{
	struct sequence *sequence = map_get(&all->by_id, id);

	if (sequence)
		return sequence;
	map_put(&all->by_id, id, sequence = ARENA_NEW(&all->arena, struct sequence));
	sequence->all = all;
	sequence->tid = NO_ID;
	all->held_bytes += 1024;
	return sequence;
}

// Writers clear their state and say the same again every few seconds, so equal bytes are kept once.
// The maps hold the id plus one.
static void *keep(struct sequences *all, struct str bytes)
{
	size_t before = all->messages.texts.count;
	uintptr_t id = intern_id(&all->messages, bytes);

	all->held_bytes += id == before ? bytes.length + ENTRY_BYTES : 0;
	return (void *)(id + 1);
}

static struct str kept(const struct sequences *all, const void *value)
{
	return value ? intern_text(&all->messages, (uint32_t)((uintptr_t)value - 1)) : STR_UNKNOWN;
}

struct str sequences_keep(struct sequences *all, struct str bytes)
{
	return kept(all, keep(all, bytes));
}

static uint64_t key_of(uint32_t kind, uint64_t number)
{
	return number << 8 ^ number >> 56 << 40 ^ kind;
}

void sequence_intern(struct sequences *all, struct sequence *sequence, struct str data)
{
	enum { NUMBER = 1, TEXT = 2 };
	struct wire_field field;

	WIRE_EACH(field, data) {
		uint64_t number = wire_int(field.bytes, NUMBER);

		switch (field.bytes.data ? field.number : 0) {
		case INTERNED_KERNEL_SYMBOL:
			if (!sequence->generation)
				sequence->generation = ++all->generations;
			map_put(&all->kernel_symbols,
				map_key_pair(sequence->generation, (uint32_t)number),
				keep(all, wire_bytes(field.bytes, TEXT)));
			all->held_bytes += ENTRY_BYTES;
			break;
		case INTERNED_EVENT_NAME:
		case INTERNED_FUNCTION:
		case INTERNED_FRAME:
		case INTERNED_CALLSTACK:
		case INTERNED_PATH:
		case INTERNED_MAPPING:
			map_put(&sequence->interned, key_of(field.number, number),
				keep(all, field.bytes));
			break;
		default:
			break;
		}
	}
}

struct str sequence_find(const struct sequence *sequence, enum interned_kind kind, uint64_t number)
{
	return kept(sequence->all, map_get(&sequence->interned, key_of(kind, number)));
}

struct str sequence_text(const struct sequence *sequence, enum interned_kind kind, uint64_t number)
{
	enum { TEXT = 2 };

	return wire_bytes(sequence_find(sequence, kind, number), TEXT);
}

struct str kernel_symbol_find(const struct sequences *all, uint32_t generation, uint64_t number)
{
	if (number > UINT32_MAX)
		return STR_UNKNOWN;
	return kept(all, map_get(&all->kernel_symbols, map_key_pair(generation, (uint32_t)number)));
}

static struct map *clocks_of(struct sequences *all, struct sequence *sequence, uint64_t clock_id)
{
	enum { FIRST_OWN = 64, LAST_OWN = 127 };

	return clock_id >= FIRST_OWN && clock_id <= LAST_OWN ? &sequence->clocks : &all->clocks;
}

static uint64_t scaled(uint64_t timestamp, uint64_t unit_ns)
{
	uint64_t ns;

	return __builtin_mul_overflow(timestamp, MAX(unit_ns, 1), &ns) ? UINT64_MAX : ns;
}

enum { SNAPSHOT_CLOCK = 1, CLOCK_ID = 1, CLOCK_TIMESTAMP, CLOCK_IS_INCREMENTAL, CLOCK_UNIT };

static uint64_t reading_of(struct str clock)
{
	return scaled(wire_int(clock, CLOCK_TIMESTAMP), wire_int(clock, CLOCK_UNIT));
}

// When a snapshot was taken, by the best of its clocks that we can place.
static int64_t snapshot_time(const struct sequences *all, struct str snapshot)
{
	int64_t placed_ns = UNKNOWN, unplaced_ns = 0;
	struct wire_field field;

	WIRE_EACH(field, snapshot) {
		uint64_t id = wire_int(field.bytes, CLOCK_ID);

		if (field.number != SNAPSHOT_CLOCK)
			continue;
		if (id == CLOCK_ID_BOOTTIME)
			return event_time(reading_of(field.bytes));
		if (clock_offset_ns(all, id) != UNKNOWN)
			placed_ns = time_shifted(reading_of(field.bytes), clock_offset_ns(all, id));
		else if (!unplaced_ns)
			unplaced_ns = event_time(reading_of(field.bytes));
	}
	return placed_ns != UNKNOWN ? placed_ns : unplaced_ns;
}

void sequence_set_clocks(struct sequences *all, struct sequence *sequence, struct str snapshot)
{
	int64_t now_ns = snapshot_time(all, snapshot);
	struct wire_field field;

	WIRE_EACH(field, snapshot) {
		if (field.number != SNAPSHOT_CLOCK)
			continue;

		uint64_t id = wire_int(field.bytes, CLOCK_ID);
		struct map *clocks = clocks_of(all, sequence, id);
		struct clock *clock = map_get(clocks, id);
		int64_t offset_ns = now_ns - event_time(reading_of(field.bytes));

		if (!clock) {
			map_put(clocks, id, clock = ARENA_NEW(&all->arena, struct clock));
			all->held_bytes += ENTRY_BYTES;
		} else if (clocks == &all->clocks) {
			offset_ns = steady_offset(clock->offset_ns, offset_ns);
		}
		*clock = (struct clock){offset_ns, wire_int(field.bytes, CLOCK_UNIT),
					wire_int(field.bytes, CLOCK_TIMESTAMP),
					wire_int(field.bytes, CLOCK_IS_INCREMENTAL) != 0};
	}
}

int64_t sequence_time(struct sequence *sequence, uint64_t clock_id, uint64_t timestamp)
{
	if (!clock_id || clock_id == CLOCK_ID_BOOTTIME)
		return event_time(timestamp);

	struct clock *clock = map_get(clocks_of(sequence->all, sequence, clock_id), clock_id);

	if (!clock)
		return UNKNOWN;
	if (clock->is_incremental)
		timestamp = clock->present += timestamp;
	return time_shifted(scaled(timestamp, clock->unit_ns), clock->offset_ns);
}

int64_t clock_offset_ns(const struct sequences *all, uint64_t clock_id)
{
	const struct clock *clock = map_get(&all->clocks, clock_id);

	return clock ? clock->offset_ns : UNKNOWN;
}

int64_t steady_offset(int64_t old_ns, int64_t new_ns)
{
	int64_t change_ns = add_saturating(new_ns, -old_ns);

	return change_ns > -NS_PER_MS && change_ns < NS_PER_MS ? old_ns : new_ns;
}
