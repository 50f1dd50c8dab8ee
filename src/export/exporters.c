#include "base/output.h"
#include "export/exporter.h"

#define EXPORTER(name) extern const struct exporter name##_exporter;
#include "exporters.inc"
#undef EXPORTER

const struct exporter *const exporters[] = {
#define EXPORTER(name) &name##_exporter,
#include "exporters.inc"
#undef EXPORTER
	NULL,
};

const struct exporter *exporter_find(const char *name)
{
	const struct exporter *const *exporter = exporters;

	while (*exporter && strcmp((*exporter)->name, name) != 0)
		exporter++;
	return *exporter;
}

struct error *exporter_write_file(const struct analysis *capture, struct job job, const char *path,
				  struct result *result)
{
	SCOPED(output) struct output *output = NULL;

	TRY(output_create(path, &output));
	job.analyses = (const struct analysis *const[]){capture, NULL};
	job.argument = &output->buffer;
	TRY(engine_run(&job, result));
	return output_commit(output);
}
