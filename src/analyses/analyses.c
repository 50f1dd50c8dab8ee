#include "analyses/analysis.h"
#include "base/escape.h"
#include "base/units.h"

#define ANALYSIS(name) extern const struct analysis name##_analysis;
#include "analyses.inc"
#undef ANALYSIS

const struct analysis *const analyses[] = {
#define ANALYSIS(name) &name##_analysis,
#include "analyses.inc"
#undef ANALYSIS
	NULL,
};

const struct analysis *analysis_find(const char *name)
{
	const struct analysis *const *analysis = analyses;

	while (*analysis && strcmp((*analysis)->manual.name, name) != 0)
		analysis++;
	return *analysis;
}

const struct analysis **analyses_named(const char *const *names)
{
	ARRAY(const struct analysis *) found = {0};

	for (; *names; names++)
		if (analysis_find(*names))
			ARRAY_PUSH(found, analysis_find(*names));
	ARRAY_PUSH(found, NULL);
	return found.items;
}

struct coverage analysis_coverage(const struct analysis *analysis, const struct trace *trace)
{
	return analysis->coverage ? analysis->coverage(trace)
				  : (struct coverage){.available = true};
}

struct coverage scheduler_coverage(const struct trace *trace)
{
	static const char remedy[] = "perf record -a -e sched:sched_switch,sched:sched_waking";

	if (!trace_has(trace, SWITCH_KINDS))
		return (struct coverage){false, "sched_switch events", remedy};
	if (trace->first_ns == UNKNOWN)
		return (struct coverage){false, "timestamps", remedy};
	if (!trace_has(trace, WAKE_KINDS))
		return (struct coverage){true, "sched_waking events", remedy};
	return (struct coverage){.available = true};
}

int64_t context_window_ns(const struct context *context)
{
	return facts_window_ns(context->facts);
}

static void carry_option(const struct context *context, const char *name, struct buffer *line)
{
	const char *value;

	for (size_t i = 0; (value = options_nth(context->options, name, i)); i++) {
		buffer_format(line, " --%s ", name);
		escape_shell(line, str_from(value));
	}
}

// Those of them that the other analysis takes.
static void carry_symbol_options(const struct context *context, const struct analysis *other,
				 struct buffer *line)
{
	static const char *const names[] = {"kallsyms", "symfs", "arch"};

	for (size_t i = 0; other && other->manual.options && i < COUNT_OF(names); i++)
		if (option_spec_find(other->manual.options, str_from(names[i])))
			carry_option(context, names[i], line);
}

struct str context_command(const struct context *context, struct result *result,
			   const char *command, const char *arguments)
{
	SCOPED_BUFFER struct buffer line = {0};
	const char *path = context->trace_path;
	bool names_time = strstr(arguments, "--from ") || strstr(arguments, "--to ") ||
			  strstr(arguments, "--at ");

	buffer_format(&line, "coresift %s %s", command, path[0] == '-' && path[1] ? "./" : "");
	escape_shell(&line, str_from(path));
	// Without these the command would read the trace differently, or look at another part of
	// it.
	carry_option(context, "map", &line);
	carry_option(context, "formats", &line);
	carry_symbol_options(context, analysis_find(command), &line);
	if (!names_time) {
		carry_option(context, "from", &line);
		carry_option(context, "to", &line);
	}
	if (!names_time && !strstr(arguments, "--cpu "))
		carry_option(context, "cpu", &line);
	if (*arguments)
		buffer_format(&line, " %s", arguments);
	return arena_copy(&result->arena, buffer_view(&line));
}

void context_suggest(const struct context *context, struct result *result, const char *command,
		     const char *arguments, const char *purpose)
{
	result->next_command = context_command(context, result, command, arguments);
	result->next_purpose = arena_copy(&result->arena, str_from(purpose));
}

void context_warn_of_scope(const struct context *context, struct result *result)
{
	const struct trace *trace = context->model->trace;

	if (trace->recorded_cpus.count)
		result_warn(result,
			    "only some CPUs were recorded, so what tasks did on the others is "
			    "missing, and may be counted as waiting or sleeping; record with -a");
	if (trace->scope != SCOPE_TASKS)
		return;
	result_warn(result, "only chosen tasks were recorded, so %s unknown; record with %s",
		    trace->has_half_switches
			    ? "idle time, other tasks and their wakeups are"
			    : "idle time, other tasks and when these got a CPU are",
		    trace->has_half_switches ? "-a" : "-a, or with --switch-events");
}

void context_warn_of_threadless(const struct context *context, struct result *result, int64_t count)
{
	const struct trace *trace = context->model->trace;

	// Switches tell the thread everywhere but before a CPU's first, and after a gap.
	if (!count || (trace_has(trace, SWITCH_KINDS) && !trace_has(trace, KIND(EV_LOST))))
		return;
	result_warn(
		result, "the trace does not tell the thread of %s event%s, which cannot be timed%s",
		format_count(count).text, plural(count),
		strcmp(trace->format, "ctf") ? ""
					     : "; record with: lttng add-context -k -t pid -t tid");
}
