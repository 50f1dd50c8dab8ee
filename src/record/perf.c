// perf's own workload is `cat`, between two pipes of ours. perf starts it once the events are on,
// so its echo says "now", and closing its input ends the recording, even if we are killed. That
// works with every version of perf, and leaves the user's command to us: its exit status cannot be
// confused with perf's, nor its output with perf's messages.
#include "record/perf.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/input.h"
#include "record/machine.h"
#include "record/recording.h"

enum { MESSAGE_BYTES = 4096, MESSAGE_LINES = 4, LARGEST_BUFFER_MB = 1024 };

// What `cat` echoes. A script that wraps perf may print things too, but not this.
#define CALL "\x06"

// Options that an older perf or kernel refuses, and the words by which perf then says so.
static const struct {
	const char *option, *complaint;
} dispensable[] = {
	{"--no-bpf-event", "no-bpf-event"},   {"--all-cgroups", "all-cgroups"},
	{"--all-cgroups", "cgroup tracking"}, {"--all-cgroups", "cgroup sampling"},
	{"--clockid=monotonic", "clockid"},
};

struct session {
	const struct perf_job *job;
	struct perf_outcome *outcome;
	struct child perf;
	unsigned refused; // a bit for each of `dispensable`
	char *partial; // the file that perf writes, until it has its real name
	int to_cat[2], from_cat[2], messages, signals;
	sigset_t old_mask;
	bool signal_reached_command; // it came from the terminal, which tells the whole group
};

static void close_fd(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

static void take_signals(struct session *self)
{
	for (struct signalfd_siginfo info; read(self->signals, &info, sizeof(info)) > 0;) {
		if (info.ssi_signo == SIGCHLD || self->outcome->signal)
			continue;
		self->outcome->signal = (int)info.ssi_signo;
		self->signal_reached_command = info.ssi_code == SI_KERNEL;
	}
}

static struct error *session_init(struct session *self, const struct perf_job *job,
				  struct perf_outcome *outcome)
{
	static const int endings[] = {SIGINT, SIGTERM, SIGHUP};
	SCOPED_FREE char *partial = xformat("%s.part-XXXXXX", job->path);
	struct sigaction hangup;
	sigset_t mask;

	*self = (struct session){job, outcome, .to_cat = {-1, -1}, .from_cat = {-1, -1}};
	sigemptyset(&mask);
	sigaddset(&mask, SIGCHLD);
	for (size_t i = 0; i < COUNT_OF(endings); i++)
		sigaddset(&mask, endings[i]);
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler == SIG_IGN)
		sigdelset(&mask, SIGHUP); // under nohup
	pthread_sigmask(SIG_BLOCK, &mask, &self->old_mask);
	self->signals = signalfd(-1, &mask, SFD_CLOEXEC | SFD_NONBLOCK);
	self->messages = memfd_create("perf", MFD_CLOEXEC);
	if (self->signals < 0 || self->messages < 0 || pipe2(self->to_cat, O_CLOEXEC) ||
	    pipe2(self->from_cat, O_CLOEXEC) || write(self->to_cat[1], CALL "\n", 2) != 2)
		return error_system(errno, NULL, "prepare to run perf");
	TRY(recording_check_path(job->path));

	int fd = mkostemp(partial, O_CLOEXEC);

	if (fd < 0)
		return error_system(errno, job->path, "create");
	close(fd);
	self->partial = TAKE(partial);
	return NULL;
}

static void session_deinit(struct session *self)
{
	// A second Ctrl-C, pressed while perf was finishing, must not end us now.
	take_signals(self);
	pthread_sigmask(SIG_SETMASK, &self->old_mask, NULL);
	for (int end = 0; end < 2; end++) {
		close_fd(&self->to_cat[end]);
		close_fd(&self->from_cat[end]);
	}
	close_fd(&self->messages);
	close_fd(&self->signals);
	if (self->partial)
		unlink(self->partial);
	free(self->partial);
}

static const char install_remedy[] =
	"Install it (Debian: sudo apt install linux-perf; Ubuntu: sudo apt install "
	"linux-tools-$(uname -r); Fedora: sudo dnf install perf), or give its path. "
	"`record --with load` needs no perf.";

static bool is_refused(const struct session *self, const char *word)
{
	for (size_t i = 0; i < COUNT_OF(dispensable); i++)
		if (self->refused >> i & 1 && str_starts(str_from(word), dispensable[i].option))
			return true;
	return false;
}

static struct error *start_perf(struct session *self)
{
	const struct perf_job *job = self->job;
	const char *perf = job->perf ? job->perf : "perf";
	int64_t page_bytes = sysconf(_SC_PAGESIZE);
	int64_t page_count = job->buffer_mb
				     ? (MIN(job->buffer_mb, LARGEST_BUFFER_MB) << 20) / page_bytes
				     : machine_buffer_pages(job->root);
	SCOPED_FREE char *pages = xformat("%lld", (long long)page_count);
	const char *const head[] = {perf, "record", "-a", "-m", pages, "-o", self->partial};
	const char *const tail[] = {"--", "cat", NULL};
	const int streams[] = {self->to_cat[0], self->from_cat[1], self->messages};
	ARRAY(const char *) argv = {0};

