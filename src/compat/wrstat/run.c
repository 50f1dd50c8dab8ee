// wrstat-run
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/folder.h"
#include "base/input.h"
#include "base/limits.h"
#include "compat/common/files.h"
#include "compat/wrstat/charts.h"
#include "compat/wrstat/family.h"
#include "compat/wrstat/samples.h"
#include "record/perf.h"

#define DEFAULT_CONFIG "modules oprofile\noprofile_app_filter\noprofile_sym_filter\n"

static struct error *create_file(const char *folder, const char *name, struct output **out)
{
	SCOPED_FREE char *path = path_join(folder, name);

	return output_create_inside(path, out);
}

static struct error *write_file(const char *folder, const char *name, struct buffer *text)
{
	SCOPED(output) struct output *output = NULL;

	TRY(create_file(folder, name, &output));
	buffer_str(&output->buffer, buffer_view(text));
	return output_commit(output);
}

// The folders above it must be there: a mistyped path should not be created.
static struct error *make_folder(const char *path)
{
	if (mkdir(path, 0777) == 0 || (errno == EEXIST && path_is_folder(path)))
		return NULL;
	return error_system(errno, path, "create the folder");
}

static struct error *copy_config(const char *folder, struct wrstat_config *config)
{
	SCOPED_BUFFER struct buffer text = {0};
	SCOPED(input) struct input *input = NULL;

	if (path_exists(WRSTAT_CONFIG)) {
		TRY(wrstat_config_read(config, WRSTAT_CONFIG));
		TRY(input_open_regular(WRSTAT_CONFIG, false, &input));
		TRY(input_read_all(input, LIMIT_METADATA_BYTES, &text));
	} else {
		intern_id(&config->modules, STR("oprofile"));
		buffer_text(&text, DEFAULT_CONFIG);
	}
	return write_file(folder, WRSTAT_CONFIG, &text);
}

// An earlier test's results would pass for this one's.
static struct error *remove_results(const char *folder)
{
	SCOPED_FREE char *samples = path_join(folder, WRSTAT_SAMPLES);
	CLEANUP(folder_deinit) struct folder listing = {0};

	TRY(folder_list(folder, &listing));
	ARRAY_EACH(entry, listing.entries) {
		struct str name = str_from(entry->name);

		if (!entry->is_folder && str_starts(name, WRSTAT_CHART_PREFIX) &&
		    (str_ends(name, "-sym.svg") || str_ends(name, "-app.svg")) &&
		    unlink(entry->path) != 0)
			return error_system(errno, entry->path, "remove");
	}
	return unlink(samples) == 0 || errno == ENOENT ? NULL
						       : error_system(errno, samples, "remove");
}

static struct error *prepare(const char *folder, struct wrstat_config *config)
{
	SCOPED_FREE char *samples = path_join(folder, "samples");
	struct stat status;

	TRY(make_folder(folder));
	if (lstat(samples, &status) == 0 && S_ISLNK(status.st_mode))
		return error_remedy(
			error_in_file(error_create(ERR_BAD_DATA, "it is a link"), samples),
			"Remove it, so that nothing outside %s is written.", folder);
	TRY(make_folder(samples));
	return copy_config(folder, config);
}

// The times are as a shell's `time` prints them.
static struct error *describe_command(const char *folder, const char *const *command,
				      const struct child *child)
{
	const char *const names[] = {"real", "user", "sys"};
	const int64_t times_ns[] = {child->real_ns, child->user_ns, child->system_ns};
	SCOPED_BUFFER struct buffer text = {0};

	for (const char *const *word = command; *word; word++) {
		escape_shell(&text, str_from(*word));
		buffer_char(&text, word[1] ? ' ' : '\n');
	}
	TRY(write_file(folder, "cmd", &text));
	text.length = 0;
	for (size_t i = 0; child->ended && i < COUNT_OF(names); i++) {
		int64_t ms = times_ns[i] / NS_PER_MS;

		buffer_format(&text, "%s%s\t%" PRId64 "m%d.%03ds\n", i ? "" : "\n", names[i],
			      ms / 60000, (int)(ms / 1000 % 60), (int)(ms % 1000));
	}
	return write_file(folder, "time", &text);
}

// `recording` is NULL if the config asks for no profile.
static struct error *run_command(const char *folder, const char *const *command,
				 const char *recording, struct perf_outcome *outcome)
{
	SCOPED(output) struct output *output = NULL;

	TRY(create_file(folder, "output", &output));

	const int streams[] = {STDIN_FILENO, output->buffer.fd, output->buffer.fd};

	if (recording) {
		// Without events, perf counts cycles, and falls back to a timer in a VM.
		TRY(perf_record(&(struct perf_job){.words = (const char *[]){"--sample-cpu", NULL},
						   .path = recording,
						   .command = command,
						   .streams = streams},
				outcome));
	} else {
		TRY(child_start_command_with(&outcome->command,
					     &(struct child_setup){command, streams}));
		child_await(&outcome->command, INT64_MAX);
	}
	TRY(output_commit(output));
	TRY(remove_results(folder));
	return describe_command(folder, command, &outcome->command);
}

static struct error *save_samples(const char *folder, const char *recording)
{
	SCOPED(output) struct output *output = NULL;

	TRY(create_file(folder, WRSTAT_SAMPLES, &output));
	TRY(samples_write(recording, &output->buffer));
	TRY(output_commit(output));
	unlink(recording);
	return NULL;
}

struct error *wrstat_run(struct drop_in_call *call)
{
	if (call->operands.count < 2 || !*call->operands.items[0])
		return drop_in_misuse(call, 1, "name a test directory and a program");

	const char *folder = call->operands.items[0], *const *command = call->operands.items + 1;
	SCOPED_FREE char *recording = path_join(folder, "samples/perf.data");
	CLEANUP(wrstat_config_deinit) struct wrstat_config config = {0};
	CLEANUP(perf_outcome_deinit) struct perf_outcome outcome = {0};

	TRY(prepare(folder, &config));

	bool profiles = wrstat_config_check_modules(&config);

	TRY(run_command(folder, command, profiles ? recording : NULL, &outcome));
	if (profiles) {
		TRY(save_samples(folder, recording));
		TRY(wrstat_draw(folder, &config));
	}
	if (outcome.signal)
		return error_create(ERR_SYSTEM, "interrupted; %s has what was sampled until then",
				    folder);
	if (outcome.command.exit_status)
		return error_remedy(error_create(ERR_SYSTEM, "'%s' ended with status %d",
						 command[0], outcome.command.exit_status),
				    "What it printed is in %s/output.", folder);
	return NULL;
}
