#include "trace/wild.h"

#include "base/units.h"
#include "trace/trace.h"

// The nearest event that marks time, from `at` on in the direction of `step`; or NULL.
static struct event *find_timed(const struct batch *batch, ptrdiff_t at, ptrdiff_t step)
{
	for (; (size_t)at < batch->count; at += step)
		if (event_marks_time(&batch->events[at]))
			return &batch->events[at];
	return NULL;
}

static struct event *neighbour(const struct batch *batch, const struct event *ev, ptrdiff_t step)
{
	return ev ? find_timed(batch, ev - batch->events + step, step) : NULL;
}

static void drop(struct trace *trace, struct batch *batch, struct event *ev, int64_t beside_ns)
{
	trace_note(trace, ANOMALY_WILD_TIME, 1, "%s s, beside %s s", format_time(ev->time_ns).text,
		   format_time(beside_ns).text);
	batch->count--;
	memmove(ev, ev + 1, (size_t)(batch->events + batch->count - ev) * sizeof(*ev));
}

// Sorting moves a wild time to an end of the trace.
static bool stands_apart(int64_t silence_ns, int64_t events, int64_t span_ns)
{
	enum { ENOUGH_EVENTS = 100 };

	return events >= ENOUGH_EVENTS && silence_dwarfs(silence_ns, span_ns);
}

static void check_first(struct trace *trace, struct batch *batch)
{
	struct event *first = find_timed(batch, 0, 1), *second = neighbour(batch, first, 1);
	const struct event *third = neighbour(batch, second, 1);

	if (!third)
		return;

	bool is_late =
		second->time_ns <= third->time_ns && first->time_ns - third->time_ns > WILD_EDGE_NS;
	int64_t span_ns =
		find_timed(batch, (ptrdiff_t)batch->count - 1, -1)->time_ns - second->time_ns;

	if (is_late || stands_apart(second->time_ns - first->time_ns,
				    batch->events + batch->count - second, span_ns))
		drop(trace, batch, first, second->time_ns);
}

static void check_last(struct trace *trace, struct batch *batch)
{
	struct event *last = find_timed(batch, (ptrdiff_t)batch->count - 1, -1);
	const struct event *before = neighbour(batch, last, -1);

	if (!last || (!before && trace->last_ns == UNKNOWN))
		return;

	int64_t before_ns = before ? MAX(before->time_ns, trace->last_ns) : trace->last_ns;
	int64_t first_ns =
		trace->first_ns == UNKNOWN ? find_timed(batch, 0, 1)->time_ns : trace->first_ns;

	if (first_ns - last->time_ns > WILD_EDGE_NS ||
	    stands_apart(last->time_ns - before_ns, trace->events + (last - batch->events),
			 before_ns - first_ns))
		drop(trace, batch, last, before_ns);
}

static void check_each(struct trace *trace, struct batch *batch)
{
	int64_t before_ns = trace->last_ns;

	for (struct event *ev = find_timed(batch, 0, 1), *next; (next = neighbour(batch, ev, 1));) {
		if (before_ns != UNKNOWN && time_is_wild(before_ns, ev->time_ns, next->time_ns)) {
			drop(trace, batch, ev, before_ns);
			ev = next - 1;
			continue;
		}
		before_ns = ev->time_ns;
		ev = next;
	}
}

void drop_wild_times(struct trace *trace, struct batch *batch)
{
	if (trace->reader->keeps_file_order)
		check_each(trace, batch);
	if (trace->last_ns == UNKNOWN)
		check_first(trace, batch);
	if (batch->is_last)
		check_last(trace, batch);
}
