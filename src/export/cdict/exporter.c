#include "export/exporter.h"

#include "base/output.h"
#include "export/cdict/capture.h"

static struct error *run(struct job job, const char *path, struct result *result)
{
	SCOPED(output) struct output *output = NULL;

	TRY(output_create(path, &output));
	job.analyses = (const struct analysis *const[]){&cdict_capture, NULL};
	job.argument = &(struct cdict_request){&output->buffer};
	TRY(engine_run(&job, result));
	return output_commit(output);
}

const struct exporter cdict_exporter = {.name = "cdict", .run = run};
