#include "cli/tables.h"

#include <unistd.h>

#include "base/suggest.h"
#include "cli/console.h"
#include "cli/overwrite.h"
#include "table/stack.h"

const struct option_spec output_options[] = {
	{"format", "FORMAT",
	 "text is for people; json has every table; csv has the first, or that of --table; "
	 "svg is that table's chart; folded is the stacks of a profile, for other tools.",
	 "text|json|csv|svg|folded"},
	{"table", "NAME", "Only this table."},
	{"sort", "COLUMN",
	 "Sort by this column or heading: amounts falling, names, ids and times rising. Add :asc "
	 "or "
	 ":desc to choose; _ns may be left out."},
	{"top", "N", "Only the first N rows of each table. Text shows 20 unless told."},
	{"output", "FILE", "Write to FILE, which appears only once it is complete.", .letter = 'o'},
	{0},
};

struct error *invocation_trace(const struct invocation *call, const char **path)
{
	if (call->operands.count > 1)
		return error_create(ERR_USAGE, "`%s` takes one trace, and '%s' is a second",
				    call->command.manual->name, call->operands.items[1]);
	*path = call->operands.count ? call->operands.items[0] : DEFAULT_TRACE;
	if (!call->operands.count && access(DEFAULT_TRACE, F_OK) != 0)
		return error_remedy(error_create(ERR_SYSTEM, "no trace was named, and there is no "
							     "./" DEFAULT_TRACE),
				    "Name one: coresift %s TRACE", call->command.manual->name);
	return NULL;
}

// Some outputs are traces themselves, and may replace their like. A table of stacks reads as folded
// stacks even as text.
static const char *written_trace_format(const struct invocation *call)
{
	const char *format = options_text(&call->options, "format");

	if (str_is(str_from(format), folded_format.name) || options_has(&call->options, "stacks") ||
	    str_is(str_from(options_text(&call->options, "table")), "stacks"))
		return folded_format.name;
	return options_text(&call->options, "as");
}

struct error *invocation_spare_inputs(const struct invocation *call, const char *path)
{
	if (!call->operands.count)
		TRY(output_spare_input(path, DEFAULT_TRACE));
	ARRAY_EACH(operand, call->operands)
		TRY(output_spare_input(path, *operand));
	ARRAY_EACH(option, call->options.given)
		if (option->spec->is_input)
			TRY(output_spare_input(path, option->value));
	return overwrite_check(path, written_trace_format(call));
}

struct error *invocation_create_output(const struct invocation *call, const char *path,
				       struct output **out)
{
	TRY(invocation_spare_inputs(call, path));
	return output_create(path, out);
}

static const struct table_spec *find_table_spec(const struct command *command, const char *name,
						struct suggestion *guess)
{
	for (const struct table_spec *const *spec = command->tables; spec && *spec; spec++) {
		if (!strcmp((*spec)->name, name))
			return *spec;
		suggestion_offer(guess, (*spec)->name);
	}
	return NULL;
}

struct error *printer_init(struct printer *printer, const struct invocation *call)
{
	const struct options *options = &call->options;
	const char *format = options_text(options, "format"), *sort = options_text(options, "sort");
	struct presentation how = {.format = output_format_find(format ? format : "text"),
				   .table = options_text(options, "table"),
				   .top = UNKNOWN};
	struct suggestion guess = {.typed = str_from(how.table)};

	printer->call = call;
	TRY(options_int(options, "top", 1, &how.top));
	if (how.table && !find_table_spec(&call->command, how.table, &guess))
		return suggestion_error(&guess, "table");
	if (sort)
		how.sorted_by = printer->sort_column =
			str_dup((struct str){sort, strcspn(sort, ":")});
	TRY(invocation_create_output(call, options_text(options, "output"), &printer->output));
	how.width = console_width(printer->output->buffer.fd);
	how.colour = console_has_colour(printer->output->buffer.fd);
	renderer_init(&printer->renderer, &how, &printer->output->buffer);
	return NULL;
}

void printer_deinit(struct printer *printer)
{
	renderer_deinit(&printer->renderer);
	output_destroy(printer->output);
	free(printer->sort_column);
}

