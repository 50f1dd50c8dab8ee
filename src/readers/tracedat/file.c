#include "readers/tracedat/file.h"

#include <inttypes.h>

#include "base/limits.h"

enum { MAGIC_SIZE = 10, LABEL_SIZE = 10 };

void dat_file_deinit(struct dat_file *file)
{
	format_set_deinit(&file->formats);
	inflater_destroy(file->inflater);
	buffer_deinit(&file->packed);
	free(file->instances.items);
	free(file->clocks.items);
	free(file->extents.items);
	free(file->instance_offsets.items);
	free(file->busy_cpus.items);
}

// A page starts with a time stamp and the kernel's `long`, whose size only this text tells: the
// file's own header gives that of trace-cmd, which may be a 32-bit program on a 64-bit kernel.
static struct error *read_page_layout(struct dat_file *file, struct cursor *cur)
{
	struct str name = cursor_text(cur), text = cursor_str(cur, cursor_u64(cur));
	uint64_t size = 0;

	cursor_text(cur); // header_event, which has not changed since 2.6.30
	cursor_skip(cur, cursor_u64(cur));
	if (cursor_overran(cur))
		return NULL;
	if (str_cut(text, " commit;", NULL, &text) && str_cut(text, "size:", NULL, &text) &&
	    str_cut(text, ";", &text, NULL))
		str_to_uint(str_trim(text), &size);
	if (!str_is(name, "header_page") || (size != 4 && size != 8))
		return error_create(ERR_BAD_DATA,
				    "its description of the kernel's pages is unreadable");
	file->long_size = (unsigned)size;
	return NULL;
}

// Version 6 does not say how long its formats are, so more is read until they fit.
static struct error *read_v6_formats(struct dat_file *file, uint64_t *offset)
{
	SCOPED_BUFFER struct buffer window = {0};

	for (size_t size = 2 << 20;; size *= 2) {
		TRY(dat_read(file, *offset, size, &window));

		struct cursor cur = cursor_over(window.data, window.length, file->swap);

		TRY(read_page_layout(file, &cur));
		format_set_read_ftrace(&file->formats, &cur);
		format_set_read_systems(&file->formats, &cur);
		if (!cursor_overran(&cur)) {
			*offset += cur.at;
			return NULL;
		}
		if (window.length < size)
			return error_at(*offset + window.length,
					"the file ends inside the formats of its events");
	}
}

static struct error *skip_v6_text(struct dat_file *file, uint64_t *offset, struct dat_text *text)
{
	uint64_t length;

	text->offset = *offset;
	TRY(dat_read_uint(file, offset, text->length_size, &length));
	*offset += MIN(length, input_size(file->trace->input));
	return NULL;
}

static struct error *read_v6_options(struct dat_file *file, uint64_t *offset)
{
	SCOPED_BUFFER struct buffer data = {0};

	for (uint64_t id, size;; *offset += size) {
		TRY(dat_read_uint(file, offset, 2, &id));
		if (id == DAT_DONE)
			return NULL;
		TRY(dat_read_uint(file, offset, 4, &size));
		TRY(dat_read(file, *offset, size, &data));
		TRY(dat_apply_option(file, *offset, (unsigned)id,
				     cursor_over(data.data, data.length, file->swap)));
	}
}

// "flyrecord", where each CPU's pages are, and perhaps the list of clocks.
static struct error *read_v6_extents(struct dat_file *file, uint64_t offset, uint32_t instance,
				     uint32_t cpus)
{
	enum { CLOCKS_SIZE = 256 };
	SCOPED_BUFFER struct buffer table = {0};
	struct dat_extent extent = {.page_size = file->page_size, .instance = instance};

	TRY(dat_read(file, offset, LABEL_SIZE + 16 * cpus + CLOCKS_SIZE, &table));

	struct cursor cur = cursor_over(table.data, table.length, file->swap);
	struct str label = cursor_padded_text(&cur, LABEL_SIZE);

	if (str_starts(label, "latency")) {
		file->has_latency_text = true;
		return NULL;
	}
	if (label.data && !str_is(label, "flyrecord"))
		return error_at(offset, "the table of CPUs is not where the file says");
	for (; extent.cpu < cpus; extent.cpu++) {
		extent.offset = cursor_u64(&cur);
		extent.size = cursor_u64(&cur);
		TRY(dat_add_extent(file, extent));
	}
	if (cursor_overran(&cur))
		return error_at(offset, "the file ends inside its table of CPUs");

	struct str clocks = cursor_str(&cur, cursor_u64(&cur));

	TRY(dat_apply_option(file, offset, DAT_TRACE_CLOCK,
			     cursor_over(clocks.data, clocks.length, false)));
	ARRAY_AT(file->clocks, instance) = file->clock_name;
	return NULL;
}

