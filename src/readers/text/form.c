#include "readers/text/form.h"

#include <assert.h>

#include "base/lines.h"
#include "readers/text/frames.h"
#include "readers/text/scan.h"

// A name may look like the text that follows it, so a match may have to try several ends for one.
// This bounds that work on any line.
enum { MOST_TRIES = 64 };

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
static NEVER_INLINE const char *scan_value(const struct form_value *value, const char *at,
					   const char *end, union arg_value *out)
{
	uint64_t bits = 0;

	if (form_value_is_integer(value)) {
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

static NEVER_INLINE bool may_end_early(const char *at, const char *end, enum form_ending ending)
{
	if (ending == ENDING_LOOSE)
		return *at == ' ' || *at == ',';
	if (*at != ' ')
		return false;
	// Some print formats end in a space of their own.
	return location_starts(scan_span(at + 1, end)) ||
	       (at + 1 < end && at[1] == ' ' && location_starts(scan_span(at + 2, end)));
}

// Where the literal next stands, or NULL.
static ALWAYS_INLINE const char *find_literal(const char *at, const char *end, struct str literal)
{
	for (; (at = scan_find(at, end, literal.data[0])) < end; at++)
		if (LIKELY(has_literal(at, end, literal)))
			return at;
	return NULL;
}

// Reads values from `*next` on, each text as short as can be. Returns where they end; or NULL, with
// `*next` at the one that does not fit.
static ALWAYS_INLINE const char *match_values(const struct form *form,
					      const struct form_value **next, const char *at,
					      const char *end, union arg_value *out)
{
	const struct form_value *value = *next, *last = form->values + form->count;

	for (out += value - form->values; value < last; value++, out++) {
		const struct str after = value->after;
		const char *stop;
		uint64_t bits;

		if (value->conversion == 's') {
			stop = after.length ? find_literal(at, end, after)
					    : location_find(scan_span(at, end)).data;
			if (UNLIKELY(!stop))
				break;
			out->text = scan_span(at, stop);
			at = after.length ? stop + after.length : end;
			continue;
		}
		if (LIKELY(form_value_is_integer(value) && at[1] != 'x' &&
			   (stop = scan_decimal(at, end, &bits))))
			out->number = (int64_t)bits;
		else if (!(stop = scan_value(value, at, end, out)))
			break;
		if (UNLIKELY(!has_literal(stop, end, after)))
			break;
		at = stop + after.length;
	}
	*next = value;
	return value == last ? at : NULL;
}

// Makes the last text before `*next` that can be longer so. Returns where the values after it
// start, with `*next` at those; or NULL.
static NEVER_INLINE const char *lengthen_text(const struct form *form,
					      const struct form_value **next, const char *end,
					      union arg_value *out)
{
	for (size_t i = (size_t)(*next - form->values); i--;) {
		const struct form_value *value = &form->values[i];
		struct str *text = &out[i].text;
		const char *stop =
			value->conversion == 's' && value->after.length
				? find_literal(text->data + text->length + 1, end, value->after)
				: NULL;

		if (stop) {
			*text = scan_span(text->data, stop);
			*next = value + 1;
			return stop + value->after.length;
		}
	}
	return NULL;
}

const struct form *forms_match(const struct form *forms, struct str text, enum form_ending ending,
			       union arg_value *out)
{
	const char *end = text.data + text.length;

	for (const struct form *form = forms; form; form = form->next) {
		const struct form_value *next = form->values;
		const char *at = text.data + form->start.length;

		if (!has_literal(text.data, end, form->start))
			continue;
		for (int tries = 0; at && tries < MOST_TRIES; tries++) {
			at = match_values(form, &next, at, end, out);
			if (LIKELY(at == end) || (at && may_end_early(at, end, ending)))
				return form;
			at = lengthen_text(form, &next, end, out);
		}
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
