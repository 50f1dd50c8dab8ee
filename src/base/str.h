// A borrowed run of bytes. It need not be terminated, nor be valid UTF-8.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct str {
	const char *data; // NULL where the text is unknown, as opposed to empty
	size_t length;
};

#define STR(literal) ((struct str){"" literal, sizeof(literal) - 1})
#define STR_UNKNOWN ((struct str){NULL, 0})

// The arguments for a "%.*s".
#define STR_ARGS(text) (int)(text).length, ((text).data ? (text).data : "")

static inline struct str str_from(const char *text)
{
	return (struct str){text, text ? strlen(text) : 0};
}

// The text in a fixed-size field, which ends at a NUL if it is shorter than the field.
static inline struct str str_in_field(const void *field, size_t size)
{
	return (struct str){field, size ? strnlen(field, size) : 0};
}

static inline bool str_equal(struct str a, struct str b)
{
	return a.length == b.length && (!a.length || !memcmp(a.data, b.data, a.length));
}

static inline bool str_is(struct str text, const char *other)
{
	return str_equal(text, str_from(other));
}

// The first `count` bytes, and what follows them. A count past the end means the end.
static inline struct str str_head(struct str text, size_t count)
{
	return (struct str){text.data, count < text.length ? count : text.length};
}

static inline struct str str_skip(struct str text, size_t count)
{
	count = count < text.length ? count : text.length;
	return count ? (struct str){text.data + count, text.length - count} : text;
}

static inline bool str_starts(struct str text, const char *prefix)
{
	return str_is(str_head(text, strlen(prefix)), prefix);
}

static inline bool str_ends(struct str text, const char *suffix)
{
	return text.length >= strlen(suffix) &&
	       str_is(str_skip(text, text.length - strlen(suffix)), suffix);
}

// Removes `prefix` if the text starts with it.
static inline bool str_eat(struct str *text, const char *prefix)
{
	if (!str_starts(*text, prefix))
		return false;
	*text = str_skip(*text, strlen(prefix));
	return true;
}

// Character classes that do not depend on the locale.
static inline bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static inline bool is_letter(char c)
{
	return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

static inline bool is_word(char c)
{
	return is_letter(c) || is_digit(c) || c == '_';
}

static inline bool is_space(char c)
{
	return c == ' ' || (c >= '\t' && c <= '\r');
}

// The value of a hexadecimal digit, or -1.
static inline int hex_digit(char c)
{
	if (is_digit(c))
		return c - '0';
	return (c | 0x20) >= 'a' && (c | 0x20) <= 'f' ? (c | 0x20) - 'a' + 10 : -1;
}

// Byte order; unknown text sorts as empty.
int str_compare(struct str a, struct str b);
bool str_is_any_case(struct str text, const char *other);
struct str str_trim(struct str text);

// Whether the text is one of the words that '|' separates. A word that ends in '*' is a prefix.
bool str_is_among(struct str text, const char *words);
bool str_contains(struct str text, const char *needle);

// Splits at the first `separator`. Without one, returns false and writes nothing. Either output may
// be NULL.
bool str_cut(struct str text, const char *separator, struct str *before, struct str *after);

// Takes the next piece off `*rest`, which becomes unknown after the last one.
//	for (struct str piece; str_split(&rest, ',', &piece);)
bool str_split(struct str *rest, char separator, struct str *piece);

// Takes the next run of non-space characters off `*rest`; it is empty at the end.
struct str str_next_word(struct str *rest);

// What follows the last slash.
struct str str_basename(struct str path);

// The whole text as a number: decimal with an optional sign, or hexadecimal after "0x".
bool str_to_int(struct str text, int64_t *out);
bool str_to_uint(struct str text, uint64_t *out);

// The whole text as hexadecimal, with or without "0x".
bool str_to_hex(struct str text, uint64_t *out);

// A terminated copy, which the caller frees.
char *str_dup(struct str text);

uint64_t str_hash(struct str text);
