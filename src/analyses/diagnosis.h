// What every command that shows causes shares: its options, its columns and its warnings.
#pragma once

#include "analyses/analysis.h"
#include "model/syscall_names.h"

// clang-format off
#define DIAGNOSIS_OPTIONS                                                                          \
	{"kallsyms", "FILE", "Name the kernel's functions from this copy of /proc/kallsyms.",      \
	 .is_input = true},                                                                        \
	{"symfs", "DIR", "Look for the recorded binaries under this folder. May be repeated."},    \
	{"arch", "ARCH", "Name syscalls as this architecture does, if the trace does not tell.",   \
	 SYSCALL_ARCH_CHOICES}

#define CAUSE_COLUMN(name, role) {name, COL_TEXT, role, 1, .origin = TEXT_PUBLIC, .words = cause_word}
#define CERTAINTY_COLUMN                                                                           \
	{"certainty", COL_TEXT, ROLE_DETAIL, 7, .origin = TEXT_PUBLIC, .words = certainty_word}
// clang-format on

// For `column.words`.
struct word cause_word(size_t index);
struct word state_word(size_t index);
struct word certainty_word(size_t index);

static inline union cell cell_certainty(bool is_inferred)
{
	return CELL_CSTR(certainty_word(is_inferred).text);
}

// `task` may be NULL.
static inline union cell cell_tid(const struct task *task)
{
	return CELL_INT(task ? task->original->tid : UNKNOWN);
}

// The coverage of an analysis that must tell waiting from sleeping.
struct coverage diagnosis_coverage(const struct trace *trace);

// The same for one that is nothing without wakes.
struct coverage diagnosis_wake_coverage(const struct trace *trace);

// Applies --slice, if it is given. Call it before asking for the totals by cause.
struct error *diagnosis_choose_slices(struct context *context) MUST_USE;

// For when nothing matches it.
struct error *diagnosis_no_slice(const struct context *context, struct result *result) NEW_ERROR;

// Warns if syscalls go by number, so that no futex is known to be one.
void diagnosis_warn_of_arch(const struct context *context, struct result *result);

// That too, and if the trace has no wakes, or holds only some tasks or CPUs.
void diagnosis_warn(const struct context *context, struct result *result);
