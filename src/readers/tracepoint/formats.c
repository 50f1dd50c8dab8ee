#include "readers/tracepoint/formats.h"

#include "base/folder.h"
#include "base/limits.h"
#include "base/lines.h"

#define TRACING_MAGIC "\x17\x08\x44tracing"

void format_set_deinit(struct format_set *set)
{
	map_deinit(&set->by_id);
	address_table_deinit(&set->strings);
	arena_deinit(&set->arena);
}

struct str format_header_value(struct str text, const char *label)
{
	for (struct str line; str_split(&text, '\n', &line);) {
		line = str_trim(line);
		if (str_eat(&line, label))
			return str_trim(line);
		if (str_starts(line, "field:"))
			break;
	}
	return STR_UNKNOWN;
}

bool format_set_add(struct format_set *set, struct str system, struct str text)
{
	uint64_t id;

	if (!str_to_uint(format_header_value(text, "ID:"), &id))
		return false;
	if (!format_set_find(set, id)) {
		struct format_text *format = ARENA_NEW(&set->arena, struct format_text);

		format->system = arena_copy(&set->arena, system);
		format->text = arena_copy(&set->arena, text);
		map_put(&set->by_id, id, format);
	}
	return true;
}

static void read_formats(struct format_set *set, struct cursor *cur, struct str system)
{
	for (uint32_t count = cursor_u32(cur); count && !cursor_overran(cur); count--)
		format_set_add(set, system, cursor_str(cur, cursor_u64(cur)));
}

void format_set_read_ftrace(struct format_set *set, struct cursor *cur)
{
	read_formats(set, cur, STR("ftrace"));
}

void format_set_read_systems(struct format_set *set, struct cursor *cur)
{
	enum { LONGEST_SYSTEM = 255 }; // it is a folder's name, and each format keeps a copy

	for (uint32_t count = cursor_u32(cur); count && !cursor_overran(cur); count--)
		read_formats(set, cur, str_head(cursor_text(cur), LONGEST_SYSTEM));
}

bool format_set_read_tracing_data(struct format_set *set, struct str data)
{
	if (!str_eat(&data, TRACING_MAGIC))
		return false;

	struct cursor cur = cursor_over(data.data, data.length, false);

	cursor_text(&cur); // version
	cur.swap = (cursor_u8(&cur) != 0) != HOST_IS_BIG_ENDIAN;
	cursor_skip(&cur, 1 + 4); // sizes of a long and of a page
	for (int header = 0; header < 2; header++) { // header_page, header_event
		cursor_text(&cur);
		cursor_skip(&cur, cursor_u64(&cur));
	}
	format_set_read_ftrace(set, &cur);
	format_set_read_systems(set, &cur);
	if (cursor_overran(&cur))
		return false;
	cursor_skip(&cur, cursor_u32(&cur)); // kallsyms

	struct str strings = cursor_str(&cur, cursor_u32(&cur));

	if (strings.length && !set->strings.source.length) {
		buffer_str(&set->strings.source, strings);
		address_table_parse_strings(&set->strings);
	}
	return true;
}

static struct error *load_file(struct format_set *set, const char *path, struct str system)
{
	SCOPED(input) struct input *input = NULL;
	SCOPED_BUFFER struct buffer raw = {0};
	SCOPED_BUFFER struct buffer text = {0};

	TRY(input_open_regular(path, true, &input));
	TRY(input_read_all(input, LIMIT_LINE_BYTES, &raw));
	lines_normalize_head(buffer_view(&raw), &text);
	format_set_add(set, system, buffer_view(&text));
	return NULL;
}

// In a tracefs tree only the files named `format` are opened: reading others blocks, or drains a
// running trace.
static struct error *load_folder(struct format_set *set, const char *path, struct str parent,
				 struct str name, int depth)
{
	enum { DEEPEST = 3 }; // events/SYSTEM/EVENT
	CLEANUP(folder_deinit) struct folder folder = {0};
	bool is_tracefs = folder_has_file(path, "trace_pipe");
	bool loose = depth == 0 && !is_tracefs && !folder_has_file(path, "enable");

	TRY(folder_list(path, &folder));
	ARRAY_EACH(entry, folder.entries) {
		if (entry->is_folder && depth < DEEPEST &&
		    (!is_tracefs || !strcmp(entry->name, "events"))) {
			TRY(load_folder(set, entry->path, name, str_from(entry->name), depth + 1));
		} else if (!entry->is_folder && !strcmp(entry->name, "format")) {
			TRY(load_file(set, entry->path, parent));
		} else if (!entry->is_folder && loose) {
			// Any file may lie beside the formats; one that is none is no fault.
			error_destroy(load_file(set, entry->path, STR_UNKNOWN));
		}
	}
	return NULL;
}

struct error *format_set_load(struct format_set *set, const char *path)
{
	SCOPED(input) struct input *input = NULL;

	TRY(input_open(path, &input));
	return input_is_folder(input) ? load_folder(set, path, STR_UNKNOWN, STR_UNKNOWN, 0)
				      : load_file(set, path, STR_UNKNOWN);
}
