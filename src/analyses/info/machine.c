#include "analyses/info/machine.h"

#include "model/settings.h"

#define NEEDS "a recording made by `coresift record`"

static const struct column cgroup_columns[] = {
	{"cgroup", COL_TEXT, ROLE_KEY, 1},
	{"cpu_quota_ns", COL_DURATION, ROLE_DETAIL, 1, "quota"},
	{"cpu_period_ns", COL_DURATION, ROLE_DETAIL, 1, "period"},
	{"throttled_periods", COL_COUNT, ROLE_TOTAL, 3, "times"},
	{"throttled_ns", COL_DURATION, ROLE_TOTAL, 1, "throttled"},
	{"memory_max_bytes", COL_COUNT, ROLE_DETAIL, 1, "memory.max"},
	{"memory_high_bytes", COL_COUNT, ROLE_DETAIL, 4, "memory.high"},
	{"memory_max_hits", COL_COUNT, ROLE_TOTAL, 2, "at max"},
	{"memory_high_hits", COL_COUNT, ROLE_TOTAL, 4, "at high"},
	{"oom_kills", COL_COUNT, ROLE_TOTAL, 4, "OOM kills"},
	{"cpu_pressure_ns", COL_DURATION, ROLE_TOTAL, 3, "CPU stall"},
	{"memory_pressure_ns", COL_DURATION, ROLE_TOTAL, 3, "memory stall"},
	{"io_pressure_ns", COL_DURATION, ROLE_TOTAL, 3, "I/O stall"},
	{"from_ns", COL_TIME},
	{"to_ns", COL_TIME},
};
const struct table_spec cgroups_table = {"cgroups",
					 "Cgroups: their limits, and what they counted",
					 TABLE_COLUMNS(cgroup_columns),
					 NEEDS,
					 "None has a limit or a stall.",
					 .describes_file = true};

static const struct column setting_columns[] = {
	{"tid", COL_ID, ROLE_KEY, 1},
	{"name", COL_TEXT, ROLE_KEY, 1},
	{"policy", COL_TEXT, ROLE_DETAIL, 1, .origin = TEXT_PUBLIC},
	{"rt_priority", COL_ID, ROLE_DETAIL, 2, "priority"},
	{"nice", COL_ID, ROLE_DETAIL, 2},
	{"affinity", COL_TEXT, ROLE_DETAIL, 1, "CPUs"},
	{"cgroup", COL_TEXT, ROLE_DETAIL, 3},
	{"command", COL_TEXT, ROLE_DETAIL, 1, .origin = TEXT_VERBATIM},
	{"ppid", COL_ID},
	TASK_ID_COLUMN,
};
const struct table_spec settings_table = {"settings", "Tasks' settings, as last seen",
					  TABLE_COLUMNS(setting_columns), NEEDS,
					  .describes_file = true};

static int64_t limit_of(int64_t limit)
{
	return known_if(limit != UNLIMITED, limit);
}

static bool has_news(const struct machine_cgroup *cgroup)
{
	return limit_of(cgroup->cpu_quota_ns) > 0 || cgroup_has_memory_limit(cgroup) ||
	       CGROUP_RISE(cgroup, oom_kills) > 0 || CGROUP_RISE(cgroup, cpu_pressure_ns) > 0 ||
	       CGROUP_RISE(cgroup, memory_pressure_ns) > 0 ||
	       CGROUP_RISE(cgroup, io_pressure_ns) > 0;
}

static void add_cgroup(struct table *table, const struct machine_cgroup *cgroup)
{
	int64_t quota_ns = limit_of(cgroup->cpu_quota_ns);

	TABLE_ADD(table, CELL_TEXT(cgroup->path), CELL_INT(quota_ns),
		  CELL_INT(known_if(quota_ns != UNKNOWN, cgroup->cpu_period_ns)),
		  CELL_INT(CGROUP_RISE(cgroup, throttled_periods)),
		  CELL_INT(CGROUP_RISE(cgroup, throttled_ns)),
		  CELL_INT(limit_of(cgroup->memory_max_bytes)),
		  CELL_INT(limit_of(cgroup->memory_high_bytes)),
		  CELL_INT(CGROUP_RISE(cgroup, memory_max_hits)),
		  CELL_INT(CGROUP_RISE(cgroup, memory_high_hits)),
		  CELL_INT(CGROUP_RISE(cgroup, oom_kills)),
		  CELL_INT(CGROUP_RISE(cgroup, cpu_pressure_ns)),
		  CELL_INT(CGROUP_RISE(cgroup, memory_pressure_ns)),
		  CELL_INT(CGROUP_RISE(cgroup, io_pressure_ns)), CELL_INT(cgroup->before.at_ns),
		  CELL_INT(cgroup->after.at_ns));
}

static const char *policy_name(int64_t policy)
{
	static const char *const names[] = {"other", "fifo", "rr",       "batch",
					    NULL,    "idle", "deadline", "ext"};

	return (uint64_t)policy < COUNT_OF(names) ? names[policy] : NULL;
}

static void add_settings(const struct context *context, struct table *table,
			 const struct task *task)
{
	const struct machine_task *stored = task_settings(context->model, task);

	if (stored && filter_has_task(context->filter, task))
		TABLE_ADD(table, CELL_INT(task->tid),
			  CELL_TEXT(naming_label(context->naming, task)),
			  CELL_CSTR(policy_name(stored->policy)),
			  CELL_INT(known_if(stored->rt_priority > 0, stored->rt_priority)),
			  CELL_INT(stored->nice), CELL_TEXT(stored->affinity),
			  CELL_TEXT(stored->cgroup), CELL_TEXT(task_command(context->model, task)),
			  CELL_INT(stored->parent_pid), CELL_INT(task->id));
}

void info_add_machine_tables(const struct context *context, struct result *result)
{
	const struct machine *machine = context->model->trace->machine;

	if (!machine || (!machine->tasks.count && !machine->cgroups.count))
		return;

	struct table *table = result_add_table(result, &cgroups_table);

	ARRAY_EACH(cgroup, machine->cgroups)
		if (has_news(cgroup))
			add_cgroup(table, cgroup);
	table_sort(table, "throttled_ns", FALLING);
	table = result_add_table(result, &settings_table);
	ARRAY_EACH(task, context->model->tasks.all)
		add_settings(context, table, *task);
	table_sort(table, "tid", FALLING);
}
