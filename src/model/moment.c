#include "model/moment.h"

static void on_loss(void *self, const struct event *ev)
{
	struct losses *losses = self;

	losses->count++;
	if (ev->cpu == NO_ID) {
		losses->everywhere = losses->count;
		return;
	}

	uint64_t *latest = &ARRAY_AT(losses->by_cpu, ev->cpu);
	bool *is_open = &ARRAY_AT(losses->is_open, ev->cpu);

	*latest = losses->count;
	if (!*is_open)
		ARRAY_PUSH(losses->open, ev->cpu);
	*is_open = true;
}

// No pair is measured across a suspend, whose time is nobody's.
static void on_suspend(void *self, int64_t from_ns UNUSED, int64_t to_ns UNUSED)
{
	struct losses *losses = self;

	losses->everywhere = ++losses->count;
}

void losses_init(struct losses *losses, struct model *model)
{
	*losses = (struct losses){.model = model, .end_ns = UNKNOWN};
	model_observe(model, &(struct observer){losses, .kinds = KIND(EV_LOST), .event = on_loss,
						.suspended = on_suspend});
}

void losses_deinit(struct losses *losses)
{
	free(losses->by_cpu.items);
	free(losses->is_open.items);
	free(losses->open.items);
}

void moment_take_off_cpu(struct moment *moment, const struct losses *losses,
			 const struct task *task, int32_t cpu)
{
	moment_take(moment, losses, task, cpu);
	if (!task || task->state == TASK_RUNNING)
		return;

	int64_t *total_ns = task->state == TASK_WAITING   ? &moment->wait_ns
			    : task->state == TASK_ASLEEP  ? &moment->asleep_ns
			    : task->state == TASK_BLOCKED ? &moment->blocked_ns
							  : NULL;

	moment->since_ns = UNKNOWN; // it may have left its CPU unseen
	moment->adds_up = total_ns && !(task->state == TASK_WAITING && task->first_state);
	if (moment->adds_up)
		accumulate(total_ns, moment->time_ns - task->since_ns);
}

bool losses_on_cpu(const struct losses *losses, const struct moment *from)
{
	if (from->cpu == NO_ID)
		return losses->count > from->losses;
	return losses->everywhere > from->losses ||
	       ((size_t)from->cpu < losses->by_cpu.count &&
		losses->by_cpu.items[from->cpu] > from->losses);
}

bool losses_anywhere(struct losses *losses, const struct moment *from)
{
	if (losses->count > from->losses)
		return true;
	for (; losses->open.count; losses->open.count--) {
		const struct cpu *cpu =
			model_cpu(losses->model, losses->open.items[losses->open.count - 1]);

		if (cpu->unwatched && cpu->lossy)
			return true;
		losses->end_ns = MAX(losses->end_ns, cpu->gap_end_ns);
		losses->is_open.items[cpu->number] = false;
	}
	return losses->end_ns > from->time_ns;
}

bool losses_touch_thread(struct losses *losses, const struct moment *from, const struct moment *to)
{
	if (from->cpu == to->cpu && moments_stay(from, to) &&
	    trace_has(losses->model->trace, SWITCH_KINDS))
		return losses_on_cpu(losses, from);
	return losses_anywhere(losses, from);
}
