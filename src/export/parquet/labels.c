#include "export/parquet/labels.h"

#include <limits.h>

#include "base/folder.h"
#include "base/utf8.h"

static bool is_key(struct str key)
{
	for (size_t i = 0; i < key.length; i++)
		if (!is_word(key.data[i]))
			return false;
	return key.length && is_letter(key.data[0]); // Spark skips names that start with "_"
}

static bool is_utf8(struct str text)
{
	while (text.length)
		if (utf8_next(&text) == UTF8_INVALID)
			return false;
	return true;
}

// Only ASCII is escaped, since Spark decodes each %XX as a character of its own.
static void escape_value(struct buffer *out, struct str value)
{
	// Readers take these for null, unless they are spelt another way.
	bool looks_null =
		str_is_any_case(value, "null") || str_is(value, "__HIVE_DEFAULT_PARTITION__");

	for (size_t i = 0; i < value.length; i++) {
		char c = value.data[i];

		if ((is_word(c) || c == '-' || c == '.' || c & 0x80) && !(looks_null && i == 0))
			buffer_char(out, c);
		else
			buffer_format(out, "%%%02X", c);
	}
}

static struct error *add_label(struct labels *labels, const char *label)
{
	size_t start = labels->path.length + 1;
	struct str key, value;

	if (!str_cut(str_from(label), "=", &key, &value) || !value.length)
		return error_remedy(error_create(ERR_USAGE, "--label '%s' has no value", label),
				    "Write it as KEY=VALUE, such as host=web1.");
	if (!is_key(key))
		return error_remedy(
			error_create(ERR_USAGE, "--label '%s' has no usable key", label),
			"A key is a letter, and then letters, digits or underscores.");
	if (!is_utf8(value))
		return error_create(ERR_USAGE, "the value of --label %.*s is not UTF-8",
				    STR_ARGS(key));

	SCOPED_FREE char *name = str_dup(key);

	if (labels_have_key(labels, name))
		return error_create(ERR_USAGE, "--label %s is given twice", name);
	ARRAY_PUSH(labels->keys, key);
	buffer_format(&labels->path, "/%s=", name);
	escape_value(&labels->path, value);
	if (labels->path.length - start > NAME_MAX)
		return error_remedy(error_create(ERR_USAGE, "--label %s is too long", name),
				    "It becomes a folder's name, of at most %d bytes.", NAME_MAX);
	return NULL;
}

struct error *labels_init(struct labels *labels, const struct options *options)
{
	for (const char *label; (label = options_nth(options, "label", labels->keys.count));)
		TRY(add_label(labels, label));
	buffer_view(&labels->path);
	return NULL;
}

void labels_deinit(struct labels *labels)
{
	free(labels->keys.items);
	buffer_deinit(&labels->path);
}

bool labels_have_key(const struct labels *labels, const char *key)
{
	ARRAY_EACH(own, labels->keys)
		if (str_is_any_case(*own, key))
			return true;
	return false;
}

static void describe_key(struct buffer *out, struct str key)
{
	buffer_format(out, "%s--label %.*s=...", out->length ? " " : "", STR_ARGS(key));
}

// Describes the keys on the way to the first Parquet file below `path`. False if there is none.
static bool describe_first_partition(const char *path, struct buffer *keys)
{
	CLEANUP(folder_deinit) struct folder folder = {0};
	size_t length = keys->length;
	struct str key;

	// A folder that cannot be listed is reported when something is to be written there.
	error_destroy(folder_list(path, &folder));
	ARRAY_EACH(entry, folder.entries) {
		if (!entry->is_folder && str_ends(str_from(entry->name), ".parquet"))
			return true;
		if (!entry->is_folder || !str_cut(str_from(entry->name), "=", &key, NULL))
			continue;
		describe_key(keys, key);
		if (describe_first_partition(entry->path, keys))
			return true;
		keys->length = length;
	}
	return false;
}

struct error *labels_check_folder(const struct labels *labels, const char *folder)
{
	SCOPED_BUFFER struct buffer ours = {0};
	SCOPED_BUFFER struct buffer theirs = {0};

	ARRAY_EACH(key, labels->keys)
		describe_key(&ours, *key);
	if (!describe_first_partition(folder, &theirs) ||
	    str_equal(buffer_view(&ours), buffer_view(&theirs)))
		return NULL;
	return error_remedy(error_create(ERR_USAGE, "'%s' was written with %s", folder,
					 theirs.length ? theirs.data : "no --label"),
			    "Every export to one tree needs the same keys in the same order. Use "
			    "those, or another folder.");
}
