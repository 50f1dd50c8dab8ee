#include "support/fuzz.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "engine/engine.h"
#include "render/render.h"

struct fuzz_file fuzz_file_open(const void *data, size_t size)
{
	struct fuzz_file file = {.fd = memfd_create("fuzz", MFD_CLOEXEC)};

	if (file.fd < 0 || write_all(file.fd, data, size))
		abort();
	snprintf(file.path, sizeof(file.path), "/proc/self/fd/%d", file.fd);
	return file;
}

void fuzz_file_close(struct fuzz_file *file)
{
	close(file->fd);
}

static void render_all(const struct result *result)
{
	for (const struct output_format *const *format = output_formats; *format; format++) {
		SCOPED_BUFFER struct buffer out = {0};
		CLEANUP(renderer_deinit) struct renderer renderer;

		renderer_init(&renderer,
			      &(struct presentation){.format = *format, .top = 30, .width = 80},
			      &out);
		error_destroy(renderer_write(&renderer, result));
	}
}

void fuzz_analyse_path(const char *path, const struct options *options)
{
	CLEANUP(result_deinit) struct result result = {0};
	struct job job = {.path = path, .options = options, .analyses = analyses, .lenient = true};
	SCOPED(error) struct error *err = engine_run(&job, &result);

	if (!err)
		render_all(&result);
}

void fuzz_analyse(const void *data, size_t size)
{
	CLEANUP(fuzz_file_close) struct fuzz_file file = fuzz_file_open(data, size);

	fuzz_analyse_path(file.path, NULL);
}
