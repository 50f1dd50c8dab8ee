// perf's own workload is `cat`, reading a pipe of ours. perf starts it once the events are on, so
// its echo says "now", and closing its input ends the recording, even if we are killed. That works
// with every version of perf, and leaves the user's command to us: its exit status cannot be
// confused with perf's, nor its output with perf's messages, and perf's failure cannot reach it.
#include "record/perf.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/units.h"
#include "record/machine.h"
#include "record/perf_file.h"
#include "record/perf_messages.h"
#include "record/process_tree.h"
#include "record/recording.h"

enum { MESSAGE_BYTES = 64 << 10, STREAM_PIPE_BYTES = 1 << 20 };

// What `cat` echoes. A script that wraps perf may print things too, but not this.
#define CALL "\x06"

// By itself perf empties a buffer only when that is half full, which may take hours. A command on
// its control pipe wakes it.
#define FLUSH_PERIOD_NS (200 * NS_PER_MS)

// Options that an older perf or kernel refuses, and the words by which perf then says so.
static const struct {
	const char *option, *complaint;
} dispensable[] = {
	{"--no-bpf-event", "no-bpf-event"},           {"--all-cgroups", "all-cgroups"},
	{"--all-cgroups", "cgroup sampling"},         {"--clockid", "clockid"},
	{"--buildid-mmap", "buildid-mmap"},           {"--buildid-mmap", "build id in mmap"},
	{"--compression-level", "compression-level"}, {"--control", "`control"},
};

struct session {
	const struct perf_job *job;
	struct perf_outcome *outcome;
	unsigned refused; // a bit for each of `dispensable`
	int to_cat[2], control[2], stream[2], messages, signals, watched;
	sigset_t old_mask;
	bool signal_reached_command; // it came from the terminal, which tells the whole group
	bool watched_has_ended;
	int64_t end_ns;

	char *partial; // the file that perf writes, until it has its real name
	int file;
	int64_t page_count, file_bytes, largest_growth, spared_bytes;
	bool disk_is_full;
};

