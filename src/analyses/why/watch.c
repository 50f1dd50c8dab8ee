#include "analyses/why/watch.h"

enum {
	MOST_EPISODES = 1 << 17, // shared among the watches
	FEWEST_EPISODES = 1 << 12,
	MOST_STRIPS = 1024, // CPUs with higher numbers are drawn only if the stall was on them
	SPANS_BETWEEN_CHECKS = 1024,
};

static const struct pair_name *present_interrupt(struct second_pass *pass, int32_t number)
{
	const struct cpu *cpu = model_cpu(pass->model, number);

	if (LIKELY(!cpu || !cpu->interrupt))
		return NULL;

	const struct nesting *nesting = &ARRAY_AT(pass->nestings, number);

	return cpu->interrupt & EVENT_HARDIRQ ? nesting->hard[irq_stack_depth(&cpu->irqs) - 1]
					      : nesting->soft;
}

static inline bool touches(const struct strip_scale *scale, int64_t start_ns, int64_t end_ns)
{
	return end_ns >= scale->start_ns && start_ns <= scale->end_ns;
}

static bool has_causes(const struct watch *watch)
{
	return watch->stall->state == TASK_WAITING || watch->stall->state == TASK_RUNNING;
}

static void advance(struct second_pass *pass, struct watch *watch, int64_t time_ns)
{
	causes_advance(&watch->causes, time_ns, present_interrupt(pass, watch->causes.queue));
}

static void paint(struct second_pass *pass, struct watch *watch, int32_t cpu, uint32_t filler,
		  int64_t start_ns, int64_t end_ns)
{
	if (!pass->draws || (cpu >= MOST_STRIPS && cpu != watch->stall->cpu))
		return;

	struct strip **strip = &ARRAY_AT(watch->strips, cpu);

	if (!*strip)
		*strip = ARENA_NEW(&pass->arena, struct strip);
	strip_paint(*strip, &watch->scale, filler, start_ns, end_ns);
}

static void on_interrupt(void *self, const struct event *ev)
{
	struct second_pass *pass = self;
	const struct cpu *cpu = model_cpu(pass->model, ev->cpu);
	int64_t now_ns = pass->model->now_ns;

	if (!cpu)
		return;

	struct nesting *nesting = &ARRAY_AT(pass->nestings, ev->cpu);

	ARRAY_EACH(watch, pass->watches) {
		if (watch->causes.queue == ev->cpu)
			advance(pass, watch, now_ns);
		if (cpu->interrupt && touches(&watch->scale, nesting->since_ns, now_ns))
			paint(pass, watch, ev->cpu, STRIP_INTERRUPT, nesting->since_ns, now_ns);
	}

	struct irq_stack irqs = irqs_after(cpu, ev);

	nesting->since_ns = now_ns;
	if (ev->kind == EV_IRQ_ENTRY)
		nesting->hard[irqs.handlers - 1] = pair_name_of_irq(&pass->interrupt_names, ev);
	else if (ev->kind == EV_VECTOR_ENTRY)
		nesting->hard[irqs.handlers] =
			pair_name_get(&pass->interrupt_names, PAIR_IRQ, ev->type->subject);
	else if (ev->kind == EV_SOFTIRQ_ENTRY)
		nesting->soft = pair_name_of_softirq(&pass->interrupt_names, ev);
}

// Stopping ends each CPU's span at its last event, so each must have been heard of since.
static void stop_if_done(struct second_pass *pass)
{
	if (pass->spans_past_end++ % MAX(SPANS_BETWEEN_CHECKS, pass->model->cpus.count))
		return;
	ARRAY_EACH(cpu, pass->model->cpus)
		if (*cpu && (*cpu)->has_events &&
		    ((*cpu)->running ? (*cpu)->last_ns : (*cpu)->since_ns) < pass->end_ns)
			return;
	pass->model->stop = true;
}

