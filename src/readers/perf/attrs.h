// The recorded events' attributes, which say what each sample holds and where.
#pragma once

#include <stdatomic.h>

#include "base/map.h"
#include "readers/perf/format.h"
#include "readers/tracepoint/tracepoint.h"
#include "trace/sample.h"

enum { ATTR_TRACEPOINT = 2 };

// Where the parts of a record are. Zero means that there is no such part.
struct record_layout {
	uint8_t id, ip, tid, time, address, cpu, period;
	uint8_t size; // of all these; in a sample, with the header
};

struct attr {
	uint32_t type;
	uint64_t config, period;
	uint64_t sample_type, read_format, branch_sample_type, user_register_mask;
	bool by_frequency, enable_on_exec, has_switch_records;
	bool inherits, swap;
	bool is_bpf_output; // which is how `perf record --off-cpu` writes its samples
	uint16_t max_stack; // the most frames in a call chain
	uint32_t index;
	struct attr_set *set;

	struct record_layout sample; // offsets from the record's start
	struct record_layout trailer; // of the kernel's other records: offsets back from the end

	bool raw_is_next; // a sample's raw data follows its parts of fixed size

	// These are written by the trace's thread. The type, made at the first sample, publishes
	// the rest to the scanner. That reads copies, since the type's own cache line is always
	// being written.
	struct str name; // as the recorder gave it, or unknown
	struct str default_name;
	const struct tracepoint *tracepoint;
	uint32_t needed_size;
	uint8_t kind;
	_Atomic(const struct event_type *) event_type;
};

// Starts zeroed, but for the byte order.
struct attr_set {
	bool swap;
	ARRAY(struct attr *) all;
	const struct attr *first;
	size_t sample_id_at; // 0 if there is no id, or no need of it
	struct map by_id;
	ARRAY(struct counter_reading) readings; // of the last sample, on the trace's thread
	struct arena arena;
};

void attr_set_deinit(struct attr_set *set);

// `bytes` is one perf_event_attr of any size, and `ids` the 64-bit ids of its instances.
struct error *attr_set_add(struct attr_set *set, struct str bytes, struct str ids) MUST_USE;

// The attribute of a whole sample, or NULL. perf makes all the events of a recording keep their id
// in one place.
static inline const struct attr *attr_of_sample(const struct attr_set *set, const uint8_t *record,
						size_t size, bool swap)
{
	if (!set->sample_id_at || UNLIKELY(size < set->sample_id_at + 8U))
		return set->first;

	uint64_t id = load_u64(record + set->sample_id_at, swap);
	const struct attr *attr = map_get(&set->by_id, id);

	return LIKELY(attr) || id ? attr : set->first;
}

// The attribute of any other whole record from the kernel. NULL only if there is none at all.
const struct attr *attr_of_record(const struct attr_set *set, const uint8_t *record,
				  struct record_header header, bool swap);

// Its own, or else the one that perf would give it.
static inline struct str attr_name(const struct attr *attr)
{
	return attr->name.data ? attr->name : attr->default_name;
}
