#include "symbols/lists.h"

#include "base/limits.h"
#include "base/lines.h"

void kernel_marks_note(struct kernel_marks *marks, struct str name, uint64_t address)
{
	if (str_is(name, "_text"))
		marks->text = address;
	else if (str_is(name, "_stext"))
		marks->stext = address;
	else if (str_is(name, "_etext"))
		marks->etext = address;
	else if (str_is(name, "_edata"))
		marks->edata = address;
}

static struct error *too_many_symbols(const struct lines *lines)
{
	return error_at_line(lines->number,
			     "it is past the limit of %d symbols, %d modules or %d MB",
			     LIMIT_SYMBOLS, LIMIT_MODULES, LIMIT_SYMBOL_NAME_BYTES >> 20);
}

struct kallsyms_line {
	uint64_t address;
	char type;
	struct str name, module;
};

// Nearly every line is a 64-bit kernel's own, exactly as it wrote it.
static bool parse_usual_line(struct str text, struct kallsyms_line *out)
{
	enum { DIGITS = 16, NAME_AT = DIGITS + 3 };
	uint64_t address = 0;
	bool is_hex = true;

	if (text.length <= NAME_AT || text.data[DIGITS] != ' ' || text.data[DIGITS + 2] != ' ' ||
	    !is_word(text.data[NAME_AT]) || !is_word(text.data[text.length - 1]))
		return false;
	for (size_t i = 0; i < DIGITS; i++) {
		unsigned c = (uint8_t)text.data[i];

		is_hex &= (c - '0' < 10) | (c - 'a' < 6);
		address = address << 4 | ((c & 15) + 9 * (c >> 6));
	}
	*out = (struct kallsyms_line){address, text.data[DIGITS + 1], str_skip(text, NAME_AT)};
	return is_hex;
}

// "ffffffffc0329180 t virtio_check\t[virtio]"
static bool parse_line(struct str text, struct kallsyms_line *out)
{
	if (!str_to_hex(str_next_word(&text), &out->address))
		return false;

	struct str type = str_next_word(&text);

	text = str_trim(text);
	out->name = text;
	out->module = STR_UNKNOWN;
	if (str_ends(text, "]") &&
	    str_cut(str_head(text, text.length - 1), "[", &text, &out->module))
		out->name = str_trim(text);
	out->type = type.length == 1 ? type.data[0] : '\0';
	return out->type && out->name.length;
}

static struct symbol_table *table_for(struct kallsyms *list, struct str module)
{
	return module.data ? &ARRAY_AT(list->modules, intern_id(&list->module_names, module))
			   : &list->core;
}

static struct error *read_lines(struct kallsyms *list, struct lines *lines, bool *saw_hidden)
{
	size_t count = 0;

	for (;;) {
		struct kallsyms_line line;
		struct str text;

		TRY(lines_next(lines, &text));
		if (!text.data)
			return NULL;
		if (!parse_usual_line(text, &line) && !parse_line(text, &line)) {
			list->bad_lines += str_trim(text).length > 0;
			continue;
		}
		*saw_hidden |= !line.address;
		if (line.name.data[0] == '_' && !line.module.data)
			kernel_marks_note(&list->marks, line.name, line.address);
		if (!line.address || line.name.data[0] == '$' ||
		    ((line.type | 0x20) != 't' && (line.type | 0x20) != 'w'))
			continue;
		if (++count > LIMIT_SYMBOLS || list->modules.count > LIMIT_MODULES ||
		    !symbol_table_add(table_for(list, line.module), line.address, 0, line.name,
				      BINDING_GLOBAL))
			return too_many_symbols(lines);
	}
}

struct error *kallsyms_read(struct kallsyms *list, struct input *input)
{
	CLEANUP(lines_deinit) struct lines lines;
	bool saw_hidden = false;

	lines_init(&lines, input);
	TRY(error_in_file(read_lines(list, &lines, &saw_hidden), input_name(input)));
	symbol_table_sort(&list->core);
	ARRAY_EACH(module, list->modules)
		symbol_table_sort(module);

	const char *fault = list->core.symbols.count ? input_damage(input)
			    : saw_hidden             ? "all its addresses are zero"
						     : "it lists no kernel function";

	if (!fault)
		return NULL;
	return error_remedy(
		error_in_file(error_create(ERR_BAD_DATA, "%s", fault), input_name(input)),
		"Copy it on the recorded machine with: sudo cat /proc/kallsyms > kallsyms");
}

void kallsyms_deinit(struct kallsyms *list)
{
	symbol_table_deinit(&list->core);
	ARRAY_EACH(module, list->modules)
		symbol_table_deinit(module);
	free(list->modules.items);
	intern_deinit(&list->module_names);
	*list = (struct kallsyms){0};
}

const struct symbol_table *kallsyms_module(const struct kallsyms *list, struct str name)
{
	uint32_t id;

	return intern_find(&list->module_names, name, &id) ? &list->modules.items[id] : NULL;
}

static struct error *read_jit_lines(struct symbol_table *table, struct lines *lines)
{
	for (;;) {
		uint64_t start, size;
		struct str text;

		TRY(lines_next(lines, &text));
		if (!text.data)
			return NULL;
		if (str_to_hex(str_next_word(&text), &start) &&
		    str_to_hex(str_next_word(&text), &size) && size && str_trim(text).length &&
		    !symbol_table_add(table, start, size, str_trim(text), BINDING_GLOBAL))
			return too_many_symbols(lines);
	}
}

struct error *jit_map_read(struct symbol_table *table, struct input *input)
{
	CLEANUP(lines_deinit) struct lines lines;

	lines_init(&lines, input);

	struct error *err = read_jit_lines(table, &lines);

	table->latest_wins = true;
	symbol_table_sort(table);
	return error_in_file(err, input_name(input));
}
