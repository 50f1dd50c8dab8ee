#include "export/proto.h"

#include "base/ascii.h"
#include "base/escape.h"

void proto_end_long(struct buffer *out, size_t start)
{
	char prefix[VARINT_BYTES];
	size_t length = out->length - start;
	size_t extra = (size_t)(varint_put(prefix, length) - prefix) - 1;

	buffer_reserve(out, extra);
	memmove(out->data + start + extra, out->data + start, length);
	memcpy(out->data + start - 1, prefix, extra + 1);
	out->length += extra;
}

void proto_text(struct buffer *out, unsigned field, struct str text)
{
	if (!text.data)
		return;

	size_t start = proto_begin(out, field);

	if (LIKELY(ascii_is_plain(text, "")))
		buffer_str(out, text);
	else
		escape_utf8(out, text);
	proto_end(out, start);
}
