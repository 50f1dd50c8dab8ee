#include "compare/diff.h"

#include "cli/console.h"
#include "cli/tables.h"
#include "engine/compared.h"

static void add_side(const struct invocation *call, const char *option, run_list *runs)
{
	const char *path;

	for (size_t i = 0; (path = options_nth(&call->options, option, i)); i++)
		ARRAY_PUSH(*runs, (struct run){path});
}

// The base runs come first.
static struct error *list_runs(const struct invocation *call, run_list *runs, size_t *base_count)
{
	const char *const *operand = call->operands.items;
	size_t operands =
		!options_has(&call->options, "base") + !options_has(&call->options, "new");

	if (call->operands.count != operands)
		return error_remedy(
			error_create(ERR_USAGE, "`diff` needs a base trace and a new one"),
			"Write: coresift diff BASE NEW, or repeat --base and --new for each run.");
	add_side(call, "base", runs);
	if (!runs->count)
		ARRAY_PUSH(*runs, (struct run){*operand++});
	*base_count = runs->count;
	add_side(call, "new", runs);
	if (runs->count == *base_count)
		ARRAY_PUSH(*runs, (struct run){*operand});
	return NULL;
}

// Whoever chooses code asks about the profile alone. The caller frees the list.
static const struct analysis **choose_analyses(const struct options *options)
{
	return options_has(options, "symbol") || options_has(options, "binary")
		       ? analyses_named((const char *const[]){"profile", NULL})
		       : compared_analyses();
}

static struct error *run_diff(struct invocation *call)
{
	CLEANUP(printer_deinit) struct printer printer = {0};
	CLEANUP(result_deinit) struct result result = {0};
	CLEANUP(run_list_deinit) run_list runs = {0};
	SCOPED_FREE const struct analysis **compared = choose_analyses(&call->options);
	size_t base_count = 0;

	TRY(list_runs(call, &runs, &base_count));
	TRY(printer_init(&printer, call));
	options_set(&call->options, option_spec_find(naming_options, STR("by-name")), "");
	TRY(run_each((struct job){.options = &call->options,
				  .analyses = compared,
				  .lenient = true,
				  .narrows_to_subject = !options_has(&call->options, "all"),
				  .withholds_warnings = true},
		     &runs, NULL));

	SCOPED_FREE struct compared_run *sides = xcalloc(runs.count, sizeof(*sides));

	for (size_t i = 0; i < runs.count; i++) {
		TRY(TAKE(runs.items[i].failure));
		sides[i] = (struct compared_run){runs.items[i].path, &runs.items[i].result,
						 i < base_count ? BASE : NEW};
	}

	struct error *err =
		diff_compare(sides, runs.count, scaling_from_options(&call->options), &result);

	console_warnings(&result, NULL);
	return err ? err : printer_print(&printer, &result);
}

const struct command diff_command = {
	.manual =
		&(const struct manual){
			.name = "diff",
			.operands = "BASE NEW",
			.summary = "What got worse between two traces",
			.description = "Compares two traces, even of different formats, over every "
				       "analysis that both can answer. Where they record a "
				       "command, it compares that command and its wall time. "
				       "Recordings of a fixed time are scaled to the base's "
				       "duration. Tasks are matched by name.\n"
				       "A regression is a rise in a cost that stands out from the "
				       "noise: a task's run, wait or blocked time, a cause of "
				       "delay, the time of a syscall, an interrupt or a KVM exit, "
				       "or a symbol's sampled time. Regressions are ranked by the "
				       "time that they cost; other changes are context.\n"
				       "With several runs on a side, the means are compared, and "
				       "their spread measures the noise.",
			.options =
				(const struct option_spec[]){
					{"base", "FILE", "A base run. May be repeated.",
					 .is_input = true},
					{"new", "FILE", "A new run. May be repeated.",
					 .is_input = true},
					SCALE_OPTION,
					{"all", NULL,
					 "Compare the whole machine, and not only the command that "
					 "was recorded."},
					{0},
				},
			.examples =
				(const struct example[]){
					{"diff before.data after.data", "Rank what got worse."},
					{"diff --base a1.data --base a2.data --new b1.data --new "
					 "b2.data",
					 "Tell the changes from the noise."},
					{"diff before.data after.data --task '^audio$' --top 50",
					 "Show all that changed for one task."},
					{"diff old-profile.data new-profile.data --format svg -o "
					 "change.svg",
					 "Draw a differential flame graph."},
					{0},
				},
			.order = 85,
		},
	.groups = OUTPUT_OPTIONS | TRACE_OPTIONS,
	.borrows = "period deadline pair key sequence arch kallsyms symfs debuginfod symbol binary "
		   "event inline",
	.tables = diff_tables,
	.run = run_diff,
};
