#include "analyses/trace_table.h"

static const struct column trace_columns[] = {
	{"format", COL_TEXT, ROLE_DETAIL, 1, .origin = TEXT_PUBLIC},
	{"events", COL_COUNT, ROLE_TOTAL, 1},
	{"cpus", COL_COUNT, ROLE_DETAIL, 1, "CPUs with events"},
	{"first_ns", COL_TIME, ROLE_DETAIL, 1, "first event"},
	{"last_ns", COL_TIME, ROLE_DETAIL, 1, "last event"},
	{"lost_events", COL_COUNT, ROLE_TOTAL, 1, "lost events"},
	{"scope", COL_TEXT, ROLE_DETAIL, 1, .origin = TEXT_PUBLIC},
	{"duration_ns", COL_DURATION, ROLE_DETAIL, 2, "duration"},
	{"host", COL_TEXT, ROLE_DETAIL, 2},
	{"kernel", COL_TEXT, ROLE_DETAIL, 2, .origin = TEXT_SENTENCE},
	{"arch", COL_TEXT, ROLE_DETAIL, 2, "architecture", .origin = TEXT_EITHER},
	{"machine_cpus", COL_COUNT, ROLE_DETAIL, 2, "CPUs of the machine"},
	{"health", COL_TEXT, ROLE_DETAIL, 1, .origin = TEXT_PUBLIC},
};
const struct table_spec trace_table = {"trace", "Trace", TABLE_COLUMNS(trace_columns),
				       .describes_file = true, .view = VIEW_RECORD};

struct table *trace_table_add(const struct context *context, struct result *result)
{
	static const char *const scopes[] = {[SCOPE_SYSTEM] = "system", [SCOPE_TASKS] = "tasks"};
	const struct trace *trace = context->model->trace;
	struct table *table = result_add_table(result, &trace_table);
	int64_t cpus = (int64_t)model_cpu_count(context->model);

	TABLE_ADD(table, CELL_CSTR(trace->format), CELL_INT(trace->events),
		  CELL_INT(known_if(cpus > 0, cpus)), CELL_INT(trace->first_ns),
		  CELL_INT(trace->last_ns), CELL_INT(trace_lost_events(trace)),
		  CELL_CSTR(scopes[trace->scope]),
		  CELL_INT(trace->first_ns == UNKNOWN ? UNKNOWN : trace->last_ns - trace->first_ns),
		  CELL_TEXT(trace->host), CELL_TEXT(trace->kernel), CELL_TEXT(trace->arch),
		  CELL_INT(trace->machine_cpus),
		  CELL_CSTR(health_verdict_name(trace_verdict(trace))));
	return table;
}
