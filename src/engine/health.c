#include "engine/health.h"

#include "base/units.h"
#include "model/holes.h"

static const char *remedy_for(const struct trace *trace, enum anomaly_kind kind)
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
	if (kind == ANOMALY_MISSING_SWITCH && !trace_has_losses(trace))
		return "; events were filtered out or lost, or a virtual machine omits them";
	if (kind == ANOMALY_JOINED)
		return "; give each recording by itself";
	if (kind == ANOMALY_BAD_STATE)
		return "; how tasks left their CPUs is taken as unknown";
	return "";
}

static void warn_of_anomalies(const struct trace *trace, struct result *result)
{
	for (enum anomaly_kind kind = 0; kind < ANOMALY_KIND_COUNT; kind++) {
		const struct anomaly *anomaly = &trace->anomalies[kind];

		if (trace_verdict_of(trace, kind) == HEALTH_WHOLE)
			continue;
		result_warn(result, "%s: %s%s%s%.*s%s%s", anomaly_specs[kind].meaning,
			    format_count(anomaly->count).text, anomaly->first.data ? " (" : "",
			    anomaly->first.data && anomaly->count > 1 ? "first: " : "",
			    STR_ARGS(anomaly->first), anomaly->first.data ? ")" : "",
			    remedy_for(trace, kind));
	}
}

static void say_verdict(const struct trace *trace, enum health_verdict verdict, struct buffer *text)
{
	const char *separator = ": ";

	if (verdict == HEALTH_WHOLE)
		buffer_text(text, "The trace is whole: it reports no lost events");
	else if (trace_has_losses(trace))
		buffer_text(text, "The trace has gaps");
	else
		buffer_format(text, "The trace is %s", health_verdict_name(verdict));
	for (enum anomaly_kind kind = 0; kind < ANOMALY_KIND_COUNT; kind++) {
		if (trace_verdict_of(trace, kind) == HEALTH_WHOLE)
			continue;
		buffer_format(text, "%s%s", separator, anomaly_specs[kind].reason);
		separator = ", ";
	}
	buffer_char(text, '.');
}

// Who has how much of the unknown time.
struct owners {
	int64_t count, most_ns;
	size_t worst; // a CPU's number, or a task's index
};

static void add_owner(struct owners *owners, struct unknown_time *sum, size_t owner,
		      struct unknown_time time)
{
	unknown_time_add(sum, time);
	owners->count += time.holes > 0;
	if (time.total_ns <= owners->most_ns)
		return;
	owners->most_ns = time.total_ns;
	owners->worst = owner;
}

static void say_task(const struct context *context, struct owners tasks, struct buffer *text)
{
	const struct task *task = context->model->tasks.all.items[tasks.worst];
	struct str name = naming_label(context->naming, task);

	if (tasks.count > 1)
		buffer_format(text, "%s tasks, most of all ", format_count(tasks.count).text);
	buffer_format(text, "%.*s (%d%s%s)", STR_ARGS(name.data ? name : STR("a task")), task->tid,
		      tasks.count > 1 ? ", " : "",
		      tasks.count > 1 ? format_duration(tasks.most_ns).text : "");
}

// Adds up the holes. If there are any, says: "between @1.0 and @1.9, 12 ms are unknown on CPU 2,
// and 30 ms of 3 tasks, most of all audio (250, 21 ms)".
static void sum_holes(const struct context *context, struct health *health, struct buffer *text)
{
	const struct model *model = context->model;
	struct owners cpus = {0}, tasks = {0};

	for (size_t cpu = 0; cpu < model->cpus.count; cpu++)
		add_owner(&cpus, &health->cpus, cpu,
			  holes_of_cpu(model, (int32_t)cpu, INT64_MIN, INT64_MAX));
	ARRAY_EACH(task, model->tasks.all)
		add_owner(&tasks, &health->tasks, (*task)->index,
			  holes_of_task(model, *task, INT64_MIN, INT64_MAX));

	struct unknown_time all = health->cpus;

	unknown_time_add(&all, health->tasks);
	if (!all.holes)
		return;
	buffer_format(text, "between @%s and @%s, the trace does not tell ",
		      format_time(all.from_ns).text, format_time(all.to_ns).text);
	if (cpus.count)
		buffer_format(text, "%s of ", format_duration(health->cpus.total_ns).text);
	if (cpus.count == 1)
		buffer_format(text, "CPU %zu", cpus.worst);
	else if (cpus.count)
		buffer_format(text, "%s CPUs", format_count(cpus.count).text);
	if (!tasks.count)
		return;
	buffer_format(text, "%s%s of ", cpus.count ? " and " : "",
		      format_duration(health->tasks.total_ns).text);
	say_task(context, tasks, text);
}

// Such a CPU may have idled, or been offline or left out. No table has a row for it.
static void say_cpus_without_events(const struct model *model, struct buffer *text)
{
	enum { MOST_RANGES = 8 };
	const struct trace *trace = model->trace;
	int64_t count = 0, ranges = 0;
	SCOPED_BUFFER struct buffer list = {0};

	if (trace->scope != SCOPE_SYSTEM || !trace->names_cpus || !trace_has(trace, SWITCH_KINDS))
		return;
	for (int32_t first = 0, end; first < trace->machine_cpus; first = end + 1) {
		for (end = first; end < trace->machine_cpus && trace_records_cpu(trace, end) &&
				  !(model_cpu(model, end) && model_cpu(model, end)->has_events);)
			end++;
		count += end - first;
		if (end == first || ++ranges > MOST_RANGES)
			continue;
		buffer_format(&list, "%s%d", ranges > 1 ? "," : "", first);
		if (end - first > 1)
			buffer_format(&list, "-%d", end - 1);
	}
	if (count)
		buffer_format(text, "%s of the %s CPUs %s no events, and %s left out: %s%s.",
			      format_count(count).text, format_count(trace->machine_cpus).text,
			      count == 1 ? "has" : "have", count == 1 ? "is" : "are",
			      buffer_view(&list).data, ranges > MOST_RANGES ? ",..." : "");
}

void health_judge(const struct context *context, struct result *result)
{
	const struct trace *trace = context->model->trace;
	struct health *health = &result->health;
	SCOPED_BUFFER struct buffer text = {0};
	SCOPED_BUFFER struct buffer holes = {0};
	SCOPED_BUFFER struct buffer cpus = {0};

	*health = (struct health){.verdict = trace_verdict(trace)};
	warn_of_anomalies(trace, result);
	say_verdict(trace, health->verdict, &text);
	if (health->verdict != HEALTH_WHOLE)
		sum_holes(context, health, &holes);
	if (holes.length) {
		result_warn(result, "%.*s", STR_ARGS(buffer_view(&holes)));
		buffer_format(&text, " B%.*s.", STR_ARGS(str_skip(buffer_view(&holes), 1)));
	}
	say_cpus_without_events(context->model, &cpus);
	if (cpus.length) {
		result_note(result, "%.*s",
			    STR_ARGS(str_head(buffer_view(&cpus), cpus.length - 1)));
		buffer_format(&text, " %.*s", STR_ARGS(buffer_view(&cpus)));
	}
	health->sentence = arena_copy(&result->arena, buffer_view(&text));
}
