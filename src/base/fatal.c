#include "base/fatal.h"

#include <errno.h>
#include <unistd.h>

#include "base/buffer.h"

_Noreturn void fatal(const char *cause, const char *remedy)
{
	const char *const parts[] = {"coresift: error: ", cause, "\n  ", remedy, "\n"};

	for (size_t i = 0; i < COUNT_OF(parts); i++)
		write_all(STDERR_FILENO, parts[i], strlen(parts[i]));
	_exit(1);
}

void fatal_if_exhausted(int number)
{
	if (number == ENOMEM)
		out_of_memory();
	if (number == EMFILE || number == ENFILE)
		fatal("too many open files",
		      "Raise the limit (ulimit -n), or read fewer traces at once (--jobs).");
}
