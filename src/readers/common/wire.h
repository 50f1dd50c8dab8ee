// Reads protobuf messages field by field, in place.
#pragma once

#include "base/memory.h"
#include "base/str.h"

// What is left of a message.
struct wire {
	const uint8_t *at, *end;
	bool is_damaged; // reading stopped before the end
};

struct wire_field {
	uint32_t number;
	uint64_t value; // 0 for bytes
	struct str bytes; // unknown for a number
};

static inline struct wire wire_over(struct str message)
{
	const uint8_t *start = (const uint8_t *)(message.data ? message.data : "");

	return (struct wire){start, start + message.length};
}

static inline bool wire_fail(struct wire *wire)
{
	wire->at = wire->end;
	wire->is_damaged = true;
	return false;
}

static ALWAYS_INLINE bool wire_varint(struct wire *wire, uint64_t *out)
{
	*out = 0;
	for (unsigned shift = 0; wire->at < wire->end && shift < 64; shift += 7) {
		uint8_t byte = *wire->at++;

		*out |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return true;
	}
	return wire_fail(wire);
}

// False at the end, and at damage. A fixed-size number comes as 0: none that we read is one.
static ALWAYS_INLINE bool wire_next(struct wire *wire, struct wire_field *field)
{
	enum { VARINT = 0, FIXED64 = 1, BYTES = 2, FIXED32 = 5 };
	uint64_t tag, length;

	if (wire->at == wire->end)
		return false;
	if (!wire_varint(wire, &tag) || tag < 8 || tag > UINT32_MAX)
		return wire_fail(wire);
	*field = (struct wire_field){(uint32_t)(tag >> 3)};
	if ((tag & 7) == VARINT)
		return wire_varint(wire, &field->value);
	if ((tag & 7) == FIXED64 || (tag & 7) == FIXED32)
		length = (tag & 7) == FIXED64 ? 8 : 4;
	else if ((tag & 7) != BYTES || !wire_varint(wire, &length))
		return wire_fail(wire);
	if (length > (size_t)(wire->end - wire->at))
		return wire_fail(wire);
	if ((tag & 7) == BYTES)
		field->bytes = (struct str){(const char *)wire->at, (size_t)length};
	wire->at += length;
	return true;
}

// Loops over the fields of a message, as far as they can be read. `field` is a variable.
#define WIRE_EACH(field, message)                                                                  \
	for (struct wire field##_wire = wire_over(message); wire_next(&field##_wire, &(field));)

// The first field of that number; all zero if there is none.
static inline struct wire_field wire_find(struct str message, uint32_t number)
{
	struct wire_field field;

	WIRE_EACH(field, message)
		if (field.number == number)
			return field;
	return (struct wire_field){0};
}

static inline uint64_t wire_int(struct str message, uint32_t number)
{
	return wire_find(message, number).value;
}

static inline struct str wire_bytes(struct str message, uint32_t number)
{
	return wire_find(message, number).bytes;
}
