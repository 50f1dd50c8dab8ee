#include "readers/perf/sample.h"

#include "trace/sample.h"

// The parts of `read_format`.
enum { ENABLED = 1, RUNNING = 2, ID = 4, GROUP = 8, LOST = 16 };

static ALWAYS_INLINE void skip_counters(const struct attr *attr, struct cursor *cur)
{
	if (!(attr->sample_type & SAMPLE_READ))
		return;

	uint64_t count = attr->read_format & GROUP ? cursor_u64(cur) : 1;

	cursor_items(cur, (uint64_t)__builtin_popcountll(attr->read_format & (ENABLED | RUNNING)),
		     8);
	cursor_items(cur, count,
		     8 + 8 * (size_t)__builtin_popcountll(attr->read_format & (ID | LOST)));
}

// The next `count` items as a cursor of their own, which is empty if they are not all there.
static inline struct cursor take_items(struct cursor *cur, uint64_t count, size_t size)
{
	const uint8_t *items = cursor_items(cur, count, size);

	return cursor_over(items, items ? (size_t)count * size : 0, cur->swap);
}

// Leaves the cursor after the chain.
static ALWAYS_INLINE struct cursor take_chain(const struct attr *attr, const uint8_t *record,
					      struct cursor *cur)
{
	*cur = record_body(record, attr->swap);
	cursor_skip(cur, attr->sample.size - (size_t)RECORD_HEADER_BYTES);
	skip_counters(attr, cur);
	return take_items(cur, attr->sample_type & SAMPLE_CALLCHAIN ? cursor_u64(cur) : 0, 8);
}

struct str sample_payload(const struct attr *attr, const uint8_t *record)
{
	static const char nothing[PAYLOAD_SLACK];
	struct cursor cur;

	take_chain(attr, record, &cur);

	struct str payload =
		cursor_str(&cur, attr->sample_type & SAMPLE_RAW ? cursor_u32(&cur) : 0);

	return payload.data ? payload : (struct str){nothing, 0};
}

static void skip_branches(const struct attr *attr, struct cursor *cur)
{
	enum { HARDWARE_INDEX = 1 << 17, COUNTERS = 1 << 19 };

	if (!(attr->sample_type & SAMPLE_BRANCH_STACK))
		return;

	uint64_t count = cursor_u64(cur);

	cursor_skip(cur, attr->branch_sample_type & HARDWARE_INDEX ? 8 : 0);
	cursor_items(cur, count, attr->branch_sample_type & COUNTERS ? 32 : 24);
}

static void take_user_state(const struct attr *attr, const uint8_t *record, struct sample *out)
{
	struct cursor rest, *cur = &rest;

	take_chain(attr, record, cur);
	if (attr->sample_type & SAMPLE_RAW)
		cursor_skip(cur, cursor_u32(cur));
	skip_branches(attr, cur);
	// A kernel thread has no user registers, which an ABI of 0 says.
	uint64_t abi = attr->sample_type & SAMPLE_REGS_USER ? cursor_u64(cur) : 0;

	if (abi) {
		out->is_32_bit = abi == 1;
		out->register_mask = attr->user_register_mask;
		out->registers =
			take_items(cur, (uint64_t)__builtin_popcountll(out->register_mask), 8);
	}
	out->user_stack = take_items(cur, cursor_u64(cur), 1);

	uint64_t used = out->user_stack.size ? cursor_u64(cur) : 0;

	out->user_stack.size = (size_t)MIN(out->user_stack.size, used);
}

static int64_t period_of(const struct attr *attr, const uint8_t *record)
{
	if (attr->sample.period)
		return event_time(load_u64(record + attr->sample.period, attr->swap));
	return known_if(!attr->by_frequency && attr->period, event_time(attr->period));
}

// A lone counter's value comes before its times, and a group's values after them.
static RARE void take_readings(const struct attr *attr, const struct event *ev, struct sample *out)
{
	struct attr_set *set = attr->set;
	struct cursor cur = record_body(ev->source, attr->swap);
	size_t times = 8 * (size_t)__builtin_popcountll(attr->read_format & (ENABLED | RUNNING));
	bool is_group = attr->read_format & GROUP;

	cursor_skip(&cur, attr->sample.size - (size_t)RECORD_HEADER_BYTES);

	uint64_t count = is_group ? cursor_u64(&cur) : 1;

	cursor_skip(&cur, is_group ? times : 0);
	for (set->readings.count = 0; count-- && !cursor_overran(&cur);) {
		struct counter_reading reading = {.tid = attr->inherits ? ev->tid : NO_ID,
						  .value = cursor_u64(&cur)};

		cursor_skip(&cur, is_group ? 0 : times);
		reading.id = cursor_u64(&cur);
		cursor_skip(&cur, attr->read_format & LOST ? 8 : 0);

		const struct attr *counter = map_get(&set->by_id, reading.id);

		if (!counter || cursor_overran(&cur))
			continue;
		reading.event = attr_name(counter);
		reading.event_index = counter->index;
		ARRAY_PUSH(set->readings, reading);
	}
	out->readings = set->readings.items;
	out->reading_count = set->readings.count;
}

static RARE void check_depth(const struct attr *attr, struct sample *out)
{
	size_t frames = 0;

	for (size_t at = 0; at < out->chain.size; at += 8)
		frames += load_u64(out->chain.data + at, attr->swap) < (uint64_t)CONTEXT_LAST;
	frames -= out->cookie != 0;
	out->cut_depth = frames == attr->max_stack ? attr->max_stack : 0;
	out->is_past_limit = frames > attr->max_stack;
}

