// delta_processor, in both its generations.
#include "base/escape.h"
#include "base/folder.h"
#include "cli/command.h"
#include "compat/common/files.h"
#include "compat/delta/family.h"
#include "compat/delta/loops.h"

static const char *flag_or(const struct drop_in_call *call, const char *name, const char *fallback)
{
	return options_has(&call->flags, name) ? options_text(&call->flags, name) : fallback;
}

static struct error *write_table(struct entries *entries, const char *folder, const char *input)
{
	SCOPED(output) struct output *output = NULL;

	TRY(delta_create(folder, "delta_processed.csv", input, &output));

	struct buffer *out = &output->buffer;

	buffer_text(out, ",entries,tstamp");
	ARRAY_EACH(metric, entries->sorted) {
		buffer_char(out, ',');
		escape_csv(out, (*metric)->name);
	}
	buffer_char(out, '\n');
	for (int64_t index = 0; index < entries->count; index++) {
		struct entry entry;

		TRY(entries_next(entries, &entry));
		buffer_int(out, index);
		buffer_char(out, ',');
		buffer_str(out, entry.cell);
		buffer_char(out, ',');
		write_decimal(out, entry.time_ns, IN_MICROSECONDS);
		buffer_repeat(out, ",", entry.metric->place + 1);
		write_decimal(out, entry.difference_ns, IN_MICROSECONDS);
		buffer_repeat(out, ",", entries->sorted.count - entry.metric->place - 1);
		buffer_char(out, '\n');
	}
	return output_commit(output);
}

static struct error *write_metrics(struct entries *entries, const char *folder, const char *input)
{
	for (int64_t index = 0; index < entries->count; index++) {
		struct entry entry;

		TRY(entries_next(entries, &entry));
		TRY(entry_keep(&entry, IN_MICROSECONDS));
	}
	return entries_write_metric_files(entries, folder, input);
}

static struct error *run_first_generation(const struct drop_in_call *call, const char *input)
{
	const char *folder = flag_or(
		call, "output", options_has(&call->flags, "input") ? DELTA_DEFAULT_FOLDER : ".");
	struct str choice = str_trim(str_from(flag_or(call, "per_metric", "")));
	bool is_off = !choice.length || str_is_any_case(choice, "false") || str_is(choice, "0") ||
		      str_is_any_case(choice, "no");
	CLEANUP(entries_deinit) struct entries entries = {0};
	SCOPED(output) struct output *report = NULL;

	TRY(entries_read(&entries, input));
	TRY(folder_create(folder));
	TRY((is_off ? write_table : write_metrics)(&entries, folder, input));
	TRY(output_create(NULL, &report));
	entries_list_metrics(&entries, &report->buffer);
	return output_commit(report);
}

static struct error *run_second_generation(const struct drop_in_call *call, const char *input)
{
	CLEANUP(delta_config_deinit) struct delta_config config = {0};
	CLEANUP(entries_deinit) struct entries entries = {0};
	struct loops_request request = {&config, input,
					flag_or(call, "output", DELTA_DEFAULT_FOLDER),
					flag_or(call, "log", LOOPS_LOG)};
	int64_t type = 0, mode = 0;

	TRY(options_int(&call->flags, "type", -INT64_MAX, &type));
	TRY(options_int(&call->flags, "mode", -INT64_MAX, &mode));
	request.per_metric = mode == 1;
	TRY(delta_config_read(&config, flag_or(call, "conf", delta_config_default_path()), type));
	TRY(entries_read(&entries, input));
	TRY(folder_create(request.folder));
	return loops_write(&request, &entries);
}

static bool is_first_generation(const struct options *flags)
{
	if (options_has(flags, "per_metric"))
		return true;
	ARRAY_EACH(flag, flags->given)
		if (strcmp(flag->spec->name, "input") != 0 &&
		    strcmp(flag->spec->name, "output") != 0)
			return false;
	return !path_exists(delta_config_default_path());
}

struct error *delta_processor_run(struct drop_in_call *call)
{
	const char *input = flag_or(call, "input", "perf_data.csv");

	if (call->operands.count)
		return drop_in_misuse(call, EXIT_USAGE, "name the input with --input");
	return is_first_generation(&call->flags) ? run_first_generation(call, input)
						 : run_second_generation(call, input);
}
