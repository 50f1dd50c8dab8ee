// An ELF file: its identity, its layout and its symbols. It is read and never mapped, so a file
// that shrinks does no harm.
#pragma once

#include <gelf.h>

#include "symbols/table.h"

struct elf_file {
	Elf *elf;
	GElf_Ehdr header;
	struct str build_id; // raw bytes, or unknown
	char *path;
	int fd;
	void *image; // of a file in memory
};

// NULL unless `path` is a regular file in ELF format.
struct elf_file *elf_file_open(const char *path);

// The same for a copy of these bytes. `name` stands for the path.
struct elf_file *elf_file_from_memory(struct str bytes, const char *name);

void elf_file_destroy(struct elf_file *file);
DEFINE_SCOPED(elf_file)

// Gives up the descriptor. What has been read stays available.
void elf_file_detach(struct elf_file *file);

// The first section of this name that has contents in the file, or NULL.
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header);

// False for a stripped file, which has only the symbols that it exports.
bool elf_file_has_symtab(const struct elf_file *file);

bool elf_file_has_dwarf(const struct elf_file *file);

// False for a separate debug file.
bool elf_file_has_code(const struct elf_file *file);

// The name and the CRC-32 that the file gives for its separate debug file, if any.
bool elf_file_debug_link(const struct elf_file *file, struct str *name, uint32_t *crc);
uint32_t elf_file_crc(const struct elf_file *file);

// The GNU build id among bare notes of this machine, as in /sys/kernel/notes, or unknown.
struct str elf_notes_build_id(struct str notes);

// Whether two known ids are one. Older perf pads a short id with zeros.
bool build_id_equal(struct str a, struct str b);

struct elf_symbol {
	const char *name, *section; // the name is not demangled
	uint64_t address, size;
	enum symbol_binding binding;
	bool is_function; // otherwise a label in code
};

// Visits the symbols that are defined in executable sections, in the file's order: those of the
// full table, or of the dynamic one if the file is stripped.
void elf_file_each_symbol(const struct elf_file *file,
			  void (*visit)(void *context, const struct elf_symbol *symbol),
			  void *context);

// Adds those symbols to a table. Of a kernel module, whose sections have no addresses, only .text.
void elf_file_add_symbols(const struct elf_file *file, struct symbol_table *table);

// Adds "NAME@plt" for each entry of the procedure linkage table.
void elf_file_add_plt(const struct elf_file *file, struct symbol_table *table);
