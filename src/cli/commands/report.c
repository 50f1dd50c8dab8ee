// `report`: checks the command line, and hands over to src/report.
#include "report/report.h"

#include <unistd.h>

#include "cli/console.h"
#include "cli/runs.h"
#include "cli/tables.h"

static struct error *run(struct invocation *call)
{
	const char *path = options_text(&call->options, "output"), *only = NULL;
	SCOPED(output) struct output *output = NULL;
	struct report_request request = {
		.paths = call->operands.count ? call->operands.items : &only,
		.count = MAX(call->operands.count, 1),
		.options = &call->options,
		.title = options_text(&call->options, "label"),
		.view = options_text(&call->options, "view"),
		.redact = options_has(&call->options, "redact"),
		.is_last = true,
		.run = run_job,
	};

	if (!path || !*path || (!strcmp(path, "-") && isatty(STDOUT_FILENO)))
		return error_remedy(error_create(ERR_USAGE, "`report` needs a file to write"),
				    "Add -o FILE.html.");
	if (!call->operands.count)
		TRY(invocation_trace(call, &only));
	TRY(invocation_create_output(call, path, &output));
	TRY(report_write(&request, &output->buffer));
	TRY(output_commit(output));
	if (output->target)
		console_note("wrote %s; open it in a browser", path);
	return NULL;
}

static const struct option_spec options[] = {
	{"output", "FILE", "The page to write. It appears only once it is complete.",
	 .letter = 'o'},
	{"label", "TEXT", "The page's title. Without it, the traces' names."},
	{"view", "VIEW", "The view on which the page opens.", REPORT_VIEWS},
	{"redact", NULL, "Replace the names of tasks, VMs, hosts, files and symbols with aliases."},
	{0},
};

static const struct example examples[] = {
	{"report run.data -o run.html", "Write a page about one recording."},
	{"report before.data after.data -o diff.html", "Compare two runs."},
	{"report run.data --from 2s --to 3s -o second.html",
	 "Show every slice of one second of a long trace."},
	{"report run.data --redact --label 'Audio drop-outs' -o ticket.html",
	 "Write a page that can leave the company."},
	{0},
};

static const struct manual manual = {
	.name = "report",
	.operands = "[TRACE...]",
	.summary = "Write one offline page with the findings and their evidence",
	.description =
		"Writes a single HTML file that needs no network and nothing installed. It opens "
		"on the trace's health and findings. As far as the trace has the data, it holds a "
		"timeline of the CPUs and the tasks with the stalls explained, each task's time by "
		"cause, deadlines, the critical path, the tasks, the core map, "
		"heat maps, KVM exits, latencies, a flame graph, and frequency and load.\n"
		"With several traces, it also compares each with the first.",
	.options = options,
	.examples = examples,
	.order = 95,
};

const struct command report_command = {
	.manual = &manual,
	.groups = TRACE_OPTIONS,
	.borrows = "pair sequence key arch kallsyms symfs debuginfod inline period deadline",
	.run = run};
