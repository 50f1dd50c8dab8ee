// `record`: runs perf or the poller, names the threads of VMs, and prints the summary.
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/units.h"
#include "cli/console.h"
#include "cli/record_request.h"
#include "cli/tables.h"
#include "record/description.h"
#include "record/machine.h"
#include "record/plan.h"
#include "record/poller.h"
#include "record/process_tree.h"
#include "record/recording.h"

struct recorder {
	struct record_request asked;
	struct perf_outcome outcome;
	struct plan plan;
	bool has_begun;
	struct inventory inventory;
	struct description description;
	struct flight flight;
};

static void recorder_deinit(struct recorder *self)
{
	record_request_deinit(&self->asked);
	perf_outcome_deinit(&self->outcome);
	plan_deinit(&self->plan);
	inventory_deinit(&self->inventory);
	description_deinit(&self->description);
	flight_deinit(&self->flight);
}

static void warn_of(const char *loss, struct error *owned)
{
	SCOPED(error) struct error *err = owned;
	SCOPED_FREE char *cause = err ? error_describe(err) : NULL;

	if (err)
		console_warn("%s: %s%s%s", loss, cause, err->remedy ? ". " : "",
			     err->remedy ? err->remedy : "");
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

static void announce_flight(const struct recorder *self)
{
	const struct flight_settings *flight = &self->asked.flight;

	console_note("recording %s, and keeping the last %s until %s`kill -USR1 %d`",
		     self->plan.what.data, format_duration(flight->keep_ns).text,
		     flight->rules ? "a rule comes true, or " : "", getpid());
}

static void on_beginning(struct recorder *self)
{
	const struct record_request *asked = &self->asked;
	struct machine *machine = &self->description.machine;
	pid_t subject = asked->job.watched ? asked->job.watched
			: asked->cgroup    ? 0
					   : self->outcome.command.pid;

	machine->subject_pid = known_if(subject, subject);
	machine->subject_cgroup = str_from(asked->cgroup);
	machine->perf_pid = self->outcome.perf.pid;
	machine->has_only_blocking_syscalls = self->plan.filters_syscalls;
	if (asked->flight.keep_ns)
		announce_flight(self);
	else
		announce(&asked->job, self->plan.what.data);
}

static void on_tick(void *context)
{
	struct recorder *self = context;

	if (!self->has_begun)
		on_beginning(self);
	self->has_begun = true;
	inventory_poll(&self->inventory);
	if (self->asked.flight.keep_ns)
		flight_tick(&self->flight);
}

static void store_description(struct recorder *self, const char *path)
{
	warn_of("the recording lacks its description of the machine",
		description_store(&self->description, &self->inventory.vm_threads, path));
}

static void describe(void *context, const char *path)
{
	struct recorder *self = context;
	struct description *description = &self->description;

	if (self->asked.job.max_bytes)
		description->max_bytes = self->asked.job.max_bytes - self->flight.saved_bytes;
	inventory_scan(&self->inventory);
	warn_of("the recording lacks its symbols",
		description_gather(description, &self->inventory, path,
				   self->plan.has_stacks || self->plan.has_samples));
	store_description(self, path);
	if (description->without_frame_pointers.data)
		console_warn(
			"%s has no frame pointers, so its stacks have no callers. Build it with "
			"-fno-omit-frame-pointer, or record --with +samples,dwarf.",
			description->without_frame_pointers.data);
}

static void on_finish(void *context, const char *path, const struct error *failure)
{
	struct recorder *self = context;
	const struct perf_job *job = &self->asked.job;

	if (self->asked.flight.keep_ns)
		flight_finish(&self->flight, failure != NULL);
	if (self->outcome.reached_max_bytes || self->flight.is_out_of_room)
		console_warn("the recording has ended, to stay within %s",
			     format_bytes(job->max_bytes).text);
	// The error itself comes when the command has ended, which may be much later.
	if (failure && job->command && !self->outcome.command.ended)
		console_warn("the recording has failed, and %s runs on", job->command[0]);
	else if (self->flight.catches == self->asked.flight.count && job->command &&
		 !self->outcome.command.ended)
		console_note("the recording has ended, and %s runs on", job->command[0]);
	if (self->outcome.was_cut_short)
		self->description.machine.cut_short_by = STR("perf record did not finish");
	if (path)
		describe(self, path);
}

static void ask_cloud(struct recorder *self)
{
	struct error *err = openstack_name_threads(&self->asked.cloud, &self->inventory.vm_threads);
	int64_t unnamed = 0;

	ARRAY_EACH(thread, self->inventory.vm_threads.all)
		unnamed += (*thread)->tid == (*thread)->pid && !(*thread)->server_name.data;
	if (!err && unnamed)
		console_warn("OpenStack has no name for %s VM%s; those of other projects need an "
			     "administrator's credentials",
			     format_count(unnamed).text, plural(unnamed));
	warn_of("OpenStack's names are missing, and libvirt's stay", err);
}

// The names are saved before the cloud is asked as well, in case the user will not wait for it.
static void save_names(struct recorder *self, const char *path)
{
	if (!self->inventory.vm_threads.all.count) {
		if (self->asked.asks_cloud)
			console_note("no VM runs here, so OpenStack was not asked");
		return;
	}

	struct error *err = vm_threads_save(&self->inventory.vm_threads, path);

	if (!err && self->asked.asks_cloud) {
		ask_cloud(self);
		if (self->asked.subjects != WITH_LOAD)
			store_description(self, path);
		err = vm_threads_save(&self->inventory.vm_threads, path);
	}
	warn_of("the names of the VMs were not saved", err);
}

static void report_file(const char *path, const char *kept_as)
{
	struct stat file = {0};

	stat(path, &file);
	console_note("wrote %s (%s)%s%s", path, format_bytes(file.st_size).text,
		     kept_as ? "; the earlier one is now " : "", kept_as ? kept_as : "");
}

static struct error *conclude(struct recorder *self, const char *path, const char *kept_as)
{
	const struct analysis *analysis =
		analysis_find(self->asked.subjects == WITH_LOAD ? "load" : "summary");
	struct invocation call = {
		.command = {&analysis->manual, .tables = analysis->tables, .analysis = analysis},
		.operands = {&path, 1, 1}};

	report_file(path, kept_as);
	save_names(self, path);
	return self->asked.is_quiet ? NULL : run_analysis(&call);
}

static void on_catch(void *context, const struct flight_catch *caught, const struct error *failure)
{
	if (failure) {
		console_error(failure);
		return;
	}
	console_note("saved the last %s, on %s", format_duration(caught->length_ns).text,
		     caught->why);
	if (caught->is_short)
		console_warn("that is all that --memory had room for");
	warn_of("there is no summary", conclude(context, caught->path, caught->kept_as));
}

static void on_doubt(void *context UNUSED, const char *why)
{
	console_warn("so far --until cannot be decided: %s", why);
}

static struct error *prepare_flight(struct recorder *self)
{
	SCOPED_FREE char *pid = xformat("%d", getpid());

	self->flight = (struct flight){self->asked.flight, {self, describe, on_catch, on_doubt},
				       &self->asked.job,   &self->outcome,
				       &self->description, &self->inventory};
	self->asked.job.stream = &self->flight.stream;
	setenv("CORESIFT_PID", pid, true);
	return flight_init(&self->flight);
}

static struct error *record_with_perf(struct recorder *self)
{
	struct perf_job *job = &self->asked.job;
	unsigned subjects = self->asked.subjects & ~(unsigned)WITH_DEFAULT;
	bool has_vms = self->inventory.vm_threads.all.count || machine_runs_vms(job->root);

	if (!subjects || self->asked.subjects & WITH_DEFAULT)
		subjects |= WITH_CAUSES | (has_vms ? WITH_KVM : 0);
	TRY(plan_init(&self->plan, subjects, job->root));
	ARRAY_EACH(gap, self->plan.gaps)
		console_warn("%s", gap->data);
	if (procfs_in_pid_namespace())
		console_warn(
			"this is a PID namespace: the kernel's events have other ids than ps shows "
			"here, so the recording will have no subject, command lines or settings "
			"of tasks, and no samples or stacks can be told apart outside it. Record "
			"on the host, or start the container with --pid=host.");
	job->words = self->plan.words.items;
	job->tick = on_tick;
	job->tick_ns = INVENTORY_POLL_NS;
	job->finish = on_finish;
	job->context = self;
	return perf_record(job, &self->outcome);
}

static struct error *record_by_polling(struct recorder *self)
{
	const struct perf_job *job = &self->asked.job;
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
	process_tree_stop(&outcome->command, totals.signal ? totals.signal : SIGTERM);
	return err;
}

static void report_command(const struct recorder *self)
{
	const struct child *command = &self->outcome.command;

	if (!command->pid)
		return;

	const char *name = self->asked.job.command[0];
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

static struct error *record(struct recorder *self)
{
	const struct record_request *asked = &self->asked;

	machine_init(&self->description.machine);
	self->description.machine.recorder_pid = getpid();
	self->inventory.root = asked->job.root;
	self->inventory.omits_commands = asked->omits_commands;
	if (asked->flight.keep_ns)
		TRY(prepare_flight(self));
	inventory_scan(&self->inventory);

	struct error *err =
		asked->subjects == WITH_LOAD ? record_by_polling(self) : record_with_perf(self);

	report_command(self);
	if (self->flight.failure) {
		error_destroy(err);
		return TAKE(self->flight.failure);
	}
	TRY(err);
	if (self->flight.has_failed)
		return error_create(ERR_SYSTEM,
				    "the recording has ended, since a catch was not saved");
	if (asked->flight.keep_ns && !self->flight.catches)
		console_note("no rule came true, so nothing was saved");
	if (asked->flight.keep_ns)
		return NULL;
	recording_give_to_sudoer(asked->job.path);
	if (asked->subjects == WITH_LOAD)
		vm_threads_scan(&self->inventory.vm_threads, asked->job.root);
	return conclude(self, asked->job.path, self->outcome.kept_as);
}

static struct error *run(struct invocation *call)
{
	CLEANUP(recorder_deinit) struct recorder self = {0};

	TRY(record_request_init(&self.asked, call));

	SCOPED(error) struct error *err = record(&self);

	if (!self.asked.passes_exit_status || !self.outcome.command.exit_status)
		return TAKE(err);
	if (err && err->code != ERR_CLOSED_PIPE)
		console_error(err);
	call->status = self.outcome.command.exit_status;
	return NULL;
}

static const struct example examples[] = {
	{"record --duration 10s", "What delays the tasks of this machine. Needs root."},
	{"record --with +samples -- make -j8", "A profile too, while a command runs."},
	{"record --keep 5s --until 'tasks[name=^audio$].wait_max > 20ms'",
	 "Wait for a rare stall, and save the seconds before it."},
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
		"The file also holds the tasks' settings and command lines, the cgroups' limits, "
		"the names of VM threads and the symbols of its stacks, so it can be read on any "
		"machine. Only its owner may read it.",
	.options = record_options,
	.examples = examples,
	.order = 92,
};

const struct command record_command = {.manual = &manual, .run = run};
