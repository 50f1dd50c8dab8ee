#include "readers/ctf/decoder.h"

#include <math.h>

#include "base/buffer.h"
#include "base/utf8.h"

static bool fail(struct ctf_decoder *dec, const char *failure)
{
	dec->failure = failure;
	return false;
}

static union arg_value *slot_of(const struct ctf_decoder *dec, const struct ctf_node *node)
{
	return node->slot < CTF_STREAM_SLOT ? &dec->own_slots[node->slot]
					    : &dec->stream_slots[node->slot - CTF_STREAM_SLOT];
}

static uint64_t source_value(const struct ctf_decoder *dec, const struct ctf_node *node)
{
	if (!node->source)
		return node->type->length;
	return node->source->slot == CTF_NO_SLOT ? 0 : (uint64_t)slot_of(dec, node->source)->number;
}

static void mark(struct ctf_marks *marks, const struct ctf_node *node, uint64_t value)
{
	uint64_t mask = node->type->form == CTF_VARINT ? UINT64_MAX : node->bits.mask;

	marks->seen |= node->roles;
	for (unsigned roles = node->roles; roles; roles &= roles - 1) {
		marks->values[__builtin_ctz(roles)] = value & mask;
		marks->masks[__builtin_ctz(roles)] = mask;
	}
	if (node->roles & CTF_ROLE(CTF_TIME))
		marks->clock = ctf_clock_advance(marks->clock, value, mask);
}

static double real_from_bits(uint64_t bits, const struct ctf_type *type)
{
	int fraction_bits = (int)type->length - type->exponent_bits - 1;
	int top = (1 << type->exponent_bits) - 1,
	    exponent = (int)(bits >> fraction_bits & (unsigned)top);
	uint64_t hidden = UINT64_C(1) << fraction_bits, fraction = bits & (hidden - 1);
	double size = ldexp((double)(exponent ? fraction | hidden : fraction),
			    MAX(exponent, 1) - top / 2 - fraction_bits);

	if (exponent == top)
		size = fraction ? NAN : INFINITY;
	return bits >> (type->length - 1) & 1 ? -size : size;
}

static void put_number(struct field_sink *sink, const struct ctf_node *node, struct str name,
		       uint64_t value)
{
	const struct ctf_type *type = node->type;

	if (type->form == CTF_REAL)
		sink->put(sink, &(struct field){.name = name,
						.form = FIELD_REAL,
						.real = real_from_bits(value, type)});
	else if (type->form == CTF_BOOLEAN)
		field_put_bits(sink, name, FIELD_BOOL, value != 0);
	else if (type->is_hex && !(type->is_signed && (int64_t)value < 0))
		field_put_bits(sink, name, FIELD_HEX, value);
	else
		field_put_bits(sink, name, type->is_signed ? FIELD_INT : FIELD_UINT, value);
}

static bool take_number(struct ctf_decoder *dec, const struct ctf_node *node, struct str name,
			uint64_t value)
{
	if (node->slot != CTF_NO_SLOT)
		slot_of(dec, node)->number = (int64_t)value;
	if (node->roles && dec->marks)
		mark(dec->marks, node, value);
	if (dec->sink)
		put_number(dec->sink, node, name, value);
	return true;
}

static uint64_t reverse_bits(const struct ctf_bits *bits, uint64_t value)
{
	uint64_t reversed = 0;

	for (unsigned i = 0; i < bits->size; i++)
		reversed = reversed << 1 | (value >> i & 1);
	return (reversed ^ bits->sign) - bits->sign;
}

static bool decode_fixed(struct ctf_decoder *dec, const struct ctf_node *node, struct str name)
{
	uint64_t at = dec->at;

	if (node->fixed_bits > dec->limit - at)
		return false;
	dec->at += node->fixed_bits;
	if (node->fixed_bits > 64) {
		if (dec->sink)
			field_put_mark(dec->sink, name, FIELD_NULL);
		return true;
	}

	uint64_t value = ctf_bits_read(&node->bits, ctf_decoder_bytes(dec, at), at % 8);

	return take_number(dec, node, name,
			   node->type->is_reversed ? reverse_bits(&node->bits, value) : value);
}

static bool decode_varint(struct ctf_decoder *dec, const struct ctf_node *node, struct str name)
{
	uint64_t value = 0;

	for (unsigned shift = 0; dec->limit - dec->at >= 8; shift += 7) {
		uint8_t byte = *ctf_decoder_bytes(dec, dec->at);

		// The tenth byte has one bit of the value, and otherwise only repeats the sign.
		if (shift == 63 && byte && byte != (node->type->is_signed ? 0x7f : 1))
			return fail(dec, "a variable-length integer has over 64 bits");
		dec->at += 8;
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte & 0x80)
			continue;
		if (node->type->is_signed && shift < 63)
			value = (uint64_t)sign_extend(value, shift + 7);
		return take_number(dec, node, name, value);
	}
	return false;
}

// The bytes before the first NUL character, or all whole characters.
static size_t text_length(const uint8_t *bytes, size_t size, size_t unit)
{
	size_t length = 0;

	if (unit == 1)
		return strnlen((const char *)bytes, size);
	while (size - length >= unit && load_uint(bytes + length, unit, false))
		length += unit;
	return length;
}

static void put_wide_text(struct field_sink *sink, const struct ctf_node *node, struct str name,
			  struct str text)
{
	SCOPED_BUFFER struct buffer utf8 = {0};

	if (utf8_from_wide(&utf8, text, node->type->unit_bytes, node->is_big_endian).length)
		buffer_text(&utf8, UTF8_REPLACEMENT);
	field_put_text(sink, name, buffer_view(&utf8));
}

