#include "trace/field_text.h"

#include <math.h>

#include "base/ascii.h"
#include "base/escape.h"
#include "base/limits.h"

// Readers limit nesting; their own wrappers may add a little.
enum { DEEPEST = 2 * LIMIT_NESTING };

struct writer {
	struct field_sink sink;
	struct buffer *out;
	bool is_json;
	bool has_items; // at the present depth
	size_t depth;
	bool *is_list; // by depth, up to DEEPEST
};

static void write_plain_text(struct buffer *out, struct str text)
{
	if (text.length && !memchr(text.data, ' ', text.length) &&
	    !memchr(text.data, '"', text.length)) {
		buffer_str(out, text);
		return;
	}
	buffer_char(out, '"');
	for (size_t i = 0; i < text.length; i++) {
		if (text.data[i] == '"' || text.data[i] == '\\')
			buffer_char(out, '\\');
		buffer_char(out, text.data[i]);
	}
	buffer_char(out, '"');
}

static void write_real(struct writer *writer, double value)
{
	if (isfinite(value))
		buffer_real(writer->out, value);
	else if (writer->is_json)
		buffer_text(writer->out, "null");
	else
		buffer_text(writer->out, isnan(value) ? "nan" : value < 0 ? "-inf" : "inf");
}

static void write_value(struct writer *writer, const struct field *field)
{
	struct buffer *out = writer->out;

	if (field->form == FIELD_INT) {
		buffer_int(out, field->number);
	} else if (field->form == FIELD_TEXT && field->text.data) {
		(writer->is_json ? escape_json : write_plain_text)(out, field->text);
	} else if (field->form == FIELD_HEX && !writer->is_json) {
		buffer_text(out, "0x");
		buffer_hex(out, field->bits);
	} else if (field->form == FIELD_UINT || field->form == FIELD_HEX) {
		buffer_uint(out, field->bits);
	} else if (field->form == FIELD_REAL) {
		write_real(writer, field->real);
	} else if (field->form == FIELD_BOOL) {
		buffer_text(out, field->number ? "true" : "false");
	} else {
		buffer_text(out, writer->is_json ? "null" : "-");
	}
}

static void start_item(struct writer *writer, struct str name)
{
	struct buffer *out = writer->out;

	if (writer->has_items && (writer->is_json || writer->depth))
		buffer_char(out, ',');
	if (writer->has_items && !writer->is_json)
		buffer_char(out, ' ');
	writer->has_items = true;
	if (writer->is_list[writer->depth])
		return;
	if (writer->is_json)
		escape_json(out, name.data ? name : STR(""));
	else
		buffer_str(out, name);
	buffer_char(out, writer->is_json ? ':' : '=');
}

static void end_group(struct writer *writer)
{
	if (writer->depth <= DEEPEST)
		buffer_char(writer->out, writer->is_list[writer->depth] ? ']' : '}');
	writer->depth--;
	writer->has_items = true;
}

static NEVER_INLINE void put_any(struct writer *writer, const struct field *field)
{
	bool is_group = field->form == FIELD_LIST || field->form == FIELD_RECORD;

	if (field->form == FIELD_END) {
		if (writer->depth)
			end_group(writer);
	} else if (writer->depth + is_group > DEEPEST) {
		writer->depth += is_group;
	} else if (is_group) {
		start_item(writer, field->name);
		writer->is_list[++writer->depth] = field->form == FIELD_LIST;
		writer->has_items = false;
		buffer_char(writer->out, field->form == FIELD_LIST ? '[' : '{');
	} else {
		start_item(writer, field->name);
		write_value(writer, field);
	}
}

// Nearly every field is a natural number or a plain word, with a plain name, outside any group.
// Those are written in one go.
static ALWAYS_INLINE void put(struct writer *writer, const struct field *field, bool is_json)
{
	enum { PUNCTUATION = 6 };
	bool is_number =
		field->form == FIELD_UINT || (field->form == FIELD_INT && field->number >= 0);
	bool is_word = field->form == FIELD_TEXT && field->text.length &&
		       (is_json ? ascii_is_plain(field->text, "\"\\<")
				: ascii_is_plain(field->text, " \""));

	if (!(is_number || is_word) || writer->depth ||
	    (is_json && !ascii_is_plain(field->name, "\"\\<"))) {
		put_any(writer, field);
		return;
	}

	char *at = buffer_reserve(writer->out,
				  field->name.length + PUNCTUATION +
					  (is_word ? field->text.length : ASCII_UINT_BYTES));
	struct str quote = is_json ? STR("\"") : STR("");

	*at = is_json ? ',' : ' ';
	at = ascii_put(ascii_put(at + writer->has_items, quote), field->name);
	at = ascii_put(at, is_json ? STR("\":") : STR("="));
	at = is_word ? ascii_put(ascii_put(ascii_put(at, quote), field->text), quote)
		     : ascii_put_uint(at, field->bits);
	buffer_advance_to(writer->out, at);
	writer->has_items = true;
}

static void put_json(struct field_sink *sink, const struct field *field)
{
	put((struct writer *)sink, field, true);
}

static void put_text(struct field_sink *sink, const struct field *field)
{
	put((struct writer *)sink, field, false);
}

static void write_fields(struct buffer *out, const struct event *ev, bool is_json)
{
	bool is_list[DEEPEST + 1];
	struct writer writer = {{is_json ? put_json : put_text}, out, is_json, .is_list = is_list};

	is_list[0] = false;
	event_fields(ev, &writer.sink);
	// A reader stops where a payload is damaged, which may be inside a list.
	while (writer.depth)
		end_group(&writer);
}

void fields_write_json(struct buffer *out, const struct event *ev)
{
	buffer_char(out, '{');
	write_fields(out, ev, true);
	buffer_char(out, '}');
}

void fields_write_text(struct buffer *out, const struct event *ev)
{
	write_fields(out, ev, false);
}