// The table of a further instance follows the data before it, so a cut file may have lost it.
static struct error *read_v6_instances(struct dat_file *file, uint32_t cpus)
{
	if ((uint64_t)file->instance_offsets.count * cpus > 16 * LIMIT_CPUS)
		return error_create(ERR_BAD_DATA, "it has more instances than any real trace");
	for (size_t i = 0; i < file->instance_offsets.count; i++) {
		SCOPED(error)
		struct error *err = read_v6_extents(file, file->instance_offsets.items[i],
						    (uint32_t)i + 1, cpus);

		if (err && err->code != ERR_BAD_DATA)
			return TAKE(err);
		if (err)
			trace_note(file->trace, ANOMALY_BAD_METADATA, 1, "instance %.*s: %s",
				   STR_ARGS(file->instances.items[i + 1]), err->cause);
	}
	return NULL;
}

static struct error *read_v6(struct dat_file *file, uint64_t offset)
{
	SCOPED_BUFFER struct buffer label = {0};
	uint64_t cpus;

	TRY(read_v6_formats(file, &offset));
	TRY(skip_v6_text(file, &offset, &file->symbols));
	TRY(skip_v6_text(file, &offset, &file->strings));
	TRY(skip_v6_text(file, &offset, &file->names));
	TRY(dat_read_uint(file, &offset, 4, &cpus));
	if (cpus > LIMIT_CPUS)
		return error_at(offset, "it claims %" PRIu64 " CPUs, and the limit is %d", cpus,
				LIMIT_CPUS);
	file->trace->machine_cpus = (int64_t)cpus;
	ARRAY_PUSH(file->instances, STR(""));
	TRY(dat_read(file, offset, LABEL_SIZE, &label));
	if (str_starts(buffer_view(&label), "options")) {
		offset += LABEL_SIZE;
		TRY(read_v6_options(file, &offset));
	}
	TRY(read_v6_extents(file, offset, 0, (uint32_t)cpus));
	return read_v6_instances(file, (uint32_t)cpus);
}

// A section that we can do without: if it is damaged, that is noted and `into` is left empty.
static struct error *read_spare_section(struct dat_file *file, uint64_t offset, struct buffer *into)
{
	into->length = 0;

	SCOPED(error) struct error *err = offset ? dat_read_section(file, offset, into) : NULL;

	if (!err || err->code != ERR_BAD_DATA)
		return TAKE(err);
	into->length = 0;
	trace_note(file->trace, ANOMALY_BAD_METADATA, 1, "byte %" PRIu64 ": %s", offset,
		   err->cause);
	return NULL;
}

static struct error *read_v7_formats(struct dat_file *file, uint64_t offset,
				     void (*read)(struct format_set *, struct cursor *))
{
	SCOPED_BUFFER struct buffer content = {0};

	TRY(read_spare_section(file, offset, &content));

	struct cursor cur = cursor_over(content.data, content.length, file->swap);

	read(&file->formats, &cur);
	if (content.length && cursor_overran(&cur))
		trace_note(file->trace, ANOMALY_BAD_METADATA, 1,
			   "byte %" PRIu64 ": the list of formats is damaged", offset);
	return NULL;
}

static struct error *read_v7(struct dat_file *file, struct cursor *head)
{
	SCOPED_BUFFER struct buffer content = {0};
	struct str method = cursor_text(head);

	cursor_text(head); // the library's version

