// Errors as values. A function that can fail returns `struct error *`, NULL on success, and its
// caller owns the error. Each layer adds what it alone knows, so that the user reads
//
//	FILE: PLACE: CAUSE
//	  REMEDY
#pragma once

#include <stdint.h>

#include "base/memory.h"

enum error_code {
	ERR_BAD_DATA, // the input is not what it should be
	ERR_SYSTEM, // a system call failed
	ERR_NO_ANSWER, // the trace lacks what the question needs
	ERR_USAGE, // the command line is wrong
	ERR_CLOSED_PIPE, // whoever read our output has left, which is no failure
};

struct error {
	enum error_code code;
	char *file, *place, *remedy; // each may be NULL
	char *cause;
};

#define MUST_USE __attribute__((warn_unused_result))
#define NEW_ERROR __attribute__((returns_nonnull, warn_unused_result))

// Returns the error of `call`, if it has one, from the calling function.
#define TRY(call)                                                                                  \
	do {                                                                                       \
		struct error *try_error_ = (call);                                                 \
		if (UNLIKELY(try_error_))                                                          \
			return try_error_;                                                         \
	} while (0)

struct error *error_create(enum error_code code, const char *format, ...) PRINTF_LIKE(2, 3)
	NEW_ERROR;
void error_destroy(struct error *err);
DEFINE_SCOPED(error)

// ERR_BAD_DATA at a byte offset, or at a line counted from 1.
struct error *error_at(uint64_t offset, const char *format, ...) PRINTF_LIKE(2, 3) NEW_ERROR;
struct error *error_at_line(uint64_t line, const char *format, ...) PRINTF_LIKE(2, 3) NEW_ERROR;

// "cannot ACTION: reason", with the usual remedy for that errno. `file` may be NULL.
struct error *error_system(int number, const char *file, const char *action) NEW_ERROR;

// These two pass NULL through, and keep what an inner layer has already said.
struct error *error_in_file(struct error *err, const char *file) MUST_USE;
struct error *error_remedy(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3) MUST_USE;

// "FILE: PLACE: CAUSE", unescaped. The caller frees it.
char *error_describe(const struct error *err);
