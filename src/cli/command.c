#include "cli/command.h"

#include "cli/tables.h"
#include "engine/engine.h"

const struct option_group option_groups[] = {
	{FILTER_OPTIONS, "Filters", filter_options},
	{NAMING_OPTIONS, "Names", naming_options},
	{OUTPUT_OPTIONS, "Output", output_options},
	{READING_OPTIONS, "Reading", reading_options},
	{0},
};

#define COMMAND(name) extern const struct command name##_command;
#include "commands.inc"
#undef COMMAND

static int compare_commands(const void *left, const void *right)
{
	const struct manual *a = ((const struct command *)left)->manual;
	const struct manual *b = ((const struct command *)right)->manual;

	return a->order != b->order ? COMPARE(a->order, b->order) : strcmp(a->name, b->name);
}

command_list commands_list(void)
{
	command_list list = {0};

#define COMMAND(name) ARRAY_PUSH(list, name##_command);
#include "commands.inc"
#undef COMMAND
	for (const struct analysis *const *analysis = analyses; *analysis; analysis++)
		ARRAY_PUSH(list, (struct command){.manual = &(*analysis)->manual,
						  .groups = OUTPUT_OPTIONS | TRACE_OPTIONS,
						  .tables = (*analysis)->tables,
						  .run = run_analysis,
						  .analysis = *analysis});
	sort_items(list.items, list.count, sizeof(struct command), compare_commands);
	return list;
}

static const struct option_spec *each_in(const struct option_spec *list,
					 bool (*visit)(void *, const struct option_spec *),
					 void *context)
{
	for (; list && list->name; list++)
		if (visit(context, list))
			return list;
	return NULL;
}

const struct option_spec *command_next_borrowed(struct str *rest)
{
	const struct option_spec *spec = NULL;

	for (struct str name; !spec && (name = str_next_word(rest)).length;)
		for (const struct analysis *const *analysis = analyses; !spec && *analysis;
		     analysis++)
			spec = option_spec_find((*analysis)->manual.options, name);
	return spec;
}

const struct option_spec *command_each_option(const struct command *command,
					      bool (*visit)(void *, const struct option_spec *),
					      void *context)
{
	const struct option_spec *found = each_in(command->manual->options, visit, context);
	struct str borrowed = str_from(command->borrows);

	for (const struct option_spec *spec; !found && (spec = command_next_borrowed(&borrowed));)
		found = visit(context, spec) ? spec : NULL;

	for (const struct option_group *group = option_groups; !found && group->options; group++)
		if (command->groups & group->bit)
			found = each_in(group->options, visit, context);
	return found;
}
