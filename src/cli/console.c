#include "cli/console.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/escape.h"
#include "base/units.h"
#include "base/utf8.h"

static bool is_capable_terminal(int fd)
{
	const char *term = getenv("TERM");

	return isatty(fd) && !(term && !strcmp(term, "dumb"));
}

bool console_has_colour(int fd)
{
	const char *refusal = getenv("NO_COLOR");

	return is_capable_terminal(fd) && !(refusal && *refusal);
}

size_t console_width(int fd)
{
	enum { NARROWEST = 20, DEFAULT = 100, WIDEST = 1000 };
	struct winsize size;
	uint64_t columns = 0;

	if (!str_to_uint(str_from(getenv("COLUMNS")), &columns) &&
	    ioctl(fd, TIOCGWINSZ, &size) == 0)
		columns = size.ws_col;
	return columns ? (size_t)MIN(MAX(columns, NARROWEST), WIDEST) : DEFAULT;
}

static void say(const char *label, const char *colour, struct str text, const char *remedy)
{
	SCOPED_BUFFER struct buffer out = {0};
	struct str rest = str_from(remedy);

	buffer_text(&out, "coresift: ");
	if (label && console_has_colour(STDERR_FILENO))
		buffer_format(&out, "\033[%sm%s:\033[0m ", colour, label);
	else if (label)
		buffer_format(&out, "%s: ", label);
	escape_terminal(&out, text);
	for (struct str line; str_split(&rest, '\n', &line);) {
		buffer_text(&out, "\n  ");
		escape_terminal(&out, line);
	}
	buffer_char(&out, '\n');
	write_all(STDERR_FILENO, out.data, out.length);
}

void console_error(const struct error *err)
{
	SCOPED_FREE char *text = error_describe(err);

	say("error", "1;31", str_from(text), err->remedy);
}

static PRINTF_LIKE(2, 0) void say_formatted(const char *label, const char *format, va_list args)
{
	SCOPED_FREE char *text = NULL;

	if (vasprintf(&text, format, args) < 0)
		out_of_memory();
	say(label, "1;33", str_from(text), NULL);
}

void console_warn(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say_formatted("warning", format, args);
	va_end(args);
}

void console_note(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say_formatted(NULL, format, args);
	va_end(args);
}

void console_warnings(const struct result *result, const char *trace_path)
{
	bool named = trace_path && strcmp(trace_path, "-") != 0;

	ARRAY_EACH(note, result->notes)
		console_note("%.*s", STR_ARGS(*note));
	ARRAY_EACH(warning, result->warnings)
		console_warn("%s%s%.*s", named ? trace_path : "", named ? ": " : "",
			     STR_ARGS(*warning));
}

void progress_init(struct progress *progress, const char *name)
{
	*progress = (struct progress){.name = name,
				      .next_at_ns = clock_ns(CLOCK_MONOTONIC) + 400 * NS_PER_MS,
				      .enabled = is_capable_terminal(STDERR_FILENO)};
}

void progress_deinit(struct progress *progress)
{
	if (progress->shown)
		write_all(STDERR_FILENO, "\r\033[K", 4);
	progress->shown = false;
}

void progress_update(struct progress *progress, double fraction, int64_t events)
{
	SCOPED_BUFFER struct buffer line = {0};

	if (!progress->enabled || clock_ns(CLOCK_MONOTONIC) < progress->next_at_ns)
		return;
	progress->next_at_ns = clock_ns(CLOCK_MONOTONIC) + 100 * NS_PER_MS;
	progress->shown = true;
	buffer_text(&line, "\r");
	if (fraction >= 0)
		buffer_format(&line, "%3.0f%%  ", MIN(fraction, 1) * 100);
	buffer_format(&line, "%s events read from ", format_count(events).text);
	escape_terminal(&line, str_from(progress->name));
	line.length = utf8_fit(buffer_view(&line), console_width(STDERR_FILENO)).length;
	buffer_text(&line, "\033[K");
	write_all(STDERR_FILENO, line.data, line.length);
}
