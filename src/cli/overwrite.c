#include "cli/overwrite.h"

#include <elf.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/archive.h"
#include "readers/readers.h"

static const char BINARY[] = "binary";

static bool is_unreadable_file(const char *path)
{
	struct stat status;

	return !stat(path, &status) && S_ISREG(status.st_mode) && status.st_size &&
	       access(path, R_OK);
}

// What must not be lost, in words; or NULL.
static const char *what_is_at_stake(const char *path, const char *format)
{
	SCOPED(input) struct input *input = NULL;
	SCOPED(error) struct error *err = input_open_to_replace(path, &input);
	struct str head;

	if (!err)
		err = input_head(input, &head);
	// A recording made with sudo cannot be read, but can be replaced.
	if (err)
		return is_unreadable_file(path) ? "file that cannot be read, and may be a recording"
						: NULL;
	if (str_starts(head, ELFMAG))
		return BINARY;
	if (archive_detect(head))
		return "packed file, which may hold a recording";

	const struct reader *reader = reader_choose(input, head, 1);

	return reader && !str_is(str_from(format), reader->name) ? "recording" : NULL;
}

struct error *overwrite_check(const char *path, const char *format)
{
	const char *what = path && strcmp(path, "-") != 0 ? what_is_at_stake(path, format) : NULL;

	if (!what)
		return NULL;
	return error_remedy(
		error_create(ERR_USAGE, "writing '%s' would overwrite a %s", path, what),
		"Choose another name for the output, or delete that file first.");
}

struct error *overwrite_check_for_recording(const char *path)
{
	return what_is_at_stake(path, NULL) == BINARY ? overwrite_check(path, NULL) : NULL;
}
