#include "readers/perfetto/bundle.h"

#include "base/limits.h"
#include "readers/common/wire.h"

enum { BUNDLE_CPU = 1, BUNDLE_EVENT = 2, BUNDLE_COMPACT = 4 };
enum { EVENT_TIMESTAMP = 1, EVENT_PID = 2, EVENT_COMMON_FLAGS = 5 };

// The compact form has a packed column for each field.
enum column {
	SWITCH_TIMES = 1,
	SWITCH_STATES,
	SWITCH_TIDS,
	SWITCH_PRIOS,
	NAME_TABLE,
	SWITCH_NAMES,
	WAKING_TIMES,
	WAKING_TIDS,
	WAKING_CPUS,
	WAKING_PRIOS,
	WAKING_NAMES,
	WAKING_FLAGS,
	COLUMN_COUNT,
};

static inline void include_time(struct bundle_outline *outline, uint64_t time)
{
	outline->first = MIN(outline->first, time);
	outline->last = MAX(outline->last, time);
}

static void outline_compact(struct bundle_outline *outline, struct str compact)
{
	struct wire_field field;

	WIRE_EACH(field, compact) {
		if (field.number != SWITCH_TIMES && field.number != WAKING_TIMES)
			continue;

		struct wire steps = wire_over(field.bytes);

		for (uint64_t time = 0, step; wire_varint(&steps, &step);)
			include_time(outline, time += step);
	}
}

static int32_t cpu_from(uint64_t value)
{
	return value < LIMIT_CPUS ? (int32_t)value : NO_ID;
}

struct bundle_outline bundle_outline(struct str bundle)
{
	enum { LOST_EVENTS = 3, CLOCK = 5, FTRACE_TIME, BOOT_TIME, ERROR };
	enum { LAST_READ_TIME = 9, PREVIOUS_END_TIME, DESCRIPTOR };
	struct bundle_outline outline = {.first = UINT64_MAX};
	struct wire_field field;
	int64_t ftrace_ns = 0, boot_ns = 0;

	WIRE_EACH(field, bundle) {
		if (LIKELY(field.number == BUNDLE_EVENT)) {
			struct wire_field time = wire_find(field.bytes, EVENT_TIMESTAMP);

			if (time.number)
				include_time(&outline, time.value);
		} else if (field.number == BUNDLE_COMPACT) {
			outline_compact(&outline, field.bytes);
		} else if (field.number == BUNDLE_CPU) {
			outline.cpu = cpu_from(field.value);
		} else if (field.number == CLOCK) {
			outline.clock = field.value;
		} else if (field.number == FTRACE_TIME || field.number == BOOT_TIME) {
			*(field.number == BOOT_TIME ? &boot_ns : &ftrace_ns) =
				event_time(field.value);
		} else {
			outline.follows_loss |= field.number == LOST_EVENTS && field.value;
			outline.unparsed_pages += field.number == ERROR;
			outline.has_descriptors |= field.number == DESCRIPTOR;
			outline.follows_bundle |=
				field.value && (field.number == LAST_READ_TIME ||
						field.number == PREVIOUS_END_TIME);
		}
	}
	outline.clock_offset_ns = known_if(ftrace_ns && boot_ns, boot_ns - ftrace_ns);
	return outline;
}

static inline uint8_t context_of(uint64_t common_flags)
{
	enum { HARDIRQ = 0x08, SOFTIRQ = 0x10, NMI = 0x40 };

	return (common_flags & (HARDIRQ | NMI) ? EVENT_HARDIRQ : 0) |
	       (common_flags & SOFTIRQ ? EVENT_SOFTIRQ : 0);
}

