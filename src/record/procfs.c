#include "record/procfs.h"

#include <dirent.h>
#include <sys/stat.h>

#include "base/number.h"

static void list_ids(char *owned_path, id_list *out)
{
	SCOPED_FREE char *path = owned_path;
	DIR *folder = opendir(path);
	uint64_t id;

	out->count = 0;
	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));)
		if (str_to_uint(str_from(entry->d_name), &id) && id && id <= INT32_MAX)
			ARRAY_PUSH(*out, (int32_t)id);
	closedir(folder);
}

void procfs_processes(const char *root, id_list *out)
{
	list_ids(xformat("%s/proc", root ? root : ""), out);
}

void procfs_threads(const char *root, int32_t pid, id_list *out)
{
	list_ids(xformat("%s/proc/%d/task", root ? root : "", pid), out);
}

bool stat_line_parse(struct str text, struct stat_line *line)
{
	if (!str_cut(text, " (", &line->tid, &text))
		return false;

	const char *close = memrchr(text.data, ')', text.length);

	if (!close)
		return false;
	line->name = str_head(text, (size_t)(close - text.data));
	text = str_skip(text, line->name.length + 1);
	for (size_t field = STAT_STATE; field < STAT_FIELDS; field++)
		line->fields[field] = str_next_word(&text);
	return line->fields[STAT_PROCESSOR].length > 0;
}

int64_t procfs_int(struct str text)
{
	int64_t number = 0;

	return str_to_int(str_trim(text), &number) ? number : UNKNOWN;
}

int64_t stat_line_int(const struct stat_line *line, int field)
{
	return procfs_int(line->fields[field]);
}

struct str procfs_value(struct str text, const char *label)
{
	for (struct str line; str_split(&text, '\n', &line);)
		if (str_is(str_next_word(&line), label))
			return str_next_word(&line);
	return STR_UNKNOWN;
}

bool procfs_in_pid_namespace(void)
{
	const ino_t first_namespace = 0xeffffffc; // the kernel's PROC_PID_INIT_INO
	struct stat namespace;

	return !stat("/proc/self/ns/pid", &namespace) && namespace.st_ino != first_namespace;
}
