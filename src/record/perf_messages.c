#include "record/perf_messages.h"

#include <signal.h>

#include "record/machine.h"

enum { MESSAGE_LINES = 4 };

// The start of what perf said, on one line, without its progress reports and its usage.
static void summarise_messages(struct str said, struct buffer *out)
{
	int shown = 0;

	for (struct str line; shown < MESSAGE_LINES && str_split(&said, '\n', &line);) {
		line = str_trim(line);
		if (str_starts(line, "Usage:") || str_starts(line, "Consider adjusting"))
			break;
		if (line.length < 2 || str_starts(line, "[ perf record:") || str_is(line, "Error:"))
			continue;
		buffer_text(out, shown++ ? " " : ": ");
		buffer_str(out, line);
	}
}

static char *remedy_for(const struct child *perf, struct str said, const char *root)
{
	if (str_contains(said, "not found for kernel")) // Ubuntu's wrapper
		return xstrdup(INSTALL_PERF_REMEDY);
	if (str_contains(said, "No space left") || perf->signal == SIGXFSZ)
		return xstrdup(MORE_ROOM_REMEDY);
	if (str_contains(said, "error mapping pages"))
		return xstrdup("Run it with sudo, or allow more locked memory: "
			       "sudo sysctl kernel.perf_event_mlock_kb=32772");
	if (str_contains(said, "Too many"))
		return xstrdup("Allow more open files: ulimit -n 65536");
	if (str_contains(said, "paranoid") || str_contains(said, "ermission") ||
	    str_contains(said, "not permitted"))
		return machine_privilege_remedy(root);
	return xstrdup("See whether perf works by itself: perf record -a -- sleep 1");
}

struct error *perf_failure(const struct child *perf, struct str said, const char *root)
{
	SCOPED_BUFFER struct buffer cause = {0};
	SCOPED_FREE char *events = NULL;

	// Its advice on perf_event_paranoid speaks of tracepoints whatever was asked for.
	if (!str_contains(said, "paranoid") &&
	    (str_contains(said, "tracepoint") || str_contains(said, "tracefs") ||
	     str_contains(said, "trace events")))
		TRY(machine_find_events(root, &events));
	if (perf->signal)
		buffer_format(&cause, "perf was ended by signal %d (%s)", perf->signal,
			      strsignal(perf->signal));
	else if (perf->exit_status)
		buffer_format(&cause, "perf failed with status %d", perf->exit_status);
	else
		buffer_text(&cause, "perf wrote no recording");
	summarise_messages(said, &cause);

	SCOPED_FREE char *remedy = remedy_for(perf, said, root);

	return error_remedy(error_create(ERR_SYSTEM, "%s", buffer_view(&cause).data), "%s", remedy);
}
