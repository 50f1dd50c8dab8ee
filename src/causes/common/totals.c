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

// The part of a segment that passes the filters. These are added up off the model's thread.
struct share {
	const struct task *culprit;
	const char *detail;
	const struct cgroup *cgroup;
	int64_t at_ns, ns;
	int64_t spare_ns; // of its interval, if it is the last
	uint32_t task;
	int8_t outranking_prio; // the culprit's, if that is a higher real-time one; or NO_PRIO
	uint8_t state, cause;
	uint8_t flags;
};

enum { NO_PRIO = INT8_MAX };
enum { STARTS_INTERVAL = 1, IS_INFERRED = 2, HAS_MOVED = 4 };

static ALWAYS_INLINE struct row_key key_of_share(const struct share *share)
{
	return (struct row_key){share->culprit, share->detail, share->cgroup, share->state,
				share->cause};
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
					      const struct share *share)
{
	const struct row_key key = key_of_share(share);
	struct culprit_rows *kin = kin_of(own, key.cause);
	size_t most = totals->rows < ROWS_OF_A_CROWD ? MOST_CULPRITS : MOST_CULPRITS_IN_A_CROWD;

	if (!can_give_way(key) || kin->count < (kin == &own->peers ? most / 2 : most))
		return append_row(totals, own, key);
	kin->until_replacement_ns -= share->ns;
	return kin->until_replacement_ns > 0 ? unnamed_row(totals, own, key)
					     : replace_lightest(totals, own, key);
}

static ALWAYS_INLINE void add_share(struct cause_totals *totals, const struct share *share,
				    uint64_t interval)
{
	struct task_causes *own = &ARRAY_AT(totals->by_task, share->task);
	struct cause_row *row = find_row(own, key_of_share(share));

	if (UNLIKELY(!row))
		row = add_row(totals, own, share);

	struct row_part *part = &totals->parts.items[row - own->rows.items];

	if (part->interval != interval) {
		row->count++;
		*part = (struct row_part){interval, .at_ns = share->at_ns};
	}
	accumulate(&row->ns, share->ns);
	part->ns += share->ns;
	row->is_inferred |= share->flags & IS_INFERRED;
	if (UNLIKELY(part->ns > row->max_ns)) {
		row->max_ns = part->ns;
		row->max_at_ns = part->at_ns;
	}
	if (UNLIKELY(share->outranking_prio != NO_PRIO) && row->culprit) {
		accumulate(&row->outranked_ns, share->ns);
		row->culprit_prio = (int32_t)share->outranking_prio;
	}
	own->has_unnamed_culprits |= (share->cause == CAUSE_TASK) & !share->culprit;
	accumulate(&own->spare_ns, share->spare_ns);
	accumulate(&own->moved_ns, share->flags & HAS_MOVED ? share->ns : 0);
}

// Without a row of its own, it goes to one without a culprit.
static ALWAYS_INLINE void prefetch_row(const struct cause_totals *totals, const struct share *share)
{
	if (share->task >= totals->by_task.count)
		return;

	const struct task_causes *own = &totals->by_task.items[share->task];
	size_t place = own->slots[slot_of(key_of_share(share))]
			       ?: own->slots[slot_of((struct row_key){.detail = share->detail,
								      .cause = share->cause})];

	ARRAY_PREFETCH(own->rows, place - 1);
}

static void add_shares(void *self, const void *first, const void *end)
{
	enum { AHEAD = 8 };
	struct cause_totals *totals = self;
	uint64_t interval = totals->intervals;
	bool may_be_cold = totals->by_task.count > MAP_ENTRIES_IN_CACHE;

	for (const struct share *share = first, *last = end; share < last; share++) {
		if (last - share > 3 * AHEAD) {
			__builtin_prefetch(share + 3 * AHEAD);
			if (may_be_cold) {
				ARRAY_PREFETCH(totals->by_task, share[2 * AHEAD].task);
				prefetch_row(totals, share + AHEAD);
			}
		}
		interval += share->flags & STARTS_INTERVAL;
		add_share(totals, share, interval);
	}
	totals->intervals = interval;
}

static ALWAYS_INLINE int8_t outranking_prio(const struct interval *interval,
					    const struct segment *segment)
{
	int32_t prio = segment->culprit_prio;

	return UNLIKELY(prio_is_realtime(prio)) && prio < interval->prio
		       ? (int8_t)MAX(prio, INT8_MIN)
		       : NO_PRIO;
}

static void on_resolved(void *self, const struct resolved_interval *resolved)
{
	const struct cause_totals *totals = self;
	const struct interval *interval = resolved->interval;
	const struct task *task = interval->task;
	const struct filter *filter = totals->filter;
	bool is_wait = interval->state == TASK_WAITING;
	bool has_moved = is_wait && !interval->open && interval->cpu != task->last_cpu &&
			 task->last_cpu != NO_ID;
	int64_t behind_ns = 0, idle_ns = 0;
	struct share *share = NULL;

	if (!filter_has_cpu(filter, interval->cpu) || !filter_has_cgroup(filter, interval->cgroup))
		return;
	SEGMENTS_EACH(segment, resolved) {
		int64_t at_ns = MAX(segment->start_ns, filter->from_ns);
		int64_t ns = filter_clip(filter, segment->start_ns, segment->end_ns);

		if (UNLIKELY(totals->slices) && ns)
			ns = slices_clip(totals->slices, task, at_ns,
					 MIN(segment->end_ns, filter->to_ns));
		if (UNLIKELY(!ns))
			continue;

		bool is_behind = segment->cause == CAUSE_TASK;
		bool is_queued = is_behind || segment->cpu != NO_ID;
		unsigned flags = (share ? 0 : STARTS_INTERVAL) |
				 (segment->is_inferred ? IS_INFERRED : 0) |
				 (has_moved && is_queued ? HAS_MOVED : 0);

		behind_ns += is_behind ? ns : 0;
		idle_ns += is_queued && !is_behind ? ns : 0;
		share = offload_add(totals->stream, sizeof(*share));
		*share = (struct share){segment->culprit,
					segment->detail,
					interval->cgroup,
					at_ns,
					ns,
					0,
					task->index,
					outranking_prio(interval, segment),
					(uint8_t)interval->state,
					segment->cause,
					(uint8_t)flags};
	}
	if (is_wait && share)
		share->spare_ns =
			MIN(MAX(resolved->facts->queue->spare_ns - idle_ns, 0), behind_ns);
}

static void init(void *self, struct facts *facts)
{
	struct cause_totals *totals = self;

	totals->filter = facts->filter;
	totals->slices = slices_for_clipping(facts);
	totals->stream = offload_stream_create(facts->request->offload, add_shares, self);
	resolver_listen(resolver_of(facts), on_resolved, self);
}

static void deinit(void *self)
{
	struct cause_totals *totals = self;

	ARRAY_EACH(own, totals->by_task)
		free(own->rows.items);
	offload_stream_destroy(totals->stream);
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
