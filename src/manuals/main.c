// Run by the build: writes the manual pages and the shell completions from the descriptions that
// --help prints, into the folders man1, bash and zsh of the current one.
#include "base/input.h"
#include "base/limits.h"
#include "base/output.h"
#include "cli/console.h"
#include "manuals/completion.h"
#include "manuals/man.h"

#define MARK "# The build puts the lookups here.\n\n"

// `command` is NULL for the main page.
static struct error *write_page(const command_list *commands, const struct command *command,
				struct edition edition)
{
	SCOPED_FREE char *path = command ? xformat("man1/coresift-%s.1", command->manual->name)
					 : xstrdup("man1/coresift.1");
	SCOPED(output) struct output *output = NULL;

	TRY(output_create(path, &output));
	if (command)
		man_command(&output->buffer, command, edition);
	else
		man_overview(&output->buffer, commands, edition);
	return output_commit(output);
}

static struct error *write_completion(const command_list *commands, const char *template,
				      void (*write_lookups)(struct buffer *, const command_list *),
				      const char *path)
{
	SCOPED(input) struct input *input = NULL;
	SCOPED(output) struct output *output = NULL;
	SCOPED_BUFFER struct buffer text = {0};
	struct str before, after;

	TRY(input_open(template, &input));
	TRY(input_read_all(input, LIMIT_METADATA_BYTES, &text));
	if (!str_cut(buffer_view(&text), MARK, &before, &after))
		return error_create(ERR_BAD_DATA, "%s has no place for the lookups", template);
	TRY(output_create(path, &output));
	buffer_str(&output->buffer, before);
	write_lookups(&output->buffer, commands);
	buffer_str(&output->buffer, after);
	return output_commit(output);
}

static struct error *write_manuals(const command_list *commands, int argc, char **argv)
{
	if (argc != 5)
		return error_create(ERR_USAGE, "needs VERSION DATE BASH-TEMPLATE ZSH-TEMPLATE");

	struct edition edition = {.version = argv[1], .date = argv[2]};

	TRY(write_page(commands, NULL, edition));
	ARRAY_EACH(command, *commands)
		TRY(write_page(commands, command, edition));
	TRY(write_completion(commands, argv[3], completion_for_bash, "bash/coresift"));
	return write_completion(commands, argv[4], completion_for_zsh, "zsh/_coresift");
}

int main(int argc, char **argv)
{
	command_list commands = commands_list();
	SCOPED(error) struct error *err = write_manuals(&commands, argc, argv);

	free(commands.items);
	if (err)
		console_error(err);
	return err ? EXIT_BAD_INPUT : EXIT_DONE;
}
