#include "cli/record_request.h"

#include <sys/stat.h>

#include "base/output.h"
#include "base/units.h"
#include "cli/console.h"
#include "cli/overwrite.h"
#include "record/cgroups.h"
#include "record/machine.h"
#include "record/plan.h"
#include "record/procfs.h"
#include "record/recording.h"

const struct option_spec record_options[] = {
	{"duration", "T", "Stop after this long, such as 10s, and end the command's whole tree."},
	{"with", "LIST",
	 "What to record, separated by commas: causes, sched, kvm, syscalls, irq, block, locks, "
	 "faults, freq, stacks, dwarf, samples; or load alone. The default is causes, with kvm "
	 "where VMs run; +samples adds to it."},
	{"output", "FILE",
	 "Where to write: perf.data, or ferret.data for load. An earlier one is kept as FILE.old.",
	 .letter = 'o'},
	{"pid", "PID", "The process that the recording is about. It ends with that process."},
	{"cgroup", "CGROUP", "The cgroup that the recording is about."},
	{"keep", "T",
	 "Be a flight recorder: keep the last T in memory, and save it on SIGUSR1, or when --until "
	 "comes true. The default is then 5s."},
	{"until", "RULE",
	 "Save when this rule, as for check, is true of some row. It may be repeated."},
	{"count", "N", "Go on until so many catches are saved: FILE, FILE.2 and so on."},
	{"memory", "SIZE", "The most that the kept events may take. The default is 256MB."},
	{"max-size", "SIZE",
	 "Stop before the file, or all the catches, would be larger than this, such as 500MB."},
	{"exit-status", NULL, "Exit with the command's status, unless that is 0."},
	{"quiet", NULL, "Print no summary.", .letter = 'q'},
	{"no-command-lines", NULL, "Leave the tasks' command lines out of the file."},
	{"no-compression", NULL, "Write a file ten times as large, for less CPU time."},
	{"buffer", "MB",
	 "Each CPU's buffer, a power of two. The default is 32, or what memory allows."},
	{"perf", "PATH", "The perf to run."},
	{"openstack", NULL, "Ask OpenStack for the names of the VMs, as the OS_* variables say."},
	{"openrc", "FILE", "The same, with the settings in this file.", .is_input = true},
	{"openstack-timeout", "T", "How long OpenStack may take in all. The default is 30s."},
	{"sysroot", "DIR", "Where /proc and /sys are, such as the host's in a container."},
	{0},
};

void record_request_deinit(struct record_request *self)
{
	free(self->cgroup);
	free(self->rules.items);
}

static struct error *positive_duration(const struct options *options, const char *name,
				       int64_t *out_ns)
{
	TRY(options_duration(options, name, out_ns));
	if (options_has(options, name) && *out_ns <= 0)
		return error_create(ERR_USAGE, "--%s must be more than 0", name);
	return NULL;
}

// "500MB", "500M" or "1.5g".
static struct error *read_size(const struct options *options, const char *name, int64_t *bytes)
{
	static const char units[] = "kmgt";
	const char *given = options_text(options, name);
	struct str text = str_from(given);

	if (!given)
		return NULL;
	if (str_ends(text, "B") || str_ends(text, "b"))
		text.length--;

	const char *unit = text.length ? strchr(units, text.data[--text.length] | 0x20) : NULL;

	if (!unit || !decimal_parse(str_trim(text), 3 * (unsigned)(unit - units + 1), bytes))
		return error_create(ERR_USAGE, "--%s needs a size such as 500MB, not '%s'", name,
				    given);
	return *bytes < 1000000 ? error_create(ERR_USAGE, "--%s must be at least 1MB", name) : NULL;
}

static struct error *read_flight(struct record_request *self, const struct options *options)
{
	struct flight_settings *flight = &self->flight;
	const char *rule;

	for (size_t i = 0; (rule = options_nth(options, "until", i)); i++)
		ARRAY_PUSH(self->rules, rule);
	*flight = (struct flight_settings){self->rules.count ? 5 * NS_PER_S : 0, 256000000, 1};
	if (self->rules.count)
		ARRAY_PUSH(self->rules, NULL);
	flight->rules = self->rules.items;
	TRY(positive_duration(options, "keep", &flight->keep_ns));
	TRY(options_int(options, "count", 1, &flight->count));
	TRY(read_size(options, "memory", &flight->memory_bytes));
	if (flight->keep_ns > 24 * NS_PER_S * 3600)
		return error_create(ERR_USAGE, "--keep must be at most 24h");
	if (!flight->keep_ns && (options_has(options, "count") || options_has(options, "memory")))
		return error_create(ERR_USAGE, "--count and --memory need --keep or --until");
	return NULL;
}

