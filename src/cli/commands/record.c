// `record`: runs perf or the poller, names the threads of VMs, and prints the summary.
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/units.h"
#include "cli/console.h"
#include "cli/tables.h"
#include "record/machine.h"
#include "record/openstack.h"
#include "record/perf.h"
#include "record/plan.h"
#include "record/poller.h"
#include "record/recording.h"

struct recorder {
	const struct options *options;
	unsigned subjects; // none for the default
	struct perf_job job; // the poller follows it too
	struct perf_outcome outcome;
	struct plan plan;
	bool has_begun;

	struct vm_threads threads;
	int64_t next_scan_ns;
	bool asks_cloud;
	struct openstack_access cloud;
};

static void recorder_deinit(struct recorder *self)
{
	perf_outcome_deinit(&self->outcome);
	plan_deinit(&self->plan);
	vm_threads_deinit(&self->threads);
}

static struct error *positive_duration(const struct options *options, const char *name,
				       int64_t *out_ns)
{
	TRY(options_duration(options, name, out_ns));
	if (options_has(options, name) && *out_ns <= 0)
		return error_create(ERR_USAGE, "--%s must be more than 0", name);
	return NULL;
}

static struct error *read_command_line(struct recorder *self, struct invocation *call)
{
	const struct options *options = self->options = &call->options;
	const char *path = options_text(options, "output"), *list;

	if (call->operands_before_dashes)
		return error_remedy(error_create(ERR_USAGE,
						 "`record` does not know what '%s' is for",
						 call->operands.items[0]),
				    "Put a command after --, and a file's name after -o.");
	for (size_t i = 0; (list = options_nth(options, "with", i)); i++)
		TRY(subjects_parse(list, &self->subjects));
	if (self->subjects & WITH_LOAD && self->subjects != WITH_LOAD)
		return error_remedy(
			error_create(ERR_USAGE, "--with load goes with nothing else"),
			"It polls, and does not run perf. For the same tables from perf, "
			"use --with freq.");
	if (!path)
		path = self->subjects == WITH_LOAD ? "ferret.data" : DEFAULT_TRACE;
	self->cloud.rc_path = options_text(options, "openrc");
	self->asks_cloud = self->cloud.rc_path || options_has(options, "openstack");
	self->job = (struct perf_job){.perf = options_text(options, "perf"),
				      .path = path,
				      .hides_secrets = self->asks_cloud,
				      .root = options_text(options, "sysroot")};
	if (call->operands.count) {
		ARRAY_PUSH(call->operands, NULL);
		call->operands.count--;
		self->job.command = call->operands.items;
	}
	TRY(positive_duration(options, "duration", &self->job.duration_ns));
	TRY(positive_duration(options, "openstack-timeout", &self->cloud.timeout_ns));
	TRY(output_spare_input(path, self->cloud.rc_path));
	return recording_check_path(path);
}

static void announce(const struct perf_job *job, const char *what)
{
	if (job->command)
		console_note("recording %s while %s runs", what, job->command[0]);
	else if (job->duration_ns)
		console_note("recording %s for %s", what, format_duration(job->duration_ns).text);
	else
		console_note("recording %s until Ctrl-C", what);
}

// Looking again finds VMs that come and go. It is kept to a hundredth of the time, so that it
// hardly shows in the recording.
static void scan_for_vms(struct recorder *self)
{
	int64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	vm_threads_scan(&self->threads, self->job.root);
	self->next_scan_ns =
		clock_ns(CLOCK_MONOTONIC) + 100 * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns);
}

static void on_tick(void *context)
{
	struct recorder *self = context;

	if (!self->has_begun)
		announce(&self->job, self->plan.what.data);
	else if (clock_ns(CLOCK_MONOTONIC) >= self->next_scan_ns)
		scan_for_vms(self);
	self->has_begun = true;
}

static struct error *record_with_perf(struct recorder *self)
{
	bool has_vms = self->threads.all.count || machine_runs_vms(self->job.root);
	unsigned subjects = self->subjects & ~(unsigned)WITH_DEFAULT;

	if (!subjects || self->subjects & WITH_DEFAULT)
		subjects |= WITH_CAUSES | (has_vms ? WITH_KVM : 0);
	TRY(options_int(self->options, "buffer", 1, &self->job.buffer_mb));
	TRY(plan_init(&self->plan, subjects, self->job.root));
	ARRAY_EACH(gap, self->plan.gaps)
		console_warn("%s", gap->data);
	ARRAY_PUSH(self->plan.words, NULL);
	self->job.words = self->plan.words.items;
	self->job.without_symbols = !self->plan.has_samples && !self->plan.has_stacks;
	self->job.tick = on_tick;
	self->job.context = self;
	return perf_record(&self->job, &self->outcome);
}

static struct error *record_by_polling(struct recorder *self)
{
	const struct perf_job *job = &self->job;
	struct perf_outcome *outcome = &self->outcome;
	SCOPED_FREE char *proc = xformat("%s/proc", job->root ? job->root : "");
	SCOPED_FREE char *sys = xformat("%s/sys", job->root ? job->root : "");
	SCOPED(output) struct output *output = NULL;
	struct poller_totals totals = {0};

	TRY(output_create(job->path, &output));
	announce(job, "load");
	if (job->command)
		TRY(child_start_command(&outcome->command, job->command, job->hides_secrets));

	struct poller_options options = {.until_exit_of = outcome->command.pid,
					 .duration_ns = job->duration_ns,
					 .watched = job->command ? job->command[0] : NULL,
					 .proc_root = proc,
					 .sys_root = sys};
	struct error *err = poller_run(&options, &output->buffer, &totals);

