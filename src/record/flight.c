#include "record/flight.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "record/recording.h"

#define AFTERMATH_NS (250 * NS_PER_MS) // is saved after the moment of a catch
#define SHORTEST_PAUSE_NS (400 * NS_PER_MS) // between the starts of two checks
#define SWEEP_PERIOD_NS (60 * NS_PER_S)

// A pause is so many times the work of the check before it, or at most this part of what is kept.
enum { CHECK_REST = 30, FEWEST_CHECKS_OF_AN_EVENT = 5 };

static bool read_stream(void *context, int fd)
{
	struct flight *self = context;
	bool at_end = false;

	self->failure = ring_read(&self->ring, fd, &at_end);
	return !self->failure && !at_end;
}

// One that comes while another is due is saved with it.
static void want_catch(struct flight *self, int64_t from_ns, int64_t moment_ns, const char *why)
{
	if (self->due.to_ns)
		from_ns = MIN(from_ns, self->due.from_ns);
	else
		snprintf(self->due.why, sizeof(self->due.why), "%s", why);
	self->due.from_ns = from_ns;
	if (!self->due.to_ns)
		self->due.to_ns = moment_ns + AFTERMATH_NS;
}

static void on_request(void *context)
{
	struct flight *self = context;
	int64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	want_catch(self, now_ns - self->settings.keep_ns, now_ns, "a signal");
}

static bool wants_more(void *context)
{
	const struct flight *self = context;

	return self->catches < self->settings.count && !self->is_out_of_room && !self->has_failed &&
	       !self->failure;
}

// A disk that refuses the file is better known now than at the catch.
static struct error *try_path(const char *path)
{
	SCOPED_FREE char *partial = NULL;
	int fd = -1;
	struct error *err = recording_begin(path, &partial, &fd);

	if (partial) {
		close(fd);
		unlink(partial);
	}
	return err;
}

// Outside the recording a request does nothing, and must not end us. SIG_IGN would be inherited.
static void on_late_request(int number UNUSED)
{
}

struct error *flight_init(struct flight *self)
{
	void *shared = mmap(NULL, sizeof(*self->verdict), PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (shared == MAP_FAILED)
		out_of_memory();
	signal(SIGUSR1, on_late_request);
	signal(SIGUSR2, on_late_request);
	self->verdict = shared;
	self->stream =
		(struct perf_stream){self, read_stream, on_request, wants_more, &self->helper};
	self->ring.max_bytes = (size_t)self->settings.memory_bytes;
	self->inventory->memory_ns = 2 * self->settings.keep_ns + 5 * NS_PER_S;
	if (self->settings.rules)
		TRY(trigger_validate(self->settings.rules));
	return try_path(self->job->path);
}

void flight_deinit(struct flight *self)
{
	if (self->verdict)
		munmap(self->verdict, sizeof(*self->verdict));
	ring_deinit(&self->ring);
	error_destroy(self->failure);
}

// PATH, PATH.2, PATH.3 and so on.
static char *next_path(const struct flight *self)
{
	return self->catches ? xformat("%s.%lld", self->job->path, (long long)self->catches + 1)
			     : xstrdup(self->job->path);
}

// The first child of perf is its `cat`.
static int32_t workload_of_perf(const struct flight *self)
{
	ARRAY_EACH(task, self->description->machine.tasks)
		if (task->parent_pid == self->outcome->perf.pid)
			return (int32_t)task->tid;
	return 0;
}

static bool check_in_helper(struct flight *self)
{
	SCOPED_BUFFER struct buffer machine = {0};
	int trace = memfd_create("perf.data", MFD_CLOEXEC);

	ring_forget(&self->ring, self->check_from_ns);
	error_destroy(description_gather(self->description, self->inventory, NULL, false));
	description_encode(self->description, &self->inventory->vm_threads, &machine);

	int failure =
		ring_write(&self->ring, self->checked_to_ns, trace, false, buffer_view(&machine));
	const int32_t own_tids[] = {self->outcome->perf.pid, workload_of_perf(self), 0};

	if (failure)
		snprintf(self->verdict->text, sizeof(self->verdict->text), "%s", strerror(failure));
	else
		trigger_check(self->settings.rules, trace, own_tids, self->verdict);
	return true;
}

static struct error *write_catch(struct flight *self, struct flight_catch *caught, char **partial)
{
	int fd = -1;

	TRY(recording_begin(caught->path, partial, &fd));

	int failure =
		ring_write(&self->ring, self->saved_to_ns, fd, self->job->compresses, STR_UNKNOWN);

