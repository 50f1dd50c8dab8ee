#include "causes/common/totals.h"

#include "facts/slices.h"

static inline struct cause_row *find_row(struct task_causes *own, const struct cause_row *key)
{
	ARRAY_EACH(row, own->rows)
		if (row->culprit == key->culprit && row->cause == key->cause &&
		    row->state == key->state && row->detail == key->detail &&
		    row->cgroup == key->cgroup)
			return row;
	return NULL;
}

void cause_row_merge(struct cause_row *into, const struct cause_row *from)
{
	accumulate(&into->ns, from->ns);
	into->count += from->count;
	into->is_inferred |= from->is_inferred;
	if (from->max_ns > into->max_ns) {
		into->max_ns = from->max_ns;
		into->max_at_ns = from->max_at_ns;
	}
}

// The addresses of locks are the only details without a bound.
static bool can_give_way(const struct cause_row *row)
{
	return row->culprit || (row->detail && row->cause == CAUSE_LOCK);
}

static RARE struct cause_row *add_row(struct task_causes *own, struct cause_row key)
{
	struct cause_row *lightest = NULL;

	for (size_t i = 0; own->rows.count >= MOST_CAUSE_ROWS && i < own->rows.count; i++) {
		struct cause_row *row = &own->rows.items[i];

		if (can_give_way(row) &&
		    (!lightest ||
		     row->ns + row->inherited_ns < lightest->ns + lightest->inherited_ns))
			lightest = row;
	}
	if (!lightest || !can_give_way(&key)) {
		ARRAY_PUSH(own->rows, key);
		return &own->rows.items[own->rows.count - 1];
	}

	struct cause_row old = *lightest;
	struct cause_row rest = {.detail = old.cause == CAUSE_LOCK ? NULL : old.detail,
				 .cgroup = old.cgroup,
				 .state = old.state,
				 .cause = old.cause};
	size_t place = (size_t)(lightest - own->rows.items);

	key.inherited_ns = add_saturating(old.ns, old.inherited_ns);
	*lightest = key;
	if (!find_row(own, &rest))
		ARRAY_PUSH(own->rows, rest);
	cause_row_merge(find_row(own, &rest), &old);
	own->has_unnamed_culprits = true;
	return &own->rows.items[place];
}

static inline void add_segment(struct cause_totals *totals, struct task_causes *own,
			       const struct interval *interval, const struct segment *segment,
			       int64_t ns)
{
	const struct cause_row key = {.culprit = segment->culprit,
				      .detail = segment->detail,
				      .cgroup = interval->cgroup,
				      .state = (uint8_t)interval->state,
				      .cause = segment->cause};
	struct cause_row *row = find_row(own, &key);

	if (UNLIKELY(!row))
		row = add_row(own, key);
	if (row->interval != totals->intervals) {
		row->interval = totals->intervals;
		row->count++;
		row->part_ns = 0;
		row->part_at_ns = MAX(segment->start_ns, totals->filter->from_ns);
	}
	accumulate(&row->ns, ns);
	row->part_ns += ns;
	row->is_inferred |= segment->is_inferred;
	if (UNLIKELY(row->part_ns > row->max_ns)) {
		row->max_ns = row->part_ns;
		row->max_at_ns = row->part_at_ns;
	}
	if (UNLIKELY(prio_is_realtime(segment->culprit_prio)) &&
	    segment->culprit_prio < interval->prio) {
		accumulate(&row->outranked_ns, ns);
		row->culprit_prio = segment->culprit_prio;
	}
}

static void on_resolved(void *self, const struct resolved_interval *resolved)
{
	struct cause_totals *totals = self;
	const struct interval *interval = resolved->interval;
	const struct filter *filter = totals->filter;
	int64_t behind_ns = 0, idle_ns = 0;

	if (!filter_has_cpu(filter, interval->cpu) || !filter_has_cgroup(filter, interval->cgroup))
		return;

	struct task_causes *own = task_causes_of(totals, interval->task);

	totals->intervals++;
	SEGMENTS_EACH(segment, resolved) {
		int64_t ns = filter_clip(filter, segment->start_ns, segment->end_ns);

		if (UNLIKELY(totals->slices) && ns)
			ns = slices_clip(totals->slices, interval->task,
					 MAX(segment->start_ns, filter->from_ns),
					 MIN(segment->end_ns, filter->to_ns));
		if (UNLIKELY(!ns))
			continue;
		add_segment(totals, own, interval, segment, ns);
		if (segment->cause == CAUSE_TASK) {
			behind_ns += ns;
			own->has_unnamed_culprits |= !segment->culprit;
		} else {
			idle_ns += segment->cpu == NO_ID ? 0 : ns;
		}
	}
	if (interval->state != TASK_WAITING)
		return;
	accumulate(&own->spare_ns,
		   MIN(MAX(resolved->facts->queue->spare_ns - idle_ns, 0), behind_ns));
	if (!interval->open && interval->cpu != interval->task->last_cpu &&
	    interval->task->last_cpu != NO_ID)
		accumulate(&own->moved_ns, behind_ns + idle_ns);
}

static void init(void *self, struct facts *facts)
{
	((struct cause_totals *)self)->filter = facts->filter;
	((struct cause_totals *)self)->slices = slices_for_clipping(facts);
	resolver_listen(resolver_of(facts), on_resolved, self);
}

static void deinit(void *self)
{
	struct cause_totals *totals = self;

	ARRAY_EACH(own, totals->by_task)
		free(own->rows.items);
	free(totals->by_task.items);
}

struct cause_totals *cause_totals_of(struct facts *facts)
{
	static const struct fact fact = {.size = sizeof(struct cause_totals),
					 .init = init,
					 .deinit = deinit,
					 .is_redone = true};

	return facts_get(facts, &fact);
}

struct cause_sum cause_totals_sum(struct cause_totals *totals, const struct task *task,
				  unsigned chosen)
{
	const struct task_causes *own = task_causes_of(totals, task);
	struct cause_sum sum = {0};
	int64_t largest_ns = 0, inferred_ns = 0;

	ARRAY_EACH(row, own->rows) {
		int64_t culprit_ns = 0;

		if (!(chosen & CAUSE_BIT(row->cause)))
			continue;
		accumulate(&sum.ns, row->ns);
		accumulate(&inferred_ns, row->is_inferred ? row->ns : 0);
		sum.count += row->count;
		if (row->max_ns > sum.max_ns) {
			sum.max_ns = row->max_ns;
			sum.max_at_ns = row->max_at_ns;
		}
		if (row->ns > largest_ns) {
			largest_ns = row->ns;
			sum.detail = row->detail;
		}
		if (!row->culprit || row->culprit->index == task->index)
			continue;
		ARRAY_EACH(other, own->rows)
			if (other->culprit == row->culprit && chosen & CAUSE_BIT(other->cause))
				accumulate(&culprit_ns, other->ns);
		if (culprit_ns > sum.culprit_ns) {
			sum.culprit = row->culprit->original;
			sum.culprit_ns = culprit_ns;
		}
	}
	sum.is_inferred = inferred_ns > sum.ns / 2;
	return sum;
}
