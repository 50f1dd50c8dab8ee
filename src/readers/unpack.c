// Finds the trace in an archive.
#include <errno.h>
#include <sys/stat.h>

#include "base/archive.h"
#include "readers/readers.h"

enum { MOST_LAYERS = 6, MOST_LISTED = 20, LIKELY_TRACE = 40 };

struct search {
	const struct reader *of_folder; // the reader that takes the whole folder, or NULL
	ARRAY(char *) traces;
	char *only_file;
	size_t files;
};

static void search_deinit(struct search *search)
{
	ARRAY_EACH(path, search->traces)
		free(*path);
	free(search->traces.items);
	free(search->only_file);
}

static struct error *consider_file(struct search *search, const char *path)
{
	SCOPED(input) struct input *input = NULL;
	struct str head;

	TRY(input_open_regular(path, true, &input));
	TRY(input_head(input, &head));

	const struct reader *reader = reader_choose(input, head, LIKELY_TRACE);

	if (archive_detect(head) || (reader && reader != search->of_folder))
		ARRAY_PUSH(search->traces, xstrdup(path));
	if (!search->files++)
		search->only_file = xstrdup(path);
	return NULL;
}

static struct error *search_folder(struct search *search, const char *path)
{
	const struct reader *outer = search->of_folder;
	CLEANUP(folder_deinit) struct folder folder = {0};
	SCOPED(input) struct input *input = NULL;

	TRY(input_open(path, &input));
	TRY(folder_list(path, &folder));

	// A folder that holds only another is no choice of its own.
	bool is_wrapper = folder.entries.count == 1 && folder.entries.items->is_folder;
	const struct reader *reader = is_wrapper ? NULL : reader_choose(input, STR(""), 1);

	if (reader && reader != outer) {
		search->of_folder = reader;
		ARRAY_PUSH(search->traces, xstrdup(path));
	}
	ARRAY_EACH(entry, folder.entries)
		TRY(entry->is_folder ? search_folder(search, entry->path)
				     : consider_file(search, entry->path));
	search->of_folder = outer;
	return NULL;
}

static struct error *ask_for_choice(const struct search *search)
{
	SCOPED_BUFFER struct buffer list = {0};

	for (size_t i = 0; i < MIN(search->traces.count, MOST_LISTED); i++) {
		buffer_text(&list, "\n  ");
		for (const char *c = search->traces.items[i]; *c; c++)
			buffer_char(&list, *c == '\n' ? (char)'?' : *c);
	}
	if (search->traces.count > MOST_LISTED)
		buffer_format(&list, "\n  and %zu more", search->traces.count - MOST_LISTED);
	return error_remedy(error_create(ERR_BAD_DATA, "it holds %zu traces", search->traces.count),
			    "Give one of these as the trace:%s", buffer_view(&list).data);
}

// The one trace in a mounted folder.
static struct error *choose(const char *folder, const struct mount *mount, char **out)
{
	CLEANUP(search_deinit) struct search search = {0};

	TRY(search_folder(&search, folder));
	if (search.traces.count > 1)
		return ask_for_choice(&search);
	if (search.traces.count || (search.files == 1 && !mount_damage(mount))) {
		*out = xstrdup(search.traces.count ? search.traces.items[0] : search.only_file);
		return NULL;
	}
	if (mount_damage(mount))
		return error_remedy(error_create(ERR_BAD_DATA, "%s", mount_damage(mount)),
				    "Copy the file again.");
	return error_remedy(error_create(ERR_BAD_DATA,
					 "none of its %zu files is a trace of a known format",
					 search.files),
			    "`coresift info ARCHIVE/FILE` says why one is not.");
}

// Of a path that leads into an archive, the part that names the archive. Otherwise all of it.
static char *outer_file(const char *path, bool is_mounted)
{
	char *outer = xstrdup(path), *slash;
	struct stat status;

	while (is_mounted ? !mounted_open(outer, NULL) : stat(outer, &status) && errno == ENOTDIR) {
		if (!(slash = strrchr(outer, '/'))) {
			free(outer);
			return xstrdup(path);
		}
		*slash = '\0';
	}
	return outer;
}

// Replaces `*input` with what it holds: with the way to `wanted`, or else with its one trace.
static struct error *open_layer(struct input **input, const char *wanted, uint64_t packed_bytes)
{
	const char *path = input_path(*input);
	SCOPED(mount) struct mount *mount = NULL;
	SCOPED_FREE char *inner = NULL, *root = xformat("%s/", path);
	struct input *opened;

	TRY(mount_create(path, packed_bytes, &mount));
	TRY(archive_unpack(*input, mount));
	if (!mount_open_whole(mount, NULL)) {
		mount_publish(mount);
		if (!str_starts(str_from(wanted), root))
			TRY(choose(root, mount, &inner));
		else if (mounted_list(wanted, NULL))
			TRY(choose(wanted, mount, &inner));
		else if (!mounted_open(inner = outer_file(wanted, true), NULL))
			return error_remedy(error_create(ERR_BAD_DATA, "it holds no '%s'",
							 wanted + strlen(root)),
					    "Give the archive alone for a list of its traces.");
	}
	TRY(input_open_mounted(TAKE(mount), inner ? inner : path, &opened));
	input_destroy(*input);
	*input = opened;
	return NULL;
}

struct error *trace_input_open(const char *path, struct input **out)
{
	SCOPED_FREE char *outer =
		mounted_open(path, NULL) ? xstrdup(path) : outer_file(path, false);
	SCOPED(input) struct input *input = NULL;
	uint64_t packed_bytes = 0;
	struct str head;

	TRY(input_open(outer, &input));
	for (int layer = 0;; layer++) {
		TRY(input_head(input, &head));
		// The limit on expansion holds for all layers together, gzip and zstd among them.
		if (!archive_detect(head) &&
		    (!layer || input_is_folder(input) || input_is_seekable(input)))
			break;
		if (layer == MOST_LAYERS)
			return error_in_file(
				error_create(ERR_BAD_DATA,
					     "it is packed over %d times, which is the limit",
					     MOST_LAYERS),
				input_name(input));
		if (!layer)
			TRY(input_measure(input, &packed_bytes));

		struct error *err = open_layer(&input, path, packed_bytes);

		TRY(error_in_file(err, input_name(input)));
	}
	if (strlen(input_path(input)) < strlen(path) && !input_is_folder(input))
		return error_system(ENOTDIR, path, "open");
	*out = TAKE(input);
	return NULL;
}
