#include "base/threads.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/str.h"

enum { CPU_SETS = 8 }; // the kernel refuses a set that is smaller than its own

static atomic_size_t limit; // 0 until it is set or needed
static atomic_size_t busy = 1;

// The word at `index` in the file's first line, or 0 unless that is a positive number.
static uint64_t read_number(const char *folder, const char *name, size_t index)
{
	SCOPED_FREE char *path = xformat("%s/%s", folder, name);
	FILE *file = fopen(path, "re");
	char line[64] = "";
	uint64_t number;

	if (!file)
		return 0;

	struct str rest = str_trim(str_from(fgets(line, sizeof(line), file) ? line : ""));

	fclose(file);
	while (index--)
		str_next_word(&rest);
	return str_to_uint(str_next_word(&rest), &number) ? number : 0;
}

static size_t quota_in(const char *folder, bool is_unified)
{
	uint64_t quota = read_number(folder, is_unified ? "cpu.max" : "cpu.cfs_quota_us", 0);
	uint64_t period = !quota       ? 0
			  : is_unified ? read_number(folder, "cpu.max", 1)
				       : read_number(folder, "cpu.cfs_period_us", 0);

	return period ? (size_t)((quota - 1) / period + 1) : SIZE_MAX;
}

// In a container the mount's root may be the cgroup itself, so a folder that is missing is no end.
static size_t quota_up_from(const char *mount, struct str controllers, struct str cgroup)
{
	SCOPED_FREE char *folder =
		xformat("%s/%.*s%.*s", mount, STR_ARGS(controllers), STR_ARGS(cgroup));
	char *root_end = folder + strlen(mount) + 1 + controllers.length;
	size_t least = quota_in(folder, !controllers.length);

	for (char *slash; (slash = strrchr(root_end, '/'));) {
		*slash = 0;

		size_t quota = quota_in(folder, !controllers.length);

		least = MIN(least, quota);
	}
	return least;
}

static bool controls_cpu(struct str controllers)
{
	for (struct str name; str_split(&controllers, ',', &name);)
		if (str_is(name, "cpu"))
			return true;
	return false;
}

size_t cgroup_quota_cpus(const char *membership, const char *mount)
{
	FILE *file = fopen(membership, "re");
	SCOPED_FREE char *line = NULL;
	size_t least = SIZE_MAX, room = 0;

	if (!file)
		return least;
	// "0::/a/b" for version 2, and "4:cpu,cpuacct:/a/b" for version 1.
	while (getline(&line, &room, file) > 0) {
		struct str cgroup = str_trim(str_from(line)), controllers;

		if (!str_cut(cgroup, ":", NULL, &cgroup) ||
		    !str_cut(cgroup, ":", &controllers, &cgroup) ||
		    (controllers.length && !controls_cpu(controllers)))
			continue;

		size_t quota = quota_up_from(mount, controllers, cgroup);

		least = MIN(least, quota);
	}
	fclose(file);
	return least;
}

size_t usable_cpus(void)
{
	cpu_set_t sets[CPU_SETS];
	long count = sched_getaffinity(0, sizeof(sets), sets) ? sysconf(_SC_NPROCESSORS_ONLN)
							      : CPU_COUNT_S(sizeof(sets), sets);
	size_t quota = cgroup_quota_cpus("/proc/self/cgroup", "/sys/fs/cgroup");

	return MIN((size_t)MAX(count, 1), quota);
}

void threads_set_limit(size_t count)
{
	limit = count;
}

static void *run_thread(void *context)
{
	struct thread *thread = context;

	thread_leave_cpu(thread->starter_cpu);
	thread->run(thread->context);
	busy--;
	return NULL;
}

bool thread_start(struct thread *thread, void (*run)(void *context), void *context)
{
	size_t before = busy;

	if (!limit)
		limit = usable_cpus();
	do {
		if (before >= limit)
			return false;
	} while (!atomic_compare_exchange_weak(&busy, &before, before + 1));
	*thread = (struct thread){.run = run, .context = context, .starter_cpu = sched_getcpu()};
	if (pthread_create(&thread->id, NULL, run_thread, thread) == 0)
		return true;
	busy--;
	return false;
}

void thread_leave_cpu(int cpu)
{
	cpu_set_t allowed[CPU_SETS], others[CPU_SETS];

	if (cpu < 0 || sched_getcpu() != cpu || sched_getaffinity(0, sizeof(allowed), allowed))
		return;
	memcpy(others, allowed, sizeof(others));
	CPU_CLR_S((size_t)cpu, sizeof(others), others);
	if (!sched_setaffinity(0, sizeof(others), others))
		sched_setaffinity(0, sizeof(allowed), allowed);
}

void thread_join(struct thread *thread)
{
	pthread_join(thread->id, NULL);
}
