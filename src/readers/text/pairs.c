#include "readers/text/pairs.h"

#include "readers/text/head.h"

// The length of the key in a text that starts with "key=", or 0.
static size_t key_length(const char *at, const char *end)
{
	const char *stop = at;

	if (at == end || is_digit(*at))
		return 0;
	while (stop < end && is_word(*stop))
		stop++;
	return stop < end && *stop == '=' ? (size_t)(stop - at) : 0;
}

// The space before the next "key=" or "[key=", or `end`.
static const char *find_next_key(const char *at, const char *end)
{
	for (; (at = scan_find(at, end, ' ')) < end; at++)
		if (key_length(at + 1 + (at + 1 < end && at[1] == '['), end))
			break;
	return at;
}

// A task's name may hold " pid=" itself. It is short, and "next_pid" follows "next_comm", so the
// real one is the last within its reach.
static const char *find_name_end(struct str key, const char *start, const char *end)
{
	struct str prefix = str_head(key, key.length - strlen("comm"));
	const char *best = find_next_key(start, end);

	for (const char *at = best; at < end && at - start <= LONGEST_COMM;
	     at = find_next_key(at + 1, end)) {
		struct str next = scan_span(at + 1, end);

		if (str_equal(str_head(next, prefix.length), prefix) &&
		    str_starts(str_skip(next, prefix.length), "pid="))
			best = at;
	}
	return best;
}

static struct str without_suffix(struct str text, const char *suffix)
{
	return str_ends(text, suffix) ? str_head(text, text.length - strlen(suffix)) : text;
}

bool pairs_next(struct str *rest, struct str *name, struct str *value)
{
	const char *end = rest->data + rest->length, *at = scan_skip_blanks(rest->data, end);

	if (at == end)
		return false;

	bool in_brackets = *at == '[' && key_length(at + 1, end);
	size_t length = key_length(at + in_brackets, end);

	*name = length ? (struct str){at + in_brackets, length} : STR_UNKNOWN;
	at += length ? in_brackets + length + 1 : 0;

	bool is_task = str_ends(*name, "comm");
	const char *stop = is_task ? find_name_end(*name, at, end) : find_next_key(at, end);

	*value = scan_span(at, stop);
	*rest = scan_span(stop, end);
	if (!is_task && length) {
		*value = without_suffix(without_suffix(str_trim(*value), " ==>"), ",");
		*value = without_suffix(*value, in_brackets ? "]" : " [ns]");
	}
	return true;
}

struct str name_unpack(struct str text, char room[PACKED_NAME_BYTES])
{
	struct str rest = text;
	size_t length = 0;
	uint64_t byte;

	if (!str_eat(&rest, "ARRAY[") || !str_ends(rest, "]"))
		return text;
	rest.length--;
	for (struct str item; str_split(&rest, ',', &item); room[length++] = (char)byte)
		if (length == PACKED_NAME_BYTES || !str_to_hex(str_trim(item), &byte) ||
		    byte > UINT8_MAX)
			return text;
	return str_in_field(room, length);
}

// A pointer is printed as 16 digits, with no "0x".
static bool is_pointer(struct str text)
{
	return text.length == 16 && (text.data[0] == '0' || text.data[0] == 'f');
}

static bool is_real(struct str text)
{
	enum { MOST_BYTES = 32 };
	const char *end = text.data + text.length, *start = text.data + str_starts(text, "-");
	const char *fraction = scan_back_digits(start, end);

	return text.length < MOST_BYTES && fraction < end && fraction - start > 1 &&
	       fraction[-1] == '.' && scan_back_digits(start, fraction - 1) == start;
}

static void put_value(struct field_sink *sink, struct str name, struct str text)
{
	bool is_name = str_ends(name, "comm") || str_ends(name, "name");
	struct field field = {.name = name};
	char room[PACKED_NAME_BYTES];

	if (!is_name && (str_starts(text, "0x") || is_pointer(text)) &&
	    str_to_hex(text, &field.bits)) {
		field.form = FIELD_HEX;
	} else if (!is_name && str_to_int(text, &field.number)) {
		field.form = FIELD_INT;
	} else if (!is_name && str_to_uint(text, &field.bits)) {
		field.form = FIELD_UINT;
	} else if (!is_name && is_real(text)) {
		SCOPED_FREE char *copy = str_dup(text);

		field.form = FIELD_REAL;
		field.real = strtod(copy, NULL);
	} else {
		field.form = FIELD_TEXT;
		field.text = is_name ? name_unpack(text, room) : text;
	}
	sink->put(sink, &field);
}

void pairs_put_fields(struct str text, struct field_sink *sink)
{
	for (struct str name, value; pairs_next(&text, &name, &value);) {
		if (name.data)
			put_value(sink, name, value);
		else
			field_put_text(sink, STR("text"), value);
	}
}

bool pairs_put_syscall_fields(struct str text, struct field_sink *sink)
{
	struct str rest = text, name, value;
	uint64_t bits;

	if (!str_ends(str_next_word(&rest), ":"))
		return false;
	for (struct str piece; str_split(&text, ',', &piece);) {
		if (!str_cut(piece, ":", &name, &value))
			field_put_text(sink, STR("text"), str_trim(piece));
		else if (str_to_hex(str_trim(value), &bits))
			field_put_bits(sink, str_trim(name), FIELD_HEX, bits);
		else
			field_put_text(sink, str_trim(name), str_trim(value));
	}
	return true;
}
