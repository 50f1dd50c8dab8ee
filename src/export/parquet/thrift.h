// Thrift's compact protocol, in which Parquet describes its pages and files.
#pragma once

#include "base/varint.h"

enum thrift_type {
	THRIFT_I32 = 5,
	THRIFT_I64 = 6,
	THRIFT_BINARY = 8,
	THRIFT_LIST = 9,
	THRIFT_STRUCT = 12,
};

// A struct that is being written. Its fields come in rising order, at most 15 apart.
struct thrift {
	struct buffer *out;
	int last_field;
};

static inline void thrift_field(struct thrift *self, int field, enum thrift_type type)
{
	buffer_char(self->out, (char)((field - self->last_field) << 4 | (int)type));
	self->last_field = field;
}

static inline void thrift_i32(struct thrift *self, int field, int64_t value)
{
	thrift_field(self, field, THRIFT_I32);
	varint_write_signed(self->out, value);
}

static inline void thrift_i64(struct thrift *self, int field, int64_t value)
{
	thrift_field(self, field, THRIFT_I64);
	varint_write_signed(self->out, value);
}

static inline void thrift_binary_item(struct buffer *out, struct str bytes)
{
	varint_write(out, bytes.length);
	buffer_str(out, bytes);
}

static inline void thrift_binary(struct thrift *self, int field, struct str bytes)
{
	thrift_field(self, field, THRIFT_BINARY);
	thrift_binary_item(self->out, bytes);
}

// The caller then writes the items.
static inline void thrift_list(struct thrift *self, int field, enum thrift_type type, size_t count)
{
	enum { LONG_LIST = 15 };

	thrift_field(self, field, THRIFT_LIST);
	buffer_char(self->out, (char)(MIN(count, LONG_LIST) << 4 | type));
	if (count >= LONG_LIST)
		varint_write(self->out, count);
}

static inline struct thrift thrift_struct(struct thrift *self, int field)
{
	thrift_field(self, field, THRIFT_STRUCT);
	return (struct thrift){self->out};
}

static inline void thrift_end(struct thrift *self)
{
	buffer_char(self->out, 0);
}

// A union whose chosen member is an empty struct. This ends it.
static inline void thrift_choose(struct thrift *self, int field)
{
	struct thrift member = thrift_struct(self, field);

	thrift_end(&member);
	thrift_end(self);
}
