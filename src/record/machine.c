#include "record/machine.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/input.h"

enum {
	LONGEST_FILE = 4 << 20, // a command line may be as long as ARG_MAX
	LARGEST_BUFFER = 32 << 20, // a quarter of a second of the busiest CPU
	SHARE_OF_MEMORY = 16, // all the buffers take at most one part in so many of what is free
	CAP_IPC_LOCK_BIT = 14,
};

struct str machine_read(const char *root, struct buffer *into, const char *format, ...)
{
	enum { STEP = 4096 };
	SCOPED_FREE char *below = NULL;
	va_list args;

	va_start(args, format);
	if (vasprintf(&below, format, args) < 0)
		out_of_memory();
	va_end(args);

	SCOPED_FREE char *path = xformat("%s%s", root ? root : "", below);
	int fd = open_regular_file(path);

	into->length = 0;
	for (ssize_t got; fd >= 0 && into->length < LONGEST_FILE &&
			  (got = read(fd, buffer_reserve(into, STEP), STEP)) > 0;)
		into->length += (size_t)got;
	if (fd >= 0)
		close(fd);
	return buffer_view(into);
}

// The word that follows `label` in a file, or that starts it if the label is empty.
static struct str word_after(const char *root, struct buffer *text, const char *path,
			     const char *label)
{
	struct str rest = machine_read(root, text, "%s", path);

	return !*label || str_cut(rest, label, NULL, &rest) ? str_next_word(&rest) : STR("");
}

static int64_t number_after(const char *root, const char *path, const char *label,
			    int64_t otherwise)
{
	SCOPED_BUFFER struct buffer text = {0};
	int64_t number;

	return str_to_int(word_after(root, &text, path, label), &number) ? number : otherwise;
}

static int64_t paranoia(const char *root)
{
	return number_after(root, "/proc/sys/kernel/perf_event_paranoid", "", 2);
}

struct error *machine_find_events(const char *root, char **folder)
{
	static const char *const mounts[] = {"/sys/kernel/tracing", "/sys/kernel/debug/tracing"};
	SCOPED_BUFFER struct buffer text = {0};

	for (size_t i = 0; i < COUNT_OF(mounts); i++) {
		SCOPED_FREE char *events = xformat("%s%s/events", root ? root : "", mounts[i]);
		SCOPED_FREE char *header = xformat("%s/header_page", events);

		if (!access(header, R_OK)) {
			*folder = TAKE(events);
			return NULL;
		}
		// debugfs is closed to users whether or not tracefs is mounted in it.
		if (errno == EACCES && i == 0) {
			SCOPED_FREE char *remedy = machine_privilege_remedy(root);

			return error_remedy(
				error_create(ERR_SYSTEM,
					     "no permission to read the tracepoints in %s",
					     mounts[i]),
				"%s", remedy);
		}
	}

	struct str known = machine_read(root, &text, "/proc/filesystems");

	if (known.length && !str_contains(known, "\ttracefs\n"))
		return error_remedy(
			error_create(ERR_SYSTEM, "this kernel was built without tracepoints"),
			"Boot one that has CONFIG_FTRACE, or use `record --with samples` or "
			"`record --with load`, which need none.");
	return error_remedy(error_create(ERR_SYSTEM, "tracefs is not mounted"),
			    "Mount it: sudo mount -t tracefs nodev %s", mounts[0]);
}

char *machine_privilege_remedy(const char *root)
{
	if (!geteuid())
		return xstrdup("Even root was refused, as happens in a container: record on the "
			       "host, or start the container with --privileged. "
			       "`record --with load` needs no privileges.");
	return xformat("Run it with sudo. To let your group record until the next boot: %s"
		       "sudo mount -o remount,mode=750,gid=%u /sys/kernel/tracing. "
		       "`record --with load` needs no privileges.",
		       paranoia(root) < 0 ? "" : "sudo sysctl kernel.perf_event_paranoid=-1; ",
		       getgid());
}

bool machine_runs_vms(const char *root)
{
	return number_after(root, "/sys/module/kvm_intel/refcnt", "", 0) > 0 ||
	       number_after(root, "/sys/module/kvm_amd/refcnt", "", 0) > 0;
}

// The kernel allows each user perf_event_mlock_kb per CPU, and takes the rest from RLIMIT_MEMLOCK.
static int64_t lockable_bytes_per_cpu(const char *root, int64_t cpus)
{
	SCOPED_BUFFER struct buffer text = {0};
	uint64_t capabilities = 0;
	struct rlimit limit = {0};

	str_to_hex(word_after(root, &text, "/proc/self/status", "CapEff:"), &capabilities);
	getrlimit(RLIMIT_MEMLOCK, &limit);
	if (capabilities >> CAP_IPC_LOCK_BIT & 1 || paranoia(root) < 0 ||
	    limit.rlim_cur > INT32_MAX)
		return INT64_MAX;

	int64_t allowed_kb = number_after(root, "/proc/sys/kernel/perf_event_mlock_kb", "", 516);

	// The limit is halved, for perf has a small second buffer of its own.
	return MIN(MAX(allowed_kb, 0), INT32_MAX) * 1024 + (int64_t)limit.rlim_cur / cpus / 2;
}

int64_t machine_free_bytes(int fd)
{
	struct statvfs disk;

	if (fstatvfs(fd, &disk) || !disk.f_blocks)
		return INT64_MAX;
	return (int64_t)((geteuid() ? disk.f_bavail : disk.f_bfree) * disk.f_frsize);
}

int64_t machine_buffer_pages(const char *root)
{
	int64_t cpus = MAX(sysconf(_SC_NPROCESSORS_ONLN), 1), page = sysconf(_SC_PAGESIZE);
	int64_t free_kb = number_after(root, "/proc/meminfo", "MemAvailable:", 1 << 20);
	int64_t room = MIN(MAX(free_kb, 0), INT32_MAX) * 1024 / SHARE_OF_MEMORY / cpus;
	int64_t lockable = lockable_bytes_per_cpu(root, cpus);
	int64_t pages = LARGEST_BUFFER / page;

	// A power of two, and the kernel adds one page for its header.
	while (pages > 8 && (pages * page > room || (pages + 1) * page > lockable))
		pages /= 2;
	return pages;
}
