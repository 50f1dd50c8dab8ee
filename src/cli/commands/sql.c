// `sql`: takes queries from the command line, a file or a prompt, and prints their answers.
#include <stdio.h>
#include <unistd.h>

#include "base/lines.h"
#include "base/units.h"
#include "cli/console.h"
#include "cli/tables.h"
#include "sql/database.h"

// A longer answer is streamed, and as text then has columns of a fixed width.
enum { MOST_HELD_ROWS = 10000 };

static struct error *answer_next(struct database *database, struct script *script,
				 struct printer *printer, struct result *result)
{
	CLEANUP(answer_deinit) struct answer answer = {0};
	size_t number = result->tables.count + 1;
	SCOPED_FREE char *name = number == 1 ? xstrdup("result") : xformat("result_%zu", number);
	int64_t top = printer->renderer.how.top;
	bool for_people = printer_is_for_people(printer);

	TRY(database_run(database, script, printer->sort_column ? INT64_MAX : top, &answer,
			 result));
	if (answer.rows > MOST_HELD_ROWS && number == 1 && !script_has_more(script) &&
	    !printer->sort_column)
		renderer_offer_sink(&printer->renderer, result);
	return answer_add_to(&answer, name, for_people, result);
}

static struct str count_rows(struct result *result)
{
	if (result->tables.count != 1)
		return arena_format(&result->arena, "%zu answers", result->tables.count);

	int64_t rows = (int64_t)result->tables.items[0]->row_count;

	return arena_format(&result->arena, "%s row%s", format_count(rows).text, plural(rows));
}

static struct error *run_script(const struct invocation *call, struct database *database,
				const char *trace, struct script script)
{
	CLEANUP(printer_deinit) struct printer printer = {0};
	CLEANUP(result_deinit) struct result result = {.window_ns = UNKNOWN};
	struct error *err = NULL;

	if (!script_has_more(&script))
		return error_remedy(error_create(ERR_USAGE, "there is no query"),
				    "Try: coresift sql 'SELECT * FROM tasks' TRACE");
	TRY(printer_init(&printer, call));
	// A query says itself how many rows it wants.
	if (printer.renderer.how.top == UNKNOWN)
		printer.renderer.how.top = INT64_MAX;
	while (!err && script_has_more(&script))
		err = answer_next(database, &script, &printer, &result);
	if (!err)
		result.heading = count_rows(&result);
	console_warnings(&result, trace);
	return err ? err : printer_print(&printer, &result);
}

static struct error *read_script(const char *path, struct buffer *text)
{
	enum { LONGEST = 16 << 20 };
	SCOPED(input) struct input *input = NULL;
	CLEANUP(lines_deinit) struct lines lines = {0};

	TRY(input_open(path, &input));
	lines_init(&lines, input);
	for (struct str line;; buffer_char(text, '\n')) {
		TRY(lines_next(&lines, &line));
		if (!line.data)
			return NULL;
		if (memchr(line.data, '\0', line.length) || text->length > LONGEST)
			return error_in_file(
				error_at_line(lines.number, "this is not the text of a query"),
				input_name(input));
		buffer_str(text, line);
	}
}

static void prompt(const struct invocation *call, struct database *database, const char *trace)
{
	SCOPED_BUFFER struct buffer text = {0};
	SCOPED_FREE char *line = NULL;
	size_t room = 0;

	fputs("End a query with ';'. .tables and .columns TABLE list what there is. Ctrl-D "
	      "leaves.\n",
	      stderr);
	for (;;) {
		fputs(text.length ? "  ...> " : "query> ", stderr);
		if (getline(&line, &room, stdin) < 0 ||
		    str_is_among(str_trim(str_from(line)), ".quit|.exit"))
			break;
		buffer_text(&text, line);

		struct script script = {NULL, buffer_view(&text).data, text.data};

		if (script_has_more(&script) && !script_is_complete(script.text))
			continue;

		SCOPED(error)
		struct error *err =
			script_has_more(&script) ? run_script(call, database, trace, script) : NULL;

		if (err)
			console_error(err);
		text.length = 0;
	}
	fputc('\n', stderr);
}