static ALWAYS_INLINE void set_chain(const struct attr *attr, struct cursor chain,
				    struct sample *out)
{
	// Field by field: copying a cursor that has just been written stalls the processor.
	out->chain.data = chain.data;
	out->chain.size = chain.size;
	out->chain.swap = chain.swap;
	if (chain.size >= 16 && UNLIKELY(load_u64(chain.data + chain.size - 16, chain.swap) ==
					 (uint64_t)CONTEXT_DEFERRED))
		out->cookie = load_u64(chain.data + chain.size - 8, chain.swap);
	if (UNLIKELY(chain.size / 8 >= attr->max_stack))
		check_depth(attr, out);
}

static struct cursor embedded_sample(const struct attr *attr, const struct event *ev)
{
	struct str raw = sample_payload(attr, ev->source);

	return cursor_over(raw.data, raw.length, attr->swap);
}

void sample_read_embedded_task(const struct attr *attr, struct event *ev)
{
	struct cursor cur = embedded_sample(attr, ev);
	int32_t pid = (int32_t)cursor_u32(&cur), tid = (int32_t)cursor_u32(&cur);

	ev->pid = cursor_overran(&cur) ? NO_ID : MAX(pid, NO_ID);
	ev->tid = cursor_overran(&cur) ? NO_ID : MAX(tid, NO_ID);
}

static RARE bool describe_embedded(const struct attr *attr, const struct event *ev,
				   struct sample *out)
{
	struct cursor cur = embedded_sample(attr, ev);

	cursor_skip(&cur, 8);
	out->period = event_time(cursor_u64(&cur));
	set_chain(attr, take_items(&cur, cursor_u64(&cur), 8), out);
	out->space = SPACE_USER;
	out->has_stack = true;
	return !cursor_overran(&cur);
}

static bool describe_deferred(const struct event *ev, struct sample *out)
{
	const struct attr *attr = ev->args;
	struct cursor cur = record_body(ev->source, attr->swap);

	out->cookie = cursor_u64(&cur);
	out->chain = take_items(&cur, cursor_u64(&cur), 8);
	out->space = SPACE_USER;
	out->has_stack = true;
	return !cursor_overran(&cur);
}

const struct event_ops deferred_chain_ops = {.sample = describe_deferred};

static bool describe_sample(const struct event *ev, struct sample *out)
{
	static const enum code_space spaces[MISC_CPUMODE + 1] = {SPACE_UNKNOWN, SPACE_KERNEL,
								 SPACE_USER,    SPACE_HYPERVISOR,
								 SPACE_GUEST,   SPACE_GUEST};
	const struct attr *attr = ev->type->reader_data;
	const uint8_t *record = ev->source;
	struct cursor cur;

	if (UNLIKELY(attr_embeds_sample(attr)))
		return describe_embedded(attr, ev, out);
	// This CPU's next samples follow, and another thread was the last to touch them.
	__builtin_prefetch(record + 384);
	__builtin_prefetch(record + 448);
	out->period = period_of(attr, record);
	out->rate_hz = attr->by_frequency ? event_time(attr->period) : 0;
	out->address = attr->sample.ip ? load_u64(record + attr->sample.ip, attr->swap) : 0;
	out->space = spaces[record_header_at(record, attr->swap).misc & MISC_CPUMODE];
	set_chain(attr, take_chain(attr, record, &cur), out);
	if (UNLIKELY(attr->sample_type & SAMPLE_READ) && attr->read_format & ID)
		take_readings(attr, ev, out);
	out->has_stack = attr->sample_type & (SAMPLE_CALLCHAIN | SAMPLE_STACK_USER);
	if (attr->sample_type & SAMPLE_STACK_USER)
		take_user_state(attr, record, out);
	return attr->sample.ip || out->has_stack;
}

static void list_fields(const struct event *ev, struct field_sink *sink)
{
	const struct attr *attr = ev->type->reader_data;
	const uint8_t *record = ev->source;

	if (attr->tracepoint) {
		tracepoint_fields(attr->tracepoint, ev, sink);
		return;
	}
	if (period_of(attr, record) != UNKNOWN)
		field_put_int(sink, STR("period"), period_of(attr, record));
	if (attr->sample.ip)
		field_put_bits(sink, STR("ip"), FIELD_HEX,
			       load_u64(record + attr->sample.ip, attr->swap));
	if (attr->sample.address)
		field_put_bits(sink, STR("addr"), FIELD_HEX,
			       load_u64(record + attr->sample.address, attr->swap));
}

static struct str find_label(const struct event *ev, unsigned arg)
{
	const struct attr *attr = ev->type->reader_data;

	return attr->tracepoint ? tracepoint_label(attr->tracepoint, ev, arg) : STR_UNKNOWN;
}

// Only the sizes of pages, and data of no fixed size, can follow it in a sample.
static uint64_t find_cgroup(const struct event *ev)
{
	const struct attr *attr = ev->type->reader_data;
	size_t size = record_header_at(ev->source, attr->swap).size;
	size_t back =
		8 + 8 * (size_t)__builtin_popcountll(attr->sample_type & (SAMPLE_DATA_PAGE_SIZE |
									  SAMPLE_CODE_PAGE_SIZE));

	if ((attr->sample_type & (SAMPLE_CGROUP | SAMPLE_AUX)) != SAMPLE_CGROUP ||
	    size < attr->sample.size + back)
		return 0;
	return load_u64((const uint8_t *)ev->source + size - back, attr->swap);
}

static struct arg locate_field(const struct event_type *type, struct str name, size_t item)
{
	const struct attr *attr = type->reader_data;

	return attr->tracepoint ? tracepoint_locate(attr->tracepoint, name, item) : (struct arg){0};
}

const struct event_ops sample_ops = {.fields = list_fields,
				     .sample = describe_sample,
				     .label = find_label,
				     .cgroup = find_cgroup,
				     .locate = locate_field};
