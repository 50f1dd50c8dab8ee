// Version 7: sections, found through a chain of options, or by walking a file that lost its end.
#include <inttypes.h>

#include "base/limits.h"
#include "readers/tracedat/pages.h"

struct section {
	uint64_t id, flags, size;
	uint64_t start; // of its content
};

static struct error *read_section_header(const struct dat_file *file, uint64_t offset,
					 struct section *out)
{
	uint64_t description;

	TRY(dat_read_uint(file, &offset, 2, &out->id));
	TRY(dat_read_uint(file, &offset, 2, &out->flags));
	TRY(dat_read_uint(file, &offset, 4, &description));
	TRY(dat_read_uint(file, &offset, 8, &out->size));
	out->start = offset;
	return NULL;
}

struct error *dat_read_section(struct dat_file *file, uint64_t offset, struct buffer *into)
{
	struct section section;
	enum chunk_state state;

	TRY(read_section_header(file, offset, &section));
	if (section.flags & DAT_SECTION_IS_PACKED) {
		TRY(dat_read_chunk(file, &section.start, into, &state));
	} else {
		TRY(dat_read(file, section.start, section.size, into));
		state = into->length == section.size ? CHUNK_WHOLE : CHUNK_CUT;
	}
	if (state == CHUNK_WHOLE)
		return NULL;
	return error_at(offset, state == CHUNK_CUT ? "the file ends inside a section of its header"
						   : "a compressed section is damaged");
}

// Sets `*offset` to that of the next section of options, or to 0.
static struct error *read_options(struct dat_file *file, uint64_t *offset)
{
	SCOPED_BUFFER struct buffer content = {0};
	struct section section;

	TRY(read_section_header(file, *offset, &section));
	if (section.id != DAT_DONE)
		return error_at(*offset, "the options are not where the file says");
	TRY(dat_read_section(file, *offset, &content));

	struct cursor cur = cursor_over(content.data, content.length, file->swap);

	for (;;) {
		unsigned id = cursor_u16(&cur);
		struct str bytes = cursor_str(&cur, cursor_u32(&cur));
		struct cursor data = cursor_over(bytes.data, bytes.length, file->swap);

		if (cursor_overran(&cur))
			return error_at(*offset, "an option runs past the end of its section");
		if (id != DAT_DONE) {
			TRY(dat_apply_option(file, *offset, id, data));
			continue;
		}

		file->end = MAX(file->end,
				section.start + MIN(section.size, input_size(file->trace->input)));
		*offset = cursor_u64(&data);
		return NULL;
	}
}

// The offset after one CPU's chunks, which is past the end of the file if they are cut.
static uint64_t skip_chunks(const struct dat_file *file, uint64_t offset)
{
	uint64_t count = 0, size = 1;
	SCOPED(error) struct error *cut = dat_read_uint(file, &offset, 4, &count);

	for (; count && size && !cut; count--) {
		cut = dat_read_uint(file, &offset, 4, &size);
		offset += 4 + size;
	}
	return cut ? input_size(file->trace->input) + 1 : offset;
}

static uint64_t next_page_start(const struct dat_file *file, uint64_t offset)
{
	return offset + (file->page_size - offset % file->page_size) % file->page_size;
}

// The table of CPUs comes after their data. Without it, compressed data still shows where each CPU
// ends, and the statistics tell which CPUs had any.
static struct error *recover_extents(struct dat_file *file, const struct section *section)
{
	struct dat_extent extent = {.page_size = file->page_size, .is_packed = true};
	uint64_t offset = section->start;

	file->instances.count = 0;
	ARRAY_PUSH(file->instances, STR(""));
	if (!(section->flags & DAT_SECTION_IS_PACKED)) {
		file->unsplit_pages = file->busy_cpus.count ? next_page_start(file, offset) : 0;
		return NULL;
	}
	ARRAY_EACH(busy, file->busy_cpus) {
		extent.cpu = busy->cpu;
		extent.offset = next_page_start(file, offset);
		offset = MAX(skip_chunks(file, extent.offset), extent.offset + 1);
		extent.size = offset - extent.offset;
		TRY(dat_add_extent(file, extent));
	}
	return NULL;
}

// A CPU's pages end where time steps back, or with the last event that its statistics count.
struct error *dat_split_pages(struct dat_file *file)
{
	SCOPED_BUFFER struct buffer page = {0};
	uint64_t offset = file->unsplit_pages;

	ARRAY_EACH(busy, file->busy_cpus) {
		struct dat_extent extent = {offset, .cpu = busy->cpu, .page_size = file->page_size};
		uint64_t last_stamp = 0;

		for (int64_t events = 0; events != busy->events;) {
			TRY(dat_read(file, offset, file->page_size, &page));

			struct cursor cur = cursor_over(page.data, page.length, file->swap);
			uint64_t stamp = cursor_u64(&cur);
			uint64_t length = cursor_uint(&cur, file->long_size) & PAGE_LENGTH_MASK;
			const uint8_t *records = cursor_bytes(&cur, length);

			if (records && stamp < last_stamp)
				break;
			offset += file->page_size;
			if (page.length < file->page_size)
				break;
			last_stamp = stamp;
			if (records)
				events += page_survey(records, records + length, file->swap).events;
		}
		extent.size = offset - extent.offset;
		TRY(dat_add_extent(file, extent));
	}
	return NULL;
}

static struct error *walk_sections(struct dat_file *file, uint64_t offset)
{
	enum { MOST_SECTIONS = 1000 };

	for (int i = 0; i < MOST_SECTIONS; i++) {
		struct section section;
		SCOPED(error) struct error *end = read_section_header(file, offset, &section);

		if (end)
			break;
		if (section.id == DAT_BUFFER)
			return file->page_size >= DAT_SMALLEST_PAGE
				       ? recover_extents(file, &section)
				       : NULL;
		if (section.size > input_size(file->trace->input))
			break;
		offset = section.start + section.size;
	}
	return NULL;
}

struct error *dat_find_sections(struct dat_file *file, uint64_t start, uint64_t first)
{
	SCOPED(error) struct error *err = NULL;
	CLEANUP(map_deinit) struct map visited = {0};

	for (uint64_t offset = first; offset && !err;) {
		if (map_get(&visited, offset) || visited.count > LIMIT_CPUS) {
			err = error_at(offset, "the sections of options form a loop");
		} else {
			map_put(&visited, offset, file);
			err = read_options(file, &offset);
		}
	}
	if (err && err->code != ERR_BAD_DATA)
		return TAKE(err);
	if (!err && !file->instances.count && !file->has_latency_text)
		err = error_create(ERR_BAD_DATA, "the recording was never finished");
	if (!err)
		return NULL;
	if (!file->extents.count)
		TRY(walk_sections(file, start));
	if (!file->extents.count && !file->unsplit_pages)
		return error_remedy(TAKE(err), "The table that tells the CPUs' data apart is lost. "
					       "Copy the file again, or record again.");

	SCOPED_FREE char *text = error_describe(err);

	file->trace->is_broken = true;
	trace_note(file->trace, ANOMALY_TRUNCATED, 1, "%s", text);
	return NULL;
}
