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
	const struct row_key key = {segment->culprit, segment->detail, interval->cgroup,
				    (uint8_t)interval->state, segment->cause};
	struct culprit_rows *kin = kin_of(own, key.cause);
	size_t most = totals->rows < ROWS_OF_A_CROWD ? MOST_CULPRITS : MOST_CULPRITS_IN_A_CROWD;

	if (!can_give_way(key) || kin->count < (kin == &own->peers ? most / 2 : most))
		return append_row(totals, own, key);
	kin->until_replacement_ns -= ns;
	return kin->until_replacement_ns > 0 ? unnamed_row(totals, own, key)
					     : replace_lightest(totals, own, key);
}

static ALWAYS_INLINE void add_segment(struct cause_totals *totals, struct task_causes *own,
				      const struct resolved_interval *resolved,
				      const struct segment *segment, int64_t ns)
{
	const struct interval *interval = resolved->interval;
	struct cause_row *row =
		find_row(own, (struct row_key){segment->culprit, segment->detail, interval->cgroup,
					       (uint8_t)interval->state, segment->cause});

	if (UNLIKELY(!row))
		row = add_row(totals, own, interval, segment, ns);

	struct row_part *part = &totals->parts.items[row - own->rows.items];

	if (part->interval != totals->intervals) {
		row->count++;
		part->interval = totals->intervals;
		part->ns = 0;
		part->at_ns = MAX(segment->start_ns, totals->filter->from_ns);
	}
	accumulate(&row->ns, ns);
	part->ns += ns;
	row->is_inferred |= segment->is_inferred;
	if (UNLIKELY(part->ns > row->max_ns)) {
		row->max_ns = part->ns;
		row->max_at_ns = part->at_ns;
	}
	if (UNLIKELY(prio_is_realtime(segment->culprit_prio)) && row->culprit &&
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
		add_segment(totals, own, resolved, segment, ns);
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

static void prefetch(void *context, struct coming_task task)
{
	// The first for a task that leaves its CPU, and the rest for one that comes.
	static const uint8_t usual[] = {CAUSE_RUNNING, CAUSE_TASK, CAUSE_WAKEUP, CAUSE_PEER,
					CAUSE_INPUT};
	const struct cause_totals *self = context;

	if (!task.is_near || task.index >= self->by_task.count) {
		ARRAY_PREFETCH(self->by_task, task.index);
		return;
	}

	const struct task_causes *own = &self->by_task.items[task.index];

	for (size_t i = !task.is_leaving; i < (task.is_leaving ? 1 : COUNT_OF(usual)); i++)
		ARRAY_PREFETCH(own->rows,
			       (size_t)own->slots[slot_of((struct row_key){.cause = usual[i]})] -
				       1);
}

static void init(void *self, struct facts *facts)
{
	((struct cause_totals *)self)->filter = facts->filter;
	((struct cause_totals *)self)->slices = slices_for_clipping(facts);
	resolver_listen(resolver_of(facts), on_resolved, self);
	model_observe(facts->model, &(struct observer){self, .prefetch = prefetch});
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
