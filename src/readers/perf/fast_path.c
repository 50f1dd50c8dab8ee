#include "readers/perf/fast_path.h"

// perf lays nearly all tracepoints out like this, with the id before the tid or after the time.
enum { CPU_AT = 40, RAW_SIZE_AT = 56, PAYLOAD_AT = RAW_SIZE_AT + 4 };
enum { EARLY_ID_AT = 8, TID_AFTER_ID = 24, LATE_ID_AT = 32, TID_BEFORE_ID = 16 };

_Static_assert(offsetof(struct event, tid) == offsetof(struct event, pid) + 4, "as in a sample");

static inline size_t hash_of(uint64_t id)
{
	return (uint32_t)id * 0x9e3779b1U >> (32 - FAST_PATH_BITS);
}

static bool is_usual(const struct record_layout *layout, size_t id_at)
{
	return layout->cpu == CPU_AT && layout->size == RAW_SIZE_AT &&
	       layout->time == layout->tid + 8 &&
	       ((id_at == EARLY_ID_AT && layout->tid == TID_AFTER_ID) ||
		(id_at == LATE_ID_AT && layout->tid == TID_BEFORE_ID));
}

void fast_path_add(struct fast_path *fast_path, const struct attr_set *attrs,
		   const struct attr *attr, const struct event *ev)
{
	if (!ev->type || !attr->tracepoint || !attr->raw_is_next ||
	    !is_usual(&attr->sample, attrs->sample_id_at))
		return;

	uint64_t id = load_u64((const uint8_t *)ev->source + attrs->sample_id_at, false);

	// Only the id 0 could match a slot that is still zeroed.
	if (!fast_path->id_at)
		fast_path->by_hash[hash_of(0)].id = 1;
	fast_path->id_at = attrs->sample_id_at;
	fast_path->by_hash[hash_of(id)] =
		(struct known_id){id, ev->type, attr->needed_size, attr->kind};
}

// `last` is the last place at which a record's fixed part fits. The record that ends after it is
// left to the slow path.
static ALWAYS_INLINE const uint8_t *follow(const struct fast_path *fast_path, const uint8_t *record,
					   const uint8_t *last, struct event **next, size_t id_at,
					   size_t tid_at)
{
	struct event *ev = *next;
	const int32_t cpu = ev[-1].cpu;

	for (;; ev++) {
		struct record_header header = record_header_at(record, false);
		uint64_t id = load_u64(record + id_at, false);
		const struct known_id *known = &fast_path->by_hash[hash_of(id)];
		int64_t time_ns = (int64_t)load_u64(record + tid_at + 8, false);
		uint64_t size = load_u32(record + RAW_SIZE_AT, false);

		if (UNLIKELY(header.type != RECORD_SAMPLE ||
			     (uintptr_t)record + header.size > (uintptr_t)last || known->id != id ||
			     size < known->needed_size || PAYLOAD_AT + size > header.size ||
			     time_ns < ev[-1].time_ns || time_ns > LATEST_TIME_NS ||
			     (int32_t)load_u32(record + CPU_AT, false) != cpu))
			break;

		prefetch_ahead(record, ev);
		ev->time_ns = time_ns;
		ev->type = known->type;
		ev->args = record + PAYLOAD_AT;
		ev->source = record;
		memcpy((char *)ev + offsetof(struct event, pid), record + tid_at, 8);
		ev->cpu = cpu;
		ev->args_size = (uint16_t)size;
		ev->kind = known->kind;
		ev->flags = tracepoint_flags(record + PAYLOAD_AT);
		record += header.size;
	}
	*next = ev;
	return record;
}

// Apart from its caller, it has the registers to itself.
NEVER_INLINE const uint8_t *fast_path_follow(const struct fast_path *fast_path,
					     const uint8_t *record, const uint8_t *end,
					     struct event **next, const struct event *full)
{
	// No record that is taken is shorter, so within this many bytes their events have room.
	size_t bytes = MIN((size_t)(end - record), (size_t)(full - *next) * PAYLOAD_AT);

	if (bytes < PAYLOAD_AT || !fast_path->id_at)
		return record;

	const uint8_t *last = record + bytes - PAYLOAD_AT;

	return fast_path->id_at == EARLY_ID_AT
		       ? follow(fast_path, record, last, next, EARLY_ID_AT, TID_AFTER_ID)
		       : follow(fast_path, record, last, next, LATE_ID_AT, TID_BEFORE_ID);
}