static void on_span(void *self, const struct cpu_span *span)
{
	struct second_pass *pass = self;

	if (span->end_ns > pass->read_until_ns)
		stop_if_done(pass);
	if (span->end_ns < pass->start_ns || span->start_ns > pass->end_ns)
		return;
	ARRAY_EACH(watch, pass->watches) {
		if (!touches(&watch->scale, span->start_ns, span->end_ns))
			continue;
		if (watch->causes.queue == span->cpu)
			advance(pass, watch, span->end_ns);
		if (has_causes(watch))
			causes_add_span(&watch->causes, span);
		paint(pass, watch, span->cpu,
		      span->task ? STRIP_TASK + span->task->index : STRIP_STATE + TASK_UNKNOWN,
		      span->start_ns, span->end_ns);
	}
}

static void on_queued(void *self, const struct task *task, enum queue_step step)
{
	struct second_pass *pass = self;

	if (task->since_ns < pass->start_ns || task->since_ns > pass->end_ns)
		return;
	ARRAY_EACH(watch, pass->watches) {
		const struct interval *stall = watch->stall;

		if (task->since_ns != stall->start_ns || stall->state != TASK_WAITING ||
		    !task_is_same(task, stall->task))
			continue;
		if (step == QUEUE_ARRIVED) {
			causes_arrive(&watch->causes, task->cpu == NO_ID ? stall->cpu : task->cpu,
				      pass->model->now_ns);
		} else if (step == QUEUE_MOVED) {
			advance(pass, watch, pass->model->now_ns);
			causes_move(&watch->causes, task->cpu);
		} else if (task->cpu == NO_ID ||
			   queue_was_not_recorded(pass->context->model->trace, stall)) {
			watch->queue_is_assumed = task->cpu != stall->cpu;
			causes_move(&watch->causes, stall->cpu);
		} else {
			causes_move(&watch->causes, task->cpu);
		}
	}
}

static const struct pair_name *open_pair(struct second_pass *pass, const struct task *task,
					 enum pair_kind kind)
{
	const struct pair_start *start = pair_matcher_open(pass->matcher, task, kind);

	return start ? start->name : NULL;
}

static struct episode episode_of(struct second_pass *pass, const struct interval *interval)
{
	struct episode episode = {interval->task,  interval->start_ns, interval->end_ns,
				  interval->state, interval->cpu,      .waker = interval->waker};

	if (!state_is_rest(interval->state))
		return episode;
	// A vCPU sleeps in an ioctl, but its exit says more.
	episode.call = open_pair(pass, interval->task, PAIR_KVM);
	if (!episode.call)
		episode.call = open_pair(pass, interval->task, PAIR_SYSCALL);
	episode.lock = open_pair(pass, interval->task, PAIR_LOCK);
	if (interval->waker.known)
		episode.interrupt = present_interrupt(pass, interval->waker.cpu);
	return episode;
}

static void follow_own_task(struct second_pass *pass, struct watch *watch,
			    const struct interval *interval)
{
	const struct interval *stall = watch->stall;

	if (interval->start_ns == stall->start_ns && interval->state == stall->state) {
		watch->own = episode_of(pass, interval);
		watch->prio = interval->task->prio;
	} else if (interval->state == TASK_WAITING && interval->start_ns == stall->end_ns) {
		watch->next_wait_ns = known_if(!interval->open, interval_ns(interval));
	} else if (interval->state == TASK_RUNNING && interval->end_ns == stall->start_ns &&
		   stall->state == TASK_WAITING && watch->causes.queue == NO_ID) {
		// A wake that came before the task had left is recognised only later.
		causes_move(&watch->causes, interval->cpu);
	}
}

static void on_interval(void *self, const struct interval *interval)
{
	struct second_pass *pass = self;

	if (interval->end_ns < pass->start_ns || interval->start_ns > pass->end_ns)
		return;
	ARRAY_EACH(watch, pass->watches) {
		bool own = task_is_same(interval->task, watch->stall->task);

		if (own)
			follow_own_task(pass, watch, interval);
		if ((own || state_is_rest(watch->stall->state)) &&
		    history_wants(&watch->history, interval->start_ns, interval->end_ns)) {
			struct episode episode = episode_of(pass, interval);

			history_add(&watch->history, &episode);
		}
	}
}

