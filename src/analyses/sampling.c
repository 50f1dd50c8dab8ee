#include "analyses/sampling.h"

#include "base/units.h"

void sampling_add_sources(const struct context *context, struct symbol_request *request)
{
	const struct symbol_request *given = &context->facts->symbols;

	request->symfs = given->symfs;
	request->symfs_count = given->symfs_count;
	request->kallsyms = given->kallsyms;
	request->debuginfod = options_has(context->options, "debuginfod");
}

struct error *sampling_create(struct context *context, struct samples_request request,
			      struct samples **out)
{
	sampling_add_sources(context, &request.symbols);
	context->request.samples = true;
	return samples_create(context->model, context->filter, &request, out);
}

struct coverage sampling_coverage(const struct trace *trace)
{
	static const char remedy[] = "perf record -a -g";

	if (!trace_has(trace, KIND(EV_SAMPLE)) && !trace->has_stacks)
		return (struct coverage){false, "samples or stacks", remedy};
	if (!trace->has_stacks)
		return (struct coverage){true, "stacks", remedy};
	return (struct coverage){.available = true};
}

static void warn_of_periods(const struct sampled_event *event, struct result *result)
{
	if (event->impossible_periods)
		result_warn(result,
			    "%s sample%s of %.*s had an impossible period, of up to %s, which no "
			    "counter could reach in the time; each weighs as the sample before it",
			    format_count(event->impossible_periods).text,
			    plural(event->impossible_periods), STR_ARGS(event->name),
			    format_count(event->largest_impossible).text);
}

// A few stacks end early in any recording, as in hand-written assembly, which needs no warning.
static void tell_of_cuts(const struct sample_gaps *gaps, int64_t count, const char *where,
			 const char *remedy, struct result *result)
{
	if (count > gaps->stacks / 100)
		result_warn(result,
			    "%s of %s stacks were cut %s, so the totals of their outer callers are "
			    "too low; %s",
			    format_count(count).text, format_count(gaps->stacks).text, where,
			    remedy);
	else if (count)
		result_remark(result, "Stacks that were cut %s: %s of %s.", where,
			      format_count(count).text, format_count(gaps->stacks).text);
}

void sampling_warn_of_gaps(const struct sample_facts *facts, struct result *result)
{
	const struct sample_gaps *gaps = &facts->gaps;
	SCOPED_FREE char *at_limit = xformat("at %s frames", format_count(gaps->cut_depth).text);

	ARRAY_EACH(event, facts->events)
		warn_of_periods(*event, result);
	tell_of_cuts(gaps, gaps->cut_stacks, at_limit,
		     "raise the sysctl kernel.perf_event_max_stack", result);
	tell_of_cuts(
		gaps, gaps->half_unwound, "where unwinding stopped early",
		"supply every binary, or copy more of each stack with --call-graph dwarf,65528",
		result);
	if (gaps->not_unwound)
		result_warn(result,
			    "stacks that cannot be unwound on their architecture: %s; record "
			    "with --call-graph fp",
			    format_count(gaps->not_unwound).text);
	if (gaps->without_user_stack)
		result_warn(result, "stacks whose deferred user frames are not in the trace: %s",
			    format_count(gaps->without_user_stack).text);
	if (gaps->untimed)
		result_warn(result,
			    "totals of off-CPU time left out, because they have no time for --from "
			    "or --to to go by: %s",
			    format_count(gaps->untimed).text);
}

static bool is_lacking(const struct binary_usage *usage)
{
	enum binary_status status = usage->binary->status;

	return status >= SYMBOLS_MISSING || (status == SYMBOLS_STRIPPED && usage->unnamed_samples);
}

static void describe_lack(struct buffer *text, const struct binary_usage *usage)
{
	static const char *const reasons[] = {
		[SYMBOLS_STRIPPED] = "stripped",
		[SYMBOLS_MISSING] = "not found",
		[SYMBOLS_MISMATCHED] = "another build was found",
		[SYMBOLS_UNVERIFIED] = "recorded elsewhere without a build id",
		[SYMBOLS_OVER_LIMIT] = "past the limit on symbols",
	};
	const struct binary *binary = usage->binary;

	buffer_format(text, "%s%.*s (%s; ", text->length ? ", " : "",
		      STR_ARGS(binary->kind == BINARY_KERNEL   ? STR("the kernel")
			       : binary->kind == BINARY_MODULE ? binary->name
							       : binary->path),
		      reasons[binary->status]);
	if (usage->unnamed_samples)
		buffer_format(text, "%s sample%s)", format_count(usage->unnamed_samples).text,
			      plural(usage->unnamed_samples));
	else
		buffer_text(text, "callers only)");
}

void sampling_warn_of_symbols(const struct sample_facts *facts,
			      bool (*is_wanted)(const void *context, const struct binary *binary),
			      const void *context, struct result *result)
{
	enum { MOST_NAMED = 4 };
	static const struct {
		unsigned kinds;
		const char *remedy;
	} cases[] = {
		{1 << BINARY_KERNEL | 1 << BINARY_MODULE,
		 "copy /proc/kallsyms as root on the recorded machine, and give it with "
		 "--kallsyms"},
		{1 << BINARY_FILE, "put the recorded builds or their debug files in a folder, and "
				   "give it with --symfs"},
		{1 << BINARY_JIT,
		 "have the runtime write its perf map, and give the map's folder with --symfs"},
	};
	int failure = debuginfod_failure(facts->catalog->finder.debuginfod);

	if (failure)
		result_warn(result,
			    "a debuginfod server could not be asked: %s; check $DEBUGINFOD_URLS",
			    strerror(failure));
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		SCOPED_BUFFER struct buffer text = {0};
		size_t count = 0;

		ARRAY_EACH(usage, facts->binaries)
			if (cases[i].kinds >> usage->binary->kind & 1 && is_lacking(usage) &&
			    (!is_wanted || is_wanted(context, usage->binary)) &&
			    count++ < MOST_NAMED)
				describe_lack(&text, usage);
		if (count > MOST_NAMED)
			buffer_format(&text,
				      " and %zu more, which `profile --table binaries` lists",
				      count - MOST_NAMED);
		if (count)
			result_warn(result, "symbols are lacking for %s; %s",
				    buffer_view(&text).data, cases[i].remedy);
	}
}
