// The terminal and stderr: messages, progress, width and colour.
#pragma once

#include "table/result.h"

// Each escapes its text, which may come from a trace.
void console_error(const struct error *err);
void console_warn(const char *format, ...) PRINTF_LIKE(1, 2);
void console_note(const char *format, ...) PRINTF_LIKE(1, 2);
void console_warnings(const struct result *result, const char *trace_path);

// The width for text written to `fd`: $COLUMNS, the terminal's, or a default.
size_t console_width(int fd);
bool console_has_colour(int fd);

// A line on stderr that appears once a read has taken a while, and only on a terminal.
struct progress {
	const char *name;
	int64_t next_at_ns;
	bool enabled, shown;
};

void progress_init(struct progress *progress, const char *name);

// Erases the line.
void progress_deinit(struct progress *progress);

// `fraction` is negative if unknown.
void progress_update(struct progress *progress, double fraction, int64_t events);
