#include "compat/wrstat/family.h"

#include "base/escape.h"
#include "base/input.h"
#include "compat/common/files.h"
#include "compat/wrstat/charts.h"
#include "compat/wrstat/samples.h"
#include "symbols/elf.h"

static struct error *read_config(struct drop_in_call *call, struct wrstat_config *config)
{
	if (call->operands.count != 1)
		return drop_in_misuse(call, 1, "name one test directory");

	SCOPED_FREE char *path = path_join(call->operands.items[0], WRSTAT_CONFIG);

	return wrstat_config_read(config, path);
}

static struct error *run_parser(struct drop_in_call *call)
{
	CLEANUP(wrstat_config_deinit) struct wrstat_config config = {0};
	CLEANUP(samples_deinit) struct samples samples = {0};

	TRY(read_config(call, &config));

	SCOPED_FREE char *path = path_join(call->operands.items[0], WRSTAT_SAMPLES);

	return wrstat_config_check_modules(&config) ? samples_read(&samples, path) : NULL;
}

static struct error *run_graph(struct drop_in_call *call)
{
	CLEANUP(wrstat_config_deinit) struct wrstat_config config = {0};

	TRY(read_config(call, &config));
	return wrstat_config_check_modules(&config) ? wrstat_draw(call->operands.items[0], &config)
						    : NULL;
}

static void print_function(void *out, const struct elf_symbol *symbol)
{
	if (!symbol->is_function || !str_is(str_from(symbol->section), ".text"))
		return;
	escape_terminal(out, str_from(symbol->name));
	buffer_char(out, '\n');
}

static struct error *run_filter_create(struct drop_in_call *call)
{
	SCOPED(output) struct output *output = NULL;

	if (!call->operands.count)
		return drop_in_misuse(call, 1, "name a program, a library or a kernel module");
	TRY(output_create(NULL, &output));
	ARRAY_EACH(path, call->operands) {
		SCOPED(input) struct input *input = NULL;
		SCOPED(elf_file) struct elf_file *file = elf_file_open(*path);

		if (!file) {
			TRY(input_open_regular(*path, false, &input));
			return error_in_file(error_create(ERR_BAD_DATA, "it is not an ELF file"),
					     *path);
		}
		elf_file_each_symbol(file, print_function, &output->buffer);
		TRY(buffer_flush(&output->buffer));
	}
	return output_commit(output);
}

const struct drop_in wrstat_drop_ins[] = {
	{
		.called = "wrstat-run",
		.operands = "DIR PROG [ARG...]",
		.summary = "Profile every CPU while a program runs, and draw the charts in DIR",
		.run = wrstat_run,
	},
	{
		.called = "wrstat-parser.py",
		.operands = "DIR",
		.summary = "Check that a test directory's samples can be read",
		.run = run_parser,
	},
	{
		.called = "wrstat-graph.py",
		.operands = "DIR",
		.summary = "Draw a test directory's samples as share bars",
		.run = run_graph,
	},
	{
		.called = "wrstat-filer-create",
		.operands = "ELF...",
		.summary = "List the functions in .text, for use as a symbol filter",
		.run = run_filter_create,
	},
	{0},
};
