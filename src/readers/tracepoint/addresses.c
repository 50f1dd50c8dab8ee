#include "readers/tracepoint/addresses.h"

#include "base/memory.h"
#include "base/number.h"

enum { LONGEST_SYMBOL_NAME = 512 };

void address_table_deinit(struct address_table *table)
{
	buffer_deinit(&table->source);
	free(table->entries.items);
}

static int compare_entries(const void *a, const void *b)
{
	const struct address_entry *left = a, *right = b;

	// Of several names for an address, a search finds the last; let that be the file's first.
	return COMPARE(left->address, right->address) ?: COMPARE(right->text.data, left->text.data);
}

static void sort_entries(struct address_table *table)
{
	sort_items(table->entries.items, table->entries.count, sizeof(struct address_entry),
		   compare_entries);
}

void address_table_parse_symbols(struct address_table *table)
{
	struct str rest = buffer_view(&table->source);

	for (struct str line; str_split(&rest, '\n', &line);) {
		struct address_entry entry;
		bool has_address = str_to_hex(str_next_word(&line), &entry.address);
		struct str type = str_next_word(&line);

		// Hidden addresses are 0. Absolute symbols are no places, and "$x" only marks ARM
		// code.
		entry.text = str_head(str_next_word(&line), LONGEST_SYMBOL_NAME);
		if (has_address && entry.address && entry.text.length &&
		    !str_is_any_case(type, "a") && !str_starts(entry.text, "$"))
			ARRAY_PUSH(table->entries, entry);
	}
	sort_entries(table);
}

// The kernel writes a line end, a tab and a quote as \n, \t and \", and leaves a backslash alone.
static size_t unescape(char *text, size_t length)
{
	size_t kept = 0;

	for (size_t i = 0; i < length; i++) {
		char next = text[i] == '\\' && i + 1 < length ? text[i + 1] : 0;

		if (next == 'n' || next == 't' || next == '"') {
			text[kept++] = next == 'n' ? '\n' : next == 't' ? '\t' : '"';
			i++;
		} else {
			text[kept++] = text[i];
		}
	}
	return kept;
}

void address_table_parse_strings(struct address_table *table)
{
	struct str rest = buffer_view(&table->source);

	for (struct str line, address; str_split(&rest, '\n', &line);) {
		struct address_entry entry;

		if (!str_cut(line, " : \"", &address, &entry.text) || !str_ends(entry.text, "\"") ||
		    !str_to_hex(address, &entry.address))
			continue;
		entry.text.length =
			unescape(table->source.data + (entry.text.data - table->source.data),
				 entry.text.length - 1);
		entry.text = str_head(entry.text, LONGEST_KERNEL_TEXT);
		ARRAY_PUSH(table->entries, entry);
	}
	sort_entries(table);
}

static const struct address_entry *last_up_to(const struct address_table *table, uint64_t address)
{
	size_t low = 0, high = table->entries.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (table->entries.items[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &table->entries.items[low - 1] : NULL;
}

struct str address_table_at(const struct address_table *table, uint64_t address)
{
	const struct address_entry *entry = last_up_to(table, address);

	return entry && entry->address == address ? entry->text : STR_UNKNOWN;
}

const struct address_entry *address_table_around(const struct address_table *table,
						 uint64_t address)
{
	// The list gives no sizes. No function is this long, but the gaps between modules are.
	enum { LONGEST_SYMBOL = 1 << 20 };
	const struct address_entry *entry = last_up_to(table, address);

	return entry && address - entry->address < LONGEST_SYMBOL ? entry : NULL;
}
