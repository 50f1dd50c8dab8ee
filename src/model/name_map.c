#include "model/name_map.h"

#include <inttypes.h>

#include "base/csv.h"
#include "base/limits.h"
#include "base/units.h"
#include "trace/machine.h"

// perfwhiz's columns. Those between are the libvirt id, the uuid and the chain's type.
enum { WHIZ_THREAD = 2, WHIZ_CHAIN = 5, WHIZ_VM = 6, WHIZ_COLUMNS };

struct parser {
	struct name_map *map;
	size_t tid_column;
	size_t name_column;
	bool has_name_column; // a header has placed it
	bool has_header, has_names;
	struct csv_row
		above; // the last row before the first name, if it is no header; without cells
	size_t bytes;
};

void name_map_deinit(struct name_map *map)
{
	map_deinit(&map->by_tid);
	arena_deinit(&map->arena);
}

static bool eat_group_mark(struct str *text)
{
	static const char *const marks[] = {
		",", ".", " ", "'", "\xc2\xa0", "\xe2\x80\xaf", "\xe2\x80\x99"};

	for (size_t i = 0; i < COUNT_OF(marks); i++)
		if (str_eat(text, marks[i]))
			return true;
	return false;
}

static struct str take_digits(struct str *text)
{
	size_t count = 0;

	while (count < text->length && is_digit(text->data[count]))
		count++;

	struct str digits = str_head(*text, count);

	*text = str_skip(*text, count);
	return digits;
}

// "1.9236E+04". With fewer digits, the spreadsheet has rounded it.
static bool parse_scientific(struct str text, int64_t *out)
{
	struct str mantissa, exponent;
	uint64_t power;

	if (!(str_cut(text, "E+", &mantissa, &exponent) ||
	      str_cut(text, "e+", &mantissa, &exponent)) ||
	    !str_to_uint(exponent, &power) || power > 9 || mantissa.length < power + 2 ||
	    mantissa.data[1] != '.' || !decimal_parse(mantissa, (unsigned)power, out))
		return false;
	for (size_t i = power + 2; i < mantissa.length; i++)
		if (mantissa.data[i] != '0')
			return false;
	return *out <= INT32_MAX;
}

// A whole number as a spreadsheet shows it: "19236", "19,236", "19 236", "19236.00" or "'19236".
static bool parse_whole(struct str text, int64_t *out)
{
	uint64_t value, part;

	if (parse_scientific(text, out))
		return true;
	if (!str_eat(&text, "'"))
		str_eat(&text, "+");

	struct str digits = take_digits(&text);
	bool may_group = digits.length <= 3;

	if (!str_to_uint(digits, &value))
		return false;
	while (text.length && value <= INT32_MAX) {
		bool may_be_point = text.data[0] == '.' || text.data[0] == ',';

		if (!eat_group_mark(&text))
			return false;
		digits = take_digits(&text);
		if (!str_to_uint(digits, &part))
			return false;
		if (may_group && digits.length == 3)
			value = value * 1000 + part;
		else if (!may_be_point || part || text.length)
			return false;
	}
	*out = (int64_t)value;
	return value <= INT32_MAX;
}

// Such as "1.9E+04": meant as a tid, and not as a title.
static bool looks_numeric(struct str text)
{
	for (size_t i = 0; i < text.length; i++)
		if (!is_digit(text.data[i]) &&
		    (!i || !text.data[i] || !strchr(".,eE+", text.data[i])))
			return false;
	return text.length > 0;
}

// The first column with the best of these headings.
static bool find_heading(const struct csv_row *row, const char *headings, size_t *out)
{
	SCOPED_FREE char *copy = xstrdup(headings);

	for (char *rest = copy, *heading; (heading = strsep(&rest, "|"));)
		for (size_t i = 0; i < row->count; i++)
			if (str_is_any_case(row->cells[i], heading)) {
				*out = i;
				return true;
			}
	return false;
}

// A header may put the tid and the name anywhere, as the CSV of `tasks` does. One of seven columns
// that starts with the tid is perfwhiz's, even if it calls a column "name".
static bool read_header(struct parser *parser, const struct csv_row *row)
{
	size_t tid;

	if (row->count < 2 || !find_heading(row, "tid|thread id|thread_id|pid|thread|id", &tid))
		return false;
	parser->has_header = true;
	parser->above.count = 0;
	parser->tid_column = tid;
	parser->has_name_column =
		row->count != tid + WHIZ_COLUMNS &&
		find_heading(row, "name|task name|task_name|task|comm", &parser->name_column);
	return true;
}

// "web.vcpu0", "web.emulator" and "web.iothread1" are threads of the VM "web".
static struct str vm_in_name(struct str name)
{
	const char *dot = memrchr(name.data, '.', name.length);

	if (!dot || dot == name.data)
		return STR_UNKNOWN;

	struct str vm = str_head(name, (size_t)(dot - name.data)),
		   role = str_skip(name, vm.length + 1);

	if (str_eat(&role, "vcpu") || str_eat(&role, "iothread") || str_eat(&role, "emulator"))
		take_digits(&role);
	return role.length || str_ends(name, ".") ? STR_UNKNOWN : vm;
}

