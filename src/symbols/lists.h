// Symbols as text: the kernel's kallsyms, and the map files that JIT compilers write for perf.
#pragma once

#include "base/input.h"
#include "base/intern.h"
#include "symbols/table.h"

// The addresses of the kernel's landmarks. Each is 0 if unknown.
struct kernel_marks {
	uint64_t text, stext, etext, edata;
};

void kernel_marks_note(struct kernel_marks *marks, struct str name, uint64_t address);

// Starts zeroed.
struct kallsyms {
	struct symbol_table core;
	struct kernel_marks marks;
	struct intern module_names;
	ARRAY(struct symbol_table) modules; // by id in `module_names`
	int64_t bad_lines;
};

// Fails if the text has no symbol, or if the kernel hid the addresses from whoever copied it.
// `kallsyms_deinit` is due even then.
struct error *kallsyms_read(struct kallsyms *list, struct input *input) MUST_USE;
void kallsyms_deinit(struct kallsyms *list);

// NULL if the list has no such module.
const struct symbol_table *kallsyms_module(const struct kallsyms *list, struct str name);

// Reads lines of "START SIZE NAME" into an empty table, and skips any others: the compiler may be
// in the middle of one.
struct error *jit_map_read(struct symbol_table *table, struct input *input) MUST_USE;
