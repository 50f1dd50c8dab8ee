#include "engine/warnings.h"

#include "base/units.h"

void tell_of_map(const struct naming *naming, struct result *result)
{
	const struct name_map *map = &naming->map;

	if (naming->map_was_found)
		result_note(result, "tasks are named from %s", naming->map_path);
	else if (naming->map_path && !map->by_tid.count &&
		 strcmp(naming->map_path, "/dev/null") != 0)
		result_warn(result, "%s names no task", naming->map_path);
	if (map->skipped_rows)
		result_warn(result,
			    "rows without a tid in %s, which were skipped: %s (first: line %s)",
			    naming->map_path, format_count(map->skipped_rows).text,
			    format_count((int64_t)map->first_skipped_line).text);
}

void tell_of_suspends(const struct model *model, struct result *result)
{
	const struct anomaly *suspends = &model->trace->anomalies[ANOMALY_SUSPENDED];

	if (suspends->count == 1)
		result_note(result, "the machine was suspended %.*s, which is no task's time",
			    STR_ARGS(suspends->first));
	else if (suspends->count)
		result_note(result,
			    "the machine was suspended %s times, for %s in all, which is no task's "
			    "time (first: %.*s)",
			    format_count(suspends->count).text,
			    format_duration(model->suspend.total_ns).text,
			    STR_ARGS(suspends->first));
}

struct error *check_window(const struct filter *filter, const struct trace *trace,
			   struct result *result)
{
	if (!filter->from.given && !filter->to.given)
		return NULL;
	if (trace->first_ns == UNKNOWN)
		return error_create(ERR_NO_ANSWER, "it has no timestamps for --from or --to");
	if (filter->from_ns <= MIN(filter->to_ns, trace->last_ns) &&
	    filter->to_ns >= trace->first_ns)
		return NULL;
	result->is_of_nothing = true;
	result_warn(result, "--from and --to leave nothing: the trace lasts %s, from @%s to @%s",
		    format_duration(trace->last_ns - trace->first_ns).text,
		    format_time(trace->first_ns).text, format_time(trace->last_ns).text);
	return NULL;
}

struct error *check_cpus(const struct filter *filter, const struct model *model,
			 struct result *result)
{
	if (!filter->cpus.count || !model->trace->events)
		return NULL;
	if (!model->trace->names_cpus)
		return error_remedy(error_create(ERR_NO_ANSWER, "it has no CPU numbers for --cpu"),
				    "Record them with: perf record -a");
	ARRAY_EACH(cpu, model->cpus)
		if (*cpu && filter_has_cpu(filter, (*cpu)->number))
			return NULL;
	result->is_of_nothing = true;
	result_warn(result, "--cpu leaves nothing: the trace has no events on those CPUs");
	return NULL;
}

void check_tasks(struct filter *filter, const struct model *model, struct result *result)
{
	ARRAY_EACH(task, model->tasks.all)
		if (filter_has_task(filter, *task))
			return;
	if (filter->has_chosen_a_task)
		return;
	result->is_of_nothing = true;
	if (filter->cgroups.count && !model->tasks.cgroups.count)
		result_warn(result, "--cgroup leaves nothing: the trace names no cgroups; record "
				    "with `coresift record`, or with perf's --all-cgroups");
	else if (filter->cgroups.count || filter->trees.count)
		result_warn(result, "%s leaves nothing: no task passes the filters",
			    filter->cgroups.count ? "--cgroup" : "--tree");
	else
		result_warn(result, "--task leaves nothing: no task has that tid, pid or name");
}
