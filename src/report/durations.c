#include "report/durations.h"

static void tell(const struct duration_source *source, enum duration_kind kind,
		 const struct task *task, int32_t cpu, int64_t end_ns, int64_t duration_ns)
{
	if (filter_has_time(source->filter, end_ns) && filter_has_cpu(source->filter, cpu))
		source->found(source->self, kind, task, end_ns, duration_ns);
}

static void on_interval(void *self, const struct interval *interval)
{
	static const enum duration_kind kinds[] = {DURATION_RUN, DURATION_WAIT, DURATION_SLEEP,
						   DURATION_SLEEP};

	if (interval->open || interval->state == TASK_UNKNOWN ||
	    (interval->state == TASK_RUNNING && !(interval->switched_in && interval->switched_out)))
		return;
	tell(self, kinds[interval->state], interval->task, interval->cpu, interval->end_ns,
	     interval->end_ns - interval->start_ns);
}

// The kernel's own account of a sleep serves where there are no switches to measure it by.
static void on_sleep(void *self, const struct event *ev)
{
	const struct duration_source *source = self;
	struct model *model = source->model;
	int32_t tid = event_id(ev, TASK_TID);
	int64_t slept_ns = event_int(ev, STAT_NS);

	if (tid > 0 && slept_ns >= 0 &&
	    !trace_has(source->known ? source->known : model->trace,
		       SWITCH_KINDS & ~KIND(EV_SLICE)))
		tell(source, DURATION_SLEEP, task_set_get(&model->tasks, tid), ev->cpu,
		     model->now_ns, slept_ns);
}

static void on_pair(void *self, const struct pair *pair)
{
	if (pair->fate == PAIR_COMPLETE && pair->task)
		tell(self, pair->name->kind == PAIR_GUEST ? DURATION_GUEST : DURATION_HOST,
		     pair->task, pair->cpu, pair->end_ns, pair_duration_ns(pair));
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
