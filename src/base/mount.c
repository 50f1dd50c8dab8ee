#include "base/mount.h"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include "base/inflate.h"
#include "base/intern.h"
#include "base/limits.h"
#include "base/output.h"

enum { MOST_ENTRIES = 1 << 17, LONGEST_PATH = 1024 };

// Entry 0 is the mount itself, so 0 also ends a list.
struct entry {
	uint64_t offset, size;
	uint32_t first_child, next_sibling;
	bool is_file;
};

struct mount {
	struct mount *next;
	char *path, *damage;
	int fd;
	uint64_t size, packed_bytes;
	struct intern names; // each starts with a slash, but the empty one of entry 0
	ARRAY(struct entry) entries; // by id in `names`
	uint32_t current;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct mount *published;

struct error *mount_create(const char *path, uint64_t packed_bytes, struct mount **out)
{
	int fd;

	TRY(scratch_file_open(&fd));
	*out = NEW(struct mount);
	**out = (struct mount){.path = xstrdup(path), .fd = fd, .packed_bytes = packed_bytes};
	intern_id(&(*out)->names, STR(""));
	ARRAY_PUSH((*out)->entries, (struct entry){0});
	return NULL;
}

void mount_destroy(struct mount *mount)
{
	struct mount **link = &published;

	if (!mount)
		return;
	pthread_mutex_lock(&lock);
	while (*link && *link != mount)
		link = &(*link)->next;
	if (*link)
		*link = mount->next;
	pthread_mutex_unlock(&lock);
	close(mount->fd);
	intern_deinit(&mount->names);
	free(mount->entries.items);
	free(mount->path);
	free(mount->damage);
	free(mount);
}

// Appends the next part of a path that leads anywhere. False if there is none.
static bool take_part(struct str *rest, struct buffer *name)
{
	for (struct str part; str_split(rest, '/', &part);) {
		if (!part.length || str_is(part, ".") || str_is(part, ".."))
			continue;
		buffer_char(name, '/');
		buffer_str(name, part);
		return true;
	}
	return false;
}

struct error *mount_add_file(struct mount *mount, struct str name)
{
	SCOPED_BUFFER struct buffer path = {0};
	struct str rest = str_head(name, LONGEST_PATH);
	uint32_t id = 0;

	// A name with no part to it must not stand for the whole.
	for (int depth = 0; name.data && (take_part(&rest, &path) || !id); depth++) {
		uint32_t parent = id;

		if (!path.length)
			buffer_text(&path, "/unnamed");
		if (mount->entries.count == MOST_ENTRIES || depth == LIMIT_NESTING)
			return error_remedy(
				error_create(ERR_BAD_DATA,
					     "it has over %d files, or folders over %d deep, which "
					     "are the limits",
					     MOST_ENTRIES, LIMIT_NESTING),
				"If you trust it, unpack it first.");
		id = intern_id(&mount->names, buffer_view(&path));
		if (id < mount->entries.count)
			continue;
		ARRAY_PUSH(
			mount->entries,
			(struct entry){.next_sibling = mount->entries.items[parent].first_child});
		mount->entries.items[parent].first_child = id;
	}

	struct entry *entry = &mount->entries.items[mount->current = id];

	entry->is_file = true;
	entry->offset = mount->size;
	entry->size = 0;
	return NULL;
}

struct error *mount_write(struct mount *mount, const void *bytes, size_t count)
{
	mount->size += count;
	mount->entries.items[mount->current].size += count;
	TRY(expansion_check(mount->packed_bytes, mount->size));

	int failure = write_all(mount->fd, bytes, count);

	return failure ? scratch_file_error(failure) : NULL;
}

void mount_set_damage(struct mount *mount, const char *cause)
{
	if (cause && !mount->damage)
		mount->damage = xstrdup(cause);
}

const char *mount_damage(const struct mount *mount)
{
	return mount->damage;
}

void mount_publish(struct mount *mount)
{
	pthread_mutex_lock(&lock);
	mount->next = published;
	published = mount;
	pthread_mutex_unlock(&lock);
}

static bool open_entry(const struct mount *mount, uint32_t id, struct mounted_file *out)
{
	const struct entry *entry = &mount->entries.items[id];

	if (entry->is_file && out)
		*out = (struct mounted_file){fcntl(mount->fd, F_DUPFD_CLOEXEC, 3), entry->offset,
					     entry->size};
	return entry->is_file;
}

bool mount_open_whole(const struct mount *mount, struct mounted_file *out)
{
	return open_entry(mount, 0, out);
}

// With the lock held. The archive's own path remains the file's: its root is "runs.zip/".
static const struct mount *find(const char *path, uint32_t *id)
{
	for (const struct mount *mount = published; mount; mount = mount->next) {
		SCOPED_BUFFER struct buffer name = {0};
		struct str rest = str_from(path);

		if (!str_eat(&rest, mount->path) || !str_starts(rest, "/"))
			continue;
		while (take_part(&rest, &name))
			continue;
		if (intern_find(&mount->names, buffer_view(&name), id))
			return mount;
	}
	return NULL;
}

bool mounted_open(const char *path, struct mounted_file *out)
{
	uint32_t id;

	pthread_mutex_lock(&lock);

	const struct mount *mount = find(path, &id);
	bool is_file = mount && open_entry(mount, id, out);

	pthread_mutex_unlock(&lock);
	return is_file;
}

bool mounted_list(const char *path, struct folder *out)
{
	uint32_t id;

	pthread_mutex_lock(&lock);

	const struct mount *mount = find(path, &id);
	const struct entry *entries = mount ? mount->entries.items : NULL;
	bool is_folder = entries && !entries[id].is_file;

	for (id = is_folder && out ? entries[id].first_child : 0; id; id = entries[id].next_sibling)
		folder_add(out, path, str_basename(intern_text(&mount->names, id)).data,
			   !entries[id].is_file);
	pthread_mutex_unlock(&lock);
	return is_folder;
}
