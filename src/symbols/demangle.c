#include "symbols/demangle.h"

#include <setjmp.h>

// libiberty declares allocators with the names of ours. The demanglers do not use them.
#define HAVE_DECL_BASENAME 1
#define xcalloc iberty_xcalloc
#define xrealloc iberty_xrealloc
#define xstrdup iberty_xstrdup
#include <demangle.h>

// Back references let a short name expand without bound.
enum { LONGEST_NAME = 16 << 10 };

typedef int demangler(const char *name, int options, demangle_callbackref put, void *context);

struct expansion {
	struct buffer *text;
	jmp_buf too_long;
};

static void put_piece(const char *piece, size_t length, void *context)
{
	struct expansion *expansion = context;

	// The demanglers cannot be told to stop, but keep their state on the stack.
	if (expansion->text->length + length > LONGEST_NAME)
		longjmp(expansion->too_long, 1);
	buffer_write(expansion->text, piece, length);
}

static bool expand(demangler *run, const char *name, int options, struct buffer *text)
{
	struct expansion expansion = {.text = text};

	text->length = 0;
	if (setjmp(expansion.too_long))
		return false;
	return run(name, options, put_piece, &expansion) && text->length;
}

struct str demangle(const char *name, bool with_parameters, struct buffer *scratch)
{
	int options = with_parameters ? DMGL_PARAMS | DMGL_ANSI : DMGL_NO_OPTS;
	struct str raw = str_from(name);

	if ((!str_starts(raw, "_Z") && !str_starts(raw, "_R")) || raw.length > LONGEST_NAME)
		return raw;
	// Rust's older scheme is also valid C++, so it is tried first.
	if (expand(rust_demangle_callback, name, options, scratch) ||
	    expand(cplus_demangle_v3_callback, name, options, scratch))
		return buffer_view(scratch);
	return raw;
}
