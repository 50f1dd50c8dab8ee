#include "analyses/why/watch.h"

enum {
	MOST_CALLS = 1 << 17,
	CALLS_PER_STALL = 1 << 12, // a shorter call than this part of a stall is not kept
	MOST_STRIPS = 1024, // CPUs with higher numbers are drawn only if the stall was on them
	SPANS_BETWEEN_CHECKS = 1024,
};

static inline bool touches(const struct strip_scale *scale, int64_t start_ns, int64_t end_ns)
{
	return end_ns >= scale->start_ns && start_ns <= scale->end_ns;
}

static void paint(struct watching *self, struct watch *watch, int32_t cpu, uint32_t filler,
		  int64_t start_ns, int64_t end_ns)
{
	if (!self->draws || (cpu >= MOST_STRIPS && cpu != watch->stall->cpu))
		return;

	struct strip **strip = &ARRAY_AT(watch->strips, cpu);

	if (!*strip)
		*strip = ARENA_NEW(&self->arena, struct strip);
	strip_paint(*strip, &watch->scale, filler, start_ns, end_ns);
}

static void on_interrupt(void *context, const struct event *ev)
{
	struct watching *self = context;
	const struct model *model = self->pass.facts.model;
	const struct cpu *cpu = model_cpu(model, ev->cpu);

	if (!cpu)
		return;

	int64_t *since_ns = &ARRAY_AT(self->interrupt_since_ns, ev->cpu);

	ARRAY_EACH(watch, self->watches)
		if (cpu->interrupt && touches(&watch->scale, *since_ns, model->now_ns))
			paint(self, watch, ev->cpu, STRIP_INTERRUPT, *since_ns, model->now_ns);
	*since_ns = model->now_ns;
}

// Stopping ends each CPU's span at its last event, so each must have been heard of since.
static void stop_if_done(struct watching *self)
{
	struct model *model = self->pass.facts.model;

	if (self->spans_past_end++ % MAX(SPANS_BETWEEN_CHECKS, model->cpus.count))
		return;
	ARRAY_EACH(cpu, model->cpus)
		if (*cpu && (*cpu)->has_events &&
		    ((*cpu)->running ? (*cpu)->last_ns : (*cpu)->since_ns) < self->end_ns)
			return;
	model->stop = true;
}

// A CPU is the task's own from when the task joined its queue.
static void add_idle(const struct watching *self, struct watch *watch, const struct cpu_span *span)
{
	const struct interval *stall = watch->stall;
	const struct task *task = self->pass.facts.model->tasks.all.items[stall->task->index];
	int64_t end_ns = MIN(span->end_ns, stall->end_ns);

	if (task->state == TASK_WAITING && task->since_ns == stall->start_ns &&
	    (task->cpu == span->cpu || span->next == task))
		end_ns = MIN(end_ns, task->cpu == span->cpu ? task->queued_ns : stall->start_ns);
	idle_time_add(&watch->idle, span->cpu, MAX(span->start_ns, stall->start_ns), end_ns);
}

static void on_span(void *context, const struct cpu_span *span)
{
	struct watching *self = context;

	if (span->end_ns > MAX(self->end_ns, self->antagonists_until_ns))
		stop_if_done(self);
	if (span->end_ns < self->start_ns || span->start_ns > self->end_ns)
		return;
	ARRAY_EACH(watch, self->watches) {
		if (!touches(&watch->scale, span->start_ns, span->end_ns))
			continue;
		if (span->task && task_is_idle(span->task) && watch->stall->state == TASK_WAITING)
			add_idle(self, watch, span);
		paint(self, watch, span->cpu,
		      span->task ? STRIP_TASK + span->task->index : STRIP_STATE + TASK_UNKNOWN,
		      span->start_ns, span->end_ns);
	}
}

static void add_antagonists(struct watching *self, const struct resolved_interval *wait)
{
	const struct filter *filter = self->context->filter;

	if (!filter_has_cpu(filter, wait->interval->cpu) || wait->interval->woken_twice)
		return;
	SEGMENTS_EACH(segment, wait) {
		int64_t ns = filter_clip(filter, segment->start_ns, segment->end_ns);

		accumulate(&self->waited_ns, ns);
		if (segment->cause == CAUSE_TASK && segment->culprit)
			accumulate(&ARRAY_AT(self->behind_ns, segment->culprit->index), ns);
	}
}

