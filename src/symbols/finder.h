// Finds the files that hold a binary's symbols, and makes sure that they are the ones recorded.
// docs/commands/profile.md lists the places.
#pragma once

#include "symbols/binary.h"
#include "symbols/lists.h"

#define VDSO_NAME "[vdso]"

// A list of the kernel's symbols, which is read when it is first needed.
struct kernel_list {
	struct kallsyms symbols;
	char *path; // NULL if there is none
	bool was_sought;
};

// Starts zeroed.
struct finder {
	const char *symfs; // borrowed, or NULL
	bool is_local; // the recording comes from this machine and its running kernel release

	struct intern flat_ids; // of the files directly in `symfs`
	ARRAY(ARRAY(char *)) flat_paths; // by id in `flat_ids`
	bool flat_is_listed;

	struct kernel_list given, cached, live;
};

// Checks the folder and reads the list; each may be NULL. `finder_deinit` is due even on failure.
struct error *finder_init(struct finder *finder, const char *symfs, const char *kallsyms) MUST_USE;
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
