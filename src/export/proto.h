// Writes protobuf messages into a buffer in memory.
#pragma once

#include "base/varint.h"

enum wire_type { WIRE_VARINT = 0, WIRE_BYTES = 2 };

// A negative number takes ten bytes, as in protobuf's int32 and int64.
static inline void proto_int(struct buffer *out, unsigned field, int64_t value)
{
	char *at = buffer_reserve(out, (size_t)2 * VARINT_BYTES);

	buffer_advance_to(out,
			  varint_put(varint_put(at, field << 3 | WIRE_VARINT), (uint64_t)value));
}

// Starts a field that holds a message or bytes. Returns what `proto_end` needs.
static inline size_t proto_begin(struct buffer *out, unsigned field)
{
	varint_write(out, field << 3 | WIRE_BYTES);
	buffer_char(out, 0); // the length of nearly every message fits here
	return out->length;
}

void proto_end_long(struct buffer *out, size_t start);

static inline void proto_end(struct buffer *out, size_t start)
{
	if (LIKELY(out->length - start < 0x80))
		out->data[start - 1] = (char)(out->length - start);
	else
		proto_end_long(out, start);
}

// A string, made valid UTF-8. Unknown text is left out.
void proto_text(struct buffer *out, unsigned field, struct str text);