	outcome->signal = totals.signal;
	outcome->stopped_command = job->command && !child_await(&outcome->command, 0);
	if (!err)
		err = recording_make_way(job->path, &outcome->kept_as);
	if (!err)
		err = output_commit(output);
	// Ctrl-C has reached the command too, so it gets a moment to act on that.
	if (totals.signal == SIGINT)
		child_await(&outcome->command, NS_PER_S / 2);
	child_stop(&outcome->command, totals.signal ? totals.signal : SIGTERM);
	return err;
}

static void report_command(const struct recorder *self)
{
	const struct child *command = &self->outcome.command;

	if (!command->pid)
		return;

	const char *name = self->job.command[0];
	const char *when = self->outcome.stopped_command ? " outlasted the recording, and" : "";

	if (!command->ended)
		console_warn("%s%s is still running as pid %d", name, when, command->pid);
	else if (command->signal)
		console_warn("%s%s was ended by signal %d (%s)", name, when, command->signal,
			     strsignal(command->signal));
	else if (command->exit_status)
		console_warn("%s%s exited with status %d", name, when, command->exit_status);
	else
		console_note("%s%s exited with status 0", name, when);
}

static void warn_of(const char *loss, struct error *owned)
{
	SCOPED(error) struct error *err = owned;
	SCOPED_FREE char *cause = err ? error_describe(err) : NULL;

	if (err)
		console_warn("%s: %s%s%s", loss, cause, err->remedy ? ". " : "",
			     err->remedy ? err->remedy : "");
}

static void ask_cloud(struct recorder *self)
{
	struct error *err = openstack_name_threads(&self->cloud, &self->threads);
	int64_t unnamed = 0;

	ARRAY_EACH(thread, self->threads.all)
		unnamed += (*thread)->tid == (*thread)->pid && !(*thread)->server_name.data;
	if (!err && unnamed)
		console_warn("OpenStack has no name for %s VM%s; those of other projects need an "
			     "administrator's credentials",
			     format_count(unnamed).text, plural(unnamed));
	warn_of("OpenStack's names are missing, and libvirt's stay", err);
}

// The names are saved before the cloud is asked as well, in case the user will not wait for it.
static void save_names(struct recorder *self)
{
	if (!self->threads.all.count) {
		if (self->asks_cloud)
			console_note("no VM runs here, so OpenStack was not asked");
		return;
	}

	struct error *err = vm_threads_save(&self->threads, self->job.path);

	if (!err && self->asks_cloud) {
		ask_cloud(self);
		err = vm_threads_save(&self->threads, self->job.path);
	}
	warn_of("the names of the VMs were not saved", err);
}

static void report_file(const struct recorder *self)
{
	struct stat file = {0};

	stat(self->job.path, &file);
	console_note("wrote %s (%s)%s%s", self->job.path, format_bytes(file.st_size).text,
		     self->outcome.kept_as ? "; the earlier one is now " : "",
		     self->outcome.kept_as ? self->outcome.kept_as : "");
}

static struct error *print_answer(const struct recorder *self)
{
	const char *path = self->job.path;
	const struct analysis *analysis =
		analysis_find(self->subjects == WITH_LOAD ? "load" : "summary");
	struct invocation call = {
		.command = {&analysis->manual, .tables = analysis->tables, .analysis = analysis},
		.operands = {&path, 1, 1}};

	return run_analysis(&call);
}

static struct error *run(struct invocation *call)
{
	CLEANUP(recorder_deinit) struct recorder self = {0};

	TRY(read_command_line(&self, call));
	scan_for_vms(&self);

	struct error *err =
		self.subjects == WITH_LOAD ? record_by_polling(&self) : record_with_perf(&self);

	report_command(&self);
	TRY(err);
	if (self.job.command && !self.outcome.command.pid)
		console_warn("perf ended at once, so %s was not run", self.job.command[0]);
	recording_give_to_sudoer(self.job.path);
	report_file(&self);
	scan_for_vms(&self);
	save_names(&self);
	return print_answer(&self);
}

static const struct option_spec options[] = {
	{"duration", "T", "Stop after this long, such as 10s."},
	{"with", "LIST",
	 "What to record, separated by commas: causes, sched, kvm, syscalls, irq, block, locks, "
	 "faults, freq, stacks, dwarf, samples; or load alone. The default is causes, with kvm "
	 "where "
	 "VMs run; +samples adds to it."},
	{"output", "FILE",
	 "Where to write: perf.data, or ferret.data for load. An earlier one is kept as FILE.old.",
	 .letter = 'o'},
	{"buffer", "MB", "Each CPU's buffer. The default is 32, or what memory allows."},
	{"perf", "PATH", "The perf to run."},
	{"openstack", NULL, "Ask OpenStack for the names of the VMs, as the OS_* variables say."},
	{"openrc", "FILE", "The same, with the settings in this file.", .is_input = true},
	{"openstack-timeout", "T", "How long OpenStack may take in all. The default is 30s."},
	{"sysroot", "DIR", "Where /proc and /sys are, such as the host's in a container."},
	{0},
};

static const struct example examples[] = {
	{"record --duration 10s", "What delays the tasks of this machine. Needs root."},
	{"record --with +samples -- make -j8", "A profile too, while a command runs."},
	{"record --with load -o build.ferret -- make", "CPU time, without perf or root."},
	{0},
};

static const struct manual manual = {
	.name = "record",
	.operands = "[-- COMMAND...]",
	.summary = "Record this machine, and print the summary",
	.description =
		"Records every CPU with perf until the command ends, the duration is over or "
		"Ctrl-C is pressed. It asks only for events that this kernel has.\n"
		"The threads of VMs are named in FILE.map.csv, where every command finds them.",
	.options = options,
	.examples = examples,
	.order = 92,
};

const struct command record_command = {.manual = &manual, .run = run};
