#include "record/cgroups.h"

#include <unistd.h>

#include "base/clock.h"
#include "record/machine.h"
#include "record/procfs.h"

#define MOUNT "/sys/fs/cgroup"

// Below MOUNT: v2, v2 beside v1, and v1's controllers.
enum hierarchy { V2, V2_BESIDE_V1, V1_CPU, V1_MEMORY, HIERARCHIES };
static const char *const folders[] = {"", "/unified", "/cpu", "/memory"};

struct cgroup_paths cgroup_paths_parse(struct str text)
{
	struct cgroup_paths paths = {0};

	for (struct str line, controllers; str_split(&text, '\n', &line);) {
		if (!str_cut(line, ":", NULL, &line) || !str_cut(line, ":", &controllers, &line))
			continue;
		if (!controllers.length)
			paths.unified = line;
		for (struct str name; str_split(&controllers, ',', &name);)
			if (str_is(name, "cpu"))
				paths.cpu = line;
			else if (str_is(name, "memory"))
				paths.memory = line;
	}
	paths.cpu = paths.cpu.data ? paths.cpu : paths.unified;
	paths.memory = paths.memory.data ? paths.memory : paths.unified;
	return paths;
}

struct reading {
	const char *root;
	struct str path;
	enum hierarchy hierarchy;
	struct buffer text;
};

// Goes on to that hierarchy, and says whether the cgroup is in it.
static bool enter(struct reading *self, enum hierarchy hierarchy)
{
	SCOPED_FREE char *file =
		xformat("%s" MOUNT "%s%.*s/%s", self->root ? self->root : "", folders[hierarchy],
			STR_ARGS(self->path), hierarchy < V1_CPU ? "cgroup.controllers" : "tasks");

	self->hierarchy = hierarchy;
	return !access(file, F_OK);
}

static struct str read_file(struct reading *self, const char *name)
{
	return machine_read(self->root, &self->text, MOUNT "%s%.*s/%s", folders[self->hierarchy],
			    STR_ARGS(self->path), name);
}

static int64_t ns_of(int64_t us)
{
	return us == UNKNOWN || us == UNLIMITED ? us : MIN(us, INT64_MAX / NS_PER_US) * NS_PER_US;
}

// v1 writes "none" as -1, or as the most pages that there can be.
static int64_t limit_in(struct str word)
{
	int64_t limit = procfs_int(word);

	return str_is(str_trim(word), "max") || limit == -1 || limit > INT64_MAX / 2 ? UNLIMITED
										     : limit;
}

static int64_t counter_in(struct str text, const char *label)
{
	return procfs_int(procfs_value(text, label));
}

// "some avg10=0.00 avg60=0.00 avg300=0.00 total=12"
static int64_t pressure_ns(struct reading *self, const char *name)
{
	struct str total = STR_UNKNOWN;

	str_cut(read_file(self, name), "total=", NULL, &total);
	return ns_of(procfs_int(str_next_word(&total)));
}

// Without the cgroup in the hierarchy, its files are empty and all is unknown.
static void read_v2(struct reading *self, struct machine_cgroup *cgroup)
{
	struct cgroup_counters *now = &cgroup->after;
	struct str text = read_file(self, "cpu.max");

	cgroup->cpu_quota_ns = ns_of(limit_in(str_next_word(&text)));
	cgroup->cpu_period_ns = ns_of(procfs_int(text));
	cgroup->memory_max_bytes = limit_in(read_file(self, "memory.max"));
	cgroup->memory_high_bytes = limit_in(read_file(self, "memory.high"));
	text = read_file(self, "cpu.stat");
	now->periods = counter_in(text, "nr_periods");
	now->throttled_periods = counter_in(text, "nr_throttled");
	now->throttled_ns = ns_of(counter_in(text, "throttled_usec"));
	text = read_file(self, "memory.events");
	now->memory_max_hits = counter_in(text, "max");
	now->memory_high_hits = counter_in(text, "high");
	now->oom_kills = counter_in(text, "oom_kill");
	now->cpu_pressure_ns = pressure_ns(self, "cpu.pressure");
	now->memory_pressure_ns = pressure_ns(self, "memory.pressure");
	now->io_pressure_ns = pressure_ns(self, "io.pressure");
}

static void read_v1_cpu(struct reading *self, struct machine_cgroup *cgroup)
{
	cgroup->cpu_quota_ns = ns_of(limit_in(read_file(self, "cpu.cfs_quota_us")));
	cgroup->cpu_period_ns = ns_of(procfs_int(read_file(self, "cpu.cfs_period_us")));

	cgroup->is_v1 = true;

	struct str text = read_file(self, "cpu.stat");

	cgroup->after.periods = counter_in(text, "nr_periods");
	cgroup->after.throttled_periods = counter_in(text, "nr_throttled");
	cgroup->after.throttled_ns = counter_in(text, "throttled_time");
}

static void read_v1_memory(struct reading *self, struct machine_cgroup *cgroup)
{
	cgroup->is_v1 = true;
	cgroup->memory_max_bytes = limit_in(read_file(self, "memory.limit_in_bytes"));
	cgroup->after.memory_max_hits = procfs_int(read_file(self, "memory.failcnt"));
	cgroup->after.oom_kills = counter_in(read_file(self, "memory.oom_control"), "oom_kill");
}

bool cgroup_exists(const char *root, struct str path)
{
	for (enum hierarchy each = V2; each < HIERARCHIES; each++)
		if (enter(&(struct reading){root, path}, each))
			return true;
	return false;
}

bool cgroup_read(const char *root, struct machine_cgroup *cgroup)
{
	struct reading self = {root, cgroup->path};
	struct machine_cgroup read = *cgroup;

	read.after.at_ns = clock_ns(CLOCK_MONOTONIC);
	if (!enter(&self, V2))
		enter(&self, V2_BESIDE_V1);
	read_v2(&self, &read);
	if (enter(&self, V1_CPU))
		read_v1_cpu(&self, &read);
	if (enter(&self, V1_MEMORY))
		read_v1_memory(&self, &read);
	buffer_deinit(&self.text);
	// Asked last, since one that was removed meanwhile has given only a part.
	if (!cgroup_exists(root, cgroup->path))
		return false;
	*cgroup = read;
	return true;
}

struct error *cgroup_find(const char *root, const char *given, char **path)
{
	struct str name = str_from(given);
	bool is_folder = str_eat(&name, MOUNT);

	while (str_ends(name, "/"))
		name.length--;
	str_eat(&name, "/");
	// A folder of v1's starts with its controller.
	for (int attempt = 0; attempt <= is_folder; attempt++) {
		SCOPED_FREE char *whole = xformat("/%.*s", STR_ARGS(name));

		if (cgroup_exists(root, str_from(whole)) &&
		    (attempt || !is_folder || enter(&(struct reading){root, STR("/")}, V2))) {
			*path = TAKE(whole);
			return NULL;
		}
		if (!str_cut(name, "/", NULL, &name))
			name = STR("");
	}
	return error_remedy(error_create(ERR_SYSTEM, "there is no cgroup '%s'", given),
			    "Give its path as /proc/PID/cgroup shows it, or its folder in " MOUNT
			    ".");
}
