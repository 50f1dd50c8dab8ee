#include "facts/ranges.h"

// Of one task that does not leave its CPU.
enum { MOST_RANGES = 4096 };

void ranges_deinit(struct ranges *self)
{
	ARRAY_EACH(own, self->by_task)
		free(own->ended.items);
	free(self->by_task.items);
}

static bool is_between(int64_t time_ns, const struct range *a, const struct range *b)
{
	return time_ns > a->start_ns && time_ns < b->end_ns;
}

// Moves each range back to the end of the one before, which keeps the window's totals.
static RARE void pack(const struct filter *filter, struct task_ranges *own)
{
	size_t kept = 1;

	for (size_t i = 1; i < own->ended.count; i++) {
		struct range *last = &own->ended.items[kept - 1], range = own->ended.items[i];

		if (is_between(filter->from_ns, last, &range) ||
		    is_between(filter->to_ns, last, &range))
			own->ended.items[kept++] = range;
		else
			last->end_ns += range.end_ns - range.start_ns;
	}
	own->ended.count = kept;
}

void ranges_add(struct ranges *self, const struct task *task, struct range range)
{
	struct task_ranges *own = &ARRAY_AT(self->by_task, task->index);

	if (own->ended.capacity)
		range.start_ns = MAX(range.start_ns, own->last_end_ns);
	if (range.end_ns <= range.start_ns)
		return;
	if (UNLIKELY(own->ended.count >= MOST_RANGES))
		pack(self->filter, own);
	ARRAY_PUSH(own->ended, range);
	own->last_end_ns = range.end_ns;
}

void ranges_begin(struct ranges *self, const struct task *task, int64_t at_ns, const char *detail)
{
	struct task_ranges *own = &ARRAY_AT(self->by_task, task->index);

	if (!own->depth++)
		own->open = (struct range){at_ns, INT64_MAX, detail};
}

void ranges_end(struct ranges *self, const struct task *task, int64_t at_ns)
{
	struct task_ranges *own = &ARRAY_AT(self->by_task, task->index);

	if (own->depth && !--own->depth)
		ranges_add(self, task, (struct range){own->open.start_ns, at_ns, own->open.detail});
}

void ranges_abandon(struct ranges *self)
{
	ARRAY_EACH(own, self->by_task)
		own->depth = 0;
}