// perf would round up, to nearly twice the memory that was asked for.
static struct error *read_buffer(const struct options *options, int64_t *mb)
{
	int64_t asked = 0;

	TRY(options_int(options, "buffer", 1, &asked));
	for (*mb = 1024; *mb > asked;)
		*mb /= 2;
	if (*mb != asked)
		console_warn("a buffer must be a power of two, up to 1024: each CPU gets %d MB",
			     (int)*mb);
	return NULL;
}

static struct error *read_subject(struct record_request *self, const struct options *options)
{
	SCOPED_BUFFER struct buffer text = {0};
	const char *cgroup = options_text(options, "cgroup");
	int64_t id = 0;

	TRY(options_int(options, "pid", 1, &id));
	if (id && cgroup)
		return error_create(ERR_USAGE, "give either --pid or --cgroup");
	if (cgroup)
		return cgroup_find(self->job.root, cgroup, &self->cgroup);
	if (!id)
		return NULL;

	int64_t pid = procfs_int(procfs_value(
		machine_read(self->job.root, &text, "/proc/%lld/status", (long long)id), "Tgid:"));

	if (pid <= 0)
		return error_remedy(
			error_create(ERR_SYSTEM, "there is no process %lld", (long long)id),
			"Find its pid with pgrep or ps.");
	self->job.watched = (pid_t)pid;
	return NULL;
}

static struct error *read_subjects(struct record_request *self, const struct options *options)
{
	static const char *const need_perf[] = {"pid", "cgroup", "max-size", "keep", "until"};
	const char *list;

	for (size_t i = 0; (list = options_nth(options, "with", i)); i++)
		TRY(subjects_parse(list, &self->subjects));
	if (self->subjects & WITH_LOAD && self->subjects != WITH_LOAD)
		return error_remedy(
			error_create(ERR_USAGE, "--with load goes with nothing else"),
			"It polls, and does not run perf. For the same tables from perf, "
			"use --with freq.");
	for (size_t i = 0; self->subjects == WITH_LOAD && i < COUNT_OF(need_perf); i++)
		if (options_has(options, need_perf[i]))
			return error_create(ERR_USAGE, "--%s does not go with --with load",
					    need_perf[i]);
	return NULL;
}

static bool is_regular_file(const char *path)
{
	struct stat status;

	return !stat(path, &status) && S_ISREG(status.st_mode);
}

// The command's own words may name files too: its script, or what it is to read.
static struct error *check_output(const struct record_request *self, const struct options *options)
{
	const char *path = self->job.path;

	TRY(recording_check_path(path));
	TRY(output_spare_input(path, self->job.perf));
	ARRAY_EACH(option, options->given)
		if (option->spec->is_input)
			TRY(output_spare_input(path, option->value));
	for (const char *const *word = self->job.command; word && *word; word++)
		if (is_regular_file(*word))
			TRY(output_spare_input(path, *word));
	return overwrite_check_for_recording(path);
}

struct error *record_request_init(struct record_request *self, struct invocation *call)
{
	const struct options *options = &call->options;
	const char *path = options_text(options, "output");

	if (call->operands_before_dashes)
		return error_remedy(error_create(ERR_USAGE,
						 "`record` does not know what '%s' is for",
						 call->operands.items[0]),
				    "Put a command after --, and a file's name after -o.");
	TRY(read_subjects(self, options));
	if (!path)
		path = self->subjects == WITH_LOAD ? "ferret.data" : DEFAULT_TRACE;
	self->is_quiet = options_has(options, "quiet");
	self->passes_exit_status = options_has(options, "exit-status");
	self->omits_commands = options_has(options, "no-command-lines");
	self->cloud.rc_path = options_text(options, "openrc");
	self->asks_cloud = self->cloud.rc_path || options_has(options, "openstack");
	self->job = (struct perf_job){.perf = options_text(options, "perf"),
				      .path = path,
				      .compresses = !options_has(options, "no-compression"),
				      .hides_secrets = self->asks_cloud,
				      .root = options_text(options, "sysroot")};
	if (call->operands.count) {
		ARRAY_PUSH(call->operands, NULL);
		call->operands.count--;
		self->job.command = call->operands.items;
	} else if (self->passes_exit_status) {
		return error_create(ERR_USAGE, "--exit-status needs a command after --");
	}
	TRY(positive_duration(options, "duration", &self->job.duration_ns));
	TRY(positive_duration(options, "openstack-timeout", &self->cloud.timeout_ns));
	TRY(read_size(options, "max-size", &self->job.max_bytes));
	TRY(read_flight(self, options));
	TRY(read_buffer(options, &self->job.buffer_mb));
	TRY(read_subject(self, options));
	return check_output(self, options);
}
