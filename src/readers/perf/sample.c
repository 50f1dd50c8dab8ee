#include "readers/perf/sample.h"

#include "trace/sample.h"

static ALWAYS_INLINE void skip_counters(const struct attr *attr, struct cursor *cur)
{
	enum { ENABLED = 1, RUNNING = 2, ID = 4, GROUP = 8, LOST = 16 };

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

static bool describe_sample(const struct event *ev, struct sample *out)
{
	static const enum code_space spaces[MISC_CPUMODE + 1] = {SPACE_UNKNOWN, SPACE_KERNEL,
								 SPACE_USER,    SPACE_HYPERVISOR,
								 SPACE_GUEST,   SPACE_GUEST};
	const struct attr *attr = ev->type->reader_data;
	const uint8_t *record = ev->source;
	struct cursor cur;

	// This CPU's next samples follow, and another thread was the last to touch them.
	__builtin_prefetch(record + 384);
	__builtin_prefetch(record + 448);
	out->period = period_of(attr, record);
	out->rate_hz = attr->by_frequency ? event_time(attr->period) : 0;
	out->address = attr->sample.ip ? load_u64(record + attr->sample.ip, attr->swap) : 0;
	out->space = spaces[record_header_at(record, attr->swap).misc & MISC_CPUMODE];

	// Field by field: copying a cursor that has just been written stalls the processor.
	struct cursor chain = take_chain(attr, record, &cur);

	out->chain.data = chain.data;
	out->chain.size = chain.size;
	out->chain.swap = chain.swap;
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
