#include "base/buffer.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/ascii.h"

enum { FILE_BUFFER_BYTES = 128 << 10 };

struct buffer buffer_to_file(int fd, const char *name)
{
	return (struct buffer){.fd = fd, .file = name};
}

void buffer_deinit(struct buffer *buf)
{
	free(buf->data);
	*buf = (struct buffer){0};
}

int write_all(int fd, const void *bytes, size_t count)
{
	for (size_t done = 0; done < count;) {
		ssize_t wrote = write(fd, (const char *)bytes + done, count - done);

		if (wrote < 0 && errno != EINTR)
			return errno;
		done += wrote > 0 ? (size_t)wrote : 0;
	}
	return 0;
}

static void drain(struct buffer *buf)
{
	if (!buf->file)
		return;
	if (!buf->failure)
		buf->failure = write_all(buf->fd, buf->data, buf->length);
	buf->length = 0;
}

struct error *buffer_flush(struct buffer *buf)
{
	drain(buf);
	return buf->failure ? error_system(buf->failure, buf->file, "write") : NULL;
}

void buffer_make_room(struct buffer *buf, size_t count)
{
	drain(buf);

	size_t needed = MAX(buf->length + count + 1, buf->file ? FILE_BUFFER_BYTES : 64);

	if (needed > buf->capacity)
		buf->data = array_grow(buf->data, &buf->capacity, needed, 1);
}

void buffer_uint(struct buffer *buf, uint64_t value)
{
	buffer_advance_to(buf, ascii_put_uint(buffer_reserve(buf, ASCII_UINT_BYTES), value));
}

void buffer_int(struct buffer *buf, int64_t value)
{
	if (value < 0)
		buffer_char(buf, '-');
	buffer_uint(buf, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void buffer_hex(struct buffer *buf, uint64_t value)
{
	for (int shift = (63 - __builtin_clzll(value | 1)) & ~3; shift >= 0; shift -= 4)
		buffer_char(buf, "0123456789abcdef"[value >> shift & 15]);
}

void buffer_real(struct buffer *buf, double value)
{
	char text[32];

	for (int digits = 15; digits <= 17; digits++) {
		snprintf(text, sizeof(text), "%.*g", digits, value);
		if (strtod(text, NULL) == value)
			break;
	}
	buffer_text(buf, text);
}

void buffer_format(struct buffer *buf, const char *format, ...)
{
	for (size_t room = 128;;) {
		char *at = buffer_reserve(buf, room);
		va_list args;

		va_start(args, format);
		int length = vsnprintf(at, room, format, args);
		va_end(args);
		if (length < 0)
			out_of_memory();
		if ((size_t)length < room) {
			buf->length += (size_t)length;
			return;
		}
		room = (size_t)length + 1;
	}
}
