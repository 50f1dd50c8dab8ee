#include "export/perfetto/path.h"

#include "causes/common/critical_path.h"
#include "causes/common/prose.h"

void path_track_prepare(struct context *context)
{
	critical_path_prepare(context->facts);
}

struct error *path_track_add(struct context *context, struct tracks *tracks)
{
	const struct task *root = critical_path_root(context->facts);
	struct coverage coverage = scheduler_coverage(context->model->trace);

	if (!root || !coverage.available || coverage.missing)
		return NULL;

	struct critical_path path;
	struct error *err = critical_path_find(context->facts, root, &path);
	const struct prose prose = {context->facts};
	SCOPED_BUFFER struct buffer name = {0};

	for (size_t i = 0; !err && i < path.steps.count; i++) {
		const struct path_step *step = &path.steps.items[i];

		name.length = 0;
		buffer_text(&name,
			    phrase_task(&prose, context->model->tasks.all.items[step->task]).text);
		buffer_text(&name, ": ");
		buffer_text(&name, causes[step->cause]->name);
		tracks_add(tracks,
			   &(struct slice){TOPIC_PATH, NULL, NO_ID, buffer_view(&name),
					   step->start_ns,
					   step->start_ns + path_step_ns(&path, step), UNKNOWN});
	}
	free(path.steps.items);
	return err;
}