	if (close(fd) || failure)
		return error_system(failure ? failure : errno, caught->path, "write");
	self->listener.describe(self->listener.context, *partial);
	recording_give_to_sudoer(*partial);
	return recording_commit(*partial, caught->path, &caught->kept_as);
}

static bool save_in_helper(struct flight *self)
{
	SCOPED_FREE char *path = next_path(self);
	SCOPED_FREE char *partial = NULL;
	struct ring *ring = &self->ring;
	struct flight_catch caught = {self->due.why, .path = path,
				      .is_short = ring->has_overflowed &&
						  ring->start_ns > self->due.from_ns};

	ring_forget(ring, self->due.from_ns);
	caught.length_ns = self->saved_to_ns - MAX(ring->start_ns, self->begun_ns);

	SCOPED(error) struct error *err = write_catch(self, &caught, &partial);

	if (err && partial)
		unlink(partial);
	self->listener.on_catch(self->listener.context, &caught, err);
	free(caught.kept_as);
	return !err;
}

// The helper keeps our signals blocked, so Ctrl-C lets it finish. It must not keep perf's pipes.
static bool start_helper(struct flight *self, bool (*work)(struct flight *))
{
	pid_t pid = fork();

	if (!pid) {
		closefrom(STDERR_FILENO + 1);
		_exit(!work(self));
	}
	if (pid > 0)
		self->helper = (struct child){pid, .started_ns = clock_ns(CLOCK_MONOTONIC)};
	return pid > 0;
}

// Checks overlap, even those that are late, so that no stall falls between two. What has been saved
// is not caught again.
static int64_t next_check_from_ns(const struct flight *self)
{
	int64_t from_ns = self->ring.settled_ns - self->settings.keep_ns;

	if (self->checked_to_ns)
		from_ns = MIN(from_ns, self->checked_to_ns - self->settings.keep_ns / 2);
	return MAX(from_ns, self->saved_to_ns);
}

static void start_check(struct flight *self)
{
	int64_t checked_to_ns = self->checked_to_ns;

	if (self->ring.settled_ns <= MAX(checked_to_ns, self->saved_to_ns))
		return;
	self->check_from_ns = next_check_from_ns(self);
	self->checked_to_ns = self->ring.settled_ns;
	*self->verdict = (struct verdict){0};
	if (start_helper(self, check_in_helper))
		self->helper_job = HELPER_CHECKS;
	else
		self->checked_to_ns = checked_to_ns;
}

// With little memory, waiting for the aftermath would push out the moment itself.
static bool is_losing_catch(const struct flight *self)
{
	return self->ring.has_overflowed && self->ring.start_ns > self->due.from_ns &&
	       self->ring.start_ns > self->due.to_ns - NS_PER_S;
}

static void start_saving(struct flight *self)
{
	self->saved_to_ns = is_losing_catch(self) ? self->ring.newest_ns : self->ring.settled_ns;
	if (!start_helper(self, save_in_helper))
		return;
	self->helper_job = HELPER_SAVES;
	self->due.to_ns = 0;
}

static void take_verdict(struct flight *self)
{
	const struct verdict *verdict = self->verdict;
	int64_t keep_ns = self->settings.keep_ns;
	int64_t pause_ns = MIN(CHECK_REST * (self->helper.user_ns + self->helper.system_ns),
			       keep_ns / FEWEST_CHECKS_OF_AN_EVENT);

	self->next_check_ns = self->helper.started_ns + MAX(pause_ns, SHORTEST_PAUSE_NS);
	if (verdict->is_true) {
		want_catch(self, MIN(self->check_from_ns, self->checked_to_ns - keep_ns),
			   self->checked_to_ns, verdict->text);
	} else if (verdict->text[0] && !self->has_doubted &&
		   self->checked_to_ns - self->begun_ns >= keep_ns) {
		self->has_doubted = true;
		self->listener.on_doubt(self->listener.context, verdict->text);
	}
}

static void count_catch(struct flight *self)
{
	SCOPED_FREE char *path = next_path(self);
	struct stat file = {0};

	self->has_failed = self->helper.exit_status != 0;
	if (self->has_failed)
		return;
	stat(path, &file);
	self->catches++;
	self->saved_bytes += file.st_size;
	self->is_out_of_room = self->job->max_bytes && self->catches < self->settings.count &&
			       self->saved_bytes + file.st_size > self->job->max_bytes;
}

// False while it is still at work.
static bool collect_helper(struct flight *self, int64_t patience_ns)
{
	if (self->helper_job != HELPER_NONE && !child_await(&self->helper, patience_ns))
		return false;
	if (self->helper_job == HELPER_CHECKS)
		take_verdict(self);
	else if (self->helper_job == HELPER_SAVES)
		count_catch(self);
	self->helper_job = HELPER_NONE;
	return true;
}

static void forget_the_old(struct flight *self)
{
	int64_t limit_ns = self->ring.settled_ns - self->settings.keep_ns;

	if (self->settings.rules)
		limit_ns = MIN(limit_ns, next_check_from_ns(self));
	if (self->helper_job == HELPER_CHECKS)
		limit_ns = MIN(limit_ns, MIN(self->check_from_ns,
					     self->checked_to_ns - self->settings.keep_ns));
	if (self->due.to_ns)
		limit_ns = MIN(limit_ns, self->due.from_ns);
	if (limit_ns > self->ring.start_ns + SHORTEST_PAUSE_NS / 4)
		ring_forget(&self->ring, limit_ns);
}

void flight_tick(struct flight *self)
{
	int64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	if (!self->begun_ns)
		self->begun_ns = now_ns;
	if (collect_helper(self, 0) && wants_more(self)) {
		if (self->due.to_ns &&
		    (self->ring.settled_ns >= self->due.to_ns || is_losing_catch(self)))
			start_saving(self);
		else if (!self->due.to_ns && self->settings.rules && now_ns >= self->next_check_ns)
			start_check(self);
	}
	if (now_ns >= self->next_sweep_ns) {
		sideband_state_sweep(&self->ring.sideband, now_ns);
		self->next_sweep_ns = now_ns + SWEEP_PERIOD_NS;
	}
	forget_the_old(self);
}

void flight_finish(struct flight *self, bool perf_failed)
{
	int64_t end_ns = self->ring.settled_ns;

	collect_helper(self, INT64_MAX);
	if (!wants_more(self) || !end_ns)
		return;
	if (self->settings.rules && !self->due.to_ns) {
		start_check(self);
		collect_helper(self, INT64_MAX);
	}
	// A rule that has not come true in all the time that it was given leaves no file.
	if (perf_failed || (!self->catches && (self->outcome->signal || !self->settings.rules)))
		want_catch(self, end_ns - self->settings.keep_ns, end_ns,
			   "the end of the recording");
	if (self->due.to_ns) {
		start_saving(self);
		self->has_failed = self->helper_job != HELPER_SAVES;
		collect_helper(self, INT64_MAX);
	}
}
