#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <unistd.h>

#include "base/fatal.h"
#include "base/output.h"
#include "cli/console.h"
#include "cli/help.h"
#include "cli/parse.h"

static struct error *show(enum request request, const struct command *command)
{
	SCOPED(output) struct output *output = NULL;

	TRY(output_create(NULL, &output));

	size_t width = MIN(console_width(output->buffer.fd), WIDEST_HELP);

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

// The words to parse, which the caller frees. Called by an old tool's name, the program is that
// tool.
static char **words_of(int argc, char **argv)
{
	const struct drop_in *tool = drop_in_find(str_basename(str_from(argv[0])));
	char **words = xcalloc((size_t)argc + 3, sizeof(*words)), **next = words;

	if (tool) {
		*next++ = "compat";
		*next++ = (char *)tool->called;
	}
	for (int i = 1; i < argc; i++)
		*next++ = argv[i];
	return words;
}

// A mapped file that shrinks cannot be read any further.
static void on_bus_error(int number UNUSED)
{
	// NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): it only writes and exits
	fatal("a file shrank, or its disk failed, while it was read",
	      "Wait until the recording has finished, or work on a copy.");
}

// Otherwise the next file to be opened would get the number of a closed stream, and all that is
// meant for it. Opened the wrong way round, the stream still fails as a closed one does.
static void reserve_closed_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 &&
		    open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) != fd)
			fatal("a standard stream is closed", "Redirect it to /dev/null instead.");
}

int main(int argc, char **argv)
{
	SCOPED_FREE char **words = words_of(argc, argv);
	CLEANUP(invocation_deinit) struct invocation call = {0};

	// A thread's heap would otherwise grow by one system call for each page. Setting the first
	// stops the second from rising by itself.
	mallopt(M_TOP_PAD, 16 << 20);
	mallopt(M_MMAP_THRESHOLD, 1 << 20);
	reserve_closed_streams();
	// A closed pipe and a size limit then come back as errors from write().
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGBUS, on_bus_error);

	SCOPED(error) struct error *err = run(&call, words);

	if (!err || err->code == ERR_CLOSED_PIPE)
		return call.status;
	console_error(err);
	return err->code == ERR_USAGE ? EXIT_USAGE : EXIT_BAD_INPUT;
}
