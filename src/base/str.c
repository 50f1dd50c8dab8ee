#include "base/str.h"

#include <strings.h>

#include "base/memory.h"

int str_compare(struct str a, struct str b)
{
	size_t common = MIN(a.length, b.length);
	int order = common ? memcmp(a.data, b.data, common) : 0;

	return order ? order : COMPARE(a.length, b.length);
}

bool str_is_any_case(struct str text, const char *other)
{
	return text.length == strlen(other) &&
	       (!text.length || !strncasecmp(text.data, other, text.length));
}

struct str str_trim(struct str text)
{
	while (text.length && is_space(text.data[0]))
		text = str_skip(text, 1);
	while (text.length && is_space(text.data[text.length - 1]))
		text.length--;
	return text;
}

bool str_contains(struct str text, const char *needle)
{
	return str_cut(text, needle, NULL, NULL);
}

bool str_cut(struct str text, const char *separator, struct str *before, struct str *after)
{
	size_t length = strlen(separator);
	const char *found = text.length ? memmem(text.data, text.length, separator, length) : NULL;

	if (!found)
		return false;
	if (before)
		*before = str_head(text, (size_t)(found - text.data));
	if (after)
		*after = str_skip(text, (size_t)(found - text.data) + length);
	return true;
}

bool str_split(struct str *rest, char separator, struct str *piece)
{
	if (!rest->data)
		return false;

	const char *found = memchr(rest->data, separator, rest->length);

	*piece = found ? str_head(*rest, (size_t)(found - rest->data)) : *rest;
	*rest = found ? str_skip(*rest, piece->length + 1) : STR_UNKNOWN;
	return true;
}

struct str str_next_word(struct str *rest)
{
	size_t start = 0;

	while (start < rest->length && is_space(rest->data[start]))
		start++;

	size_t end = start;

	while (end < rest->length && !is_space(rest->data[end]))
		end++;

	struct str word = str_skip(str_head(*rest, end), start);

	*rest = str_skip(*rest, end);
	return word;
}

struct str str_basename(struct str path)
{
	const char *slash = path.length ? memrchr(path.data, '/', path.length) : NULL;

	return slash ? str_skip(path, (size_t)(slash - path.data) + 1) : path;
}

static bool parse_digits(struct str text, unsigned base, uint64_t *out)
{
	uint64_t value = 0;

	for (size_t i = 0; i < text.length; i++) {
		unsigned digit = (unsigned)hex_digit(text.data[i]);

		if (digit >= base || __builtin_mul_overflow(value, base, &value) ||
		    __builtin_add_overflow(value, digit, &value))
			return false;
	}
	if (text.length)
		*out = value;
	return text.length > 0;
}

static bool eat_hex_prefix(struct str *text)
{
	return str_eat(text, "0x") || str_eat(text, "0X");
}

bool str_to_uint(struct str text, uint64_t *out)
{
	unsigned base = eat_hex_prefix(&text) ? 16 : 10;

	return parse_digits(text, base, out);
}

bool str_to_hex(struct str text, uint64_t *out)
{
	eat_hex_prefix(&text);
	return parse_digits(text, 16, out);
}

bool str_to_int(struct str text, int64_t *out)
{
	bool negative = str_eat(&text, "-");
	uint64_t size;

	if (!negative)
		str_eat(&text, "+");
	if (!str_to_uint(text, &size) || size > INT64_MAX)
		return false;
	*out = negative ? -(int64_t)size : (int64_t)size;
	return true;
}

char *str_dup(struct str text)
{
	char *copy = xcalloc(text.length + 1, 1);

	if (text.length)
		memcpy(copy, text.data, text.length);
	return copy;
}

uint64_t str_hash(struct str text)
{
	const uint64_t multiplier = 0x9e3779b97f4a7c15;
	uint64_t hash = text.length, word;
	size_t at = 0;

	for (; at + sizeof(word) <= text.length; at += sizeof(word)) {
		memcpy(&word, text.data + at, sizeof(word));
		hash = (hash ^ word) * multiplier;
		hash ^= hash >> 29;
	}
	for (word = 0; at < text.length; at++)
		word = word << 8 | (uint8_t)text.data[at];
	hash = (hash ^ word) * multiplier;
	return hash ^ hash >> 32;
}

bool str_is_among(struct str text, const char *words)
{
	for (const char *word = words, *end; word; word = *end ? end + 1 : NULL) {
		end = strchrnul(word, '|');

		bool is_prefix = end > word && end[-1] == '*';
		size_t length = (size_t)(end - word) - is_prefix;

		if ((is_prefix ? text.length >= length : text.length == length) &&
		    (!length || (text.data[0] == word[0] && !memcmp(text.data, word, length))))
			return true;
	}
	return false;
}
