#include "engine/compared.h"

#include <sys/stat.h>

#include "model/subject.h"

const struct analysis **compared_analyses(void)
{
	ARRAY(const struct analysis *) chosen = {0};

	for (const struct analysis *const *analysis = analyses; *analysis; analysis++) {
		const struct table_spec *const *table = (*analysis)->tables;

		while (*table && !(*table)->comparison)
			table++;
		if (*table)
			ARRAY_PUSH(chosen, *analysis);
	}
	ARRAY_PUSH(chosen, NULL);
	return chosen.items;
}

static int64_t start_of(const struct model *model, const struct task *task)
{
	return task->forked_ns == UNKNOWN ? model->trace->first_ns
					  : MAX(task->forked_ns, model->trace->first_ns);
}

static int64_t end_of(const struct model *model, const struct task *task)
{
	return task->leave == LEAVE_DEAD ? task->since_ns : model->trace->last_ns;
}

static bool has_ended(const struct task *task)
{
	return task->exited || task->leave == LEAVE_DEAD;
}

static double observed_life_ns(const struct model *model, const struct task *task)
{
	double life_ns = 0;

	if (task->forked_ns != UNKNOWN)
		return (double)end_of(model, task) - (double)task->forked_ns;
	for (size_t state = 0; state < TASK_STATE_COUNT; state++)
		life_ns += (double)task->spent_ns[state];
	return life_ns;
}

static bool is_started_by_recorder(const struct model *model, const struct task *task)
{
	return task->parent && task_is_recorder(model, task->parent);
}

// Many traces do not say what they were recorded for. But that of a job has a task that lives for
// nearly all of it and ends in it; for half of it is enough, if the recorder started that task.
static const struct task *infer_job(const struct model *model)
{
	double length_ns = (double)model->trace->last_ns - (double)model->trace->first_ns;
	const struct task *job = NULL;
	double longest_ns = 0;

	ARRAY_EACH(each, model->tasks.all) {
		const struct task *task = *each;
		double life_ns = has_ended(task) ? observed_life_ns(model, task) : 0;

		if (life_ns <= length_ns / 2 || task_is_kernel_thread(task) ||
		    task_is_recorder(model, task) || task_only_waits(model, task))
			continue;
		if (is_started_by_recorder(model, task))
			return task;
		if (life_ns >= 0.8 * length_ns && life_ns > longest_ns) {
			job = task;
			longest_ns = life_ns;
		}
	}
	// Under a command such as `sleep`, the others came and went by chance.
	return model->command ? NULL : job;
}

static void list_recorders(const struct context *context, struct result *result)
{
	CLEANUP(intern_deinit) struct intern names = {0};

	ARRAY_EACH(task, context->model->tasks.all)
		if (task_is_recorder(context->model, *task) &&
		    filter_has_task(context->filter, *task))
			intern_id(&names, naming_label(context->naming, *task));
	ARRAY_EACH(name, names.texts)
		ARRAY_PUSH(result->recorders, arena_copy(&result->arena, *name));
}

// A recorder stops when the command that it started does, even if the trace misses that exit.
void compared_describe_subject(const struct context *context, struct result *result)
{
	const struct model *model = context->model;
	const struct task *job = model->subject;

	if (context->naming->by_name)
		list_recorders(context, result);
	if (job)
		result->subject = (struct result_subject){
			.name = arena_copy(&result->arena, naming_label(context->naming, job)),
			.pid = job->tid};
	if (model->trace->first_ns == UNKNOWN)
		return;
	if (!job)
		job = infer_job(model);
	if (!job || !(job == model->command || has_ended(job)) ||
	    context->filter->to_ns < end_of(model, job))
		return;
	if (is_started_by_recorder(model, job))
		result->subject.pid = job->tid;
	result->subject.is_whole_job = true;
	result->subject.name = arena_copy(&result->arena, naming_label(context->naming, job));
	result->subject.wall_ns =
		filter_clip(context->filter, start_of(model, job), end_of(model, job));
}

static bool can_be_read_again(const char *path)
{
	struct stat status;

	return strcmp(path, "-") != 0 && !stat(path, &status) &&
	       (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode));
}

// Tasks that the user chose need not be the subject's.
static bool chooses_tasks(const struct options *options)
{
	return options_has(options, "task") || options_has(options, "tree") ||
	       options_has(options, "cgroup");
}

struct error *compared_read_subject(const struct job *job, struct result *result)
{
	if (!result->subject.pid || chooses_tasks(job->options) ||
	    result->lacks & EVIDENCE_ALL_TASKS)
		return NULL;
	if (!can_be_read_again(job->path)) {
		result_note(result,
			    "a pipe cannot be read twice, so the whole machine is compared, and "
			    "not only %.*s",
			    STR_ARGS(result->subject.name));
		return NULL;
	}

	SCOPED_FREE char *pid = xformat("%d", result->subject.pid);
	CLEANUP(options_deinit) struct options options = {0};
	struct job narrowed = *job;

	ARRAY_EACH(option, job->options->given)
		options_set(&options, option->spec, option->value);
	options_set(&options, option_spec_find(filter_options, STR("tree")), pid);
	narrowed.options = &options;
	narrowed.narrows_to_subject = false;
	result->of_subject = NEW(struct result);
	return engine_run(&narrowed, result->of_subject);
}