static void close_fd(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

static void take_signals(struct session *self)
{
	const struct perf_stream *stream = self->job->stream;

	for (struct signalfd_siginfo info; read(self->signals, &info, sizeof(info)) > 0;) {
		if (stream && (info.ssi_signo == SIGUSR1 || info.ssi_signo == SIGUSR2)) {
			stream->on_request(stream->context);
		} else if (info.ssi_signo != SIGCHLD && !self->outcome->signal) {
			self->outcome->signal = (int)info.ssi_signo;
			self->signal_reached_command = info.ssi_code == SI_KERNEL;
		}
	}
}

static void block_signals(struct session *self)
{
	static const int always[] = {SIGCHLD, SIGINT, SIGTERM};
	struct sigaction hangup;
	sigset_t mask;

	sigemptyset(&mask);
	for (size_t i = 0; i < COUNT_OF(always); i++)
		sigaddset(&mask, always[i]);
	if (sigaction(SIGHUP, NULL, &hangup) || hangup.sa_handler != SIG_IGN) // as under nohup
		sigaddset(&mask, SIGHUP);
	if (self->job->stream) {
		sigaddset(&mask, SIGUSR1);
		sigaddset(&mask, SIGUSR2);
	}
	pthread_sigmask(SIG_BLOCK, &mask, &self->old_mask);
	self->signals = signalfd(-1, &mask, SFD_CLOEXEC | SFD_NONBLOCK);
}

static struct error *session_init(struct session *self, const struct perf_job *job,
				  struct perf_outcome *outcome)
{
	enum { MOST_SPARED_BYTES = 64 << 20 };

	*self = (struct session){job,
				 outcome,
				 .to_cat = {-1, -1},
				 .control = {-1, -1},
				 .stream = {-1, -1},
				 .watched = -1,
				 .file = -1};
	block_signals(self);
	self->messages = memfd_create("perf", MFD_CLOEXEC);
	if (self->signals < 0 || self->messages < 0 || pipe2(self->to_cat, O_CLOEXEC) ||
	    pipe2(self->control, O_CLOEXEC) || fcntl(self->messages, F_SETFL, O_APPEND) ||
	    fcntl(self->control[1], F_SETFL, O_NONBLOCK) ||
	    (job->stream && pipe2(self->stream, O_CLOEXEC)) ||
	    write(self->to_cat[1], CALL "\n", 2) != 2)
		return error_system(errno, NULL, "prepare to run perf");
	if (job->watched)
		self->watched = (int)syscall(SYS_pidfd_open, job->watched, 0);
	if (job->stream) {
		fcntl(self->stream[0], F_SETPIPE_SZ, STREAM_PIPE_BYTES);
		return NULL;
	}
	TRY(recording_begin(job->path, &self->partial, &self->file));
	self->spared_bytes = MIN(machine_free_bytes(self->file) / 4, MOST_SPARED_BYTES);
	return NULL;
}

static void session_deinit(struct session *self)
{
	// A second Ctrl-C, pressed while perf was finishing, must not end us now.
	take_signals(self);
	pthread_sigmask(SIG_SETMASK, &self->old_mask, NULL);
	for (int end = 0; end < 2; end++) {
		close_fd(&self->to_cat[end]);
		close_fd(&self->control[end]);
		close_fd(&self->stream[end]);
	}
	close_fd(&self->messages);
	close_fd(&self->signals);
	close_fd(&self->watched);
	close_fd(&self->file);
	if (self->partial)
		unlink(self->partial);
	free(self->partial);
}

static bool is_refused(const struct session *self, const char *word)
{
	for (size_t i = 0; i < COUNT_OF(dispensable); i++)
		if (self->refused >> i & 1 && str_starts(str_from(word), dispensable[i].option))
			return true;
	return false;
}

static int spawn_perf(struct session *self, const char *perf)
{
	const struct perf_job *job = self->job;
	SCOPED_FREE char *pages = xformat("%lld", (long long)self->page_count);
	SCOPED_FREE char *control = xformat("--control=fd:%d", self->control[0]);
	const char *const head[] = {perf,
				    "record",
				    "-a",
				    "-m",
				    pages,
				    "-o",
				    job->stream ? "-" : self->partial,
				    control,
				    "--no-buildid-cache",
				    job->compresses && !job->stream ? "--compression-level=1"
								    : NULL,
				    NULL};
	const char *const tail[] = {"--", "cat", NULL};
	const char *const *const parts[] = {head, job->words, tail};
	// With its records on stdout, perf gives its workload its stderr.
	const int streams[] = {self->to_cat[0], job->stream ? self->stream[1] : self->messages,
			       self->messages};
	ARRAY(const char *) argv = {0};

	for (size_t i = 0; i < COUNT_OF(parts); i++)
		for (const char *const *word = parts[i]; *word; word++)
			if (!is_refused(self, *word))
				ARRAY_PUSH(argv, *word);
	ARRAY_PUSH(argv, NULL);
	fcntl(self->control[0], F_SETFD, 0);

	int failure = child_start(&self->outcome->perf,
				  &(struct child_setup){argv.items, streams, .own_group = true,
							.hides_secrets = true});

	free(argv.items);
	return failure;
}

static struct error *start_perf(struct session *self)
{
	const struct perf_job *job = self->job;
	const char *perf = job->perf ? job->perf : "perf";

	self->page_count = job->buffer_mb ? (job->buffer_mb << 20) / sysconf(_SC_PAGESIZE)
					  : machine_buffer_pages(job->root);

	int failure = spawn_perf(self, perf);

	close_fd(&self->to_cat[0]);
	close_fd(&self->control[0]);
	close_fd(&self->stream[1]);
	if (!failure)
		return NULL;
	return error_remedy(job->perf || failure != ENOENT
				    ? error_create(ERR_SYSTEM, "cannot run '%s' as perf: %s", perf,
						   strerror(failure))
				    : error_create(ERR_SYSTEM, "perf is not installed"),
			    INSTALL_PERF_REMEDY);
}

// Sleeps until something happens or the monotonic clock reaches `until_ns`.
static void await_news(struct session *self, int64_t until_ns)
{
	const struct perf_stream *stream = self->job->stream;
	struct pollfd watched[] = {
		{self->signals, POLLIN}, {self->stream[0], POLLIN}, {self->watched, POLLIN}};
	int64_t left_ns = until_ns - clock_ns(CLOCK_MONOTONIC);

	left_ns = MAX(left_ns, 0);
	ppoll(watched, COUNT_OF(watched),
	      &(struct timespec){left_ns / NS_PER_S, left_ns % NS_PER_S}, NULL);
	if (watched[0].revents) {
		take_signals(self);
		child_await(&self->outcome->perf, 0);
		child_await(&self->outcome->command, 0);
		process_tree_reap_orphans(
			(const struct child *[]){&self->outcome->perf, &self->outcome->command,
						 stream ? stream->helper : NULL, NULL});
	}
	if (stream && watched[1].revents && !stream->read(stream->context, self->stream[0]))
		close_fd(&self->stream[0]);
	if (watched[2].revents) {
		self->watched_has_ended = true;
		close_fd(&self->watched);
	}
}

static struct str read_messages(const struct session *self, struct buffer *into)
{
	into->length = 0;
	read_all_at(self->messages, 0, buffer_reserve(into, MESSAGE_BYTES), MESSAGE_BYTES,
		    &into->length);
	return buffer_view(into);
}

static struct error *await_beginning(struct session *self)
{
	SCOPED_BUFFER struct buffer said = {0};
	struct perf_outcome *outcome = self->outcome;

	while (!outcome->signal && !outcome->perf.ended && !self->outcome->has_begun) {
		await_news(self, clock_ns(CLOCK_MONOTONIC) + 5 * NS_PER_MS);
		self->outcome->has_begun = !outcome->perf.ended && !outcome->signal &&
					   str_contains(read_messages(self, &said), CALL);
	}
	if (!outcome->signal || outcome->perf.ended)
		return NULL;
	kill(-outcome->perf.pid, SIGINT);
	return error_create(ERR_SYSTEM, "interrupted before the recording began");
}

// The recording stops while there is room to finish it, and for others to go on writing.
static void watch_size(struct session *self)
{
	enum { FEATURE_BYTES = 128 << 10 };
	struct stat file;

	if (self->file < 0 || fstat(self->file, &file))
		return;
	self->largest_growth = MAX(self->largest_growth, file.st_size - self->file_bytes);
	self->file_bytes = file.st_size;

	int64_t to_come = 2 * self->largest_growth + FEATURE_BYTES;

	self->disk_is_full = machine_free_bytes(self->file) < self->spared_bytes + to_come;
	self->outcome->reached_max_bytes =
		self->job->max_bytes && file.st_size + to_come > self->job->max_bytes;
}

// Whether the command has had its time, or is over.
static bool is_over(const struct session *self)
{
	return self->outcome->signal || self->outcome->command.ended ||
	       clock_ns(CLOCK_MONOTONIC) >= self->end_ns;
}

static bool goes_on(const struct session *self)
{
	const struct perf_stream *stream = self->job->stream;

	return !is_over(self) && !self->outcome->perf.ended && !self->watched_has_ended &&
	       !self->disk_is_full && !self->outcome->reached_max_bytes &&
	       (!stream || stream->wants_more(stream->context));
}

static struct error *record_until_the_end(struct session *self)
{
	const struct perf_job *job = self->job;
	int64_t tick_ns = 0, flush_ns = 0;

	self->end_ns = job->duration_ns
			       ? add_saturating(clock_ns(CLOCK_MONOTONIC), job->duration_ns)
			       : INT64_MAX;
	if (job->command) {
		process_tree_adopt_orphans();
		TRY(child_start_command_with(
			&self->outcome->command,
			&(struct child_setup){job->command, job->streams,
					      .hides_secrets = job->hides_secrets}));
	}
	do {
		int64_t now_ns = clock_ns(CLOCK_MONOTONIC);

		if (now_ns >= flush_ns) {
			watch_size(self);
			// A perf without the pipe, or that is stuck, just does not hear it.
			write_all(self->control[1], "ping\n", strlen("ping\n"));
			flush_ns = now_ns + FLUSH_PERIOD_NS;
		}
		if (now_ns >= tick_ns) {
			if (job->tick)
				job->tick(job->context);
			tick_ns = now_ns + (job->tick_ns ? job->tick_ns : NS_PER_S);
		}
		await_news(self, MIN(MIN(tick_ns, flush_ns), self->end_ns));
	} while (goes_on(self));
	return NULL;
}

// The kernel then takes a twentieth of a second to release each tracepoint, which holds up nothing.
static bool has_written_all(const struct session *self)
{
	SCOPED_BUFFER struct buffer said = {0};

	return self->outcome->perf.ended ||
	       str_contains(read_messages(self, &said), "[ perf record: Captured and wrote");
}

// perf does not write the end of its last compressed block if that crosses a record's limit of 64
// kB, so the last block must be small. It empties its buffers between any two commands.
static void drain_buffers(struct session *self)
{
	int64_t until_ns = clock_ns(CLOCK_MONOTONIC) + NS_PER_S;

	if (!self->job->compresses || self->job->stream || is_refused(self, "--control"))
		return;
	for (int round = 0; round < 3; round++) {
		int unread = 0;

		write_all(self->control[1], "ping\n", strlen("ping\n"));
		while (!ioctl(self->control[1], FIONREAD, &unread) && unread &&
		       !self->outcome->perf.ended && clock_ns(CLOCK_MONOTONIC) < until_ns)
			await_news(self, clock_ns(CLOCK_MONOTONIC) + NS_PER_MS / 2);
	}
}

// perf may need a while to write its last buffers and the formats, without which the events cannot
// be read. So a second Ctrl-C does not stop it; for a perf that hangs, the tenth does.
static void finish_perf(struct session *self)
{
	struct perf_outcome *outcome = self->outcome;
	int signal = outcome->signal, presses = 0;

	close_fd(&self->to_cat[1]);
	while (!has_written_all(self) || self->stream[0] >= 0) {
		outcome->signal = 0;
		await_news(self, clock_ns(CLOCK_MONOTONIC) + 10 * NS_PER_MS);
		if (outcome->signal && ++presses == 10) {
			kill(-outcome->perf.pid, SIGKILL);
			close_fd(&self->stream[0]);
		}
		signal = signal ? signal : outcome->signal;
	}
	outcome->signal = signal;
}

// Whether the file holds anything that can be read, if need be after our help.
static bool salvage(struct session *self)
{
	CLEANUP(perf_file_deinit) struct perf_file file = {self->file};

	if (!self->outcome->has_begun || !perf_file_load(&file))
		return false;
	if (file.is_finished)
		return true;
	self->outcome->was_cut_short = true;
	perf_file_supply_features(&file, self->job->words, self->job->root);
	if (self->job->compresses && !is_refused(self, "--compression-level"))
		perf_file_mark_compressed(
			&file, (uint32_t)((self->page_count + 1) * sysconf(_SC_PAGESIZE)));

	// Even without the features, `--formats` can read it.
	UNUSED int failure = perf_file_save(&file);

	return true;
}

static struct error *judge(const struct session *self, bool has_events)
{
	const struct child *perf = &self->outcome->perf;
	SCOPED_BUFFER struct buffer said = {0};

	// After SIGINT or SIGTERM of its own, perf finishes the file and then raises the signal.
	if (!has_events || self->outcome->was_cut_short ||
	    (perf->exit_status && perf->signal != SIGINT && perf->signal != SIGTERM))
		return perf_failure(perf, read_messages(self, &said), self->job->root);
	if (!self->disk_is_full)
		return NULL;
	return error_remedy(error_create(ERR_SYSTEM,
					 "no space left: the recording was stopped with %s free on "
					 "its disk",
					 format_bytes(machine_free_bytes(self->file)).text),
			    MORE_ROOM_REMEDY);
}

// From here on the file is worth keeping, whatever else goes wrong.
static void mention_partial(struct session *self, struct error *err)
{
	char *cause = xformat("%s; what was recorded is in %s", err->cause, self->partial);

	free(err->cause);
	err->cause = cause;
	recording_give_to_sudoer(self->partial);
	free(TAKE(self->partial));
}

static struct error *deliver(struct session *self)
{
	const struct perf_job *job = self->job;

	bool has_events = job->stream ? self->outcome->has_begun : salvage(self);
	struct error *err = judge(self, has_events);

	if (job->finish && self->outcome->has_begun)
		job->finish(job->context, has_events ? self->partial : NULL, err);
	if (job->stream || !has_events)
		return err;
	if (!err)
		err = recording_commit(self->partial, job->path, &self->outcome->kept_as);
	if (err)
		mention_partial(self, err);
	free(TAKE(self->partial));
	return err;
}

// Whatever has become of the recording, the command has all the time that it was given.
static void finish_command(struct session *self)
{
	struct perf_outcome *outcome = self->outcome;

	if (!outcome->command.pid)
		return;
	while (!child_await(&outcome->command, 0) && !is_over(self))
		await_news(self, self->end_ns);
	outcome->stopped_command = !outcome->command.ended;
	process_tree_stop(&outcome->command, self->signal_reached_command ? 0
					     : outcome->signal            ? outcome->signal
									  : SIGTERM);
}

static struct error *attempt(const struct perf_job *job, struct perf_outcome *outcome,
			     unsigned refused)
{
	CLEANUP(session_deinit) struct session self = {0};

	TRY(session_init(&self, job, outcome));
	self.refused = refused;
	TRY(start_perf(&self));

	struct error *err = await_beginning(&self);

	if (outcome->has_begun) {
		err = record_until_the_end(&self);
		drain_buffers(&self);
	}
	finish_perf(&self);
	if (!err)
		err = deliver(&self);
	finish_command(&self);
	return err;
}

struct error *perf_record(const struct perf_job *job, struct perf_outcome *outcome)
{
	for (unsigned refused = 0;;) {
		SCOPED(error) struct error *err = attempt(job, outcome, refused);
		unsigned before = refused;

		for (size_t i = 0; err && !outcome->has_begun && i < COUNT_OF(dispensable); i++)
			if (strcasestr(err->cause, dispensable[i].complaint))
				refused |= 1U << i;
		if (refused == before)
			return TAKE(err);
	}
}

void perf_outcome_deinit(struct perf_outcome *outcome)
{
	child_await(&outcome->perf, 60 * NS_PER_S);
	free(outcome->kept_as);
}
