// The same bytes as a kallsyms, as a JIT compiler's map, and as an ELF file.
// seeds: tests/fuzz/seeds/symbols/* tests/fixtures/profile/binaries/*
#include "support/fuzz.h"
#include "symbols/binary.h"
#include "symbols/dwarf.h"
#include "symbols/lists.h"

static void check_table(const struct symbol_table *table)
{
	ARRAY_EACH(symbol, table->symbols) {
		const struct symbol *found = symbol_table_find(table, symbol->start);

		if (found ? found->start > symbol->start || found->end <= symbol->start
			  : symbol->end > symbol->start)
			abort();
		if (symbol->name + strlen(symbol_name(table, symbol)) >= table->names.length)
			abort();
	}
}

static struct error *read_as_lists(const char *path)
{
	CLEANUP(kallsyms_deinit) struct kallsyms kallsyms = {0};
	CLEANUP(symbol_table_deinit) struct symbol_table jit = {0};
	SCOPED(input) struct input *first = NULL, *second = NULL;

	TRY(input_open(path, &first));
	TRY(jit_map_read(&jit, first));
	check_table(&jit);
	TRY(input_open(path, &second));
	TRY(kallsyms_read(&kallsyms, second));
	check_table(&kallsyms.core);
	ARRAY_EACH(module, kallsyms.modules)
		check_table(module);
	return NULL;
}

static void look_up_sources(const char *path, const struct symbol_table *table)
{
	struct debug_info *info = debug_info_open(path);
	source_frame_list frames = {0};

	for (size_t i = 0; info && i < table->symbols.count; i++) {
		const struct symbol *symbol = &table->symbols.items[i];

		debug_info_frames(info, symbol->start + (symbol->end - symbol->start) / 2, true,
				  &frames);
		if (!frames.count)
			abort();
	}
	free(frames.items);
	debug_info_destroy(info);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(fuzz_file_close) struct fuzz_file file = fuzz_file_open(data, size);
	SCOPED(elf_file) struct elf_file *elf = elf_file_open(file.path);
	CLEANUP(binary_deinit) struct binary binary = {0};

	error_destroy(read_as_lists(file.path));
	binary_load_elf(&binary, elf, NULL);
	check_table(&binary.own_symbols);
	look_up_sources(file.path, &binary.own_symbols);
	return 0;
}
