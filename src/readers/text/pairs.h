// Fields in a payload that has no known form: "comm=a b pid=1 delay=5 [ns]", or a syscall's
// "fd: 3, buf: 0x7f00".
#pragma once

#include "trace/event.h"

// Takes the next field off `*rest`, and is false at the end. Text before the first field has an
// unknown name.
bool pairs_next(struct str *rest, struct str *name, struct str *value);

// `trace-cmd report -R` prints a name as "ARRAY[61, 00, ...]" if any of its bytes is unprintable.
static inline bool name_is_packed(struct str text)
{
	return str_starts(text, "ARRAY[");
}

// Returns that name, in `room`, or else the text as it is.
enum { PACKED_NAME_BYTES = 64 };
struct str name_unpack(struct str text, char room[PACKED_NAME_BYTES]);

// Puts each field, as a number if it looks like one. Text without a name is called "text".
void pairs_put_fields(struct str text, struct field_sink *sink);

// The same for a syscall's arguments. False, with nothing put, if the text is not a list of them.
bool pairs_put_syscall_fields(struct str text, struct field_sink *sink);