	uint64_t options = cursor_u64(head);

	if (cursor_overran(head))
		return error_at(head->at, "the file ends inside its header");
	if (str_is(method, "zstd") || str_is(method, "zlib"))
		file->compression = str_is(method, "zstd") ? COMPRESSION_ZSTD : COMPRESSION_ZLIB;
	else if (!str_is(method, "none"))
		return error_remedy(error_create(ERR_BAD_DATA, "it is compressed with '%.*s'",
						 STR_ARGS(method)),
				    "Run trace-cmd convert --compression zstd on it.");
	TRY(dat_find_sections(file, head->at, options));
	if (file->header_section)
		TRY(dat_read_section(file, file->header_section, &content));

	struct cursor cur = cursor_over(content.data, content.length, file->swap);

	TRY(read_page_layout(file, &cur));
	if (cursor_overran(&cur))
		return error_create(ERR_BAD_DATA, "it lacks the description of the kernel's pages");
	if (file->unsplit_pages)
		TRY(dat_split_pages(file));
	TRY(read_v7_formats(file, file->ftrace_section, format_set_read_ftrace));
	return read_v7_formats(file, file->formats_section, format_set_read_systems);
}

static struct error *read_header(struct dat_file *file)
{
	enum { HEAD_SIZE = 256 };
	SCOPED_BUFFER struct buffer head = {0};

	TRY(dat_read(file, 0, HEAD_SIZE, &head));

	struct cursor cur = cursor_over(head.data, head.length, false);

	cursor_skip(&cur, MAGIC_SIZE);

	struct str version = cursor_text(&cur);

	file->swap = cur.swap = (cursor_u8(&cur) != 0) != HOST_IS_BIG_ENDIAN;
	cursor_skip(&cur, 1); // the size of trace-cmd's own `long`
	file->page_size = cursor_u32(&cur);
	if (cursor_overran(&cur))
		return error_at(head.length, "the file ends inside its header");
	if (!str_is(version, "6") && !str_is(version, "7"))
		return error_remedy(
			error_create(ERR_BAD_DATA, "it is a trace.dat of version '%.*s'",
				     STR_ARGS(version)),
			"Versions 6 and 7 are read; try trace-cmd convert --file-version 7.");
	file->version = str_is(version, "6") ? 6 : 7;
	return file->version == 6 ? read_v6(file, cur.at) : read_v7(file, &cur);
}

static int compare_extents(const void *a, const void *b)
{
	const struct dat_extent *left = a, *right = b;

	return COMPARE(left->offset, right->offset)
		       ?: COMPARE(left->instance, right->instance) ?: COMPARE(left->cpu, right->cpu);
}

// Were bytes shared, a small file could hold any number of events.
static void separate_extents(struct dat_file *file)
{
	struct dat_extent *extents = file->extents.items;

	sort_items(extents, file->extents.count, sizeof(*extents), compare_extents);
	for (size_t i = 1; i < file->extents.count; i++) {
		uint64_t room = extents[i].offset - extents[i - 1].offset;

		if (extents[i - 1].size <= room)
			continue;
		extents[i - 1].size = room;
		trace_note(file->trace, ANOMALY_BAD_METADATA, 1,
			   "the data of CPU %" PRIu32 " runs into that of CPU %" PRIu32,
			   extents[i - 1].cpu, extents[i].cpu);
	}
}

static bool counts_cycles(struct str clock)
{
	return str_is(clock, "counter") || str_is(clock, "uptime") || str_is(clock, "x86-tsc") ||
	       str_is(clock, "ppc-tb");
}

// Clocks of one family tell the same time.
static struct str clock_family(struct dat_file *file, uint32_t instance)
{
	struct str clock = ARRAY_AT(file->clocks, instance);

	if (!clock.length)
		clock = file->clock_name;
	return !clock.length || str_is(clock, "global") || str_is(clock, "perf") ? STR("local")
										 : clock;
}

