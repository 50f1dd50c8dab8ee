#include "record/poller.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/limits.h"
#include "base/number.h"
#include "base/units.h"
#include "readers/ferret/samples.h"
#include "record/procfs.h"

#define PERIOD_FOR_ALL_NS (50 * NS_PER_MS)
#define SEARCH_PERIOD_NS (10 * NS_PER_MS)

static const uint8_t recorded_fields[] = {4, 14, 15, 16, 17, STAT_THREADS, 22, STAT_PROCESSOR};

struct poller {
	const struct poller_options *options;
	struct buffer *out;
	struct poller_totals totals;
	DIR *proc;
	int cpu_folder; // or -1
	int32_t cpu_count;
	int64_t threads; // in this sample
	char text[PATH_MAX + 1]; // of the file last read
};

static void poller_deinit(struct poller *poller)
{
	if (poller->proc)
		closedir(poller->proc);
	if (poller->cpu_folder >= 0)
		close(poller->cpu_folder);
}

static struct error *open_proc(struct poller *poller, const char *root)
{
	root = root ? root : "/proc";
	poller->proc = opendir(root);
	return poller->proc ? NULL : error_system(errno, root, "open");
}

// The start of the file PREFIX + NUMBER + SUFFIX in a folder; unknown if it cannot be read.
static struct str read_numbered(struct poller *poller, int folder, const char *prefix,
				int32_t number, const char *suffix)
{
	char path[64];

	snprintf(path, sizeof(path), "%s%d%s", prefix, number, suffix);

	int fd = openat(folder, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	ssize_t got = fd < 0 ? -1 : read(fd, poller->text, sizeof(poller->text));

	if (fd >= 0)
		close(fd);
	return got < 0 ? STR_UNKNOWN : (struct str){poller->text, (size_t)got};
}

// The next entry of a folder whose name is a number, or 0.
static pid_t next_id(DIR *folder)
{
	uint64_t id;

	for (const struct dirent *entry; (entry = readdir(folder));)
		if (str_to_uint(str_from(entry->d_name), &id) && id && id <= INT32_MAX)
			return (pid_t)id;
	return 0;
}

// False for a task that has gone.
static bool read_stat(struct poller *poller, int folder, pid_t id, struct stat_line *line)
{
	return stat_line_parse(read_numbered(poller, folder, "", id, "/stat"), line);
}

// A leader that has exited is a zombie while the other threads go on.
static bool has_exited(struct poller *poller, pid_t pid)
{
	struct stat_line line;

	if (!read_stat(poller, dirfd(poller->proc), pid, &line))
		return true;
	return str_is(line.fields[STAT_STATE], "X") ||
	       (str_is(line.fields[STAT_STATE], "Z") && str_is(line.fields[STAT_THREADS], "1"));
}

// A task chooses its own name, which must not be able to end the line.
static void write_name(const struct poller *poller, struct str name)
{
	for (size_t i = 0; i < name.length; i++) {
		bool is_hidden = (uint8_t)name.data[i] < ' ' ||
				 (name.data[i] == ' ' && poller->options->hides_spaces);

		buffer_write(poller->out, is_hidden ? "_" : name.data + i, 1);
	}
}

static void poll_process(struct poller *poller, pid_t pid)
{
	struct buffer *out = poller->out;
	struct stat_line line;
	char path[32];

	snprintf(path, sizeof(path), "%d/task", pid);

	int fd = openat(dirfd(poller->proc), path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *threads = fd < 0 ? NULL : fdopendir(fd);

	for (pid_t tid; threads && (tid = next_id(threads));) {
		if (!read_stat(poller, fd, tid, &line))
			continue;
		buffer_text(out, "S ");
		buffer_str(out, line.tid);
		buffer_text(out, " (");
		write_name(poller, line.name);
		buffer_char(out, ')');
		for (size_t i = 0; i < COUNT_OF(recorded_fields); i++) {
			buffer_char(out, ' ');
			buffer_str(out, line.fields[recorded_fields[i]]);
		}
		buffer_char(out, '\n');
		poller->threads++;
	}
	if (threads)
		closedir(threads);
	else if (fd >= 0)
		close(fd);
}

static int64_t read_cpu_number(struct poller *poller, int32_t cpu, const char *file)
{
	struct str text = str_trim(read_numbered(poller, poller->cpu_folder, "cpu", cpu, file));
	int64_t number = 0;

	return str_to_int(text, &number) ? number : UNKNOWN;
}

static int64_t read_khz(struct poller *poller, int32_t cpu)
{
	return read_cpu_number(poller, cpu, "/cpufreq/scaling_cur_freq");
}

static void poll_frequencies(struct poller *poller)
{
	buffer_char(poller->out, 'F');
	for (int32_t cpu = 0; poller->totals.has_frequencies && cpu < poller->cpu_count; cpu++) {
		int64_t khz = read_khz(poller, cpu);

		if (khz == UNKNOWN && read_cpu_number(poller, cpu, "/online") == 0)
			khz = -1;
		if (khz != UNKNOWN)
			buffer_format(poller->out, " %d %lld", cpu, (long long)khz);
	}
	buffer_char(poller->out, '\n');
}

static void take_sample(struct poller *poller, int64_t time_ns)
{
	const struct poller_options *options = poller->options;

	buffer_format(poller->out, "T %lld\n", (long long)(time_ns / NS_PER_US));
	poll_frequencies(poller);
	poller->threads = 0;
	if (options->process) {
		poll_process(poller, options->process);
		if (options->with_self)
			poll_process(poller, getpid());
	} else {
		rewinddir(poller->proc);
		for (pid_t pid; (pid = next_id(poller->proc));)
			poll_process(poller, pid);
	}
	poller->totals.samples++;
	poller->totals.threads = MAX(poller->totals.threads, poller->threads);
}

// One more than the highest number in sysfs's list, which is like "0-3,8-11".
static int32_t count_present_cpus(const struct poller *poller)
{
	char list[4096];
	int fd = openat(poller->cpu_folder, "present", O_RDONLY | O_CLOEXEC);
	ssize_t got = fd < 0 ? 0 : read(fd, list, sizeof(list));
	struct str text = str_trim((struct str){list, (size_t)MAX(got, 0)});
	size_t start = text.length;
	uint64_t last;

	if (fd >= 0)
		close(fd);
	while (start && is_digit(text.data[start - 1]))
		start--;
	if (!str_to_uint(str_skip(text, start), &last))
		last = (uint64_t)sysconf(_SC_NPROCESSORS_CONF) - 1;
	return (int32_t)MIN(last, LIMIT_CPUS - 1) + 1;
}

static void write_header(struct poller *poller)
{
	buffer_format(poller->out, "I _SC_CLK_TCK %ld\nI CPUList", sysconf(_SC_CLK_TCK));
	for (int32_t cpu = 0; cpu < poller->cpu_count; cpu++) {
		buffer_format(poller->out, " %d", cpu);
		poller->totals.has_frequencies |= read_khz(poller, cpu) != UNKNOWN;
	}
	if (poller->options->watched) {
		buffer_text(poller->out, "\nI WatchList ");
		write_name(poller, str_from(poller->options->watched));
	}
	buffer_text(poller->out, "\nI Status " FERRET_STATUS_COLUMNS "\n");
}

// Returns the signal that cut it short, or 0.
static int sleep_until(int64_t until_ns, const sigset_t *signals)
{
	int64_t left_ns = until_ns - clock_ns(CLOCK_MONOTONIC);

	left_ns = MAX(left_ns, 0);

	int signal = sigtimedwait(signals, NULL,
				  &(struct timespec){left_ns / NS_PER_S, left_ns % NS_PER_S});

	return MAX(signal, 0);
}

static int64_t next_period_ns(const struct poller_options *options, int64_t cost_ns)
{
	if (options->period_ns)
		return options->period_ns;
	if (options->process)
		return NS_PER_S / 2 / sysconf(_SC_CLK_TCK);
	return MAX(PERIOD_FOR_ALL_NS, 10 * cost_ns);
}

static void poll_until_done(struct poller *poller, const sigset_t *signals)
{
	const struct poller_options *options = poller->options;
	int64_t start_ns = clock_ns(CLOCK_MONOTONIC);
	int64_t end_ns =
		options->duration_ns ? add_saturating(start_ns, options->duration_ns) : INT64_MAX;

	// Times count from 1970, but do not follow a step of the wall clock.
	int64_t offset_ns = clock_ns(CLOCK_REALTIME) - start_ns;

	while (!poller->out->failure) {
		int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
		int64_t used_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
		bool is_last =
			poller->totals.signal || now_ns >= end_ns ||
			(options->process && has_exited(poller, options->process)) ||
			(options->until_exit_of && has_exited(poller, options->until_exit_of));

		take_sample(poller, now_ns + offset_ns);
		if (is_last)
			return;
		now_ns += next_period_ns(options, clock_ns(CLOCK_THREAD_CPUTIME_ID) - used_ns);
		poller->totals.signal = sleep_until(MIN(now_ns, end_ns), signals);
	}
}

struct error *poller_run(const struct poller_options *options, struct buffer *out,
			 struct poller_totals *totals)
{
	SCOPED_FREE char *cpus =
		xformat("%s/devices/system/cpu", options->sys_root ? options->sys_root : "/sys");
	CLEANUP(poller_deinit)
	struct poller poller = {options, out,
				.cpu_folder = open(cpus, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
	struct sigaction on_hangup;
	sigset_t signals, old_mask;

	TRY(open_proc(&poller, options->proc_root));
	poller.cpu_count = options->cpu_count ? options->cpu_count : count_present_cpus(&poller);
	write_header(&poller);

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	// Under nohup, the recording is meant to outlive the terminal.
	if (sigaction(SIGHUP, NULL, &on_hangup) == 0 && on_hangup.sa_handler != SIG_IGN)
		sigaddset(&signals, SIGHUP);
	pthread_sigmask(SIG_BLOCK, &signals, &old_mask);
	poll_until_done(&poller, &signals);

	struct error *err = buffer_flush(out);

	// A Ctrl-C that ended the child, or a second one, must not cost the recording.
	for (int late; (late = sleep_until(0, &signals));)
		poller.totals.signal = late;
	pthread_sigmask(SIG_SETMASK, &old_mask, NULL);
	*totals = poller.totals;
	return err;
}

static pid_t find_program(struct poller *poller, const char *program)
{
	pid_t pid;

	rewinddir(poller->proc);
	while ((pid = next_id(poller->proc))) {
		struct str words = read_numbered(poller, dirfd(poller->proc), "", pid, "/cmdline");

		if (words.length && pid != getpid() &&
		    str_is(str_in_field(words.data, words.length), program))
			break;
	}
	return pid;
}

struct error *poller_await_program(const char *proc_root, const char *program, int64_t timeout_ns,
				   pid_t *pid)
{
	CLEANUP(poller_deinit) struct poller poller = {.cpu_folder = -1};
	int64_t end_ns = add_saturating(clock_ns(CLOCK_MONOTONIC), timeout_ns);
	pid_t found;

	TRY(open_proc(&poller, proc_root));
	while (!(found = find_program(&poller, program))) {
		if (clock_ns(CLOCK_MONOTONIC) >= end_ns)
			return error_remedy(error_create(ERR_NO_ANSWER,
							 "no process ran as '%s' within %s",
							 program, format_duration(timeout_ns).text),
					    "Start it meanwhile, and spell it as the first word "
					    "that ps shows.");
		nanosleep(&(struct timespec){0, SEARCH_PERIOD_NS}, NULL);
	}
	*pid = found;
	return NULL;
}
