// What every command that prints tables does: the output options, the run, and the printing.
#pragma once

#include "base/output.h"
#include "cli/runs.h"
#include "render/render.h"

extern const struct option_spec output_options[];

// Runs `call->command.analysis` on each trace, and prints its tables.
struct error *run_analysis(struct invocation *call) MUST_USE;

// The one TRACE operand, or the default.
struct error *invocation_trace(const struct invocation *call, const char **path) MUST_USE;

// ERR_USAGE if writing `path` would overwrite an operand, a file that an option reads, or
// anything else that cli/overwrite.h protects.
struct error *invocation_spare_inputs(const struct invocation *call, const char *path) MUST_USE;

// Opens `path` for writing, after that check.
struct error *invocation_create_output(const struct invocation *call, const char *path,
				       struct output **out) MUST_USE;

// Prints a result as the output options say. A printer starts zeroed.
struct printer {
	const struct invocation *call;
	struct output *output;
	struct renderer renderer;
	char *sort_column;
};

// Checks the options and opens the output, so call it before the slow part.
struct error *printer_init(struct printer *printer, const struct invocation *call) MUST_USE;
void printer_deinit(struct printer *printer);

static inline bool printer_is_for_people(const struct printer *printer)
{
	return printer->renderer.how.format == &text_format;
}

// Sorts, writes and commits.
struct error *printer_print(struct printer *printer, struct result *result) MUST_USE;
