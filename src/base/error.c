#include "base/error.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

// Formats the arguments that follow `format` in the calling function.
#define FORMATTED(format)                                                                          \
	({                                                                                         \
		char *text_ = NULL;                                                                \
		va_list args_;                                                                     \
		va_start(args_, format);                                                           \
		int length_ = vasprintf(&text_, format, args_);                                    \
		va_end(args_);                                                                     \
		if (length_ < 0)                                                                   \
			out_of_memory();                                                           \
		text_;                                                                             \
	})

static struct error *error_assemble(enum error_code code, char *place, char *cause)
{
	struct error *err = NEW(struct error);

	err->code = code;
	err->place = place;
	err->cause = cause;
	return err;
}

struct error *error_create(enum error_code code, const char *format, ...)
{
	return error_assemble(code, NULL, FORMATTED(format));
}

void error_destroy(struct error *err)
{
	if (!err)
		return;
	free(err->file);
	free(err->place);
	free(err->cause);
	free(err->remedy);
	free(err);
}

struct error *error_at(uint64_t offset, const char *format, ...)
{
	return error_assemble(ERR_BAD_DATA, xformat("byte %" PRIu64, offset), FORMATTED(format));
}

struct error *error_at_line(uint64_t line, const char *format, ...)
{
	return error_assemble(ERR_BAD_DATA, xformat("line %" PRIu64, line), FORMATTED(format));
}

static const char *usual_remedy(int number)
{
	switch (number) {
	case ENOENT:
	case ENOTDIR:
		return "Check the path.";
	case EACCES:
	case EPERM:
		return "Check its owner and mode; a recording made with sudo belongs to root.";
	case ENOSPC:
	case EDQUOT:
	case EFBIG:
		return "Free some space, or write to another disk.";
	case EMFILE:
	case ENFILE:
		return "Raise the limit (ulimit -n), or read fewer traces at once (--jobs).";
	default:
		return NULL;
	}
}

struct error *error_system(int number, const char *file, const char *action)
{
	struct error *err = error_create(number == EPIPE ? ERR_CLOSED_PIPE : ERR_SYSTEM,
					 "cannot %s: %s", action, strerror(number));
	const char *remedy = usual_remedy(number);

	err->file = file ? xstrdup(file) : NULL;
	err->remedy = remedy ? xstrdup(remedy) : NULL;
	return err;
}

struct error *error_in_file(struct error *err, const char *file)
{
	if (err && !err->file)
		err->file = xstrdup(file);
	return err;
}

struct error *error_remedy(struct error *err, const char *format, ...)
{
	if (err && !err->remedy)
		err->remedy = FORMATTED(format);
	return err;
}

char *error_describe(const struct error *err)
{
	return xformat("%s%s%s%s%s", err->file ? err->file : "", err->file ? ": " : "",
		       err->place ? err->place : "", err->place ? ": " : "", err->cause);
}
