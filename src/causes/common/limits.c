#include "causes/common/limits.h"

#include "model/settings.h"

// One that was too brief to be seen has what it inherited.
static const struct machine_task *own_or_inherited(const struct model *model,
						   const struct task *task)
{
	const struct machine_task *stored = NULL;

	for (int steps = 0; task && !stored && steps < 8; steps++, task = task->parent)
		stored = task_settings(model, task);
	return stored;
}

// The samples' cgroup is exact, but under cgroup v1 it is not the one that has the limits.
static struct str path_of(const struct model *model, const struct task *task, bool for_memory)
{
	const struct machine *machine = model->trace->machine;
	const struct machine_task *stored = own_or_inherited(model, task);
	struct str path = !stored      ? STR_UNKNOWN
			  : for_memory ? stored->memory_cgroup
				       : stored->cgroup;
	const struct machine_cgroup *cgroup = machine_find_cgroup(machine, path);

	return task->cgroup && !(cgroup && cgroup->is_v1 == 1) ? task->cgroup->path : path;
}

const struct machine_cgroup *cpu_limit_of(const struct model *model, const struct task *task)
{
	const struct machine *machine = model->trace->machine;
	struct str own = machine ? path_of(model, task, false) : STR_UNKNOWN;

	for (struct str path = own; path.length; path = cgroup_parent(path)) {
		const struct machine_cgroup *cgroup = machine_find_cgroup(machine, path);

		if (limit_has_throttled(cgroup))
			return cgroup;
	}
	return machine_cpu_limit(machine, own);
}

static bool has_reached_memory_limit(const struct machine_cgroup *cgroup)
{
	return cgroup && cgroup_has_memory_limit(cgroup) &&
	       (CGROUP_RISE(cgroup, memory_max_hits) > 0 ||
		CGROUP_RISE(cgroup, memory_high_hits) > 0);
}

const struct machine_cgroup *memory_limit_of(const struct model *model, const struct task *task)
{
	const struct machine *machine = model->trace->machine;
	struct str own = machine ? path_of(model, task, true) : STR_UNKNOWN;

	for (struct str path = own; path.length; path = cgroup_parent(path))
		if (has_reached_memory_limit(machine_find_cgroup(machine, path)))
			return machine_find_cgroup(machine, path);
	return machine_memory_limit(machine, own);
}

void say_cpu_limit(struct prose *prose, const struct machine_cgroup *cgroup)
{
	int64_t periods = CGROUP_RISE(cgroup, throttled_periods);

	SAY(prose, "%s is %s in %s", cgroup->is_v1 == 1 ? "cpu.cfs_quota_us" : "cpu.max",
	    phrase_exactly(cgroup->cpu_quota_ns).text, phrase_exactly(cgroup->cpu_period_ns).text);
	if (periods > 0)
		SAY(prose, ", and the kernel throttled it in %s period%s",
		    format_count(periods).text, plural(periods));
}

void say_memory_limit(struct prose *prose, const struct machine_cgroup *cgroup)
{
	bool is_high = cgroup->memory_high_bytes > 0 &&
		       (cgroup->memory_max_bytes <= 0 ||
			cgroup->memory_high_bytes < cgroup->memory_max_bytes);
	int64_t bytes = is_high ? cgroup->memory_high_bytes : cgroup->memory_max_bytes;
	int64_t hits = is_high ? CGROUP_RISE(cgroup, memory_high_hits)
			       : CGROUP_RISE(cgroup, memory_max_hits);
	bool is_large = bytes >= 1 << 30;

	// Limits are set in powers of two.
	SAY(prose, "%s is %.4g %s",
	    is_high              ? "memory.high"
	    : cgroup->is_v1 == 1 ? "memory.limit_in_bytes"
				 : "memory.max",
	    (double)bytes / (1 << (is_large ? 30 : 20)), is_large ? "GiB" : "MiB");
	if (hits > 0)
		SAY(prose, ", reached %s time%s", format_count(hits).text, plural(hits));
}

struct str confinement_of(const struct model *model, const struct task *task)
{
	const struct machine_task *stored = task_settings(model, task);

	if (!stored || !cpu_list_count(stored->affinity))
		return STR_UNKNOWN;
	ARRAY_EACH(each, model->trace->machine->cpus)
		if (!cpu_list_has(stored->affinity, each->cpu))
			return stored->affinity;
	return STR_UNKNOWN;
}
