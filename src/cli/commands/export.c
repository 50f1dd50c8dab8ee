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
	if (options_has(&call->options, "label") && !exporter_find(format)->takes_labels)
		return error_create(ERR_USAGE, "--label does not go with --as %s", format);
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
	{"label", "KEY=VALUE",
	 "For Parquet: write to this Hive partition, and replace only that. May be repeated."},
	{0},
};

static const struct example examples[] = {
	{"export trace.dat --as perfetto --from 2s --to 3s -o run.pftrace",
	 "One second of a trace, for Perfetto's timeline."},
	{"export perf.data --as parquet -o fleet --label host=web1",
	 "Every table, in a tree that many hosts share."},
	{"export perf.data --as cdict -o run.cdict", "A file for perfwhiz's perfmap."},
	{"export perf.data --as pprof -o run.pb.gz", "A profile for pprof."},
	{0},
};

static const struct manual manual = {
	.name = "export",
	.operands = "[TRACE]",
	.summary = "Write a trace in another tool's format",
	.description =
		"Converts any trace that coresift reads, as a stream. The filters choose "
		"what is written, and --map names the tasks.\n"
		"perfetto is a timeline for Perfetto's UI. parquet is a folder of tables for "
		"DuckDB, "
		"Spark and the like: the events, each task's intervals, and the result of every "
		"analysis. cdict is perfwhiz's file of context switches, sleeps and KVM exits. "
		"pprof is the samples and their stacks, for pprof and what reads its files.",
	.options = options,
	.examples = examples,
	.order = 140,
};

const struct command export_command = {
	.manual = &manual,
	.groups = TRACE_OPTIONS,
	.borrows = "arch kallsyms symfs debuginfod",
	.run = run,
};
