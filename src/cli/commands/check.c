#include "compare/check.h"

#include <unistd.h>

#include "cli/console.h"
#include "cli/tables.h"

// The tables that a rule may name, and the analysis that makes each.
struct catalogue {
	ARRAY(const struct table_spec *) tables; // ends in NULL
	ARRAY(const struct analysis *) makers;
	ARRAY(const struct analysis *) needed; // ends in NULL
};

static void catalogue_deinit(struct catalogue *catalogue)
{
	free(catalogue->tables.items);
	free(catalogue->makers.items);
	free(catalogue->needed.items);
}

static void list_tables_of(struct catalogue *catalogue, const struct analysis *analysis)
{
	for (const struct table_spec *const *table = analysis->tables; *table; table++) {
		bool listed = false;

		ARRAY_EACH(known, catalogue->tables)
			listed |= *known == *table;
		if (!listed) {
			ARRAY_PUSH(catalogue->tables, *table);
			ARRAY_PUSH(catalogue->makers, analysis);
		}
	}
}

static void list_tables(struct catalogue *catalogue)
{
	// `info` is the cheapest way to the table `trace`; `events` has a row for each event.
	list_tables_of(catalogue, analysis_find("info"));
	for (const struct analysis *const *analysis = analyses; *analysis; analysis++)
		if (*analysis != analysis_find("events"))
			list_tables_of(catalogue, *analysis);
	ARRAY_PUSH(catalogue->tables, NULL);
}

static void choose_analyses(struct catalogue *catalogue, const struct rule_set *set)
{
	for (size_t i = 0; i < catalogue->makers.count; i++) {
		const struct analysis *maker = catalogue->makers.items[i];
		size_t count = catalogue->needed.count;
		bool used = false;

		ARRAY_EACH(rule, set->rules)
			used |= (*rule)->table == catalogue->tables.items[i];
		// An analysis's tables are listed together.
		if (used && (!count || catalogue->needed.items[count - 1] != maker))
			ARRAY_PUSH(catalogue->needed, maker);
	}
	ARRAY_PUSH(catalogue->needed, NULL);
}

// Commands differ in the words that --by takes, and each ignores those of the others.
static bool is_grouping_used(const struct catalogue *catalogue, const char *by)
{
	for (const struct analysis **analysis = catalogue->needed.items; *analysis; analysis++) {
		const struct option_spec *spec =
			option_spec_find((*analysis)->manual.options, STR("by"));

		if (spec && (!spec->choices || str_is_among(str_from(by), spec->choices)))
			return true;
	}
	return false;
}

static struct error *load_rules(struct rule_set *set, const char *path)
{
	SCOPED(input) struct input *input = NULL;

	TRY(input_open(path, &input));
	return rule_set_load(set, input);
}

static struct error *gather_rules(const struct invocation *call, struct rule_set *set,
				  const char **trace)
{
	const char *first = call->operands.count ? call->operands.items[0] : NULL, *path;
	bool named = first && (!rule_is_likely(first) || access(first, F_OK) == 0);

	*trace = named ? first : DEFAULT_TRACE;
	for (size_t i = named; i < call->operands.count; i++)
		TRY(rule_set_add(set, str_from(call->operands.items[i])));
	for (size_t i = 0; (path = options_nth(&call->options, "rules", i)); i++)
		TRY(load_rules(set, path));
	if (!set->rules.count)
		return error_remedy(error_create(ERR_USAGE, "`check` needs a rule"),
				    "Give one in quotes, such as 'trace.lost_events == 0', or use "
				    "--rules FILE.");
	return NULL;
}

// The bases come first.
static struct error *read_runs(struct invocation *call, struct job job, run_list *runs)
{
	const struct result blank = {.keeps_lesser_rows = true, .tasks.is_wanted = true};
	const char *path;

	for (size_t i = 0; (path = options_nth(&call->options, "base", i)); i++)
		ARRAY_PUSH(*runs, (struct run){path, blank});
	ARRAY_PUSH(*runs, (struct run){job.path, blank});
	TRY(run_each(job, runs, NULL));
	ARRAY_EACH(run, *runs)
		TRY(TAKE(run->failure));
	return NULL;
}

