#include "symbols/stored.h"

// The reverse of `binary_locate`.
static bool stored_start(const struct binary *binary, uint64_t address, uint64_t *out)
{
	*out = address - binary->bias;
	if (binary->kind != BINARY_FILE)
		return true;
	ARRAY_EACH(segment, binary->segments) {
		*out = address - segment->address + segment->offset;
		if (address - segment->address < segment->size)
			return binary->has_offsets;
	}
	return false;
}

// Where a JIT's symbols overlap, the order decides.
static int by_order(const void *a, const void *b)
{
	return COMPARE(((const struct symbol *)a)->order, ((const struct symbol *)b)->order);
}

static void add_binary(const struct catalog *catalog, const struct binary *binary,
		       struct machine *machine, struct arena *arena)
{
	ARRAY(struct symbol) used = {0};
	size_t before = machine->symbols.count;

	ARRAY_EACH(symbol, binary->symbols->symbols)
		if (map_get(&catalog->places_by_symbol, (uintptr_t)symbol))
			ARRAY_PUSH(used, *symbol);
	sort_items(used.items, used.count, sizeof(*used.items), by_order);
	ARRAY_EACH(symbol, used) {
		struct str name = str_from(symbol_name(binary->symbols, symbol));
		uint64_t start;

		if (stored_start(binary, symbol->start, &start))
			ARRAY_PUSH(machine->symbols,
				   (struct machine_symbol){(int64_t)start,
							   (int64_t)(symbol->end - symbol->start),
							   arena_copy(arena, name)});
	}
	free(used.items);
	ARRAY_PUSH(machine->binaries,
		   (struct machine_binary){arena_copy(arena, binary->path),
					   arena_copy(arena, binary->build_id),
					   binary->status == SYMBOLS_STRIPPED,
					   (int64_t)(machine->symbols.count - before)});
}

// Without a build id, a file of that name in some container may be any other.
static bool is_guess(const struct binary *binary)
{
	return (binary->kind == BINARY_FILE || binary->kind == BINARY_JIT) &&
	       !binary->build_id.length && str_starts(str_from(binary->source), "/proc/");
}

void stored_symbols_add(const struct catalog *catalog, struct machine *machine, struct arena *arena)
{
	ARRAY_EACH(binary, catalog->binaries)
		if ((*binary)->symbols && !is_guess(*binary))
			add_binary(catalog, *binary, machine, arena);
}

// Whether the file that was found has each stored symbol in its place, and so is the one recorded.
static bool agrees(const struct binary *binary, const struct machine_symbol *symbols, size_t count)
{
	const struct mapping whole_file = {0, UINT64_MAX};

	for (size_t i = 0; binary->symbols && i < count; i++) {
		uint64_t address = 0;
		const struct symbol *found =
			binary_locate(binary, &whole_file, (uint64_t)symbols[i].start, &address)
				? symbol_table_find(binary->symbols, address)
				: NULL;

		if (!found || found->start != address ||
		    found->end - found->start != (uint64_t)symbols[i].size ||
		    !str_is(symbols[i].name, symbol_name(binary->symbols, found)))
			return false;
	}
	return binary->symbols != NULL;
}

// What makes a stored start an offset in a file, or an address in anything else.
static uint64_t base_of(const struct binary *binary, const struct machine_binary *stored)
{
	const struct mapping *mapping = &binary->first_mapping;

	if (stored->base == BASE_MAPPING)
		return binary->kind == BINARY_FILE ? mapping->offset : mapping->start;
	return stored->base == BASE_MEMORY && binary->kind == BINARY_FILE
		       ? mapping->offset - mapping->start
		       : 0;
}

static void load(struct binary *binary, const struct machine *machine,
		 const struct machine_binary *stored, size_t first)
{
	struct symbol_table *table = &binary->own_symbols;

	if (stored->symbol_count &&
	    agrees(binary, &machine->symbols.items[first], (size_t)stored->symbol_count))
		return;
	if (!binary->build_id.length) {
		free(TAKE(binary->code_path));
		free(TAKE(binary->dwarf_path));
	}

	// If the code was found, though stripped, the unwinder needs its addresses.
	uint64_t shift = binary->code_path && binary->segments.count
				 ? binary->segments.items->address - binary->segments.items->offset
				 : 0;

	symbol_table_deinit(table);
	*table = (struct symbol_table){.latest_wins = binary->kind == BINARY_JIT};
	for (size_t i = first; i < first + (size_t)stored->symbol_count; i++) {
		const struct machine_symbol *symbol = &machine->symbols.items[i];

		symbol_table_add(table, (uint64_t)symbol->start + base_of(binary, stored) + shift,
				 (uint64_t)symbol->size, symbol->name, BINDING_GLOBAL);
	}
	symbol_table_sort(table);
	binary->symbols = table;
	binary->bias = 0;
	binary->segments.count = 0;
	ARRAY_PUSH(binary->segments, (struct load_segment){0, shift, UINT64_MAX});
	binary->has_offsets = true;
	binary->status = stored->is_stripped == 1 ? SYMBOLS_STRIPPED : SYMBOLS_FOUND;
	free(binary->source);
	binary->source = xstrdup("the recording");
}

static bool is_for(const struct machine_binary *stored, const struct binary *binary)
{
	if (!stored->is_of_any_build)
		return str_equal(stored->path, binary->path) &&
		       str_equal(stored->build_id, binary->build_id);
	return binary->kind == BINARY_KERNEL ? str_starts(stored->path, KERNEL_NAME)
					     : str_equal(stored->path, binary->path);
}

bool stored_symbols_load(const struct machine *machine, struct binary *binary)
{
	size_t first = 0;

	if (!machine)
		return false;
	ARRAY_EACH(stored, machine->binaries) {
		if (is_for(stored, binary)) {
			load(binary, machine, stored, first);
			return true;
		}
		first += (size_t)stored->symbol_count;
	}
	return false;
}
