#include "facts/samples/periods.h"

void periods_deinit(struct periods *self)
{
	intern_deinit(&self->counter_keys);
	free(self->last_values.items);
}

int64_t periods_gain(struct periods *self, const struct counter_reading *reading)
{
	const uint64_t key[] = {reading->id, (uint64_t)reading->tid};
	uint32_t id = intern_id(&self->counter_keys, (struct str){(const char *)key, sizeof(key)});
	uint64_t *last = &ARRAY_AT(self->last_values, id);
	// A counter that steps back has started again, as when a tid is reused.
	uint64_t gain = reading->value >= *last ? reading->value - *last : reading->value;

	*last = reading->value;
	return (int64_t)MIN(gain, INT64_MAX);
}

int64_t period_check(struct sampled_event *event, const struct last_sample *last,
		     const struct event *ev, int64_t period, int64_t start_ns)
{
	// No counter gains more in a nanosecond, and none was started so long before its trace.
	const double fastest = event->unit == UNIT_COUNT ? 64 : 16, head_start_ns = 60e9;
	// A sample of the same task on the same CPU is of the same counter, however perf opened it.
	bool follows = last->period > 0 && last->tid == ev->tid && period / 1000 > last->period;
	double counted_ns = follows ? (double)(ev->time_ns - last->time_ns) + NS_PER_MS
				    : (double)(ev->time_ns - MAX(start_ns, 0)) + head_start_ns;

	if (event->is_tracepoint || event->unit == UNIT_OFF_CPU_NS || ev->flags & EVENT_UNTIMED ||
	    (double)period <= fastest * counted_ns)
		return period;
	event->impossible_periods++;
	event->largest_impossible = MAX(event->largest_impossible, period);
	return last->period > 0 ? last->period : event->last_period;
}
