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
	size_t count = 0, said = 0;

	for (enum anomaly_kind kind = 0; kind < ANOMALY_KIND_COUNT; kind++)
		count += trace_verdict_of(trace, kind) != HEALTH_WHOLE;
	if (verdict == HEALTH_WHOLE)
		buffer_text(text, "The trace is whole: it reports no lost events");
	else if (trace_has_losses(trace))
		buffer_text(text, "The trace has gaps");
	else
		buffer_format(text, "The trace is %s", health_verdict_name(verdict));
	for (enum anomaly_kind kind = 0; kind < ANOMALY_KIND_COUNT; kind++) {
		if (trace_verdict_of(trace, kind) == HEALTH_WHOLE)
			continue;
		said++;
		buffer_text(text, said == 1 ? ": " : said == count ? ", and " : ", ");
		buffer_text(text, anomaly_specs[kind].reason);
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

static struct str name_of_worst(const struct context *context, struct owners tasks,
				struct arena *arena)
{
	const struct task *task = context->model->tasks.all.items[tasks.worst];
	struct str name = naming_label(context->naming, task);

	return arena_format(arena, "%.*s (%d)", STR_ARGS(name.data ? name : STR("a task")),
			    task->tid);
}

// Says: "it is unknown what CPU 2 did for 12 ms, and what 3 tasks did for 30 ms in all, of which
// audio (250) has 21 ms".
static void say_owners(const struct context *context, const struct health *health,
		       struct owners cpus, struct owners tasks, struct buffer *text)
{
	CLEANUP(arena_deinit) struct arena arena = {0};

	buffer_text(text, "it is unknown ");
	if (cpus.count == 1)
		buffer_format(text, "what CPU %zu did for %s", cpus.worst,
			      format_duration(health->cpus.total_ns).text);
	else if (cpus.count)
		buffer_format(text, "what %s CPUs did for %s in all", format_count(cpus.count).text,
			      format_duration(health->cpus.total_ns).text);
	buffer_text(text, cpus.count && tasks.count ? ", and " : "");
	if (tasks.count == 1)
		buffer_format(text, "what %s did for %s",
			      name_of_worst(context, tasks, &arena).data,
			      format_duration(tasks.most_ns).text);
	else if (tasks.count)
		buffer_format(text, "what %s tasks did for %s in all, of which %s has %s",
			      format_count(tasks.count).text,
			      format_duration(health->tasks.total_ns).text,
			      name_of_worst(context, tasks, &arena).data,
			      format_duration(tasks.most_ns).text);
}

// Adds up the holes. If there are any, says whose they are, and when.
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
	say_owners(context, health, cpus, tasks, text);
	buffer_format(text, ". That time lies between @%s and @%s", format_time(all.from_ns).text,
		      format_time(all.to_ns).text);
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
		buffer_format(&text, " I%.*s.", STR_ARGS(str_skip(buffer_view(&holes), 1)));
	}
	say_cpus_without_events(context->model, &cpus);
	if (cpus.length) {
		result_note(result, "%.*s",
			    STR_ARGS(str_head(buffer_view(&cpus), cpus.length - 1)));
		buffer_format(&text, " %.*s", STR_ARGS(buffer_view(&cpus)));
	}
	health->sentence = arena_copy(&result->arena, buffer_view(&text));
}
