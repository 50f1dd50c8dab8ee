#include "readers/text/form.h"

#include <assert.h>

#include "base/lines.h"
#include "readers/text/frames.h"
#include "readers/text/scan.h"

// A name may look like the text that follows it, so a match may have to try several ends for one.
// This bounds that work on any line.
enum { MOST_TRIES = 64 };

struct match {
	const char *end;
	enum form_ending ending;
	int tries;
	const struct form *form;
	union arg_value *out;
};

static struct str key_ending(struct str text)
{
	size_t end = text.length - 1, at = end;

	while (at && is_word(text.data[at - 1]))
		at--;
	return str_skip(str_head(text, end), at);
}

struct form *form_compile(struct arena *arena, const char *pattern)
{
	struct form *form = ARENA_NEW(arena, struct form);
	struct str rest = str_from(pattern), *literal = &form->start, inside;

	rest.data = memcpy(arena_alloc(arena, rest.length + LINE_SLACK), pattern, rest.length);
	while (str_cut(rest, "{", literal, &rest) && str_cut(rest, "}", &inside, &rest)) {
		assert(form->count < FORM_MAX_VALUES);

		struct form_value *value = &form->values[form->count++];

		str_cut(inside, ":", &value->field, &inside);
		if (!value->field.length && inside.data[0] != '_')
			value->field = key_ending(*literal);
		value->conversion = inside.data[0];
		value->words = str_skip(inside, 1);
		value->arg = -1;
		literal = &value->after;
	}
	*literal = rest;
	return form;
}

static inline bool has_literal(const char *at, const char *end, struct str literal)
{
	return (size_t)(end - at) >= literal.length && scan_equal(at, literal.data, literal.length);
}

static const char *scan_choice(const char *at, const char *end, struct str words, uint64_t *out)
{
	*out = 0;
	for (struct str word; str_split(&words, '|', &word); ++*out)
		if (has_literal(at, end, word))
			return at + word.length;
	return NULL;
}

// Bits that have no word are printed as a number.
static const char *scan_flags(const char *at, const char *end, struct str words, uint64_t *out)
{
	for (*out = 0;; at++) {
		uint64_t value;
		const char *after = scan_choice(at, end, words, &value);

		if (after)
			value = UINT64_C(1) << value;
		else if (!(after = scan_integer(at, end, &value)))
			return at;
		*out |= value;
		at = after;
		if (at == end || *at != '|')
			return at;
	}
}

static const char *scan_device(const char *at, const char *end, uint64_t *out)
{
	enum { MINOR_BITS = 20, MAJOR_BITS = 12 };
	uint64_t major, minor;

	if (!(at = scan_decimal(at, end, &major)) || at == end || *at != ',' ||
	    !(at = scan_decimal(at + 1, end, &minor)) || major >> MAJOR_BITS || minor >> MINOR_BITS)
		return NULL;
	*out = major << MINOR_BITS | minor;
	return at;
}

// Any value but free text. Returns where it ends, or NULL.
static inline const char *scan_value(const struct form_value *value, const char *at,
				     const char *end, union arg_value *out)
{
	uint64_t bits = 0;

	if (LIKELY(value->conversion == 'd' || value->conversion == 'u')) {
		at = scan_integer(at, end, &bits);
	} else if (value->conversion == 'w') {
		const char *stop = scan_find(at, end, ' ');

		if (value->after.length && value->after.data[0] != ' ')
			stop = scan_find(at, stop, value->after.data[0]);
		out->text = scan_span(at, stop);
		return stop;
	} else if (value->conversion == 'l') {
		out->text = scan_span(at, scan_find(at, end, ')'));
		return at + out->text.length;
	} else if (value->conversion == 'x') {
		at = scan_hex(at, end, &bits);
	} else if (value->conversion == 'v') {
		at = scan_device(at, end, &bits);
	} else if (value->conversion == '=') {
		at = scan_choice(at, end, value->words, &bits);
	} else if (value->conversion == '_') {
		at = scan_skip_blanks(at, end);
	} else {
		at = scan_flags(at, end, value->words, &bits);
	}
	out->number = (int64_t)bits;
	return at;
}

static bool may_end_at(const struct match *match, const char *at)
{
	if (LIKELY(at == match->end))
		return true;
	if (match->ending == ENDING_LOOSE)
		return *at == ' ' || *at == ',';
	if (*at != ' ')
		return false;
	// Some print formats end in a space of their own.
	return location_starts(scan_span(at + 1, match->end)) ||
	       (at + 1 < match->end && at[1] == ' ' &&
		location_starts(scan_span(at + 2, match->end)));
}

static bool match_from(struct match *match, size_t index, const char *at);

// NOLINTNEXTLINE(misc-no-recursion): once for each text in a form
static bool match_text(struct match *match, size_t index, const char *start)
{
	struct str after = match->form->values[index].after;
	const char *end = match->end;

	if (!after.length) {
		match->out[index].text =
			scan_span(start, location_find(scan_span(start, end)).data);
		return true;
	}
	for (const char *at = start; (at = scan_find(at, end, after.data[0])) < end; at++) {
		if (!has_literal(at, end, after))
			continue;
		if (++match->tries > MOST_TRIES)
			return false;
		match->out[index].text = scan_span(start, at);
		if (match_from(match, index + 1, at + after.length))
			return true;
	}
	return false;
}

// NOLINTNEXTLINE(misc-no-recursion)
static bool match_from(struct match *match, size_t index, const char *at)
{
	for (; index < match->form->count; index++) {
		const struct form_value *value = &match->form->values[index];

		if (value->conversion == 's')
			return match_text(match, index, at);
		at = scan_value(value, at, match->end, &match->out[index]);
		if (!at || !has_literal(at, match->end, value->after))
			return false;
		at += value->after.length;
	}
	return may_end_at(match, at);
}

const struct form *forms_match(const struct form *forms, struct str text, enum form_ending ending,
			       union arg_value *out)
{
	for (const struct form *form = forms; form; form = form->next) {
		struct match match = {text.data + text.length, ending, 0, form, out};

		if (has_literal(text.data, match.end, form->start) &&
		    match_from(&match, 0, text.data + form->start.length))
			return form;
	}
	return NULL;
}

struct str form_text(const struct form *form, const union arg_value *values, const char *field)
{
	struct str name = str_from(field);

	for (size_t i = 0; i < form->count; i++)
		if (str_equal(form->values[i].field, name) && form_value_is_text(&form->values[i]))
			return values[i].text;
	return STR_UNKNOWN;
}