static void on_call(void *self, const struct pair *pair)
{
	struct second_pass *pass = self;

	if (pair->fate != PAIR_COMPLETE || pair->name->kind != PAIR_SYSCALL || !pair->task)
		return;
	ARRAY_EACH(watch, pass->watches)
		if (state_is_rest(watch->stall->state) &&
		    history_wants(&watch->history, pair->start_ns, pair->end_ns))
			history_add(&watch->history,
				    &(struct episode){pair->task, pair->start_ns, pair->end_ns,
						      .is_call = true, .call = pair->name});
}

static void watch_init(struct watch *watch, const struct interval *stall, const struct trace *trace,
		       size_t count)
{
	int64_t margin_ns = interval_ns(stall) / 6 + 1;

	*watch = (struct watch){
		.stall = stall,
		.own = {stall->task, stall->start_ns, stall->end_ns, stall->state, stall->cpu},
		.prio = stall->task->prio,
		.next_wait_ns = UNKNOWN,
		.scale = strip_scale_over(
			MAX(stall->start_ns - margin_ns, MIN(trace->first_ns, stall->start_ns)),
			MIN(add_saturating(stall->end_ns, margin_ns),
			    MAX(trace->last_ns, stall->end_ns))),
	};
	watch->history = (struct history){watch->scale.start_ns, watch->scale.end_ns,
					  MAX(MOST_EPISODES / count, FEWEST_EPISODES)};
	causes_init(&watch->causes, stall);
	if (stall->state == TASK_RUNNING)
		causes_move(&watch->causes, stall->cpu);
}

void second_pass_init(struct second_pass *pass, struct context *context,
		      const struct interval *stalls, size_t count, bool draws)
{
	struct pair_request calls = {
		.arch = options_text(context->options, "arch"), .pair = on_call, .self = pass};

	*pass = (struct second_pass){context, model_create(), .draws = draws,
				     .start_ns = INT64_MAX};
	for (size_t i = 0; i < count; i++) {
		struct watch *watch = &ARRAY_AT(pass->watches, i);

		watch_init(watch, &stalls[i], context->model->trace, count);
		pass->start_ns = MIN(pass->start_ns, watch->scale.start_ns);
		pass->read_until_ns = pass->end_ns = MAX(pass->end_ns, watch->scale.end_ns);
		if (state_is_rest(stalls[i].state))
			calls.kinds = PAIR_KIND(PAIR_SYSCALL) | PAIR_KIND(PAIR_LOCK) |
				      PAIR_KIND(PAIR_KVM);
	}
	pass->matcher = pair_matcher_create(pass->model, &calls);
	model_observe(pass->model,
		      &(struct observer){pass, .kinds = INTERRUPT_KINDS, .event = on_interrupt,
					 .interval = on_interval, .cpu_span = on_span,
					 .queued = on_queued});
	ARRAY_EACH(task, context->model->tasks.all)
		map_put(&pass->originals, map_key_pair((uint32_t)(*task)->tid, (*task)->life),
			*task);
}

void second_pass_deinit(struct second_pass *pass)
{
	ARRAY_EACH(watch, pass->watches) {
		causes_deinit(&watch->causes);
		free(watch->history.episodes.items);
		free(watch->links.items);
		free(watch->strips.items);
	}
	free(pass->watches.items);
	free(pass->nestings.items);
	contention_destroy(pass->contention);
	pair_matcher_destroy(pass->matcher);
	pair_names_deinit(&pass->interrupt_names);
	map_deinit(&pass->originals);
	model_destroy(pass->model);
	arena_deinit(&pass->arena);
}

struct error *second_pass_run(struct second_pass *pass)
{
	TRY(pass->context->replay(pass->context, pass->model));
	ARRAY_EACH(watch, pass->watches) {
		if (has_causes(watch))
			causes_finish(&watch->causes);
		history_follow(&watch->history, &watch->own, &watch->links);
	}
	return NULL;
}

const struct task *second_pass_original(const struct second_pass *pass, const struct task *task)
{
	const struct task *original =
		map_get(&pass->originals, map_key_pair((uint32_t)task->tid, task->life));

	return original ? original : task;
}
