// What the kernel's addresses stand for: its symbols, and the constant strings that events point
// to.
#pragma once

#include "base/buffer.h"

// The kernel prints a line into a page or two, so no real string or message is longer.
enum { LONGEST_KERNEL_TEXT = 8192 };

struct address_entry {
	uint64_t address;
	struct str text;
};

// Starts zeroed. Fill `source`, and then parse it as one kind or the other.
struct address_table {
	struct buffer source;
	ARRAY(struct address_entry) entries;
};

void address_table_deinit(struct address_table *table);

// /proc/kallsyms, and tracefs's printk_formats. A line of another shape is left out.
void address_table_parse_symbols(struct address_table *table);
void address_table_parse_strings(struct address_table *table);

// The text of exactly this address, or unknown.
struct str address_table_at(const struct address_table *table, uint64_t address);

// The symbol that an address lies in, or NULL.
const struct address_entry *address_table_around(const struct address_table *table,
						 uint64_t address);
