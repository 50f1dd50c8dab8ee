#include "symbols/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <unistd.h>

#include "base/memory.h"

#define FUNCTIONS(X)                                                                               \
	X(debuginfod_begin)                                                                        \
	X(debuginfod_end)                                                                          \
	X(debuginfod_find_debuginfo)                                                               \
	X(debuginfod_find_executable)

struct debuginfod {
#define X(name) __typeof__(name) *(name);
	FUNCTIONS(X)
#undef X
	debuginfod_client *client;
	int failure;
};

static bool load(struct debuginfod *self)
{
	void *library = dlopen("libdebuginfod.so.1", RTLD_NOW);

#define X(name)                                                                                    \
	if (!library || !(self->name = (__typeof__(self->name))dlsym(library, #name)))             \
		return false;
	FUNCTIONS(X)
#undef X
	return true;
}

struct error *debuginfod_create(struct debuginfod **out)
{
	SCOPED_FREE struct debuginfod *self = NEW(struct debuginfod);

	if (!str_trim(str_from(getenv(DEBUGINFOD_URLS_ENV_VAR))).length)
		return error_remedy(error_create(ERR_USAGE, "--debuginfod has no server to ask"),
				    "Put the servers' addresses in $" DEBUGINFOD_URLS_ENV_VAR ".");
	if (!load(self))
		return error_remedy(
			error_create(ERR_SYSTEM, "--debuginfod needs libdebuginfod: %s", dlerror()),
			"Install libdebuginfod1, or elfutils-debuginfod-client.");
	if (!(self->client = self->debuginfod_begin()))
		out_of_memory();
	*out = TAKE(self);
	return NULL;
}

void debuginfod_destroy(struct debuginfod *self)
{
	if (self)
		self->debuginfod_end(self->client);
	free(self);
}

char *debuginfod_fetch(struct debuginfod *self, struct str build_id, enum debuginfod_file file)
{
	char *path = NULL;

	// A length of 0 would mean that the id is text. A server that hangs is waited for only
	// once.
	if (!build_id.length || self->failure == ETIME)
		return NULL;

	int fd = (file == DEBUGINFOD_DEBUG_FILE ? self->debuginfod_find_debuginfo
						: self->debuginfod_find_executable)(
		self->client, (const unsigned char *)build_id.data, (int)build_id.length, &path);

	if (fd >= 0)
		close(fd);
	else if (fd != -ENOENT && !self->failure)
		self->failure = -fd;
	return fd >= 0 ? path : NULL;
}

int debuginfod_failure(const struct debuginfod *self)
{
	return self ? self->failure : 0;
}
