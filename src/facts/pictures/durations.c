#include "facts/pictures/durations.h"

static void tell(const struct duration_source *source, int32_t cpu, const struct duration *duration)
{
	if (filter_has_time(source->filter, duration->end_ns) &&
	    filter_has_cpu(source->filter, cpu))
		source->found(source->self, duration);
}

static struct duration whole(enum duration_kind kind, const struct task *task, int64_t start_ns,
			     int64_t end_ns)
{
	return (struct duration){.kind = kind,
				 .task = task,
				 .start_ns = start_ns,
				 .end_ns = end_ns,
				 .ns = end_ns - start_ns};
}

static void on_interval(void *self, const struct interval *interval)
{
	static const enum duration_kind kinds[] = {DURATION_RUN, DURATION_WAIT, DURATION_SLEEP,
						   DURATION_SLEEP};

	if (interval->open || interval->state == TASK_UNKNOWN ||
	    (interval->state == TASK_RUNNING && !(interval->switched_in && interval->switched_out)))
		return;

	struct duration duration =
		whole(kinds[interval->state], interval->task, interval->start_ns, interval->end_ns);

	tell(self, interval->cpu, &duration);
}

// The kernel's own account of a sleep serves where there are no switches to measure it by.
static void on_sleep(void *self, const struct event *ev)
{
	const struct duration_source *source = self;
	struct model *model = source->model;
	int32_t tid = event_id(ev, TASK_TID);
	int64_t slept_ns = event_int(ev, STAT_NS);

	if (tid <= 0 || slept_ns < 0 || trace_splits_time(source->known))
		return;

	struct duration sleep = whole(DURATION_SLEEP, model_task(model, tid),
				      model->now_ns - slept_ns, model->now_ns);

	tell(source, ev->cpu, &sleep);
}

static void on_pair(void *self, const struct pair *pair)
{
	const struct duration_source *source = self;

	if (pair->fate != PAIR_COMPLETE || !pair->task)
		return;

	struct duration duration = whole(DURATION_GUEST, pair->task, pair->start_ns, pair->end_ns);

	if (pair->name->kind == PAIR_KVM) {
		duration.kind = DURATION_HOST;
		duration.reason = pair->name->text;
		if (trace_splits_time(source->known))
			duration.ns = pair_split(pair, source->known).run_ns;
	}
	if (duration.ns != UNKNOWN)
		tell(source, pair->cpu, &duration);
}

void duration_source_observe(struct duration_source *source, struct model *model)
{
	source->model = model;
	source->matcher = pair_matcher_create(
		model, &(struct pair_request){PAIR_KIND(PAIR_KVM) | PAIR_KIND(PAIR_GUEST),
					      .pair = on_pair, .self = source});
	model_observe(model, &(struct observer){source,
						.kinds = KIND(EV_STAT_SLEEP) | KIND(EV_STAT_IOWAIT),
						.event = on_sleep, .interval = on_interval});
}

void duration_source_deinit(struct duration_source *source)
{
	pair_matcher_destroy(source->matcher);
}
