// Finds the files that hold a binary's symbols, and makes sure that they are the ones recorded.
// docs/commands/profile.md lists the places.
#pragma once

#include "symbols/binary.h"
#include "symbols/debuginfod.h"
#include "symbols/lists.h"

#define VDSO_NAME "[vdso]"

// A list of the kernel's symbols, which is read when it is first needed.
struct kernel_list {
	struct kallsyms symbols;
	char *path; // NULL if there is none
	bool was_sought;
};

// Where to look for symbols, and how much to tell of each address. It may be all zero.
struct symbol_request {
	const char *const *symfs; // folders, in the order to try them
	size_t symfs_count;
	const char *kallsyms;
	bool debuginfod; // ask the servers for what is not on this machine
	bool inlines; // inlined functions are frames of their own
	bool lines; // places are source lines
	bool parameters; // names have their parameter lists, which tells overloads apart
};

// Starts zeroed.
struct finder {
	ARRAY(const char *) symfs; // the strings are borrowed
	struct debuginfod *debuginfod; // NULL unless it was requested
	bool wants_dwarf; // a symbol table alone does not end the search for a debug file
	bool is_local; // the recording comes from this machine and its running kernel release

	struct intern flat_ids; // of the files directly in `symfs`
	ARRAY(ARRAY(char *)) flat_paths; // by id in `flat_ids`
	bool flat_is_listed;

	struct kernel_list given, cached, live;
};

// Checks the folders and reads the list. `finder_deinit` is due even on failure.
struct error *finder_init(struct finder *finder, const struct symbol_request *request) MUST_USE;
void finder_deinit(struct finder *finder);

// Each sets the binary's status, and its symbols if there are any.
void finder_load_file(struct finder *finder, struct binary *binary);
void finder_load_jit(const struct finder *finder, struct binary *binary);
void finder_load_kernel(struct finder *finder, struct binary *kernel);
void finder_load_module(struct finder *finder, const struct binary *kernel, struct binary *module);

// For kernel.c: the best files for a binary that goes by `path`. Sets its status if there is none.
struct elf_pair {
	struct elf_file *code, *debug;
};

struct elf_pair finder_search(struct finder *finder, struct binary *binary, const char *path);
void elf_pair_deinit(struct elf_pair *pair);

// The entry for a build id in perf's cache, or NULL. The caller frees it.
char *build_id_cache_entry(struct str id);

// Appends it in hexadecimal.
void build_id_write(struct buffer *out, struct str id);

// The vDSO that the running kernel gave to this process, or NULL.
struct elf_file *own_vdso(void);
