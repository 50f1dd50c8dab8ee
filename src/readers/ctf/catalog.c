#include "readers/ctf/catalog.h"

#include "base/folder.h"
#include "base/limits.h"
#include "readers/ctf/metadata.h"

// LTTng's deepest layout, of a relayed and rotated session, has nine levels.
enum { MAX_DEPTH = 16, MAX_PROBED_FOLDERS = 10000 };

#define METADATA "metadata"

void ctf_catalog_deinit(struct ctf_catalog *catalog)
{
	for (size_t i = 0; i < catalog->schemas.count; i++) {
		if (catalog->schemas.items[i])
			ctf_schema_deinit(catalog->schemas.items[i]);
		free(catalog->schemas.items[i]);
	}
	free(catalog->schemas.items);
	free(catalog->files.items);
	intern_deinit(&catalog->texts);
	error_destroy(catalog->failure);
}

// Any file called `metadata` in the folder that was given is taken for ours, so that a damaged one
// gets a message of its own. Further down, it must look like it.
static bool is_trace(const char *folder, unsigned depth)
{
	if (!folder_has_file(folder, METADATA))
		return false;

	SCOPED_FREE char *path = xformat("%s/" METADATA, folder);
	SCOPED(input) struct input *input = NULL;
	SCOPED(error) struct error *err = input_open_regular(path, true, &input);
	struct str head;

	if (!err)
		err = input_head(input, &head);
	return !depth || err || !head.length || ctf_metadata_detect(head);
}

static bool has_trace(const char *path, unsigned depth, size_t *probed)
{
	CLEANUP(folder_deinit) struct folder folder = {0};

	if (is_trace(path, depth))
		return true;
	if (depth == MAX_DEPTH || ++*probed > MAX_PROBED_FOLDERS)
		return false;
	error_destroy(folder_list(path, &folder));
	ARRAY_EACH(entry, folder.entries)
		if (entry->is_folder && has_trace(entry->path, depth + 1, probed))
			return true;
	return false;
}

bool ctf_folder_has_trace(const char *path)
{
	return has_trace(path, 0, &(size_t){0});
}

static struct error *read_text(const char *path, struct buffer *text)
{
	SCOPED(input) struct input *input = NULL;
	SCOPED_BUFFER struct buffer file = {0};

	TRY(input_open_regular(path, true, &input));
	TRY(input_read_all(input, LIMIT_METADATA_BYTES, &file));
	return ctf_metadata_unwrap(buffer_view(&file), text);
}

// `*out` is NULL for a text that has failed before.
static struct error *load_schema(struct ctf_catalog *catalog, const char *path,
				 struct ctf_schema **out)
{
	SCOPED_BUFFER struct buffer text = {0};
	uint32_t id;

	TRY(read_text(path, &text));
	if (intern_find(&catalog->texts, buffer_view(&text), &id)) {
		*out = catalog->schemas.items[id];
		return NULL;
	}
	catalog->text_bytes += text.length;
	if (catalog->text_bytes > LIMIT_METADATA_BYTES)
		return error_create(ERR_BAD_DATA, "the traces' metadata is over the limit of %d MB",
				    LIMIT_METADATA_BYTES >> 20);
	id = intern_id(&catalog->texts, buffer_view(&text));
	ARRAY_PUSH(catalog->schemas, NULL);

	struct ctf_schema *schema = NEW(struct ctf_schema);

	schema->budget = &catalog->budget;

	struct error *err = ctf_metadata_parse(intern_text(&catalog->texts, id), schema);

	if (err) {
		ctf_schema_deinit(schema);
		free(schema);
		return err;
	}
	*out = catalog->schemas.items[id] = schema;
	return NULL;
}

static void note_failure(struct ctf_catalog *catalog, struct trace *trace, struct error *err)
{
	SCOPED_FREE char *text = error_describe(err);

	trace_note(trace, ANOMALY_BAD_METADATA, 1, "%s", text);
	if (catalog->failure)
		error_destroy(err);
	else
		catalog->failure = err;
}

// `root_length` is how much of each path messages leave out.
static void add_trace(struct ctf_catalog *catalog, struct trace *trace, struct folder *folder,
		      const char *metadata_path, size_t root_length)
{
	struct str metadata_name = str_basename(str_from(metadata_path));
	struct ctf_schema *schema = NULL;
	struct error *err =
		error_in_file(load_schema(catalog, metadata_path, &schema), metadata_path);

	if (err)
		note_failure(catalog, trace,
			     error_remedy(err, "No event can be read without its metadata. If the "
					       "trace was copied, copy this file again."));
	else if (!schema)
		trace_count(trace, ANOMALY_BAD_METADATA, 1);
	if (!schema)
		return;
	if (schema->cut_short.data)
		trace_note(trace, ANOMALY_TRUNCATED, 1, "%s ends inside a declaration, at %s",
			   metadata_path, schema->cut_short.data);
	ARRAY_EACH(entry, folder->entries) {
		if (entry->is_folder || !strcmp(entry->name, METADATA) ||
		    str_is(metadata_name, entry->name))
			continue;

		const char *path = arena_copy(&trace->arena, str_from(entry->path)).data;

		ARRAY_PUSH(
			catalog->files,
			(struct ctf_file){.path = path,
					  .name = path + root_length + (path[root_length] == '/'),
					  .schema = schema,
					  .folder = catalog->traces,
					  .rank = (uint32_t)catalog->files.count});
	}
	catalog->traces++;
}

static void walk(struct ctf_catalog *catalog, struct trace *trace, const char *path, unsigned depth)
{
	CLEANUP(folder_deinit) struct folder folder = {0};
	struct error *err = folder_list(path, &folder);

	if (err) {
		note_failure(catalog, trace, err);
		return;
	}
	if (is_trace(path, depth)) {
		SCOPED_FREE char *metadata_path =
			xformat("%s%s" METADATA, path, str_ends(str_from(path), "/") ? "" : "/");

		add_trace(catalog, trace, &folder, metadata_path, strlen(input_path(trace->input)));
	}
	ARRAY_EACH(entry, folder.entries)
		if (entry->is_folder && depth < MAX_DEPTH)
			walk(catalog, trace, entry->path, depth + 1);
}

static struct error *add_by_metadata(struct ctf_catalog *catalog, struct trace *trace)
{
	struct str path = str_from(input_path(trace->input)), name = str_basename(path), head;
	SCOPED_FREE char *parent = name.length < path.length
					   ? str_dup(str_head(path, path.length - name.length))
					   : xstrdup("./");
	CLEANUP(folder_deinit) struct folder folder = {0};

	TRY(input_head(trace->input, &head));
	if (!ctf_metadata_detect(head) || str_is(path, "-") || str_starts(path, "/dev/") ||
	    !folder_has_file(parent, name.data))
		return error_remedy(
			error_create(ERR_BAD_DATA, "it is only one file of a CTF trace"),
			"Give the folder that holds `metadata` and the streams.");
	TRY(folder_list(parent, &folder));
	add_trace(catalog, trace, &folder, path.data, strlen(parent));
	return NULL;
}

struct error *ctf_catalog_fill(struct ctf_catalog *catalog, struct trace *trace)
{
	catalog->budget = CTF_FULL_BUDGET;
	if (input_is_folder(trace->input))
		walk(catalog, trace, input_path(trace->input), 0);
	else
		TRY(add_by_metadata(catalog, trace));
	if (catalog->traces)
		return NULL;
	return catalog->failure ? TAKE(catalog->failure)
				: error_create(ERR_BAD_DATA, "this folder holds no CTF trace");
}
