// What this machine lets us record. `root` is where /proc and /sys are; NULL means /.
#pragma once

#include "base/buffer.h"

// Reads a small file of /proc or /sys, whose path follows the root. What is unreadable is empty.
// The text lives in `into`, which is emptied first.
struct str machine_read(const char *root, struct buffer *into, const char *format, ...)
	PRINTF_LIKE(3, 4);

// The folder of the kernel's tracepoints, which the caller frees; or why there is none for us.
struct error *machine_find_events(const char *root, char **folder) MUST_USE;

// What the user can do about a perf that was refused access. The caller frees it.
char *machine_privilege_remedy(const char *root);

// Whether KVM has a guest, whatever program runs it. It cannot be told if KVM is built in.
bool machine_runs_vms(const char *root);

// The room that we have on the disk of an open file; INT64_MAX if it does not say.
int64_t machine_free_bytes(int fd);

// The pages for each CPU's buffer: as many as the memory, and our right to lock it, allow.
int64_t machine_buffer_pages(const char *root);
