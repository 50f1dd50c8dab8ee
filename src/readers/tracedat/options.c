// The options of a trace.dat, which both versions share.
#include <inttypes.h>

#include "base/limits.h"
#include "base/units.h"
#include "readers/tracedat/file.h"

enum { MOST_OPTIONS = 4 * LIMIT_CPUS };

struct error *dat_add_extent(struct dat_file *file, struct dat_extent extent)
{
	enum { LARGEST_PAGE = 16 << 20 };

	if (!extent.size)
		return NULL;
	if (extent.cpu >= LIMIT_CPUS || file->extents.count >= LIMIT_CPUS)
		return error_create(ERR_BAD_DATA, "it has over %d CPUs, which is the limit",
				    LIMIT_CPUS);
	if (extent.page_size < DAT_SMALLEST_PAGE || extent.page_size > LARGEST_PAGE)
		return error_create(ERR_BAD_DATA, "it claims pages of %" PRIu32 " bytes",
				    extent.page_size);
	extent.offset = MIN(extent.offset, INT64_MAX / 2);
	extent.size = MIN(extent.size, INT64_MAX / 2);
	ARRAY_PUSH(file->extents, extent);
	return NULL;
}

static struct error *read_buffer(struct dat_file *file, struct cursor *cur)
{
	uint64_t section = cursor_u64(cur), flags_at = section + 2, flags;
	struct dat_extent extent = {.instance = (uint32_t)file->instances.count};

	ARRAY_PUSH(file->instances,
		   arena_copy(&file->trace->arena, str_head(cursor_text(cur), DAT_LONGEST_NAME)));
	if (file->version == 6) {
		ARRAY_PUSH(file->instance_offsets, section);
		return NULL;
	}

	struct str clock = cursor_text(cur);
	SCOPED(error) struct error *cut = dat_read_uint(file, &flags_at, 2, &flags);

	extent.is_packed =
		cut ? file->compression != COMPRESSION_NONE : flags & DAT_SECTION_IS_PACKED;
	extent.page_size = cursor_u32(cur);
	for (uint32_t count = cursor_u32(cur); count && !cursor_overran(cur); count--) {
		extent.cpu = cursor_u32(cur);
		extent.offset = cursor_u64(cur);
		extent.size = cursor_u64(cur);
		if (!cursor_overran(cur))
			TRY(dat_add_extent(file, extent));
	}
	ARRAY_AT(file->clocks, extent.instance) =
		arena_copy(&file->trace->arena, str_head(clock, DAT_LONGEST_NAME));
	return NULL;
}

static int64_t statistic(struct str text, const char *label)
{
	int64_t value;

	return str_to_int(format_header_value(text, label), &value) && value > 0 ? value : 0;
}

// The text of per_cpu/cpuN/stats. Those of the top instance come first, in the order of the CPUs.
static void read_statistics(struct dat_file *file, struct str text)
{
	int64_t cpu = statistic(text, "CPU:"), now_ns;
	int64_t events =
		add_saturating(statistic(text, "read events:"), statistic(text, "entries:"));

	file->has_instance_statistics |= format_header_value(text, "Buffer:").data != NULL;
	if (!file->has_instance_statistics && events && cpu < LIMIT_CPUS)
		ARRAY_PUSH(file->busy_cpus, (struct dat_busy_cpu){(uint32_t)cpu, events});
	if (decimal_parse(format_header_value(text, "now ts:"), 9, &now_ns))
		file->stopped_ns = MAX(file->stopped_ns, (uint64_t)now_ns);
	// Unlike events that were written over, these leave no mark on any page.
	trace_note(file->trace, ANOMALY_LOST_EVENTS,
		   add_saturating(statistic(text, "dropped events:"),
				  statistic(text, "commit overrun:")),
		   "CPU %" PRId64 " dropped events while its buffer was full", cpu);
}

// "Linux HOST RELEASE MACHINE"
static void read_uname(struct trace *trace, struct str text)
{
	struct str *parts[] = {&trace->host, &trace->kernel, &trace->arch};

	str_next_word(&text);
	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		struct str word = str_next_word(&text);

		*parts[i] = word.length ? arena_copy(&trace->arena, word) : STR_UNKNOWN;
	}
}

static bool read_offset(struct dat_clock *clock, struct str text, uint64_t unit_ns)
{
	bool is_negative = str_eat(&text, "-");
	uint64_t amount;

	str_eat(&text, "+");
	if (!str_to_uint(str_trim(text), &amount))
		return false;
	clock->offset_ns += (is_negative ? -amount : amount) * unit_ns;
	return true;
}

// The option holds an offset too, which trace-cmd does not apply.
static bool read_tsc_scale(struct dat_clock *clock, struct cursor *cur)
{
	uint32_t multiplier = cursor_u32(cur), shift = cursor_u32(cur);

	if (shift > 32 || cursor_overran(cur))
		return false;
	clock->multiplier = multiplier;
	clock->shift = shift;
	return true;
}

void dat_place_section(struct dat_file *file, unsigned id, uint64_t offset)
{
	uint64_t *places[] = {&file->header_section, &file->ftrace_section, &file->formats_section,
			      &file->symbols.offset, &file->strings.offset, &file->names.offset};

	if (file->version > 6 && id >= DAT_HEADER_INFO && id <= DAT_CMDLINES)
		*places[id - DAT_HEADER_INFO] = offset;
}

// False if the option is malformed.
static bool read_plain_option(struct dat_file *file, unsigned id, struct cursor *cur)
{
	struct str text = str_in_field(cur->data, cur->size);

	switch (id) {
	case DAT_DATE:
		return read_offset(&file->clock, text, NS_PER_US);
	case DAT_OFFSET:
		return read_offset(&file->clock, text, 1);
	case DAT_TSC_TO_NS:
		return read_tsc_scale(&file->clock, cur);
	case DAT_TIME_SHIFT:
		dat_clock_read_shifts(&file->clock, &file->trace->arena, cur);
		break;
	case DAT_CPU_STATISTICS:
		read_statistics(file, text);
		break;
	case DAT_UNAME:
		read_uname(file->trace, text);
		break;
	case DAT_CPU_COUNT:
		file->trace->machine_cpus = cursor_u32(cur);
		break;
	case DAT_TRACE_CLOCK: // "local [global] counter"
		if (str_cut(text, "[", NULL, &text) && str_cut(text, "]", &text, NULL))
			file->clock_name = arena_copy(&file->trace->arena, text);
		break;
	case DAT_BUFFER_TEXT:
		file->has_latency_text = true;
		break;
	case DAT_HEADER_INFO ... DAT_CMDLINES:
		dat_place_section(file, id, cursor_u64(cur));
		break;
	default: // the format asks readers to skip what they do not know
		break;
	}
	return true;
}

struct error *dat_apply_option(struct dat_file *file, uint64_t offset, unsigned id,
			       struct cursor data)
{
	file->option_bytes += data.size;
	if (++file->option_count > MOST_OPTIONS || file->option_bytes > LIMIT_METADATA_BYTES)
		return error_at(offset, "its options are past the limit of %d, or of %d MB",
				MOST_OPTIONS, LIMIT_METADATA_BYTES >> 20);
	if (id == DAT_BUFFER)
		TRY(read_buffer(file, &data));
	if (!read_plain_option(file, id, &data) || cursor_overran(&data))
		trace_note(file->trace, ANOMALY_BAD_METADATA, 1,
			   "byte %" PRIu64 ": option %u is malformed", offset, id);
	return NULL;
}