	for (size_t i = 0; i < COUNT_OF(head); i++)
		ARRAY_PUSH(argv, head[i]);
	for (const char *const *word = job->words; *word; word++)
		if (!is_refused(self, *word))
			ARRAY_PUSH(argv, *word);
	// Build ids cost a second pass over the file, and the thread that watches for BPF programs
	// takes a second to stop.
	ARRAY_PUSH(argv, job->without_symbols ? "--no-buildid" : "--no-buildid-cache");
	if (!is_refused(self, "--no-bpf-event"))
		ARRAY_PUSH(argv, "--no-bpf-event");
	for (size_t i = 0; i < COUNT_OF(tail); i++)
		ARRAY_PUSH(argv, tail[i]);

	int failure = child_start(&self->perf,
				  &(struct child_setup){argv.items, streams, .own_group = true,
							.hides_secrets = true});

	free(argv.items);
	close_fd(&self->to_cat[0]);
	close_fd(&self->from_cat[1]);
	if (!failure)
		return NULL;
	return error_remedy(job->perf || failure != ENOENT
				    ? error_create(ERR_SYSTEM, "cannot run '%s' as perf: %s", perf,
						   strerror(failure))
				    : error_create(ERR_SYSTEM, "perf is not installed"),
			    "%s", install_remedy);
}

// Sleeps until a signal comes, `cat` speaks or `timeout_ns` has passed. True if `cat` spoke.
static bool await_news(struct session *self, int64_t timeout_ns)
{
	struct pollfd watched[] = {{self->signals, POLLIN}, {self->from_cat[0], POLLIN}};
	struct timespec timeout = {timeout_ns / NS_PER_S, timeout_ns % NS_PER_S};
	char echo[256];

	ppoll(watched, COUNT_OF(watched), &timeout, NULL);
	take_signals(self);
	if (!watched[1].revents)
		return false;

	ssize_t got = read(self->from_cat[0], echo, sizeof(echo));

	if (got <= 0)
		close_fd(&self->from_cat[0]);
	return got > 0 && str_contains((struct str){echo, (size_t)got}, CALL);
}

static bool goes_on(struct session *self)
{
	return !self->outcome->signal && !child_await(&self->perf, 0) &&
	       !child_await(&self->outcome->command, 0);
}

static struct error *record_until_the_end(struct session *self)
{
	const struct perf_job *job = self->job;

	while (goes_on(self) && !await_news(self, NS_PER_S))
		continue;
	if (self->outcome->signal && !child_await(&self->perf, 0)) {
		kill(-self->perf.pid, SIGINT);
		return error_create(ERR_SYSTEM, "interrupted before the recording began");
	}
	if (!goes_on(self))
		return NULL;

	int64_t start_ns = clock_ns(CLOCK_MONOTONIC), tick_ns = 0;
	int64_t end_ns = job->duration_ns ? job->duration_ns : INT64_MAX;

	if (job->command)
		TRY(child_start_command_with(
			&self->outcome->command,
			&(struct child_setup){job->command, job->streams,
					      .hides_secrets = job->hides_secrets}));
	for (int64_t now_ns = 0; now_ns < end_ns && goes_on(self);
	     now_ns = clock_ns(CLOCK_MONOTONIC) - start_ns) {
		if (now_ns < tick_ns) {
			await_news(self, MIN(tick_ns, end_ns) - now_ns);
			continue;
		}
		if (job->tick)
			job->tick(job->context);
		tick_ns = clock_ns(CLOCK_MONOTONIC) - start_ns + NS_PER_S;
	}
	return NULL;
}

// perf may need a while to write its last buffers and the formats, without which the events cannot
// be read. So a second Ctrl-C does not stop it; for a perf that hangs, the tenth does.
static void finish_perf(struct session *self)
{
	int signal = self->outcome->signal, presses = 0;

	close_fd(&self->to_cat[1]);
	while (!child_await(&self->perf, 0)) {
		self->outcome->signal = 0;
		await_news(self, NS_PER_S);
		if (self->outcome->signal && ++presses == 10)
			kill(-self->perf.pid, SIGKILL);
	}
	self->outcome->signal = signal;
}

// The start of what perf said, on one line, without its progress reports and its usage.
static void summarise_messages(struct str said, struct buffer *out)
{
	int shown = 0;

	for (struct str line; shown < MESSAGE_LINES && str_split(&said, '\n', &line);) {
		line = str_trim(line);
		if (str_starts(line, "Usage:") || str_starts(line, "Consider adjusting"))
			break;
		if (!line.length || str_starts(line, "[ perf record:") || str_is(line, "Error:"))
			continue;
		buffer_text(out, shown++ ? " " : ": ");
		buffer_str(out, line);
	}
}

