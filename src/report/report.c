#include "report/report.h"

#include <sys/stat.h>

#include "compare/diff.h"
#include "compare/stacks.h"
#include "engine/compared.h"
#include "report/capture.h"
#include "report/document.h"
#include "report/variants.h"

// More than the page has room for.
enum { MOST_DETAIL_ROWS = 10000 };

struct report {
	const struct report_request *request;
	report_run_list runs;
	struct redactor redactor;
};

static void report_deinit(struct report *report)
{
	ARRAY_EACH(run, report->runs) {
		result_deinit(&run->result);
		result_deinit(&run->comparison);
		buffer_deinit(&run->series);
		page_tables_deinit(&run->tables);
	}
	free(report->runs.items);
	redactor_deinit(&report->redactor);
}

static struct str trimmed_path(const char *path)
{
	struct str text = str_from(path);

	while (text.length > 1 && str_ends(text, "/"))
		text.length--;
	return str_is(text, "-") ? STR("standard input") : text;
}

// With its folder, where the name is only a recorder's default.
static struct str short_name(const char *path)
{
	struct str whole = trimmed_path(path), name = str_basename(whole);
	struct str folder = str_basename(str_head(whole, MAX(whole.length - name.length, 1) - 1));
	bool is_default = str_starts(name, "perf.data") || str_is(name, "trace") ||
			  str_starts(name, "trace.");

	return is_default && folder.length && folder.data[0] != '.'
		       ? str_skip(whole, (size_t)(folder.data - whole.data))
		       : name;
}

// The whole path, if another run has the same short name.
static struct str name_of_run(const struct report_request *request, size_t index)
{
	struct str name = short_name(request->paths[index]);

	if (request->names)
		return str_from(request->names[index]);
	for (size_t i = 0; i < request->count; i++)
		if (i != index && str_equal(short_name(request->paths[i]), name))
			return trimmed_path(request->paths[index]);
	return name;
}

static struct options options_of(const struct report_request *request)
{
	struct options options = {0};

	for (size_t i = 0; request->options && i < request->options->given.count; i++)
		ARRAY_PUSH(options.given, request->options->given.items[i]);
	return options;
}

static void set_flag(struct options *options, const struct option_spec *list, const char *name)
{
	options_set(options, option_spec_find(list, str_from(name)), "");
}

// Sets the flags that they need. The caller frees the list, which ends in NULL.
static const struct analysis **page_analyses(struct options *options)
{
	ARRAY(const struct analysis *) chosen = {0};

	ARRAY_PUSH(chosen, &overview_analysis);
	for (const struct analysis *const *analysis = analyses; *analysis; analysis++) {
		if ((*analysis)->page.flag)
			set_flag(options, (*analysis)->manual.options, (*analysis)->page.flag);
		if ((*analysis)->page.precedes_pictures)
			ARRAY_PUSH(chosen, *analysis);
	}
	ARRAY_PUSH(chosen, &capture_analysis);
	for (const struct analysis *const *analysis = analyses; *analysis; analysis++)
		if (!(*analysis)->page.is_left_out && !(*analysis)->page.precedes_pictures)
			ARRAY_PUSH(chosen, *analysis);
	ARRAY_PUSH(chosen, &variants_analysis);
	ARRAY_PUSH(chosen, NULL);
	return chosen.items;
}

static struct error *analyse(struct report *report, size_t index)
{
	const struct report_request *request = report->request;
	struct report_run *run = &ARRAY_AT(report->runs, index);
	struct capture_request capture = {.series = &run->series,
					  .tables = &run->tables,
					  .operands = &run->operands,
					  .redactor = request->redact ? &report->redactor : NULL};
	CLEANUP(options_deinit) struct options options = options_of(request);
	SCOPED_FREE const struct analysis **chosen = page_analyses(&options);

	run->name = name_of_run(request, index);
	return request->run((struct job){request->paths[index], &options, chosen, .lenient = true,
					 .most_rows = MOST_DETAIL_ROWS, .argument = &capture,
					 .is_last = request->count == 1 && request->is_last},
			    &run->result);
}

// `diff` matches tasks by name, which takes a reading of its own.
static struct error *read_by_name(const struct report_request *request, size_t index,
				  struct result *result)
{
	SCOPED_FREE const struct analysis **compared = compared_analyses();
	CLEANUP(options_deinit) struct options options = options_of(request);

	set_flag(&options, naming_options, "by-name");
	set_flag(&options, analysis_find("profile")->manual.options, "stacks");
	return engine_run(&(struct job){request->paths[index], &options, compared, .lenient = true,
					.narrows_to_subject = true},
			  result);
}

// Runs with nothing in common still stand side by side.
static struct error *compare_with_first(struct report *report)
{
	CLEANUP(result_deinit) struct result base = {0};

	TRY(read_by_name(report->request, 0, &base));
	for (size_t i = 1; i < report->runs.count; i++) {
		CLEANUP(result_deinit) struct result other = {0};
		struct result *comparison = &report->runs.items[i].comparison;
		const struct compared_run sides[] = {{report->request->paths[0], &base, BASE},
						     {report->request->paths[i], &other, NEW}};

		TRY(read_by_name(report->request, i, &other));

		SCOPED(error)
		struct error *err = diff_compare(sides, COUNT_OF(sides), SCALE_AUTO, comparison);

		if (err)
			result_warn(comparison, "%s", err->cause);

		// If the page has no room for every stack, it should lose the narrowest.
		struct table *stacks = result_find_table(comparison, stack_changes_table.name);

		if (stacks)
			stack_changes_sort_by_width(stacks);
	}
	return NULL;
}

static struct error *check_rereadable(const char *path)
{
	struct stat status;

	if (strcmp(path, "-") != 0 &&
	    (stat(path, &status) != 0 || S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)))
		return NULL;
	return error_remedy(error_in_file(error_create(ERR_USAGE, "a pipe cannot be compared with "
								  "other traces in a report"),
					  path),
			    "Save it to a file first.");
}

static void redact(struct report *report)
{
	for (size_t i = 0; i < report->runs.count; i++) {
		struct report_run *run = &report->runs.items[i];
		struct str path = str_from(report->request->paths[i]);

		run->name = redactor_learn(&report->redactor, "trace", run->name);
		redactor_learn(&report->redactor, "path", path);
	}
	ARRAY_EACH(run, report->runs)
		redactor_apply(&report->redactor, &run->result);
	ARRAY_EACH(run, report->runs)
		redactor_apply(&report->redactor, &run->comparison);
}

struct error *report_write(const struct report_request *request, struct buffer *out)
{
	CLEANUP(report_deinit) struct report report = {request};

	for (size_t i = 0; request->count > 1 && i < request->count; i++)
		TRY(check_rereadable(request->paths[i]));
	for (size_t i = 0; i < request->count; i++)
		TRY(analyse(&report, i));
	if (request->count > 1)
		TRY(compare_with_first(&report));
	if (request->redact)
		redact(&report);
	document_write(out, request, &report.runs);
	return NULL;
}
