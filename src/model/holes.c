#include "model/holes.h"

enum { MOST_REMEMBERED = 16 };

typedef ARRAY(struct unknown_time) hole_list; // in time order

struct holes {
	ARRAY(hole_list) by_task, by_cpu;
};

void holes_destroy(struct holes *holes)
{
	if (!holes)
		return;
	ARRAY_EACH(list, holes->by_task)
		free(list->items);
	ARRAY_EACH(list, holes->by_cpu)
		free(list->items);
	free(holes->by_task.items);
	free(holes->by_cpu.items);
	free(holes);
}

void unknown_time_add(struct unknown_time *sum, struct unknown_time more)
{
	if (!more.holes)
		return;
	sum->from_ns = sum->holes ? MIN(sum->from_ns, more.from_ns) : more.from_ns;
	sum->to_ns = sum->holes ? MAX(sum->to_ns, more.to_ns) : more.to_ns;
	sum->longest_ns = MAX(sum->longest_ns, more.longest_ns);
	accumulate(&sum->total_ns, more.total_ns);
	sum->holes += more.holes;
}

static void join_closest(hole_list *list)
{
	struct unknown_time *closest = list->items, *last = list->items + --list->count;

	for (struct unknown_time *hole = closest + 1; hole < last; hole++)
		if (hole[1].from_ns - hole->to_ns < closest[1].from_ns - closest->to_ns)
			closest = hole;
	unknown_time_add(closest, closest[1]);
	memmove(closest + 1, closest + 2, (size_t)(last - closest - 1) * sizeof(*closest));
}

static void add_hole(hole_list *list, int64_t from_ns, int64_t to_ns)
{
	if (list->count == MOST_REMEMBERED)
		join_closest(list);
	ARRAY_PUSH(*list,
		   (struct unknown_time){1, to_ns - from_ns, to_ns - from_ns, from_ns, to_ns});
}

// A recording of chosen tasks is not meant to tell the rest.
static bool keeps_hole(struct model *model, int64_t from_ns, int64_t to_ns)
{
	if (from_ns >= to_ns ||
	    (model->trace->scope == SCOPE_TASKS && !model->trace->has_half_switches))
		return false;
	if (!model->holes)
		model->holes = NEW(struct holes);
	return true;
}

void holes_add_to_task(struct model *model, const struct task *task, int64_t from_ns, int64_t to_ns,
		       bool is_uncertain_wait)
{
	// Until a gap or an anomaly, the cause is only that the CPUs' recordings start one by one.
	bool is_start = model->gap_end_ns == UNKNOWN && !model->open_gaps && !is_uncertain_wait &&
			trace_verdict(model->trace) == HEALTH_WHOLE;

	if (!is_start && keeps_hole(model, from_ns, to_ns))
		add_hole(&ARRAY_AT(model->holes->by_task, task->index), from_ns, to_ns);
}

void holes_add_to_cpu(struct model *model, int32_t cpu, int64_t from_ns, int64_t to_ns)
{
	if (cpu != NO_ID && keeps_hole(model, from_ns, to_ns))
		add_hole(&ARRAY_AT(model->holes->by_cpu, cpu), from_ns, to_ns);
}

static struct unknown_time sum_within(const hole_list *list, int64_t from_ns, int64_t to_ns)
{
	struct unknown_time sum = {0};

	ARRAY_EACH(hole, *list) {
		struct unknown_time part = *hole;

		part.from_ns = MAX(part.from_ns, from_ns);
		part.to_ns = MIN(part.to_ns, to_ns);
		if (part.from_ns >= part.to_ns)
			continue;
		part.total_ns = MIN(part.total_ns, part.to_ns - part.from_ns);
		part.longest_ns = MIN(part.longest_ns, part.total_ns);
		unknown_time_add(&sum, part);
	}
	return sum;
}

struct unknown_time holes_of_task(const struct model *model, const struct task *task,
				  int64_t from_ns, int64_t to_ns)
{
	if (!model->holes || task->index >= model->holes->by_task.count)
		return (struct unknown_time){0};
	return sum_within(&model->holes->by_task.items[task->index], from_ns, to_ns);
}

struct unknown_time holes_of_cpu(const struct model *model, int32_t cpu, int64_t from_ns,
				 int64_t to_ns)
{
	size_t count = model->holes ? model->holes->by_cpu.count : 0;
	size_t end = cpu == NO_ID ? count : MIN(count, (size_t)cpu + 1);
	struct unknown_time sum = {0};

	for (size_t at = (size_t)MAX(cpu, 0); at < end; at++)
		unknown_time_add(&sum, sum_within(&model->holes->by_cpu.items[at], from_ns, to_ns));
	return sum;
}