// Every query has a space or starts with a dot, so one operand that is neither is meant as a trace.
static bool is_trace(const char *word)
{
	return !access(word, F_OK) ||
	       !(strpbrk(word, " \t\n") || (word[0] == '.' && is_letter(word[1])));
}

static struct error *run(struct invocation *call)
{
	const char *const *operands = call->operands.items;
	const char *file = options_text(&call->options, "file");
	size_t count = call->operands.count;
	bool has_query = !file && count && (count > 1 || !is_trace(operands[0]));
	const char *query = has_query ? operands[0] : NULL,
		   *trace = count > has_query ? operands[has_query] : NULL;
	SCOPED(database) struct database *database = NULL;
	SCOPED_BUFFER struct buffer text = {0};

	if (count > 1U + has_query)
		return error_remedy(
			error_create(ERR_USAGE,
				     "`sql` takes one query and one trace, and '%s' is more",
				     operands[1 + has_query]),
			"Put the query in quotes.");
	// Other commands start with the trace.
	if (query && trace && !access(query, F_OK) && !is_trace(trace)) {
		query = operands[1];
		trace = operands[0];
	}
	if (!trace && !access(DEFAULT_TRACE, F_OK))
		trace = DEFAULT_TRACE;
	if (!query && !file && !isatty(STDIN_FILENO))
		file = "-";
	if (!query && str_is(str_from(trace), "-") && (!file || !strcmp(file, "-")))
		return error_create(ERR_USAGE,
				    "the queries and the trace cannot both be standard input");
	TRY(database_create(&(struct database_setting){{trace, &call->options}, run_job},
			    &database));
	if (!query && !file) {
		prompt(call, database, trace);
		return NULL;
	}
	TRY(file ? read_script(file, &text) : NULL);
	query = query ? query : buffer_view(&text).data;
	return run_script(
		call, database, trace,
		(struct script){file && strcmp(file, "-") != 0 ? file : NULL, query, query});
}

static const struct option_spec options[] = {
	{"file", "FILE", "Take the queries from FILE.", .letter = 'f', .is_input = true},
	{0},
};

static const struct example examples[] = {
	{"sql .tables", "List the tables."},
	{"sql '.columns intervals'", "List one table's columns, and what they mean."},
	{"sql 'SELECT name, wait_ns FROM tasks ORDER BY 2 DESC LIMIT 5' perf.data",
	 "Who waited longest."},
	{"sql 'SELECT cpu, event, count(*) FROM events GROUP BY 1, 2' perf.data", "Count events."},
	{"sql --file checks.sql perf.data --format json", "Run several queries, for a script."},
	{0},
};

static const struct manual manual = {
	.name = "sql",
	.operands = "[QUERY] [TRACE]",
	.summary = "Answer any question about a trace with SQL",
	.description =
		"Runs SQLite's SQL over the tables of every command, and over events and "
		"intervals, "
		"which are read as a stream. A table is computed only if the query uses it, and "
		"the "
		"filters apply to all. Without a query it reads them from standard input, with a "
		"prompt on a terminal.\n"
		"fields ->> 'next_pid' is a field of an event. Besides SQLite's functions there "
		"are "
		"percentile(x, 99), median(x), duration(ns), seconds(ns) and ns('1.5ms').",
	.options = options,
	.examples = examples,
	.order = 85,
};

static const struct table_spec result_table = {"result"};

const struct command sql_command = {
	.manual = &manual,
	.groups = OUTPUT_OPTIONS | TRACE_OPTIONS,
	.borrows = "arch kallsyms symfs debuginfod",
	.tables = (const struct table_spec *const[]){&result_table, NULL},
	.run = run,
};
