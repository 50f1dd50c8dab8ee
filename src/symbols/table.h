// The symbols of one binary, as an array sorted by address.
#pragma once

#include "base/buffer.h"

// In rising order of preference among aliases.
enum symbol_binding { BINDING_WEAK, BINDING_LOCAL, BINDING_GLOBAL };

struct symbol {
	uint64_t start, end;
	uint32_t name; // an offset in the table's `names`
	uint32_t order; // in which it was added
	uint32_t outer; // one more than the index of the nearest symbol that covers its start, or 0
	uint8_t binding;
};

// Starts zeroed. Add symbols, call `symbol_table_sort` once, and then look up.
struct symbol_table {
	ARRAY(struct symbol) symbols;
	struct buffer names; // each ends in a NUL
	bool latest_wins; // where symbols overlap, as when a JIT compiler reuses memory
};

void symbol_table_deinit(struct symbol_table *table);

// A size of 0 reaches to the next symbol. The name is copied. Symbols past LIMIT_SYMBOLS or
// LIMIT_SYMBOL_NAME_BYTES are dropped, and false is returned.
bool symbol_table_add(struct symbol_table *table, uint64_t start, uint64_t size, struct str name,
		      enum symbol_binding binding);

// Of the aliases at one address, keeps the one that perf would show.
void symbol_table_sort(struct symbol_table *table);

// NULL if no symbol covers the address.
const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address);

// As the binary spells it; see symbols/demangle.h.
static inline const char *symbol_name(const struct symbol_table *table, const struct symbol *symbol)
{
	return table->names.data + symbol->name;
}
