#include "compat/common/files.h"

#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/limits.h"
#include "base/lines.h"

char *path_join(const char *folder, const char *name)
{
	return xformat("%s%s%s", folder, !*folder || str_ends(str_from(folder), "/") ? "" : "/",
		       name);
}

char *path_folder(const char *path)
{
	SCOPED_FREE char *copy = xstrdup(path);

	return xstrdup(dirname(copy));
}

bool path_exists(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0;
}

bool path_is_folder(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

void safe_file_name(struct buffer *name, size_t start)
{
	for (size_t i = start; i < name->length; i++)
		if (name->data[i] == '/' || (unsigned char)name->data[i] < ' ')
			name->data[i] = '_';
}

static struct error *take_lines(struct lines *lines, struct error *(*take)(void *, struct str),
				void *self)
{
	for (size_t bytes = 0; bytes < LIMIT_METADATA_BYTES;) {
		struct str line;

		TRY(lines_next(lines, &line));
		if (!line.data)
			return NULL;
		bytes += line.length + 1;

		struct error *err = take(self, line);

		if (err && !err->place)
			err->place = xformat("line %" PRIu64, lines->number);
		TRY(err);
	}
	return error_create(ERR_BAD_DATA, "it is too large for a file of settings");
}

struct error *config_read(const char *path, struct error *(*take)(void *self, struct str line),
			  void *self)
{
	SCOPED(input) struct input *input = NULL;
	CLEANUP(lines_deinit) struct lines lines = {0};

	TRY(input_open_regular(path, true, &input));
	lines_init(&lines, input);
	return error_in_file(take_lines(&lines, take, self), path);
}

// Text copied from a web page has no-break spaces.
static struct str trim_setting(struct str text)
{
	static const char no_break[] = "\xc2\xa0";

	for (text = str_trim(text);; text = str_trim(text)) {
		if (str_ends(text, no_break))
			text.length -= strlen(no_break);
		else if (!str_eat(&text, no_break))
			return text;
	}
}

static struct str unquoted(struct str text)
{
	bool is_quoted = text.length >= 2 && (text.data[0] == '"' || text.data[0] == '\'') &&
			 text.data[text.length - 1] == text.data[0];

	return is_quoted ? (struct str){text.data + 1, text.length - 2} : text;
}

bool config_split(struct str line, struct str *key, struct str *value)
{
	for (size_t at = 0; at < line.length; at++) {
		if (line.data[at] != '=' && line.data[at] != ':')
			continue;
		*key = trim_setting(str_head(line, at));
		*value = unquoted(trim_setting(str_skip(line, at + 1)));
		return true;
	}
	return false;
}

struct error *output_create_inside(const char *path, struct output **out)
{
	struct stat status;

	if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode) && unlink(path) != 0)
		return error_system(errno, path, "replace");
	return output_create(path, out);
}
