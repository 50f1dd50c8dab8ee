#include "facts/samples/event.h"

#include <math.h>

static enum event_unit unit_of_word(struct str word)
{
	if (str_is(word, "cpu-clock") || str_is(word, "task-clock"))
		return UNIT_CPU_NS;
	if (str_is(word, OFF_CPU_EVENT) || str_is(word, "offcpu-time") ||
	    str_is(word, WALL_CLOCK_EVENT))
		return UNIT_OFF_CPU_NS;
	return str_is(word, "cycles") || str_is(word, "cpu-cycles") || str_is(word, "cpu_cycles") ||
			       str_is(word, "ref-cycles")
		       ? UNIT_CYCLES
		       : UNIT_COUNT;
}

// The event comes first, or else after its PMU. Terms and modifiers follow it.
enum event_unit event_unit_of(struct str name)
{
	enum event_unit unit = UNIT_COUNT;
	struct str part;

	for (int i = 0; i < 2 && unit == UNIT_COUNT && str_split(&name, '/', &part); i++) {
		str_cut(part, ":", &part, NULL);
		str_cut(part, ",", &part, NULL);
		unit = unit_of_word(part);
	}
	return unit;
}

// Only cycles tick all the time that a CPU runs, so only their rate tells time. The kernel starts
// with tiny periods to find the one that gives that rate, so a short run has too many samples:
// more than its CPUs had time for, or than its cycles can fill.
static int64_t time_by_rate(const struct sampled_event *event, size_t parallel)
{
	const double tolerance = 1.25, slowest_ghz = 0.1;
	double interval_ns = NS_PER_S / (double)event->rate_hz;
	double time_ns = (double)event->all.samples * interval_ns;
	double span_ns = (double)(event->last_ns - event->first_ns) + interval_ns;

	if (event->periods_vary && !event->lacks_periods &&
	    (double)event->all.period < slowest_ghz * time_ns)
		return UNKNOWN;
	return time_ns <= tolerance * span_ns * (double)MAX(parallel, 1) && time_ns < 0x1p62
		       ? llround(time_ns)
		       : UNKNOWN;
}

static bool counts_ns(const struct sampled_event *event)
{
	return event->unit == UNIT_CPU_NS || event->unit == UNIT_OFF_CPU_NS;
}

void sampled_event_finish(struct sampled_event *event, size_t parallel)
{
	if (counts_ns(event))
		event->time_ns = known_if(!event->lacks_periods, event->all.period);
	else if (event->unit == UNIT_CYCLES && event->rate_hz > 0)
		event->time_ns = time_by_rate(event, parallel);
	else
		event->time_ns = UNKNOWN;
}

int64_t sampled_time_ns(const struct sampled_event *event, struct sample_sum sum)
{
	if (event->time_ns == UNKNOWN)
		return UNKNOWN;
	if (counts_ns(event))
		return sum.period;
	return llround((double)event->time_ns * (double)sampled_weight(event, sum) /
		       (double)MAX(sampled_weight(event, event->all), 1));
}