// Instances can be merged only on one clock. That of the largest buffer wins, if it has a unit.
static void choose_clock(struct dat_file *file)
{
	struct str best = clock_family(file, 0);
	uint64_t best_rank = 0;
	size_t kept = 0;

	ARRAY_EACH(extent, file->extents) {
		struct str clock = clock_family(file, extent->instance);
		uint64_t rank = extent->size | (uint64_t)!counts_cycles(clock) << 63;

		best = rank > best_rank ? clock : best;
		best_rank = MAX(best_rank, rank);
	}
	ARRAY_EACH(extent, file->extents) {
		struct str clock = clock_family(file, extent->instance);

		if (str_equal(clock, best))
			file->extents.items[kept++] = *extent;
		else
			trace_note(file->trace, ANOMALY_OTHER_CLOCK, 1,
				   "instance '%.*s' is on %.*s, and the rest on %.*s",
				   STR_ARGS(file->instances.items[extent->instance]),
				   STR_ARGS(clock), STR_ARGS(best));
	}
	if (kept < file->extents.count || counts_cycles(best))
		file->stopped_ns = 0;
	file->extents.count = kept;
	if (counts_cycles(best) && !file->clock.multiplier)
		trace_note(file->trace, ANOMALY_UNKNOWN_CLOCK, 1, "the trace clock is %.*s",
			   STR_ARGS(best));
}

// Version 7 may end in sections that nothing points to.
static struct error *check_for_more(struct dat_file *file)
{
	enum { MOST_SECTIONS = 16 };
	SCOPED_BUFFER struct buffer head = {0};
	uint64_t end = file->end;

	ARRAY_EACH(extent, file->extents)
		end = MAX(end, extent->offset + extent->size);
	// Bytes may be missing anywhere, and then every CPU after them starts at the wrong page.
	file->may_be_shifted = end > input_size(file->trace->input);
	for (int i = 0; i < MOST_SECTIONS && file->extents.count && !file->has_latency_text; i++) {
		TRY(dat_read(file, end, DAT_SECTION_HEADER_SIZE, &head));
		if (head.length < DAT_SECTION_HEADER_SIZE)
			break;
		if (str_starts(buffer_view(&head), DAT_MAGIC)) {
			trace_note(file->trace, ANOMALY_JOINED, 1,
				   "byte %" PRIu64 ": a second header; what follows it is left out",
				   end);
			break;
		}
		if (file->version == 6) {
			file->may_be_shifted = true;
			trace_note(file->trace, ANOMALY_BAD_METADATA, 1,
				   "byte %" PRIu64 ": the file goes on after its last CPU's data",
				   end);
			break;
		}
		end += DAT_SECTION_HEADER_SIZE +
		       MIN(load_u64(head.data + 8, file->swap), input_size(file->trace->input));
	}
	return NULL;
}

struct error *dat_file_open(struct dat_file *file, struct trace *trace)
{
	file->trace = trace;
	file->symbols.length_size = file->strings.length_size = 4;
	file->names.length_size = 8;
	TRY(input_make_seekable(trace->input));

	struct error *err = read_header(file);

	if (err)
		return error_remedy(err, "The file is cut short or damaged; copy it again.");
	if (file->has_latency_text && !file->extents.count)
		return error_remedy(error_create(ERR_BAD_DATA,
						 "it holds a latency tracer's report, "
						 "and no events"),
				    "Read it with trace-cmd report.");
	if (trace->machine_cpus < 1 || trace->machine_cpus > LIMIT_CPUS)
		trace->machine_cpus = UNKNOWN;
	separate_extents(file);
	TRY(check_for_more(file));
	trace->is_broken |= file->may_be_shifted;
	choose_clock(file);
	return NULL;
}

struct error *dat_file_read_text(struct dat_file *file, const struct dat_text *text,
				 struct buffer *into)
{
	uint64_t offset = text->offset, length;

	if (file->version == 6) {
		TRY(dat_read_uint(file, &offset, text->length_size, &length));
		return dat_read(file, offset, length, into);
	}
	TRY(read_spare_section(file, offset, into));
	if (into->length < text->length_size)
		into->length = 0;
	else
		memmove(into->data, into->data + text->length_size,
			into->length -= text->length_size);
	return NULL;
}
