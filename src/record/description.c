#include "record/description.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/limits.h"
#include "record/perf_file.h"
#include "record/stack_symbols.h"

void description_deinit(struct description *self)
{
	machine_deinit(&self->machine);
	arena_deinit(&self->arena);
}

struct error *description_gather(struct description *self, struct inventory *inventory,
				 const char *path, bool has_addresses)
{
	struct machine *machine = &self->machine;

	inventory_describe(inventory, machine, &self->arena);
	machine->in_pid_namespace = procfs_in_pid_namespace();
	if (machine->in_pid_namespace) {
		machine->subject_pid = machine->recorder_pid = machine->perf_pid = UNKNOWN;
		// With --sysroot they are the host's.
		if (!inventory->root)
			machine->tasks.count = 0;
	}
	return has_addresses ? stack_symbols_collect(path, machine, &self->arena,
						     &self->without_frame_pointers)
			     : NULL;
}

void description_encode(struct description *self, const struct vm_threads *threads,
			struct buffer *out)
{
	self->machine.vm_threads.count = 0;
	vm_threads_describe(threads, &self->machine, &self->arena);
	machine_encode(&self->machine, out);
}

static struct error *put_feature(struct description *self, const struct vm_threads *threads,
				 struct perf_file *file, const char *path)
{
	struct buffer *feature = &file->features[FEATURE_MACHINE];

	if (!perf_file_load(file) || !file->is_finished)
		return error_in_file(error_create(ERR_BAD_DATA, "it is no whole perf.data"), path);
	feature->length = 0;
	description_encode(self, threads, feature);
	// The limit is for all the features together.
	if (feature->length > LIMIT_METADATA_BYTES / 4 * 3)
		return error_create(ERR_SYSTEM, "it would be past the limit of %d MB",
				    LIMIT_METADATA_BYTES / 4 * 3 >> 20);

	int failure = perf_file_save(file);

	return failure ? error_system(failure, path, "write") : NULL;
}

struct error *description_store(struct description *self, const struct vm_threads *threads,
				const char *path)
{
	CLEANUP(perf_file_deinit)
	struct perf_file file = {open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK),
				 (uint64_t)self->max_bytes};

	if (file.fd < 0)
		return error_system(errno, path, "open");

	struct error *err = put_feature(self, threads, &file, path);

	close(file.fd);
	return err;
}
