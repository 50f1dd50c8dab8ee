#include "symbols/binary.h"

#include "symbols/dwarf.h"

// A debug file tells only where code is loaded. That is enough if it has one segment of code, and
// the mapping is all of it.
static bool locate_without_offsets(const struct binary *binary, const struct mapping *mapping,
				   uint64_t address, uint64_t *out)
{
	static const uint64_t page_sizes[] = {4 << 10, 16 << 10, 64 << 10};

	for (size_t i = 0; binary->segments.count == 1 && i < COUNT_OF(page_sizes); i++) {
		const struct load_segment *segment = binary->segments.items;
		uint64_t mask = page_sizes[i] - 1, start = segment->address & ~mask;
		uint64_t end = (segment->address + segment->size + mask) & ~mask;

		if (end - start == mapping->end - mapping->start) {
			*out = start + (address - mapping->start);
			return true;
		}
	}
	return false;
}

bool binary_locate(const struct binary *binary, const struct mapping *mapping, uint64_t address,
		   uint64_t *out)
{
	uint64_t offset = address - mapping->start + mapping->offset;

	if (binary->kind != BINARY_FILE) {
		*out = address + binary->bias;
		return true;
	}
	if (!binary->has_offsets)
		return locate_without_offsets(binary, mapping, address, out);
	ARRAY_EACH(segment, binary->segments) {
		if (offset - segment->offset < segment->size) {
			*out = segment->address + (offset - segment->offset);
			return true;
		}
	}
	return false;
}

static void add_segments(struct binary *binary, const struct elf_file *file)
{
	enum { MOST_SEGMENTS = 256 };
	GElf_Phdr header;

	for (int i = 0; i < MOST_SEGMENTS && gelf_getphdr(file->elf, i, &header); i++)
		if (header.p_type == PT_LOAD && header.p_flags & PF_X)
			ARRAY_PUSH(binary->segments,
				   (struct load_segment){header.p_offset, header.p_vaddr,
							 header.p_memsz});
}

void binary_load_elf(struct binary *binary, const struct elf_file *code,
		     const struct elf_file *debug)
{
	const struct elf_file *named = debug ? debug : code;

	if (!named)
		return;
	add_segments(binary, code ? code : debug);
	binary->has_offsets = code != NULL;
	elf_file_add_symbols(named, &binary->own_symbols);
	if (code) {
		elf_file_add_plt(code, &binary->own_symbols);
		binary->code_path = xstrdup(code->path);
	}
	symbol_table_sort(&binary->own_symbols);
	binary->symbols = &binary->own_symbols;
	binary->source = xstrdup(named->path);
	if (elf_file_has_dwarf(named))
		binary->dwarf_path = xstrdup(named->path);
	binary->status = elf_file_has_symtab(named) ? SYMBOLS_FOUND : SYMBOLS_STRIPPED;
}

void binary_deinit(struct binary *binary)
{
	symbol_table_deinit(&binary->own_symbols);
	free(binary->segments.items);
	free(binary->source);
	free(binary->code_path);
	free(binary->dwarf_path);
	debug_info_destroy(binary->debug_info);
}

const char *binary_status_name(enum binary_status status)
{
	static const char *const names[] = {
		[SYMBOLS_UNSOUGHT] = "named",        [SYMBOLS_FOUND] = "found",
		[SYMBOLS_STRIPPED] = "stripped",     [SYMBOLS_MISSING] = "missing",
		[SYMBOLS_MISMATCHED] = "mismatched", [SYMBOLS_UNVERIFIED] = "unverified",
		[SYMBOLS_OVER_LIMIT] = "over_limit",
	};

	return names[status];
}