static struct error *read_name(const struct parser *parser, const struct csv_row *row,
			       struct mapped_name *out)
{
	struct arena *arena = &parser->map->arena;
	const struct str *cells = row->cells + parser->tid_column;
	size_t count = row->count - parser->tid_column;
	int64_t chain;

	if (parser->has_name_column || count == 2) {
		out->name = arena_copy(arena, parser->has_name_column
						      ? csv_cell(row, parser->name_column)
						      : cells[1]);
		out->vm = arena_copy(arena, vm_in_name(out->name));
		return NULL;
	}
	if (count < WHIZ_COLUMNS)
		return error_at_line(row->line, "the row has %zu cell%s", count,
				     plural((int64_t)count));
	if (!parse_whole(cells[WHIZ_CHAIN], &chain))
		return error_at_line(row->line, "the chain id '%.*s' is not a whole number",
				     STR_ARGS(str_head(cells[WHIZ_CHAIN], 80)));
	out->name = arena_format(arena, "%.*s.%02" PRId64 ".%.*s", STR_ARGS(cells[WHIZ_VM]), chain,
				 STR_ARGS(cells[WHIZ_THREAD]));
	out->vm = arena_copy(arena, cells[WHIZ_VM]);
	return NULL;
}

static void count_skipped(struct name_map *map, const struct csv_row *row)
{
	if (!map->skipped_rows++)
		map->first_skipped_line = row->line;
}

static struct error *skip_row(struct parser *parser, const struct csv_row *row, struct str tid)
{
	if (looks_numeric(tid) && row->count > 1)
		return error_remedy(error_at_line(row->line, "'%.*s' is not a tid",
						  STR_ARGS(str_head(tid, 80))),
				    "Save the column as whole numbers.");
	// A comment, or the header again in maps that were joined.
	if (str_starts(tid, "# ") || (parser->has_names && str_is_any_case(tid, "tid")))
		return NULL;
	if (parser->has_names || parser->has_header)
		count_skipped(parser->map, row);
	else if (!read_header(parser, row))
		parser->above = (struct csv_row){.count = row->count, .line = row->line};
	return NULL;
}

static struct error *read_row(struct parser *parser, const struct csv_row *row)
{
	enum { COST_OF_AN_ENTRY = 64 };
	size_t column = parser->tid_column;
	int64_t tid;

	// The table need not start in a sheet's first column.
	while (!parser->has_names && !parser->has_name_column && column + 1 < row->count &&
	       !row->cells[column].length)
		column++;
	if (!parse_whole(csv_cell(row, column), &tid) || (row->count == 1 && !parser->has_names))
		return skip_row(parser, row, csv_cell(row, column));
	// What has the shape of the first row, and is no header, was meant as a row and not as a
	// title.
	if (!parser->has_names && parser->above.count == row->count)
		count_skipped(parser->map, &parser->above);
	parser->tid_column = column;
	parser->has_names = true;

	struct mapped_name *entry = ARENA_NEW(&parser->map->arena, struct mapped_name);

	TRY(read_name(parser, row, entry));
	if ((parser->bytes += entry->name.length + COST_OF_AN_ENTRY) > LIMIT_METADATA_BYTES)
		return error_at_line(row->line, "its names take over %d MB, which is the limit",
				     LIMIT_METADATA_BYTES >> 20);
	if (entry->name.length)
		map_put(&parser->map->by_tid, (uint64_t)tid, entry);
	return NULL;
}

static struct error *read_rows(struct name_map *map, struct input *input)
{
	CLEANUP(csv_deinit) struct csv csv;
	struct parser parser = {.map = map};
	struct csv_row row;
	uint64_t rows = 0;

	csv_init(&csv, input);
	for (;; rows++) {
		TRY(csv_next(&csv, &row));
		if (!row.count)
			break;
		TRY(read_row(&parser, &row));
	}
	if (input_damage(input))
		return error_create(ERR_BAD_DATA, "%s", input_damage(input));
	// An empty map, or a header alone, is what a machine without VMs gives.
	if (!parser.has_names && rows > parser.has_header)
		return error_create(ERR_BAD_DATA, "no row has a tid and a name");
	return NULL;
}

struct error *name_map_read(struct name_map *map, struct input *input)
{
	return error_remedy(
		error_in_file(read_rows(map, input), input_name(input)),
		"A map is CSV with rows of TID,NAME, or with perfwhiz's seven columns: tid, "
		"libvirt id, thread type, uuid, chain type, chain id, VM type.");
}

void name_map_add_stored(struct name_map *map, const struct machine *machine)
{
	if (!machine)
		return;
	ARRAY_EACH(thread, machine->vm_threads) {
		if (!thread->name.length || name_map_find(map, thread->tid))
			continue;

		struct mapped_name *mapped = ARENA_NEW(&map->arena, struct mapped_name);

		*mapped = (struct mapped_name){arena_copy(&map->arena, thread->name),
					       arena_copy(&map->arena, thread->vm)};
		map_put(&map->by_tid, (uint64_t)thread->tid, mapped);
	}
}