static inline bool decode_plain(struct str event, struct bundle_setting setting, record_list *out)
{
	struct record record = {UNKNOWN, .value = setting.generation, .tid = NO_ID};
	struct wire wire = wire_over(event);

	for (struct wire_field field; wire_next(&wire, &field);) {
		if (field.bytes.data) {
			record.bytes = field.bytes.data;
			record.length = (uint32_t)field.bytes.length;
			record.number = (int32_t)field.number;
		} else if (field.number == EVENT_TIMESTAMP && record.time_ns == UNKNOWN) {
			record.time_ns = time_shifted(field.value, setting.clock_offset_ns);
		} else if (field.number == EVENT_PID) {
			record.tid = id_from(field.value);
		} else if (field.number == EVENT_COMMON_FLAGS) {
			record.flags = context_of(field.value);
		}
	}
	if (wire.is_damaged || record.time_ns == UNKNOWN)
		return false;
	// A filter on the device may have removed what the event says.
	if (record.bytes)
		ARRAY_PUSH(*out, record);
	return true;
}

struct columns {
	struct wire times, values, tids, prios, names, flags;
};

typedef ARRAY(struct str) name_list;

static bool decode_columns(struct columns columns, enum record_form form, const name_list *names,
			   int64_t offset_ns, record_list *out)
{
	for (uint64_t time = 0; columns.times.at < columns.times.end;) {
		uint64_t step, value, tid, prio, name, flags = 0;

		if (!wire_varint(&columns.times, &step) || !wire_varint(&columns.values, &value) ||
		    !wire_varint(&columns.tids, &tid) || !wire_varint(&columns.prios, &prio) ||
		    !wire_varint(&columns.names, &name) || name >= names->count)
			return false;
		if (columns.flags.at < columns.flags.end)
			wire_varint(&columns.flags, &flags);
		time += step;
		ARRAY_PUSH(*out, (struct record){.time_ns = time_shifted(time, offset_ns),
						 .bytes = names->items[name].data,
						 .length = (uint32_t)names->items[name].length,
						 .value = (int64_t)value,
						 .tid = id_from(tid),
						 .number = (int32_t)prio,
						 .form = (uint8_t)form,
						 .flags = context_of(flags)});
	}
	return true;
}

static bool decode_compact(struct str compact, int64_t offset_ns, record_list *out)
{
	struct wire wire = wire_over(compact), all[COLUMN_COUNT];
	name_list names = {0};

	for (size_t i = 0; i < COLUMN_COUNT; i++)
		all[i] = wire_over(STR(""));
	for (struct wire_field field; wire_next(&wire, &field);) {
		if (field.number == NAME_TABLE)
			ARRAY_PUSH(names, field.bytes);
		else if (field.number < COLUMN_COUNT)
			all[field.number] = wire_over(field.bytes);
	}

	struct columns wakings = {all[WAKING_TIMES], all[WAKING_CPUS],  all[WAKING_TIDS],
				  all[WAKING_PRIOS], all[WAKING_NAMES], all[WAKING_FLAGS]};
	struct columns switches = {all[SWITCH_TIMES], all[SWITCH_STATES], all[SWITCH_TIDS],
				   all[SWITCH_PRIOS], all[SWITCH_NAMES],  all[0]};

	// On a coarse clock, a wake has the same time as the switch that it causes.
	wire.is_damaged |= !decode_columns(wakings, RECORD_WAKING, &names, offset_ns, out);
	wire.is_damaged |= !decode_columns(switches, RECORD_SWITCH, &names, offset_ns, out);
	free(names.items);
	return !wire.is_damaged;
}

bool bundle_decode(struct str bundle, struct bundle_setting setting, record_list *out)
{
	struct wire wire = wire_over(bundle);
	size_t first = out->count;
	int32_t cpu = 0;
	bool is_whole = true;

	for (struct wire_field field; wire_next(&wire, &field);) {
		if (LIKELY(field.number == BUNDLE_EVENT))
			is_whole &= decode_plain(field.bytes, setting, out);
		else if (field.number == BUNDLE_COMPACT)
			is_whole &= decode_compact(field.bytes, setting.clock_offset_ns, out);
		else if (field.number == BUNDLE_CPU)
			cpu = cpu_from(field.value);
	}
	if (cpu == NO_ID)
		out->count = first;
	for (size_t i = first; i < out->count; i++)
		out->items[i].cpu = cpu;
	return is_whole && !wire.is_damaged && cpu != NO_ID;
}
