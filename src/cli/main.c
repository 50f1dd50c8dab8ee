#include <signal.h>

#include "base/output.h"
#include "cli/console.h"
#include "cli/help.h"
#include "cli/parse.h"

static struct error *show(enum request request, const struct command *command)
{
	enum { WIDEST_PROSE = 100 };
	SCOPED(output) struct output *output = NULL;

	TRY(output_create(NULL, &output));

	size_t width = MIN(console_width(output->buffer.fd), WIDEST_PROSE);

	if (request == SHOW_VERSION)
		buffer_text(&output->buffer, "coresift " CORESIFT_VERSION "\n");
	else if (request == SHOW_OVERVIEW)
		help_overview(&output->buffer, width);
	else
		help_command(&output->buffer, command, width);
	return output_commit(output);
}

static struct error *run(struct invocation *call, char *const *words)
{
	enum request request;

	TRY(invocation_parse(call, words, &request));
	return request == RUN_COMMAND ? call->command.run(call) : show(request, &call->command);
}

int main(int argc, char **argv)
{
	CLEANUP(invocation_deinit) struct invocation call = {0};

	// A closed pipe and a size limit then come back as errors from write().
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);

	SCOPED(error) struct error *err = run(&call, argv + (argc > 0));

	if (!err || err->code == ERR_CLOSED_PIPE)
		return call.status;
	console_error(err);
	return err->code == ERR_USAGE ? EXIT_USAGE : EXIT_BAD_INPUT;
}
