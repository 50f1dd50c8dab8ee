#include "engine/times.h"

#include "base/time_of_day.h"
#include "base/units.h"
#include "readers/readers.h"

// No machine has been up for 31 years, so a clock that is past that counts from 1970.
#define FIRST_DATE_NS (1000000000 * NS_PER_S)

static bool needs_trace(const struct option_value *option)
{
	return str_is(str_from(option->spec->value), "TIME") &&
	       (option->value[0] == '-' || strchr(option->value, ':'));
}

bool times_need_trace(const struct options *options)
{
	for (size_t i = 0; options && i < options->given.count; i++)
		if (needs_trace(&options->given.items[i]))
			return true;
	return false;
}

// One of the two is known.
struct given_time {
	int64_t before_end_ns;
	struct time_of_day of_day;
};

static struct error *parse(const struct option_value *option, struct given_time *out)
{
	struct str text = str_from(option->value);

	out->before_end_ns = UNKNOWN;
	if (str_eat(&text, "-") ? duration_parse(text, &out->before_end_ns)
				: time_of_day_parse(option->value, &out->of_day))
		return NULL;
	return error_remedy(
		error_create(ERR_USAGE, "--%s: '%s' is not a time", option->spec->name,
			     option->value),
		"Write -2s to count back from the trace's end, or a time of day such as "
		"14:03:07.250 or 2031-03-02T14:03:07+02:00.");
}

static struct error *place_time_of_day(const struct option_value *option,
				       const struct time_of_day *time, const struct trace *trace,
				       struct result *result, int64_t *out_ns)
{
	int64_t offset_ns = trace->first_ns >= FIRST_DATE_NS ? 0 : trace->wall_offset_ns;
	int64_t start_ns = add_saturating(trace->first_ns, offset_ns);

	if (start_ns < FIRST_DATE_NS)
		return error_remedy(error_create(ERR_NO_ANSWER,
						 "it does not tell the time of day, for --%s",
						 option->spec->name),
				    "Count from its start (1.5s) or its end (-2s). To have the "
				    "time of day, record with "
				    "`coresift record`, `perf record -k monotonic` or `trace-cmd "
				    "record --date`.");
	*out_ns = add_saturating(time_of_day_resolve(time, start_ns), -offset_ns);
	if (*out_ns < trace->first_ns || *out_ns > trace->last_ns) {
		SCOPED_FREE char *start = time_of_day_format(start_ns);

		result_note(result, "--%s %s is outside the trace, which starts at %s and lasts %s",
			    option->spec->name, option->value, start,
			    format_duration(trace->last_ns - trace->first_ns).text);
	}
	return NULL;
}

static struct error *resolve(struct option_value *option, const struct trace *trace,
			     struct result *result)
{
	struct given_time time;
	int64_t time_ns = 0;

	TRY(parse(option, &time));
	if (trace->first_ns == UNKNOWN)
		return error_create(ERR_NO_ANSWER, "it has no timestamps for --%s",
				    option->spec->name);
	if (time.before_end_ns != UNKNOWN)
		time_ns = add_saturating(trace->last_ns, -time.before_end_ns);
	else
		TRY(place_time_of_day(option, &time.of_day, trace, result, &time_ns));
	option->value = arena_format(&result->arena, "@%s",
				     format_time(MAX(time_ns, MIN(trace->first_ns, 0))).text)
				.data;
	return NULL;
}

static struct error *read_to_end(struct trace *trace)
{
	SCOPED_FREE struct batch *batch = NEW(struct batch);

	do
		TRY(trace_next(trace, batch));
	while (batch->count);
	trace_stop(trace);
	return NULL;
}

struct error *times_resolve(const struct options *options, struct input *input,
			    struct result *result, struct options *resolved)
{
	struct trace_request request = {.formats_path = options_text(options, "formats")};
	SCOPED(trace) struct trace *trace = NULL;

	// A typing error should not have to wait for a long trace.
	ARRAY_EACH(option, options->given)
		TRY(needs_trace(option) ? parse(option, &(struct given_time){0}) : NULL);
	TRY(input_allow_rewind(input));
	TRY(trace_open(input, &request, &trace));
	TRY(read_to_end(trace));
	ARRAY_EACH(given, options->given) {
		struct option_value option = *given;
		struct error *err = needs_trace(&option) ? resolve(&option, trace, result) : NULL;

		TRY(error_in_file(err, input_name(input)));
		options_set(resolved, option.spec, option.value);
	}
	return input_rewind(input);
}