static bool check_runs(const struct invocation *call, const struct rule_set *set,
		       const run_list *runs, struct result *result)
{
	SCOPED_FREE struct compared_run *sides = xcalloc(runs->count, sizeof(*sides));
	CLEANUP(comparison_deinit) struct comparison comparison = {0};

	if (runs->count == 1)
		return rule_set_check(set, &runs->items[0].result, result);
	for (size_t i = 0; i < runs->count; i++)
		sides[i] = (struct compared_run){.trace = runs->items[i].path,
						 .result = &runs->items[i].result,
						 .side = i + 1 < runs->count ? BASE : NEW};
	comparison_init(&comparison, sides, runs->count, scaling_from_options(&call->options));
	return rule_set_check_against_base(set, &comparison, result);
}

static struct error *run_check(struct invocation *call)
{
	CLEANUP(catalogue_deinit) struct catalogue catalogue = {0};
	CLEANUP(rule_set_deinit)
	struct rule_set set = {.has_base = options_has(&call->options, "base")};
	CLEANUP(printer_deinit) struct printer printer = {0};
	CLEANUP(run_list_deinit) run_list runs = {0};
	CLEANUP(result_deinit) struct result result = {0};
	struct job job = {.options = &call->options, .lenient = true};

	list_tables(&catalogue);
	set.tables = catalogue.tables.items;
	TRY(gather_rules(call, &set, &job.path));
	TRY(output_spare_input(options_text(&call->options, "output"), job.path));
	TRY(printer_init(&printer, call));
	choose_analyses(&catalogue, &set);
	job.analyses = catalogue.needed.items;

	const char *by = options_text(&call->options, "by");

	if (by && !is_grouping_used(&catalogue, by))
		result_warn(&result, "--by %s applies to no table that a rule names", by);
	TRY(read_runs(call, job, &runs));
	if (!check_runs(call, &set, &runs, &result))
		call->status = EXIT_RULE_FAILED;
	console_warnings(&result, job.path);
	return printer_print(&printer, &result);
}

const struct command check_command = {
	.manual =
		&(const struct manual){
			.name = "check",
			.operands = "[TRACE] RULE...",
			.summary = "Hold a trace against rules, to gate a CI job",
			.description = "A rule is a table of any command, optional selectors such "
				       "as [name==audio,run>1ms], a dot and a column, a comparison "
				       "(< <= == != >= >), and a value with its unit. The _ns of a "
				       "column may be left out. The rule must hold for every row "
				       "that is selected. The column rows counts those rows, and "
				       "sum(...) adds them up. A value with a sign, such as +10% "
				       "or +50ms, is relative to the runs given with --base.\n"
				       "The exit status is 3 if a rule fails. A rule also fails if "
				       "it matches no row, asks what the trace does not tell, or "
				       "could be overturned by what the trace lacks. One that can "
				       "never match exits 2.",
			.options =
				(const struct option_spec[]){
					{"rules", "FILE",
					 "Read rules from FILE, one on each line; # starts a "
					 "comment.",
					 .is_input = true},
					{"base", "FILE",
					 "A run that limits with a sign are relative to. Repeat "
					 "it, and a change within the bases' noise passes.",
					 .is_input = true},
					SCALE_OPTION,
					{"by", "WHAT",
					 "Group rows as the command of each table does: process or "
					 "cgroup for tasks and breakdown, or keys such as binary "
					 "for profile."},
					{0},
				},
			.examples =
				(const struct example[]){
					{"check run.data 'tasks[name=^audio$].wait_max < 5ms' "
					 "'trace.lost_events == 0'",
					 "Fail if audio ever waited 5 ms for a CPU, or if the "
					 "recording lost events."},
					{"check run.data 'latency[kind=syscall,name=^fsync$].p99 "
					 "<= 20ms'",
					 "Bound a syscall's tail."},
					{"check new.data --base old.data "
					 "'sum(tasks[name==job].run) < +10%'",
					 "Fail if job needs a tenth more CPU time than it did."},
					{"check run.data --rules latency.rules",
					 "Take the rules from a file."},
					{0},
				},
			.order = 86,
		},
	.groups = OUTPUT_OPTIONS | TRACE_OPTIONS,
	.borrows = "period deadline pair key sequence per-task arch kallsyms symfs",
	.tables = (const struct table_spec *const[]){&rules_table, NULL},
	.run = run_check,
};