static void put_blob(struct field_sink *sink, struct str name, struct str bytes)
{
	field_put_mark(sink, name, FIELD_LIST);
	for (size_t i = 0; i < bytes.length; i++)
		field_put_bits(sink, STR_UNKNOWN, FIELD_HEX, (uint8_t)bytes.data[i]);
	field_put_mark(sink, STR_UNKNOWN, FIELD_END);
}

static bool decode_bytes(struct ctf_decoder *dec, const struct ctf_node *node, struct str name)
{
	const struct ctf_type *type = node->type;
	const uint8_t *bytes = ctf_decoder_bytes(dec, dec->at);
	uint64_t left = (dec->limit - dec->at) / 8;
	uint64_t size = type->form == CTF_STRING ? left : source_value(dec, node);

	if (size > left)
		return false;

	struct str text = {(const char *)bytes,
			   type->form == CTF_BLOB ? size
						  : text_length(bytes, size, type->unit_bytes)};

	if (type->form == CTF_STRING)
		size = text.length + type->unit_bytes;
	if (size > left)
		return false;
	dec->at += size * 8;
	if (node->slot != CTF_NO_SLOT)
		slot_of(dec, node)->text = text;
	if (!dec->sink)
		return true;
	if (type->form == CTF_BLOB)
		put_blob(dec->sink, name, text);
	else if (type->unit_bytes > 1)
		put_wide_text(dec->sink, node, name, text);
	else
		field_put_text(dec->sink, name, text);
	return true;
}

static bool decode_items(struct ctf_decoder *dec, const struct ctf_node *node)
{
	const struct ctf_node *item = node->children;
	uint64_t count = source_value(dec, node);

	if (count && item->fixed_bits != CTF_VARIABLE && item->fixed_bits && !item->is_wanted &&
	    !dec->sink) {
		uint64_t left = dec->limit - dec->at, before_last;

		if (item->fixed_bits > left ||
		    __builtin_mul_overflow(count - 1, ctf_align(item->fixed_bits, item->align),
					   &before_last) ||
		    before_last > left - item->fixed_bits)
			return false;
		dec->at += before_last + item->fixed_bits;
		return true;
	}
	for (; count; count--)
		if (!ctf_decode_as(dec, item, STR_UNKNOWN))
			return false;
	return true;
}

static bool decode_members(struct ctf_decoder *dec, const struct ctf_node *node)
{
	for (size_t i = 0; i < node->child_count; i++)
		if (!ctf_decode(dec, &node->children[i]))
			return false;
	return true;
}

static bool decode_compound(struct ctf_decoder *dec, const struct ctf_node *node, struct str name)
{
	bool is_array = node->type->form == CTF_ARRAY;
	uint64_t start = dec->at;

	if (dec->sink)
		field_put_mark(dec->sink, name, is_array ? FIELD_LIST : FIELD_RECORD);

	bool is_whole = is_array ? decode_items(dec, node) : decode_members(dec, node);

	if (dec->sink)
		field_put_mark(dec->sink, STR_UNKNOWN, FIELD_END);
	if (is_whole && node->slot != CTF_NO_SLOT) // an array's raw bytes
		slot_of(dec, node)->text = (struct str){(const char *)ctf_decoder_bytes(dec, start),
							(dec->at - start) / 8};
	return is_whole;
}

static bool decode_choice(struct ctf_decoder *dec, const struct ctf_node *node, struct str name)
{
	uint64_t selector = source_value(dec, node);

	for (size_t i = 0; i < node->child_count; i++) {
		const struct ctf_node *option = &node->children[i];

		dec->spare_steps -= (int64_t)(option->chosen_by.count / 16 + (i % 16 == 15));
		for (size_t j = 0; j < option->chosen_by.count; j++)
			if (ctf_range_holds(&option->chosen_by.items[j], selector))
				return ctf_decode_as(dec, option, name);
	}
	if (node->type->form == CTF_VARIANT)
		return fail(dec, "a variant's selector matches none of its options");
	if (dec->sink)
		field_put_mark(dec->sink, name, FIELD_NULL);
	return true;
}

bool ctf_decode_as(struct ctf_decoder *dec, const struct ctf_node *node, struct str name)
{
	dec->at = ctf_align(dec->at, node->align);
	if (dec->at > dec->limit)
		return false;
	if (--dec->spare_steps + (int64_t)dec->at * CTF_STEPS_PER_BIT < 0)
		return fail(dec, "it has far more fields than bits");
	if (node->roles & CTF_ROLE(CTF_UUID) && dec->marks &&
	    node->fixed_bits <= dec->limit - dec->at) {
		memcpy(dec->marks->uuid, ctf_decoder_bytes(dec, dec->at), CTF_UUID_BYTES);
		dec->marks->seen |= CTF_ROLE(CTF_UUID);
	}
	switch (node->type->form) {
	case CTF_INTEGER:
	case CTF_BOOLEAN:
	case CTF_REAL:
		return decode_fixed(dec, node, name);
	case CTF_VARINT:
		return decode_varint(dec, node, name);
	case CTF_STRING:
	case CTF_TEXT:
	case CTF_BLOB:
		return decode_bytes(dec, node, name);
	case CTF_ARRAY:
	case CTF_STRUCT:
		return decode_compound(dec, node, name);
	default:
		return decode_choice(dec, node, name);
	}
}

bool ctf_decode(struct ctf_decoder *dec, const struct ctf_node *node)
{
	return !node || ctf_decode_as(dec, node, node->name);
}
