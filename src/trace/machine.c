#include "trace/machine.h"

const struct machine_task *machine_find_task(const struct machine *machine, int64_t tid,
					     int64_t born_ns, int64_t died_ns)
{
	size_t count = machine ? machine->tasks.count : 0, low = 0;

	for (size_t high = count; low < high;) {
		size_t middle = low + (high - low) / 2;
		const struct machine_task *task = &machine->tasks.items[middle];

		if (task->tid < tid || (task->tid == tid && task->seen_ns < born_ns))
			low = middle + 1;
		else
			high = middle;
	}

	const struct machine_task *task = low < count ? &machine->tasks.items[low] : NULL;

	return task && task->tid == tid && task->seen_ns <= died_ns ? task : NULL;
}

static int compare_with_cgroup(const void *path, const void *cgroup)
{
	return str_compare(*(const struct str *)path,
			   ((const struct machine_cgroup *)cgroup)->path);
}

const struct machine_cgroup *machine_find_cgroup(const struct machine *machine, struct str path)
{
	if (!machine || !machine->cgroups.count || !path.length)
		return NULL;
	return bsearch(&path, machine->cgroups.items, machine->cgroups.count,
		       sizeof(struct machine_cgroup), compare_with_cgroup);
}

struct str cgroup_parent(struct str path)
{
	size_t end = path.length - str_basename(path).length;

	return path.length > 1 && end ? str_head(path, MAX(end - 1, 1)) : STR_UNKNOWN;
}

// Each is 0 for a cgroup without that limit.
static double cpus_allowed(const struct machine_cgroup *cgroup)
{
	if (cgroup->cpu_quota_ns <= 0 || cgroup->cpu_quota_ns == UNLIMITED ||
	    cgroup->cpu_period_ns <= 0)
		return 0;
	return (double)cgroup->cpu_quota_ns / (double)cgroup->cpu_period_ns;
}

static double bytes_allowed(const struct machine_cgroup *cgroup)
{
	int64_t bytes = cgroup->memory_max_bytes > 0 ? cgroup->memory_max_bytes : UNLIMITED;

	if (cgroup->memory_high_bytes > 0)
		bytes = MIN(bytes, cgroup->memory_high_bytes);
	return bytes == UNLIMITED ? 0 : (double)bytes;
}

bool cgroup_has_memory_limit(const struct machine_cgroup *cgroup)
{
	return bytes_allowed(cgroup) > 0;
}

static const struct machine_cgroup *tightest(const struct machine *machine, struct str path,
					     double (*allowed)(const struct machine_cgroup *))
{
	const struct machine_cgroup *found = NULL;

	for (; path.length; path = cgroup_parent(path)) {
		const struct machine_cgroup *each = machine_find_cgroup(machine, path);

		if (each && allowed(each) > 0 && (!found || allowed(each) < allowed(found)))
			found = each;
	}
	return found;
}

const struct machine_cgroup *machine_cpu_limit(const struct machine *machine, struct str path)
{
	return tightest(machine, path, cpus_allowed);
}

const struct machine_cgroup *machine_memory_limit(const struct machine *machine, struct str path)
{
	return tightest(machine, path, bytes_allowed);
}

static bool next_range(struct str *list, int64_t *first, int64_t *last)
{
	struct str from, to;

	if (!str_split(list, ',', &from))
		return false;
	if (!str_cut(from, "-", &from, &to))
		to = from;
	return str_to_int(from, first) && str_to_int(to, last) && *first >= 0 && *first <= *last &&
	       *last < INT32_MAX;
}

int64_t cpu_list_count(struct str list)
{
	int64_t count = 0;

	for (int64_t first, last; next_range(&list, &first, &last);)
		count += last - first + 1;
	return count;
}

bool cpu_list_has(struct str list, int64_t cpu)
{
	for (int64_t first, last; next_range(&list, &first, &last);)
		if (cpu >= first && cpu <= last)
			return true;
	return false;
}
