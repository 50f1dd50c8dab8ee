#include "causes/common/totals.h"

#include "facts/slices.h"

// A task has fewer once all tasks together have many.
enum { MOST_CULPRITS = 64, MOST_CULPRITS_IN_A_CROWD = 8, ROWS_OF_A_CROWD = 1 << 16 };

// A newcomer gets in once so many times the lightest culprit's weight has gone unnamed.
enum { PATIENCE = 4 };

enum { HASHED_ROWS = ROW_SLOTS * 3 / 4 };

struct row_key {
	const struct task *culprit;
	const char *detail;
	const struct cgroup *cgroup;
	uint8_t state, cause;
};

static ALWAYS_INLINE struct row_key key_of_segment(const struct interval *interval,
						   const struct segment *segment)
{
	return (struct row_key){segment->culprit, segment->detail, interval->cgroup,
				interval->state, segment->cause};
}

static ALWAYS_INLINE size_t slot_of(struct row_key key)
{
	uint64_t mixed = ((uintptr_t)key.culprit ^ (uintptr_t)key.detail) + key.cause;

	return mixed * 0x9e3779b97f4a7c15 / (UINT64_MAX / ROW_SLOTS + 1);
}

static ALWAYS_INLINE bool has_key(const struct cause_row *row, struct row_key key)
{
	return (row->culprit == key.culprit) & (row->cause == key.cause) &
	       (row->state == key.state) & (row->detail == key.detail) &
	       (row->cgroup == key.cgroup);
}

static ALWAYS_INLINE struct cause_row *find_row(struct task_causes *own, struct row_key key)
{
	struct cause_row *rows = own->rows.items;

	for (size_t slot = slot_of(key); own->slots[slot]; slot = (slot + 1) % ROW_SLOTS)
		if (LIKELY(has_key(&rows[own->slots[slot] - 1], key)))
			return &rows[own->slots[slot] - 1];
	for (size_t i = HASHED_ROWS; i < own->rows.count; i++)
		if (has_key(&rows[i], key))
			return &rows[i];
	return NULL;
}

static struct row_key key_of(const struct cause_row *row)
{
	return (struct row_key){row->culprit, row->detail, row->cgroup, row->state, row->cause};
}

static void hash_row(struct task_causes *own, size_t index)
{
	size_t slot = slot_of(key_of(&own->rows.items[index]));

	while (own->slots[slot])
		slot = (slot + 1) % ROW_SLOTS;
	if (index < HASHED_ROWS)
		own->slots[slot] = (uint8_t)(index + 1);
}

static struct cause_row row_of(struct row_key key)
{
	return (struct cause_row){key.culprit, key.detail, key.cgroup, key.state, key.cause};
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
static bool can_give_way(struct row_key key)
{
	return key.culprit || (key.detail && key.cause == CAUSE_LOCK);
}

static struct culprit_rows *kin_of(struct task_causes *own, uint8_t cause)
{
	return cause == CAUSE_PEER ? &own->peers : &own->delays;
}

// Rows grow by little, since there may be very many tasks.
static RARE struct cause_row *append_row(struct cause_totals *totals, struct task_causes *own,
					 struct row_key key)
{
	if (own->rows.count == own->rows.capacity) {
		own->rows.capacity += MAX(own->rows.capacity / 4, 4);
		own->rows.items =
			xrealloc(own->rows.items, own->rows.capacity, sizeof(*own->rows.items));
	}
	own->rows.items[own->rows.count] = row_of(key);
	hash_row(own, own->rows.count);
	(void)ARRAY_AT(totals->parts, own->rows.count);
	own->causes |= CAUSE_BIT(key.cause);
	kin_of(own, key.cause)->count += can_give_way(key);
	totals->rows++;
	return &own->rows.items[own->rows.count++];
}

static struct cause_row *unnamed_row(struct cause_totals *totals, struct task_causes *own,
				     struct row_key key)
{
	key.culprit = NULL;
	key.detail = key.cause == CAUSE_LOCK ? NULL : key.detail;
	own->has_unnamed_culprits |= key.cause == CAUSE_TASK;

	struct cause_row *row = find_row(own, key);