// Only a wait is divided by CPU.
static void add_part(struct watch *watch, struct segment segment)
{
	segment.start_ns = MAX(segment.start_ns, watch->stall->start_ns);
	segment.end_ns = MIN(segment.end_ns, watch->stall->end_ns);
	if (segment.end_ns <= segment.start_ns)
		return;
	if (causes[segment.cause]->precedence > wakeup_cause.precedence &&
	    segment.cause != CAUSE_RUNNING)
		segment.cpu = NO_ID;
	if (segment.cause == CAUSE_WAKEUP)
		segment.detail = NULL;

	const struct {
		const void *culprit, *detail;
		int64_t cpu, cause;
	} key = {segment.culprit, segment.detail, segment.cpu, segment.cause};
	size_t order = intern_id(&watch->keys, (struct str){(const char *)&key, sizeof(key)});
	struct stall_part *part = &ARRAY_AT(watch->parts, order);

	if (segment_ns(&segment) > segment_ns(&part->like))
		part->like = segment;
	part->order = order;
	part->ns += segment_ns(&segment);
	part->count++;
}

static void follow_own_task(struct watching *self, struct watch *watch,
			    const struct resolved_interval *resolved,
			    const struct sleep_context *context)
{
	const struct interval *stall = watch->stall, *interval = resolved->interval;
	bool is_stall = interval->start_ns == stall->start_ns && interval->state == stall->state &&
			interval->end_ns == stall->end_ns;

	if (is_stall || (stall->state == TASK_WAITING && interval->end_ns == stall->start_ns))
		watch->context = state_is_sleep(interval->state) ? *context : watch->context;
	if (is_stall && resolved->facts->waker)
		watch->waker_site =
			sleep_stacks_waking_site(sleep_stacks_of(&self->pass.facts),
						 resolved->facts->waker, interval->end_ns);
	if (is_stall && interval->state == TASK_WAITING)
		watch->queue_is_assumed = resolved->facts->queue->is_assumed;
	if (interval->state == TASK_WAITING && interval->start_ns == stall->end_ns)
		watch->next_wait_ns = known_if(!interval->open, interval_ns(interval));
	// Clock skew can make intervals overlap.
	if (!is_stall && (stall->state != TASK_RUNNING || interval->end_ns <= watch->divided_to_ns))
		return;
	SEGMENTS_EACH(segment, resolved) {
		struct segment part = *segment;

		part.start_ns = MAX(part.start_ns, watch->divided_to_ns);
		add_part(watch, part);
	}
	watch->divided_to_ns = interval->end_ns;
}

static void on_resolved(void *context, const struct resolved_interval *resolved)
{
	struct watching *self = context;
	const struct interval *interval = resolved->interval;

	if (self->antagonists_until_ns != UNKNOWN && interval->state == TASK_WAITING &&
	    interval->task->index == self->watches.items->stall->task->index)
		add_antagonists(self, resolved);
	if (interval->end_ns < self->start_ns || interval->start_ns > self->end_ns)
		return;

	struct sleep_context sleep = resolver_context(self->resolver, resolved->facts);
	bool is_wanted = false;

	ARRAY_EACH(watch, self->watches) {
		if (!touches(&watch->scale, interval->start_ns, interval->end_ns))
			continue;
		is_wanted = true;
		if (interval->task->index != watch->stall->task->index)
			continue;
		follow_own_task(self, watch, resolved, &sleep);
		if (interval->state != TASK_RUNNING && interval->state == watch->stall->state &&
		    interval->start_ns == watch->stall->start_ns)
			slice_setting_surround(&watch->slices, slices_of(&self->pass.facts),
					       interval->task);
	}
	if (is_wanted)
		interval_log_add(self->log, interval, &sleep, resolved->segments, resolved->count);
}

