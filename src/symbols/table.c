#include "symbols/table.h"

#include "base/key_sort.h"
#include "base/limits.h"
#include "symbols/demangle.h"

enum { PAGE_BYTES = 4096 };

void symbol_table_deinit(struct symbol_table *table)
{
	free(table->symbols.items);
	buffer_deinit(&table->names);
	*table = (struct symbol_table){0};
}

static uint64_t end_of(uint64_t start, uint64_t size)
{
	return start + MIN(size, UINT64_MAX - start);
}

bool symbol_table_add(struct symbol_table *table, uint64_t start, uint64_t size, struct str name,
		      enum symbol_binding binding)
{
	if (table->symbols.count >= LIMIT_SYMBOLS ||
	    table->names.length + name.length >= LIMIT_SYMBOL_NAME_BYTES)
		return false;
	ARRAY_PUSH(table->symbols, (struct symbol){.start = start,
						   .end = end_of(start, size),
						   .name = (uint32_t)table->names.length,
						   .order = (uint32_t)table->symbols.count,
						   .binding = (uint8_t)binding});
	buffer_str(&table->names, name);
	buffer_char(&table->names, '\0');
	return true;
}

// The kernel lists its 100,000 symbols in order.
static bool is_sorted(const struct symbol_table *table)
{
	for (size_t i = 1; i < table->symbols.count; i++)
		if (table->symbols.items[i].start < table->symbols.items[i - 1].start)
			return false;
	return true;
}

static bool has_better_name(const struct symbol_table *table, const struct symbol *challenger,
			    const struct symbol *holder)
{
	SCOPED_BUFFER struct buffer first = {0}, second = {0};
	const char *a = demangle(symbol_name(table, challenger), false, &first).data;
	const char *b = demangle(symbol_name(table, holder), false, &second).data;

	if (strspn(a, "_") != strspn(b, "_"))
		return strspn(a, "_") < strspn(b, "_");
	return strlen(a) > strlen(b);
}

static bool is_better_alias(const struct symbol_table *table, const struct symbol *challenger,
			    const struct symbol *holder)
{
	bool is_empty = challenger->end == challenger->start;

	if (table->latest_wins)
		return true;
	if (is_empty || holder->end == holder->start)
		return !is_empty;
	if (challenger->binding != holder->binding)
		return challenger->binding > holder->binding;
	return has_better_name(table, challenger, holder);
}

static void link_overlaps(struct symbol_table *table)
{
	struct symbol *symbols = table->symbols.items;

	for (size_t i = 1; i < table->symbols.count; i++) {
		uint32_t outer = (uint32_t)i;

		while (outer && symbols[outer - 1].end <= symbols[i].start)
			outer = symbols[outer - 1].outer;
		symbols[i].outer = outer;
	}
}

void symbol_table_sort(struct symbol_table *table)
{
	if (!is_sorted(table))
		SORT_BY_KEY(symbol, table->symbols.items, table->symbols.count, symbol->start);

	struct symbol *symbols = table->symbols.items;
	size_t count = table->symbols.count, kept = 0;

	for (size_t i = 0; i < count; i++) {
		struct symbol symbol = symbols[i];

		if (symbol.end == symbol.start)
			symbol.end = i + 1 < count ? symbols[i + 1].start
						   : end_of(symbol.start, PAGE_BYTES);
		if (!kept || symbols[kept - 1].start != symbol.start)
			symbols[kept++] = symbol;
		else if (is_better_alias(table, &symbol, &symbols[kept - 1]))
			symbols[kept - 1] = symbol;
	}
	table->symbols.count = kept;
	link_overlaps(table);
}

const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address)
{
	const struct symbol *symbols = table->symbols.items, *found = NULL;
	size_t low = 0;

	for (size_t high = table->symbols.count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (symbols[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	for (size_t depth = 0; low && depth < LIMIT_NESTING; depth++) {
		const struct symbol *symbol = &symbols[low - 1];

		if (address < symbol->end && (!found || symbol->order > found->order))
			found = symbol;
		if (found && !table->latest_wins)
			break;
		low = symbol->outer;
	}
	return found;
}