	return row ? row : append_row(totals, own, key);
}

static int64_t weight_of(const struct cause_row *row)
{
	return add_saturating(row->ns, row->inherited_ns);
}

static RARE struct cause_row *replace_lightest(struct cause_totals *totals, struct task_causes *own,
					       struct row_key key)
{
	struct culprit_rows *kin = kin_of(own, key.cause);
	size_t place = SIZE_MAX;

	ARRAY_EACH(row, own->rows)
		prefetch_bytes(row, sizeof(*row));
	for (size_t i = 0; i < own->rows.count; i++)
		if (can_give_way(key_of(&own->rows.items[i])) &&
		    kin_of(own, own->rows.items[i].cause) == kin &&
		    (place == SIZE_MAX ||
		     weight_of(&own->rows.items[i]) < weight_of(&own->rows.items[place])))
			place = i;

	struct cause_row old = own->rows.items[place];

	cause_row_merge(unnamed_row(totals, own, key_of(&old)), &old);
	own->rows.items[place] = row_of(key);
	own->rows.items[place].inherited_ns = weight_of(&old);
	kin->until_replacement_ns = MIN(weight_of(&old), INT64_MAX / PATIENCE) * PATIENCE;
	own->causes |= CAUSE_BIT(key.cause);
	totals->parts.items[place].interval = 0;
	memset(own->slots, 0, sizeof(own->slots));
	for (size_t i = 0; i < own->rows.count; i++)
		hash_row(own, i);
	return &own->rows.items[place];
}

static NEVER_INLINE struct cause_row *add_row(struct cause_totals *totals, struct task_causes *own,
					      const struct interval *interval,
					      const struct segment *segment, int64_t ns)
{
	const struct row_key key = key_of_segment(interval, segment);
	struct culprit_rows *kin = kin_of(own, key.cause);
	size_t most = totals->rows < ROWS_OF_A_CROWD ? MOST_CULPRITS : MOST_CULPRITS_IN_A_CROWD;

	if (!can_give_way(key) || kin->count < (kin == &own->peers ? most / 2 : most))
		return append_row(totals, own, key);
	kin->until_replacement_ns -= ns;
	return kin->until_replacement_ns > 0 ? unnamed_row(totals, own, key)
					     : replace_lightest(totals, own, key);
}

// `ns` of the segment, from `at_ns` on, pass the filters.
static ALWAYS_INLINE void add_share(struct cause_totals *totals, struct task_causes *own,
				    const struct interval *interval, const struct segment *segment,
				    int64_t at_ns, int64_t ns, bool is_only)
{
	struct cause_row *row = find_row(own, key_of_segment(interval, segment));
	struct row_part sum = {.ns = ns, .at_ns = at_ns};

	if (UNLIKELY(!row))
		row = add_row(totals, own, interval, segment, ns);
	if (is_only) {
		row->count++;
	} else {
		struct row_part *part = &totals->parts.items[row - own->rows.items];

		if (part->interval != totals->intervals) {
			row->count++;
			*part = (struct row_part){totals->intervals, .at_ns = at_ns};
		}
		part->ns += ns;
		sum = *part;
	}
	accumulate(&row->ns, ns);
	row->is_inferred |= segment->is_inferred;
	if (UNLIKELY(sum.ns > row->max_ns)) {
		row->max_ns = sum.ns;
		row->max_at_ns = sum.at_ns;
	}
	if (UNLIKELY(prio_is_realtime(segment->culprit_prio)) &&
	    segment->culprit_prio < interval->prio && row->culprit) {
		own->was_outranked = true;
		accumulate(&row->outranked_ns, ns);
		row->culprit_prio = MAX(segment->culprit_prio, INT8_MIN);
	}
}

static ALWAYS_INLINE void add_interval(struct cause_totals *totals, const struct filter *filter,
				       struct slices *slices, const struct interval *interval,
				       const struct segment *segments, size_t count,
				       int64_t spare_ns)
{
	bool is_wait = interval->state == TASK_WAITING;
	int64_t behind_ns = 0, idle_ns = 0;

	if (!count || !filter_has_cpu(filter, interval->cpu) ||
	    !filter_has_cgroup(filter, interval->cgroup))
		return;

	struct task_causes *own = &ARRAY_AT(totals->by_task, interval->task_index);

	if (LIKELY(count == 1 && !is_wait && filter == &no_filter)) {
		add_share(totals, own, interval, segments, segments->start_ns, segment_ns(segments),
			  true);
		return;
	}
	totals->intervals++;
	for (const struct segment *segment = segments; segment < segments + count; segment++) {
		int64_t at_ns = MAX(segment->start_ns, filter->from_ns);
		int64_t ns = filter_clip(filter, segment->start_ns, segment->end_ns);
		bool is_behind = segment->cause == CAUSE_TASK;

		if (slices && ns)
			ns = slices_clip(slices, interval->task, at_ns,
					 MIN(segment->end_ns, filter->to_ns));
		if (UNLIKELY(!ns))
			continue;
		add_share(totals, own, interval, segment, at_ns, ns, false);
		own->has_unnamed_culprits |= is_behind & !segment->culprit;
		behind_ns += is_behind ? ns : 0;
		idle_ns += !is_behind && segment->cpu != NO_ID ? ns : 0;
	}
	if (!is_wait)
		return;
	accumulate(&own->spare_ns, MIN(MAX(spare_ns - idle_ns, 0), behind_ns));
	accumulate(&own->moved_ns, interval->migrated ? behind_ns + idle_ns : 0);
}

// Without a row of its own, a segment goes to one without a culprit.
static ALWAYS_INLINE void prefetch_rows(const struct cause_totals *totals,
					const struct interval *interval,
					const struct resolution *resolution)
{
	enum { MOST_SEGMENTS = 4 };

	if (interval->task_index >= totals->by_task.count)
		return;

	const struct task_causes *own = &totals->by_task.items[interval->task_index];

	for (size_t i = 0; i < MIN(resolution->count, MOST_SEGMENTS); i++) {
		struct row_key key = key_of_segment(interval, &resolution->segments[i]);

		ARRAY_PREFETCH(own->rows, own->slots[slot_of(key)] - (size_t)1);
		if (!TAKE(key.culprit))
			continue;
		ARRAY_PREFETCH(own->rows, own->slots[slot_of(key)] - (size_t)1);
	}
}

static ALWAYS_INLINE void add_batch(struct cause_totals *totals, const struct filter *filter,
				    const struct interval_batch *batch)
{
	const struct interval *near = batch->first;
	const struct resolution *near_resolution = batch->annex;

	RESOLUTIONS_EACH(interval, resolution, batch) {
		if (UNLIKELY(batch->has_cold_tasks)) {
			ARRAY_PREFETCH(totals->by_task,
				       interval_ahead(batch, interval, 2)->task_index);
			for (; near <= interval_ahead(batch, interval, 1); near++) {
				prefetch_rows(totals, near, near_resolution);
				near_resolution = resolution_after(near_resolution);
			}
		}
		add_interval(totals, filter, NULL, interval, resolution->segments,
			     resolution->count, resolution->spare_ns);
	}
}

static void on_batch(void *self, const struct interval_batch *batch)
{
	struct cause_totals *totals = self;

	if (filter_has_all_times_and_cpus(totals->filter))
		add_batch(totals, &no_filter, batch);
	else
		add_batch(totals, totals->filter, batch);
}

// Slices can be asked only about the present.
static void on_resolved(void *self, const struct resolved_interval *resolved)
{
	struct cause_totals *totals = self;
	const struct queue_view *queue = resolved->facts->queue;

	add_interval(totals, totals->filter, totals->slices, resolved->interval, resolved->segments,
		     resolved->count, queue ? queue->spare_ns : 0);
}

static void init(void *self, struct facts *facts)
{
	struct cause_totals *totals = self;

	totals->filter = facts->filter;
	totals->slices = slices_for_clipping(facts);
	if (totals->slices)
		resolver_listen(resolver_of(facts), on_resolved, self);
	else
		resolver_listen_in_batches(resolver_of(facts), on_batch, self);
}

static void deinit(void *self)
{
	struct cause_totals *totals = self;

	ARRAY_EACH(own, totals->by_task)
		free(own->rows.items);
	free(totals->by_task.items);
	free(totals->parts.items);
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

	if (!(own->causes & chosen))
		return sum;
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