static void on_call(void *context, const struct pair *pair)
{
	struct watching *self = context;

	if (pair->fate != PAIR_COMPLETE || pair->name->kind != PAIR_SYSCALL || !pair->task ||
	    self->calls.count >= MOST_CALLS)
		return;
	ARRAY_EACH(watch, self->watches) {
		if (!state_is_sleep(watch->stall->state) ||
		    !touches(&watch->scale, pair->start_ns, pair->end_ns) ||
		    pair_duration_ns(pair) < interval_ns(watch->stall) / CALLS_PER_STALL)
			continue;
		ARRAY_PUSH(self->calls, (struct call_span){pair->task, pair->name, pair->start_ns,
							   pair->end_ns});
		return;
	}
}

static void on_slice(void *context, const struct pair *slice)
{
	ARRAY_EACH(watch, ((struct watching *)context)->watches)
		if (slice->task->index == watch->stall->task->index)
			slice_setting_see(&watch->slices, watch->stall, slice);
}

static void watch_init(struct watch *watch, const struct interval *stall, const struct trace *trace)
{
	int64_t margin_ns = interval_ns(stall) / 6 + 1;

	*watch = (struct watch){
		.stall = stall,
		.divided_to_ns = UNKNOWN,
		.next_wait_ns = UNKNOWN,
		.scale = strip_scale_over(
			MAX(stall->start_ns - margin_ns, MIN(trace->first_ns, stall->start_ns)),
			MIN(add_saturating(stall->end_ns, margin_ns),
			    MAX(trace->last_ns, stall->end_ns))),
	};
}

void watching_init(struct watching *self, struct context *context, const struct interval *stalls,
		   size_t count)
{
	struct facts *facts = &self->pass.facts;

	*self = (struct watching){.context = context, .start_ns = INT64_MAX};
	later_pass_init(&self->pass, context->facts);
	self->resolver = resolver_of(facts);
	self->log = interval_log_create(facts->model);
	for (size_t i = 0; i < count; i++) {
		struct watch *watch = &ARRAY_AT(self->watches, i);

		watch_init(watch, &stalls[i], context->model->trace);
		run_queues_focus(run_queues_of(facts), stalls[i].task);
		self->start_ns = MIN(self->start_ns, watch->scale.start_ns);
		self->end_ns = MAX(self->end_ns, watch->scale.end_ns);
	}
	resolver_listen(self->resolver, on_resolved, self);
	calls_listen(calls_of(facts), on_call, self);
	slices_listen(slices_of(facts), on_slice, self);
	model_observe(facts->model,
		      &(struct observer){self, INTERRUPT_KINDS, on_interrupt, .cpu_span = on_span});
}

void watching_deinit(struct watching *self)
{
	ARRAY_EACH(watch, self->watches) {
		idle_time_deinit(&watch->idle);
		intern_deinit(&watch->keys);
		free(watch->parts.items);
		free(watch->slices.inner.items);
		free(watch->links.items);
		free(watch->strips.items);
	}
	free(self->watches.items);
	free(self->calls.items);
	free(self->behind_ns.items);
	free(self->interrupt_since_ns.items);
	interval_log_destroy(self->log);
	later_pass_deinit(&self->pass);
	arena_deinit(&self->arena);
}

static int compare_parts(const void *left, const void *right)
{
	const struct stall_part *a = left, *b = right;

	return a->ns != b->ns ? COMPARE(b->ns, a->ns) : COMPARE(a->order, b->order);
}

static void watch_finish(struct watching *self, struct watch *watch)
{
	struct segment rest = whole_of(watch->stall, CAUSE_UNKNOWN);

	// A suspend, or a contradiction in the trace, leaves a part without an interval.
	ARRAY_EACH(part, watch->parts)
		rest.start_ns += part->ns;
	add_part(watch, rest);
	sort_items(watch->parts.items, watch->parts.count, sizeof(struct stall_part),
		   compare_parts);
	chain_follow(self->log, &self->calls, watch->stall, &watch->context, &watch->links);
}

struct error *watching_run(struct watching *self)
{
	TRY(later_pass_run(&self->pass));
	ARRAY_EACH(watch, self->watches)
		watch_finish(self, watch);
	return interval_log_error(self->log);
}

int64_t watch_total(const struct watch *watch, enum cause_id cause)
{
	int64_t ns = 0;

	ARRAY_EACH(part, watch->parts)
		ns += part->like.cause == cause ? part->ns : 0;
	return ns;
}