static char *remedy_for(const struct session *self, struct str said)
{
	if (str_contains(said, "not found for kernel")) // Ubuntu's wrapper
		return xstrdup(install_remedy);
	if (str_contains(said, "No space left") || self->perf.signal == SIGXFSZ)
		return xstrdup("Record to a disk with more room, for less time, or fewer events.");
	if (str_contains(said, "error mapping pages"))
		return xstrdup("Run it with sudo, or allow more locked memory: "
			       "sudo sysctl kernel.perf_event_mlock_kb=32772");
	if (str_contains(said, "Too many"))
		return xstrdup("Allow more open files: ulimit -n 65536");
	if (str_contains(said, "paranoid") || str_contains(said, "ermission") ||
	    str_contains(said, "not permitted"))
		return machine_privilege_remedy(self->job->root);
	return xstrdup("See whether perf works by itself: perf record -a -- sleep 1");
}

static struct error *perf_failure(const struct session *self)
{
	char bytes[MESSAGE_BYTES];
	struct str said = {bytes, 0};
	SCOPED_BUFFER struct buffer cause = {0};
	SCOPED_FREE char *events = NULL;

	read_all_at(self->messages, 0, bytes, sizeof(bytes), &said.length);
	// Its advice on perf_event_paranoid speaks of tracepoints whatever was asked for.
	if (!str_contains(said, "paranoid") &&
	    (str_contains(said, "tracepoint") || str_contains(said, "tracefs") ||
	     str_contains(said, "trace events")))
		TRY(machine_find_events(self->job->root, &events));
	if (self->perf.signal)
		buffer_format(&cause, "perf was ended by signal %d (%s)", self->perf.signal,
			      strsignal(self->perf.signal));
	else if (self->perf.exit_status)
		buffer_format(&cause, "perf failed with status %d", self->perf.exit_status);
	else
		buffer_text(&cause, "perf wrote no recording");
	summarise_messages(said, &cause);

	SCOPED_FREE char *remedy = remedy_for(self, said);

	return error_remedy(error_create(ERR_SYSTEM, "%s", buffer_view(&cause).data), "%s", remedy);
}

// From here on the file is worth keeping, whatever else goes wrong.
static struct error *mention_partial(struct session *self, struct error *err)
{
	char *cause = xformat("%s; what was recorded is in %s", err->cause, self->partial);

	free(err->cause);
	err->cause = cause;
	free(TAKE(self->partial));
	return err;
}

static struct error *deliver(struct session *self)
{
	enum { HEADER_ONLY_BYTES = 64 << 10 };
	struct stat file;
	off_t size = stat(self->partial, &file) ? 0 : file.st_size;

	// After SIGINT or SIGTERM of its own, perf finishes the file and then raises the signal.
	if (!size ||
	    (self->perf.exit_status && self->perf.signal != SIGINT && self->perf.signal != SIGTERM))
		return size > HEADER_ONLY_BYTES ? mention_partial(self, perf_failure(self))
						: perf_failure(self);

	struct error *err = recording_make_way(self->job->path, &self->outcome->kept_as);

	if (!err && rename(self->partial, self->job->path))
		err = error_system(errno, self->job->path, "create");
	if (err)
		return mention_partial(self, err);
	free(TAKE(self->partial));
	return NULL;
}

static struct error *attempt(const struct perf_job *job, struct perf_outcome *outcome,
			     unsigned refused)
{
	CLEANUP(session_deinit) struct session self = {0};

	TRY(session_init(&self, job, outcome));
	self.refused = refused;
	TRY(start_perf(&self));

	struct error *err = record_until_the_end(&self);
	int ending = outcome->signal ? outcome->signal : SIGTERM;
	bool command_knows = self.signal_reached_command;

	outcome->stopped_command = outcome->command.pid && !child_await(&outcome->command, 0);
	finish_perf(&self);
	if (!err)
		err = deliver(&self);
	child_stop(&outcome->command, command_knows ? 0 : ending);
	return err;
}

struct error *perf_record(const struct perf_job *job, struct perf_outcome *outcome)
{
	for (unsigned refused = 0;;) {
		SCOPED(error) struct error *err = attempt(job, outcome, refused);
		unsigned before = refused;

		for (size_t i = 0; err && !outcome->command.pid && i < COUNT_OF(dispensable); i++)
			if (strcasestr(err->cause, dispensable[i].complaint))
				refused |= 1U << i;
		if (refused == before)
			return TAKE(err);
	}
}

void perf_outcome_deinit(struct perf_outcome *outcome)
{
	free(outcome->kept_as);
}
