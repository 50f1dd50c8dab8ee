// The names of syscalls by number, which differ between architectures.
#pragma once

#include "base/str.h"

#define SYSCALL_ARCH_CHOICES "x86_64|i386|arm|arm64"

struct syscall_run;

// The table for an architecture as uname or SYSCALL_ARCH_CHOICES spells it, or NULL.
const struct syscall_run *syscall_table_find(struct str arch);

// Unknown if the table is NULL or lacks the number. The name is not terminated.
struct str syscall_name(const struct syscall_run *table, int64_t number);
