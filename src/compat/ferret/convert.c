// ferret1to2.py
#include "base/folder.h"
#include "base/output.h"
#include "cli/command.h"
#include "cli/console.h"
#include "compat/ferret/family.h"
#include "readers/ferret/samples.h"

// The trace's path below ferret2/, out of which neither ".." nor a leading slash leads.
static char *output_path_of(const char *trace)
{
	SCOPED_BUFFER struct buffer path = {0};
	struct str rest = str_from(trace);

	buffer_text(&path, "ferret2");
	for (struct str part; str_split(&rest, '/', &part);)
		if (part.length && !str_is(part, ".") && !str_is(part, ".."))
			buffer_format(&path, "/%.*s", STR_ARGS(part));
	return str_dup(buffer_view(&path));
}

static struct error *check_outputs(const struct drop_in_call *call)
{
	CLEANUP(intern_deinit) struct intern paths = {0};
	CLEANUP(intern_deinit) struct intern traces = {0};

	ARRAY_EACH(trace, call->operands) {
		SCOPED_FREE char *path = output_path_of(*trace);

		if (intern_id(&paths, str_from(path)) != intern_id(&traces, str_from(*trace)))
			return error_remedy(
				error_create(ERR_BAD_DATA, "two traces would both become %s", path),
				"Convert them from different folders.");
		ARRAY_EACH(input, call->operands)
			TRY(output_spare_input(path, *input));
	}
	return NULL;
}

static struct error *convert(const char *trace)
{
	SCOPED_FREE char *path = output_path_of(trace);
	SCOPED_FREE char *folder = str_dup(
		str_head(str_from(path), strlen(path) - str_basename(str_from(path)).length));
	SCOPED(input) struct input *input = NULL;
	SCOPED(output) struct output *output = NULL;
	CLEANUP(ferret_deinit) struct ferret ferret = {.version = 1};

	TRY(input_open(trace, &input));
	if (input_is_folder(input))
		return error_in_file(error_create(ERR_BAD_DATA, "it is a folder"), trace);
	TRY(folder_create(folder));
	TRY(output_create(path, &output));
	lines_init(&ferret.lines, input);
	ferret.upgraded = &output->buffer;
	buffer_text(ferret.upgraded, "# Converted by ferret1to2.py\n");
	for (bool found = true; found;)
		TRY(error_in_file(ferret_next(&ferret, &found), trace));
	if (!ferret.number)
		console_warn("%s: it has no samples of version 1", trace);
	if (input_damage(input))
		console_warn("%s: %s", trace, input_damage(input));
	return output_commit(output);
}

struct error *ferret_convert_run(struct drop_in_call *call)
{
	if (!call->operands.count)
		return drop_in_misuse(call, EXIT_USAGE, "name a trace");
	TRY(check_outputs(call));
	ARRAY_EACH(trace, call->operands)
		TRY(convert(*trace));
	return NULL;
}
