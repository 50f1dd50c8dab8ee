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

static const char *damage_remedy(const struct trace *trace, enum anomaly_kind kind)
{
	if (kind == ANOMALY_LOST_EVENTS && !strcmp(trace->format, "ctf"))
		return "; record with larger buffers (lttng enable-channel --subbuf-size 8M) or "
		       "fewer events";
	if (kind == ANOMALY_LOST_EVENTS && !str_starts(str_from(trace->format), "perf"))
		return "; record with larger buffers (trace-cmd record -b 65536, or buffer_size_kb "
		       "in tracefs) or fewer events";
	if (kind == ANOMALY_LOST_EVENTS)
		return "; record with larger buffers (perf record -m 2048, or coresift record "
		       "--buffer 128) or fewer events";
	if (kind == ANOMALY_MISSING_FORMAT)
		return "; supply them with --formats /sys/kernel/tracing if the machine has not "
		       "been restarted";
	return "";
}

bool warn_of_damage(const struct trace *trace, struct result *result)
{
	bool damaged = false;

	for (enum anomaly_kind kind = 0; kind < ANOMALY_KIND_COUNT; kind++) {
		const struct anomaly *anomaly = &trace->anomalies[kind];
		const struct anomaly_spec *spec = &anomaly_specs[kind];
		bool misleads = kind == ANOMALY_SILENT_CPU || kind == ANOMALY_UNKNOWN_CLOCK;

		if (!anomaly->count || !(spec->is_damage || misleads))
			continue;
		damaged |= spec->is_damage;
		result_warn(result, "%s: %s%s%s%.*s%s%s", spec->meaning,
			    format_count(anomaly->count).text, anomaly->first.data ? " (" : "",
			    anomaly->first.data && anomaly->count > 1 ? "first: " : "",
			    STR_ARGS(anomaly->first), anomaly->first.data ? ")" : "",
			    damage_remedy(trace, kind));
	}
	return damaged;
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
	result_warn(result, "--task leaves nothing: no task has that tid, pid or name");
}
