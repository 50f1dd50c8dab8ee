// A piece of code that a recording names: a file, the kernel, a module or a JIT compiler's output.
#pragma once

#include "symbols/elf.h"
#include "symbols/mappings.h"

#define KERNEL_NAME "[kernel.kallsyms]"

enum binary_kind {
	BINARY_FILE,
	BINARY_KERNEL,
	BINARY_MODULE,
	BINARY_JIT,
	BINARY_FUNCTION, // one function that the kernel made, such as a BPF program
	BINARY_NAMED, // the trace has already named its symbols, or nothing can
};

enum binary_status {
	SYMBOLS_UNSOUGHT,
	SYMBOLS_FOUND,
	SYMBOLS_STRIPPED, // the right file, with only the symbols that it exports
	SYMBOLS_MISSING,
	SYMBOLS_MISMATCHED, // there is a file, but it is another build
	SYMBOLS_UNVERIFIED, // there is a file, but nothing shows that it is the one recorded
	SYMBOLS_OVER_LIMIT, // other binaries have used up LIMIT_LOADED_SYMBOLS
};

// A loadable segment.
struct load_segment {
	uint64_t offset, address, size;
};

struct binary {
	uint32_t id; // dense
	enum binary_kind kind;
	struct str path; // as the recording has it; terminated
	struct str name, module; // as shown; only a kernel module has the second
	struct str build_id; // as recorded, or unknown
	struct mapping first_mapping;

	enum binary_status status;
	char *source; // the file that gave the symbols, or NULL
	const struct symbol_table
		*symbols; // NULL, `own_symbols`, or part of a list of the kernel's
	struct symbol_table own_symbols;
	uint64_t bias; // kernel code: what to add to a recorded address to get the table's
	ARRAY(struct load_segment) segments;
	bool has_offsets; // false if the segments are a debug file's, whose offsets mean nothing

	char *code_path; // the file with the code, for unwinding; or NULL
	char *dwarf_path; // the file with the debug information, or NULL
	struct debug_info *debug_info; // NULL unless it was requested and could be read
};

// Where an address in a mapping of this binary is among its symbols. False if that is unknown.
bool binary_locate(const struct binary *binary, const struct mapping *mapping, uint64_t address,
		   uint64_t *out);

// Takes segments and symbols from a binary and its separate debug file. Either may be NULL.
void binary_load_elf(struct binary *binary, const struct elf_file *code,
		     const struct elf_file *debug);

void binary_deinit(struct binary *binary);

// One word, for tables.
const char *binary_status_name(enum binary_status status);
