// The kernel's filter that passes only the syscalls in which a task may wait.
#pragma once

#include "base/arena.h"

// An expression for raw_syscalls' events on this machine. Unknown if its numbers are.
struct str syscall_filter(struct arena *arena);
