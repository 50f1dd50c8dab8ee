// The tables of words in a tracepoint's print format: __print_symbolic() and __print_flags().
// They are how a trace spells its own kernel's task states, exit reasons and softirqs. The rest of
// the print format is C, and is never evaluated.
#pragma once

#include "base/arena.h"

struct label {
	uint64_t value;
	struct str word;
};

struct label_table {
	struct label_table *next;
	struct str field;
	uint64_t mask; // applied to the field first
	bool is_flags;

	// A table that applies only while another field has some value, as in
	// `(REC->isa == 1) ? __print_symbolic(...)`. The field is unknown in other tables.
	struct str guard_field;
	uint64_t guard_value;

	struct label *labels;
	size_t count;
};

// The tables in order, or NULL. They borrow from `print_format`. An entry whose value is not a
// constant expression is left out.
struct label_table *label_tables_parse(struct arena *arena, struct str print_format);

// The word for a value in a table that is not of flags, or unknown.
struct str label_table_find(const struct label_table *table, uint64_t value);
