// What the findings about locks need of the cause `lock`.
#pragma once

#include "causes/cause.h"

// The details of locks that have no address or type. Others are "0x4f3c40", or such as "rwsem:W".
#define LOCK_OF_A_FILE "file lock"
#define LOCK_BY_USER_STACK "user lock"
#define LOCK_BY_KERNEL_STACK "kernel lock"

static inline bool lock_is_in_kernel(const char *detail)
{
	return detail &&
	       !str_is_among(str_from(detail), "0x*|" LOCK_OF_A_FILE "|" LOCK_BY_USER_STACK);
}

// "the lock at 0x4f3c40", "a file lock", "a kernel lock (mutex)".
struct phrase lock_phrase(const char *detail);