static struct error *sort_order_of(const char *suffix, const struct column *column,
				   enum sort_order *order)
{
	if (!*suffix)
		*order = column_is_text(column) || column->type == COL_ID ||
					 (column->type == COL_TIME)
				 ? RISING
				 : FALLING;
	else if (!strcmp(suffix, ":asc") || !strcmp(suffix, ":desc"))
		*order = suffix[1] == 'a' ? RISING : FALLING;
	else
		return error_create(ERR_USAGE, "--sort: write :asc or :desc, not '%s'", suffix);
	return NULL;
}

// By its name, or else by the heading that text output gives it, in any case. -1 if there is none.
static int find_sort_column(const struct table *table, struct str name)
{
	int index = table_find_column(table, name);

	for (size_t i = 0; index < 0 && i < table->spec.column_count; i++)
		if (str_is_any_case(name,
				    table->spec.columns[i].heading ?: table->spec.columns[i].name))
			index = (int)i;
	return index;
}

// Sorts the table that is asked for, which must have the column.
static struct error *sort_result(struct printer *printer, struct result *result)
{
	struct table *table = (struct table *)renderer_single_table(&printer->renderer, result);
	const char *name = printer->sort_column;
	int index = find_sort_column(table, str_from(name));
	enum sort_order order = RISING;

	if (index < 0)
		return table_unknown_column(table, str_from(name));
	TRY(sort_order_of(options_text(&printer->call->options, "sort") + strlen(name),
			  &table->spec.columns[index], &order));
	printer->renderer.how.sorted_by = table->spec.columns[index].name;
	table_sort(table, printer->renderer.how.sorted_by, order);
	return NULL;
}

struct error *printer_print(struct printer *printer, struct result *result)
{
	const char *name = printer->renderer.how.table;

	if (name && !result_find_table(result, name)) {
		struct suggestion unused = {0};
		const char *needs = find_table_spec(&printer->call->command, name, &unused)->needs;

		return needs ? error_create(ERR_USAGE, "the table %s needs %s", name, needs)
			     : error_create(ERR_NO_ANSWER,
					    "this trace has nothing for the table %s", name);
	}
	if (printer->sort_column)
		TRY(sort_result(printer, result));
	TRY(renderer_write(&printer->renderer, result));
	return output_commit(printer->output);
}

// People get each trace's own page, unless they ask for one table or one order.
static struct error *print_one_by_one(struct printer *printer, const run_list *runs)
{
	bool first = true;

	ARRAY_EACH(run, *runs) {
		if (run->failure)
			continue;
		buffer_text(printer->renderer.out, first ? "" : "\n\n");
		TRY(renderer_write(&printer->renderer, &run->result));
		first = false;
	}
	return output_commit(printer->output);
}

// A trace that fails is reported, and costs the others nothing but the exit status.
static struct error *run_on_several(struct invocation *call, struct job job,
				    struct printer *printer, struct result *stacked)
{
	CLEANUP(run_list_deinit) run_list runs = {0};

	ARRAY_EACH(path, call->operands)
		ARRAY_PUSH(runs, (struct run){*path});
	TRY(run_each(job, &runs, stacked));
	ARRAY_EACH(run, runs) {
		if (run->failure) {
			console_error(run->failure);
			call->status = EXIT_BAD_INPUT;
		} else {
			result_stack(stacked, run->path, &run->result);
		}
	}
	if (!stacked->tables.count)
		return NULL;
	if (job.for_people && !printer->sort_column && !printer->renderer.how.table &&
	    !printer->renderer.streamed_rows)
		return print_one_by_one(printer, &runs);
	stacked->heading = arena_format(&stacked->arena, "%zu traces", runs.count);
	return printer_print(printer, stacked);
}

struct error *run_analysis(struct invocation *call)
{
	CLEANUP(printer_deinit) struct printer printer = {0};
	CLEANUP(result_deinit) struct result result = {0};
	struct job job = {.options = &call->options,
			  .analyses =
				  (const struct analysis *const[]){call->command.analysis, NULL}};

	TRY(printer_init(&printer, call));
	job.for_people = printer_is_for_people(&printer);
	if (!printer.sort_column)
		renderer_offer_sink(&printer.renderer, &result);
	if (call->operands.count > 1)
		return run_on_several(call, job, &printer, &result);
	TRY(invocation_trace(call, &job.path));
	job.is_last = true;
	if (job.for_people && !printer.sort_column && !printer.renderer.how.table)
		job.shown_rows = renderer_row_limit(&printer.renderer, SIZE_MAX, TEXT_ROWS);
	TRY(run_job(job, &result));
	return printer_print(&printer, &result);
}
