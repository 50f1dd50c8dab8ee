// The names of syscalls by number, which differ between architectures.
#pragma once

#include "base/str.h"

#define SYSCALL_ARCH_CHOICES "x86_64|i386|arm|arm64|riscv64"

struct syscall_table;

// The table for an architecture as uname or SYSCALL_ARCH_CHOICES spells it, or NULL.
const struct syscall_table *syscall_table_find(struct str arch);

// Unknown if the table is NULL or lacks the number. The name is not terminated.
struct str syscall_name(const struct syscall_table *table, int64_t number);
