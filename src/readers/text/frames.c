#include "readers/text/frames.h"

#include "readers/text/scan.h"

enum { ADDRESS_WIDTH = 16 };

bool location_starts(struct str text)
{
	size_t at = 0;

	if (text.length < ADDRESS_WIDTH || hex_digit(text.data[ADDRESS_WIDTH - 1]) < 0 ||
	    (text.length > ADDRESS_WIDTH && text.data[ADDRESS_WIDTH] != ' '))
		return false;
	while (text.data[at] == ' ')
		at++;
	while (at < ADDRESS_WIDTH && hex_digit(text.data[at]) >= 0)
		at++;
	return at == ADDRESS_WIDTH;
}

struct str location_find(struct str text)
{
	const char *end = text.data + text.length, *at = scan_find(text.data, end, ' ');

	while (at < end && !location_starts(scan_span(at + 1, end)))
		at = scan_find(at + 1, end, ' ');
	return scan_span(at, end);
}

static struct str without_offset(struct str name)
{
	size_t at = name.length;

	while (at && hex_digit(name.data[at - 1]) >= 0)
		at--;
	return at < name.length && str_ends(str_head(name, at), "+0x") ? str_head(name, at - 3)
								       : name;
}

static struct str known_name(struct str name)
{
	name = without_offset(name);
	return !name.length || str_is(name, "[unknown]") ? STR_UNKNOWN : name;
}

// Where the "(binary)" that ends `text` opens, or its length. Both names may hold parentheses.
static size_t find_binary(struct str text)
{
	struct str symbol;
	size_t depth = 0;

	if (!str_ends(text, ")"))
		return text.length;
	// No argument list starts with a slash, so this is a path, balanced or not.
	if (str_starts(text, "(/"))
		return 0;
	if (str_cut(text, " (/", &symbol, NULL))
		return symbol.length + 1;
	for (size_t at = text.length; at--;) {
		depth += text.data[at] == ')';
		if (text.data[at] == '(' && !--depth)
			return !at || is_blank(text.data[at - 1]) ? at : text.length;
	}
	return text.length;
}

bool frame_parse_perf(struct str line, struct named_frame *out)
{
	const char *end = line.data + line.length;
	uint64_t address;
	const char *at = scan_hex(scan_skip_blanks(line.data, end), end, &address);

	if (!at || (at < end && !is_blank(*at)))
		return false;

	struct str rest = str_trim(scan_span(at, end));
	size_t opening = find_binary(rest);

	*out = (struct named_frame){
		.address = address,
		.symbol = known_name(str_trim(str_head(rest, opening))),
		.binary = known_name(str_skip(str_head(rest, rest.length - 1), opening + 1)),
	};
	return true;
}

void frame_parse_source(struct str line, struct named_frame *frame)
{
	struct str text = str_trim(line);
	uint64_t number;

	if (!str_starts(line, "  "))
		return;
	frame->is_inlined |= str_cut(text, " (inlined)", &text, NULL);
	str_cut(text, " (discriminator ", &text, NULL);

	const char *colon = memrchr(text.data, ':', text.length);

	if (!colon || str_starts(text, "??") ||
	    !str_to_uint(scan_span(colon + 1, text.data + text.length), &number) ||
	    number > UINT32_MAX)
		return;
	frame->file = scan_span(text.data, colon);
	frame->line = (uint32_t)number;
}

bool frame_parse_ftrace(struct str line, struct named_frame *out)
{
	struct str rest = str_trim(line);

	if (!str_eat(&rest, "=>"))
		return false;
	*out = (struct named_frame){0};
	for (struct str word; (word = str_next_word(&rest)).length;) {
		struct str inside = str_skip(str_head(word, word.length - 1), 1);

		if (word.data[0] == '<' || word.data[0] == '(') {
			str_to_hex(inside, &out->address);
		} else if (word.data[0] == '[') {
			out->binary = word;
		} else if (word.data[0] == '/') { // "/bin/app[+0x11f6]"
			str_cut(word, "[+", &word, NULL);
			out->binary = word;
		} else if (is_digit(word.data[0])) {
			str_to_hex(word, &out->address);
		} else if (!out->symbol.data && !str_is(word, "??")) {
			str_cut(word, "+0x", &word, NULL);
			out->symbol = word;
		}
	}
	if (out->symbol.data && !out->binary.data)
		out->binary = STR("[kernel.kallsyms]");
	return true;
}
