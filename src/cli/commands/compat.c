// `compat`: hands the command line to one of src/compat.
#include "base/output.h"
#include "base/suggest.h"
#include "cli/console.h"
#include "cli/drop_in_flags.h"
#include "cli/help.h"

// Of one tool, or the list of them all.
static struct error *show_help(const struct drop_in *tool)
{
	SCOPED(output) struct output *output = NULL;

	TRY(output_create(NULL, &output));
	help_drop_in(&output->buffer, tool, MIN(console_width(output->buffer.fd), WIDEST_HELP));
	return output_commit(output);
}

static struct error *unknown_tool(const char *name)
{
	struct suggestion guess = {.typed = str_from(name)};

	for (size_t i = 0; drop_in_at(i); i++)
		suggestion_offer(&guess, drop_in_at(i)->called);
	return suggestion_error(&guess, "tool");
}

static struct error *run(struct invocation *invocation)
{
	CLEANUP(drop_in_call_deinit) struct drop_in_call call = {0};
	const char *const *words = invocation->operands.items;
	bool wants_help = false;

	if (!invocation->operands.count)
		return show_help(NULL);
	call.tool = drop_in_find(str_from(words[0]));
	if (!call.tool)
		return unknown_tool(words[0]);
	TRY(flags_parse(&call, words, invocation->operands.count, &wants_help));
	if (wants_help)
		return show_help(call.tool);

	SCOPED(error) struct error *err = call.tool->run(&call);

	invocation->status = call.status;
	if (!err || !call.status || err->code == ERR_CLOSED_PIPE)
		return TAKE(err);
	console_error(err);
	return NULL;
}

static const struct example examples[] = {
	{"compat", "List the tools."},
	{"compat ferret.py --json run.data", "Do what ferret.py does."},
	{"compat ferret.py --help", "Show one tool's flags."},
	{0},
};

static const struct manual manual = {
	.name = "compat",
	.operands = "[NAME [ARG...]]",
	.summary = "Run as one of the tools that coresift replaces",
	.description =
		"Takes the flags and config files of the old tool NAME, and gives its files, "
		"reports and exit statuses. coresift does the same when it is called by that "
		"name, so scripts need no change once the folder of such links, "
		"libexec/coresift, is on the PATH.",
	.examples = examples,
	.order = 160,
};

const struct command compat_command = {.manual = &manual, .run = run, .takes_raw_words = true};
