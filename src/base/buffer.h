// Bytes being written. A zeroed buffer collects them in memory; one from `buffer_to_file` passes
// them on as it fills. Writing never fails on the spot: the first failure is kept for
// `buffer_flush`.
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/str.h"

struct buffer {
	char *data;
	size_t length, capacity;
	const char *file; // its name for messages; NULL in memory
	int fd;
	int failure; // an errno
};

#define SCOPED_BUFFER CLEANUP(buffer_deinit)

// Borrows both the descriptor and the name.
struct buffer buffer_to_file(int fd, const char *name);
void buffer_deinit(struct buffer *buf);

struct error *buffer_flush(struct buffer *buf) MUST_USE;

void buffer_make_room(struct buffer *buf, size_t count);

// Room for `count` more bytes. The caller fills some, and adds that many to `length`.
static inline char *buffer_reserve(struct buffer *buf, size_t count)
{
	if (UNLIKELY(count >= buf->capacity - buf->length))
		buffer_make_room(buf, count);
	return buf->data + buf->length;
}

// The same for a caller that has filled the room up to `end`.
static inline void buffer_advance_to(struct buffer *buf, const char *end)
{
	buf->length = (size_t)(end - buf->data);
}

static inline void buffer_write(struct buffer *buf, const void *bytes, size_t count)
{
	if (count)
		memcpy(buffer_reserve(buf, count), bytes, count);
	buf->length += count;
}

static inline void buffer_char(struct buffer *buf, char c)
{
	*buffer_reserve(buf, 1) = c;
	buf->length++;
}

static inline void buffer_str(struct buffer *buf, struct str text)
{
	buffer_write(buf, text.data, text.length);
}

static inline void buffer_text(struct buffer *buf, const char *text)
{
	buffer_write(buf, text, strlen(text));
}

static inline void buffer_repeat(struct buffer *buf, const char *text, size_t times)
{
	enum { FEW = 32 }; // filling a constant size needs no call

	if (strlen(text) == 1 && times <= FEW) {
		memset(buffer_reserve(buf, FEW), text[0], FEW);
		buf->length += times;
		return;
	}
	while (times--)
		buffer_text(buf, text);
}

void buffer_int(struct buffer *buf, int64_t value);
void buffer_uint(struct buffer *buf, uint64_t value);
void buffer_hex(struct buffer *buf, uint64_t value); // lower case, without a prefix

// The shortest decimal that reads back as the same finite double.
void buffer_real(struct buffer *buf, double value);
void buffer_format(struct buffer *buf, const char *format, ...) PRINTF_LIKE(2, 3);

// What a buffer in memory holds, terminated by a NUL. Valid until the next write.
static inline struct str buffer_view(struct buffer *buf)
{
	*buffer_reserve(buf, 1) = '\0';
	return (struct str){buf->data, buf->length};
}

// Writes everything, or returns an errno.
int write_all(int fd, const void *bytes, size_t count);
