#include "readers/perf/attrs.h"

#include <inttypes.h>

#include "base/limits.h"

enum { FIRST_ATTR_BYTES = 64, ATTR_SOFTWARE = 1, BPF_OUTPUT = 10 };

void attr_set_deinit(struct attr_set *set)
{
	free(set->all.items);
	free(set->readings.items);
	map_deinit(&set->by_id);
	arena_deinit(&set->arena);
}

// Gives a part the next word of the layout, if the samples have it.
static uint8_t place(const struct attr *attr, uint64_t part, struct record_layout *layout)
{
	if (!(attr->sample_type & part))
		return 0;
	layout->size += 8;
	return layout->size - 8;
}

static struct record_layout sample_layout(const struct attr *attr)
{
	struct record_layout layout = {.size = RECORD_HEADER_BYTES};

	layout.id = place(attr, SAMPLE_IDENTIFIER, &layout);
	layout.ip = place(attr, SAMPLE_IP, &layout);
	layout.tid = place(attr, SAMPLE_TID, &layout);
	layout.time = place(attr, SAMPLE_TIME, &layout);
	layout.address = place(attr, SAMPLE_ADDR, &layout);

	uint8_t id = place(attr, SAMPLE_ID, &layout);

	layout.id = layout.id ? layout.id : id;
	place(attr, SAMPLE_STREAM_ID, &layout);
	layout.cpu = place(attr, SAMPLE_CPU, &layout);
	layout.period = place(attr, SAMPLE_PERIOD, &layout);
	return layout;
}

static struct record_layout trailer_layout(const struct attr *attr)
{
	// Counting starts at one word, so that a part's offset leads back to its start.
	struct record_layout layout = {.size = 8};

	layout.id = place(attr, SAMPLE_IDENTIFIER, &layout);
	layout.cpu = place(attr, SAMPLE_CPU, &layout);
	place(attr, SAMPLE_STREAM_ID, &layout);

	uint8_t id = place(attr, SAMPLE_ID, &layout);

	layout.id = layout.id ? layout.id : id;
	layout.time = place(attr, SAMPLE_TIME, &layout);
	layout.tid = place(attr, SAMPLE_TID, &layout);
	layout.size -= 8;
	return layout;
}

// Bit fields start at the top of each byte on a big-endian machine.
static bool flag_is_set(const uint8_t *flags, unsigned bit, bool swap)
{
	return flags[bit / 8] >> (swap != HOST_IS_BIG_ENDIAN ? 7 - bit % 8 : bit % 8) & 1;
}

// An older perf's attribute just ends sooner, and a newer one's later.
static void parse_attr(struct cursor *cur, struct attr *attr)
{
	enum {
		INHERIT = 1,
		FREQ = 10,
		ENABLE_ON_EXEC = 12,
		SAMPLE_ID_ALL = 18,
		CONTEXT_SWITCH = 26
	};

	attr->swap = cur->swap;
	attr->type = cursor_u32(cur);
	cursor_u32(cur); // its size
	attr->config = cursor_u64(cur);
	attr->period = cursor_u64(cur);
	attr->sample_type = cursor_u64(cur);
	attr->read_format = cursor_u64(cur);

	const uint8_t *flags = cursor_bytes(cur, 8);

	cursor_skip(cur, 24); // wakeup, breakpoint, config1 and config2
	attr->branch_sample_type = cursor_u64(cur);
	attr->user_register_mask = cursor_u64(cur);
	cursor_skip(cur, 20); // the size of a stack's copy, a clock, registers and a watermark

	uint16_t max_stack = cursor_u16(cur);

	attr->max_stack = max_stack ? max_stack : PERF_MAX_STACK;
	attr->inherits = flag_is_set(flags, INHERIT, cur->swap);
	attr->is_bpf_output = attr->type == ATTR_SOFTWARE && attr->config == BPF_OUTPUT;
	attr->by_frequency = flag_is_set(flags, FREQ, cur->swap);
	attr->enable_on_exec = flag_is_set(flags, ENABLE_ON_EXEC, cur->swap);
	attr->has_switch_records = flag_is_set(flags, CONTEXT_SWITCH, cur->swap);
	attr->sample = sample_layout(attr);
	attr->raw_is_next =
		(attr->sample_type & (SAMPLE_READ | SAMPLE_CALLCHAIN | SAMPLE_RAW)) == SAMPLE_RAW;
	if (flag_is_set(flags, SAMPLE_ID_ALL, cur->swap))
		attr->trailer = trailer_layout(attr);
}

static char *default_name(const struct attr *attr)
{
	static const char *const names[][12] = {
		{"cycles", "instructions", "cache-references", "cache-misses", "branches",
		 "branch-misses", "bus-cycles", "stalled-cycles-frontend", "stalled-cycles-backend",
		 "ref-cycles"},
		{"cpu-clock", "task-clock", "page-faults", "context-switches", "cpu-migrations",
		 "minor-faults", "major-faults", "alignment-faults", "emulation-faults", "dummy",
		 "bpf-output", "cgroup-switches"},
	};

	if (attr->type < COUNT_OF(names) && attr->config < COUNT_OF(names[0]) &&
	    names[attr->type][attr->config])
		return xstrdup(names[attr->type][attr->config]);
	if (attr->type == ATTR_TRACEPOINT)
		return xformat("tracepoint-%" PRIu64, attr->config);
	return xformat("type-%" PRIu32 "/config=0x%" PRIx64 "/", attr->type, attr->config);
}

struct error *attr_set_add(struct attr_set *set, struct str bytes, struct str ids)
{
	struct cursor cur = cursor_over(bytes.data, bytes.length, set->swap);

	if (bytes.length < FIRST_ATTR_BYTES)
		return error_create(ERR_BAD_DATA, "an event's attribute has only %zu bytes",
				    bytes.length);
	if (set->all.count >= LIMIT_EVENT_TYPES)
		return error_create(ERR_BAD_DATA, "it has over %d events, which is the limit",
				    LIMIT_EVENT_TYPES);

	struct attr *attr = ARENA_NEW(&set->arena, struct attr);

	parse_attr(&cur, attr);

	SCOPED_FREE char *name = default_name(attr);

	attr->default_name = arena_copy(&set->arena, str_from(name));
	attr->index = (uint32_t)set->all.count;
	attr->set = set;
	ARRAY_PUSH(set->all, attr);
	set->first = set->all.items[0];
	set->sample_id_at = set->all.count > 1 ? set->first->sample.id : 0;
	for (cur = cursor_over(ids.data, ids.length, set->swap); cursor_left(&cur) >= 8;)
		map_put(&set->by_id, cursor_u64(&cur), attr);
	return NULL;
}

const struct attr *attr_of_record(const struct attr_set *set, const uint8_t *record,
				  struct record_header header, bool swap)
{
	size_t back = set->first ? set->first->trailer.id : 0;
	const struct attr *attr = NULL;

	if (back && back + RECORD_HEADER_BYTES <= header.size)
		attr = map_get(&set->by_id, load_u64(record + header.size - back, swap));
	return attr ? attr : set->first;
}
