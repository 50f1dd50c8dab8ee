#include "analyses/why/causes.h"

enum { MOST_RANGES = 4096 };

void causes_init(struct causes *causes, const struct interval *stall)
{
	*causes = (struct causes){stall->start_ns, stall->end_ns, stall->start_ns, NO_ID};
}

void causes_deinit(struct causes *causes)
{
	free(causes->rows.items);
	free(causes->visits.items);
	free(causes->idle.items);
	map_deinit(&causes->row_of);
}

static void add(struct causes *causes, struct cause cause)
{
	uint32_t who = cause.task        ? cause.task->index
		       : cause.interrupt ? cause.interrupt->index
					 : 0;
	uint64_t key = map_key_pair(who, (uint32_t)(cause.cpu + 1) << 3 | cause.kind);
	uintptr_t row = (uintptr_t)map_get(&causes->row_of, key);

	if (cause.ns <= 0)
		return;
	if (row) {
		causes->rows.items[row - 1].ns += cause.ns;
		return;
	}
	cause.prio = cause.task ? cause.task->prio : UNKNOWN;
	cause.order = causes->rows.count;
	ARRAY_PUSH(causes->rows, cause);
	// NOLINTNEXTLINE(performance-no-int-to-ptr): rows move as they grow
	map_put(&causes->row_of, key, (void *)(uintptr_t)causes->rows.count);
}

void causes_advance(struct causes *causes, int64_t time_ns, const struct pair_name *interrupt)
{
	time_ns = MIN(time_ns, causes->end_ns);
	if (time_ns <= causes->counted_ns)
		return;

	int64_t ns = time_ns - causes->counted_ns;

	causes->counted_ns = time_ns;
	if (causes->queue == NO_ID) {
		add(causes, (struct cause){CAUSE_UNKNOWN, NO_ID, .ns = ns});
	} else if (interrupt) {
		add(causes, (struct cause){interrupt->kind == PAIR_IRQ ? CAUSE_IRQ : CAUSE_SOFTIRQ,
					   causes->queue, .interrupt = interrupt, .ns = ns});
	} else {
		causes->visits.items[causes->queue].owed_ns += ns;
		causes->visits.items[causes->queue].owed_until_ns = time_ns;
	}
}

void causes_move(struct causes *causes, int32_t cpu)
{
	if (cpu == causes->queue || cpu < 0)
		return;
	if (causes->queue != NO_ID)
		causes->visits.items[causes->queue].left_ns = causes->counted_ns;

	causes->queue = cpu;

	struct visit *visit = &ARRAY_AT(causes->visits, cpu);

	visit->queued = true;
	visit->joined_ns = causes->counted_ns;
	visit->left_ns = causes->end_ns;
}

void causes_arrive(struct causes *causes, int32_t cpu, int64_t time_ns)
{
	causes->rows.count = 0;
	map_deinit(&causes->row_of);
	causes->row_of = (struct map){0};
	for (size_t i = 0; i < causes->visits.count; i++)
		causes->visits.items[i] =
			(struct visit){.idle_ns = causes->visits.items[i].idle_ns};
	causes->queue = NO_ID;
	causes->counted_ns = causes->start_ns;
	causes_move(causes, cpu);
	causes->counted_ns = MIN(MAX(time_ns, causes->start_ns), causes->end_ns);
	add(causes,
	    (struct cause){CAUSE_WAKEUP, NO_ID, .ns = causes->counted_ns - causes->start_ns});
}

// Keeps the list short in a long stall, by merging neighbours in its older half.
static void merge_old_ranges(struct causes *causes)
{
	struct idle_range *ranges = causes->idle.items;
	size_t pairs = causes->idle.count / 4;

	for (size_t i = 0; i < pairs; i++)
		ranges[i] = (struct idle_range){ranges[2 * i].start_ns, ranges[2 * i + 1].end_ns,
						ranges[2 * i].covered_ns +
							ranges[2 * i + 1].covered_ns};
	memmove(ranges + pairs, ranges + 2 * pairs,
		(causes->idle.count - 2 * pairs) * sizeof(*ranges));
	causes->idle.count -= pairs;
}

// Spans are reported as they end, so a new one nearly always belongs at the end of the list.
static void add_idle(struct causes *causes, struct visit *visit, int64_t start_ns, int64_t end_ns)
{
	if (end_ns <= start_ns)
		return;
	ARRAY_RESERVE(causes->idle, causes->idle.count + 1);

	struct idle_range *ranges = causes->idle.items,
			  merged = {start_ns, end_ns, end_ns - start_ns};
	size_t after = causes->idle.count, first;

	visit->idle_ns += merged.covered_ns;
	while (after && ranges[after - 1].start_ns > end_ns)
		after--;
	for (first = after; first && ranges[first - 1].end_ns >= start_ns; first--) {
		const struct idle_range *old = &ranges[first - 1];
		int64_t shared_ns = MIN(old->end_ns, end_ns) - MAX(old->start_ns, start_ns);

		merged.covered_ns += MAX(old->covered_ns - shared_ns, 0);
		merged.start_ns = MIN(merged.start_ns, old->start_ns);
		merged.end_ns = MAX(merged.end_ns, old->end_ns);
	}
	memmove(ranges + first + 1, ranges + after, (causes->idle.count - after) * sizeof(*ranges));
	ranges[first] = merged;
	causes->idle.count += first + 1 - after;
	if (causes->idle.count > MOST_RANGES)
		merge_old_ranges(causes);
}

void causes_add_span(struct causes *causes, const struct cpu_span *span)
{
	int64_t start_ns = MAX(span->start_ns, causes->start_ns);
	int64_t end_ns = MIN(span->end_ns, causes->end_ns);

	if (end_ns < start_ns)
		return;

	struct visit *visit = &ARRAY_AT(causes->visits, span->cpu);
	struct cause cause = {CAUSE_UNKNOWN, span->cpu,
			      .ns = visit->owed_ns - MAX(visit->owed_until_ns - end_ns, 0)};

	if (span->task && task_is_idle(span->task)) {
		cause.kind = CAUSE_WAKEUP;
		add_idle(causes, visit, start_ns,
			 visit->queued ? MIN(visit->joined_ns, end_ns) : end_ns);
		if (visit->queued)
			add_idle(causes, visit, MAX(visit->left_ns, start_ns), end_ns);
	} else if (span->task) {
		cause.kind = CAUSE_TASK;
		cause.task = span->task;
	}
	visit->owed_ns -= MAX(cause.ns, 0);
	add(causes, cause);
}

static int compare_causes(const void *left, const void *right)
{
	const struct cause *a = left, *b = right;

	return a->ns != b->ns ? COMPARE(b->ns, a->ns) : COMPARE(a->order, b->order);
}

void causes_finish(struct causes *causes)
{
	causes_advance(causes, causes->end_ns, NULL);
	for (size_t cpu = 0; cpu < causes->visits.count; cpu++)
		add(causes, (struct cause){CAUSE_UNKNOWN, (int32_t)cpu,
					   .ns = causes->visits.items[cpu].owed_ns});
	sort_items(causes->rows.items, causes->rows.count, sizeof(struct cause), compare_causes);
}

int64_t causes_total(const struct causes *causes, enum cause_kind kind)
{
	int64_t ns = 0;

	ARRAY_EACH(cause, causes->rows)
		ns += cause->kind == kind ? cause->ns : 0;
	return ns;
}

int64_t causes_idle_ns(const struct causes *causes)
{
	int64_t ns = 0;

	ARRAY_EACH(range, causes->idle)
		ns += range->covered_ns;
	return ns;
}
