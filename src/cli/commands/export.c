// `export`: checks the command line, and hands over to one of src/export.
#include <unistd.h>

#include "cli/console.h"
#include "cli/tables.h"
#include "export/exporter.h"
#include "exporter_choices.h"

static void show_progress(void *progress, double fraction, int64_t events)
{
	progress_update(progress, fraction, events);
}

static struct error *run(struct invocation *call)
{
	const char *format = options_text(&call->options, "as");
	const char *path = options_text(&call->options, "output");
	CLEANUP(result_deinit) struct result result = {0};
	struct progress progress;
	struct job job = {.options = &call->options,
			  .progress = show_progress,
			  .progress_context = &progress};

	if (!format)
		return error_remedy(error_create(ERR_USAGE, "`export` needs a format"),
				    "Add --as %s.", EXPORTER_CHOICES);
	if (!path || !*path)
		return error_remedy(error_create(ERR_USAGE, "`export` needs somewhere to write"),
				    "Add -o PATH.");
	if (!strcmp(path, "-") && isatty(STDOUT_FILENO))
		return error_remedy(error_create(ERR_USAGE, "an export is not text for a terminal"),
				    "Name a file with -o, or add a pipe.");
	TRY(invocation_trace(call, &job.path));
	TRY(invocation_spare_inputs(call, path));
	progress_init(&progress, job.path);

	struct error *err = exporter_find(format)->run(job, path, &result);

	progress_deinit(&progress);
	console_warnings(&result, job.path);
	for (size_t i = 0; !err && i < result.remarks.count; i++)
		console_note("%.*s", STR_ARGS(result.remarks.items[i]));
	return err;
}

static const struct option_spec options[] = {
	{"as", "FORMAT", "The format to write.", EXPORTER_CHOICES},
	{"output", "PATH", "Where to write. It appears only once it is complete.", .letter = 'o'},
	{0},
};

static const struct example examples[] = {
	{"export perf.data --as cdict -o run.cdict", "A file for perfwhiz's perfmap."},
	{0},
};

static const struct manual manual = {
	.name = "export",
	.operands = "[TRACE]",
	.summary = "Write a trace in another tool's format",
	.description =
		"Converts any trace that coresift reads, in fixed memory. The filters choose "
		"what is written, and --map names the tasks.\n"
		"cdict is perfwhiz's file of context switches, sleeps and KVM exits.",
	.options = options,
	.examples = examples,
	.order = 140,
};

const struct command export_command = {.manual = &manual, .groups = TRACE_OPTIONS, .run = run};
