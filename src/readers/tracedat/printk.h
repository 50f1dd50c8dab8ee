// The text of a trace_printk(), whose event holds only its arguments, as the kernel's vbin_printf()
// packed them.
#pragma once

#include "base/cursor.h"
#include "readers/tracepoint/addresses.h"

// Appends the text. False if the arguments do not fit the format.
bool printk_format(struct buffer *out, struct str format, struct cursor args, unsigned long_size,
		   const struct address_table *symbols);
