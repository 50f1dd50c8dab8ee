#include "facts/kvm.h"

#include "base/limits.h"

enum { MOST_TARGETS_OF_AN_EXIT = 16 };

// What happened during one exit. It is the annex of its pair.
struct exit_events {
	int64_t clipped_wait_ns, clipped_sleep_ns;
	size_t target_count;
	struct target targets[];
};

// What the model's thread keeps of a vCPU. It adds up the runs of the guest itself, since that
// costs less than to pass them on.
struct vcpu_thread {
	int64_t number; // or UNKNOWN
	int64_t guest_ns;
	bool has_guest_time;
	struct exit_events open; // room for its targets follows
};

static size_t size_of(const struct exit_events *events)
{
	return sizeof(*events) + events->target_count * sizeof(struct target);
}

void reason_stats_merge(struct reason_stats *into, const struct reason_stats *from)
{
	if (from->durations.count &&
	    (!into->durations.count || from->durations.max > into->durations.max))
		into->max_at_ns = from->max_at_ns;
	into->reason = from->reason;
	into->count += from->count;
	exit_time_add(&into->time, &from->time);
	histogram_merge(&into->durations, &from->durations);
}

static inline struct vcpu *vcpu_of(struct kvm_collector *collector, const struct task *task)
{
	struct vcpu **vcpu = &ARRAY_AT(collector->by_task, task ? task->index + 1 : 0);

	if (UNLIKELY(!*vcpu)) {
		*vcpu = ARENA_NEW(&collector->arena, struct vcpu);
		(*vcpu)->task = task;
		(*vcpu)->index = (uint32_t)collector->vcpus.count;
		ARRAY_PUSH(collector->vcpus, *vcpu);
	}
	return *vcpu;
}

static struct exit_time time_of(const struct pair *exit)
{
	int64_t total_ns = pair_duration_ns(exit);

	if (exit->off.wait_ns == UNKNOWN)
		return (struct exit_time){total_ns, .unknown_ns = total_ns};
	return (struct exit_time){total_ns, exit->off.wait_ns,
				  exit->off.asleep_ns + exit->off.blocked_ns};
}

static RARE uintptr_t add_target(struct kvm_collector *collector, struct vcpu *vcpu,
				 struct target target)
{
	struct vcpu_targets *known = &vcpu->targets[target.kind][target.access];

	target.vcpu = vcpu->index;
	target.is_rest = collector->targets.count >= LIMIT_PAIR_NAMES;
	if (target.is_rest && known->rest)
		return known->rest;
	target.address = target.is_rest ? 0 : target.address;
	ARRAY_PUSH(collector->targets, (struct target_stats){target});
	if (target.is_rest)
		known->rest = collector->targets.count;
	else
		map_put(&known->by_address, target.address, (void *)collector->targets.count);
	return collector->targets.count;
}

static inline struct target_stats *stats_of_target(struct kvm_collector *collector,
						   struct vcpu *vcpu, struct target target)
{
	const struct map *known = &vcpu->targets[target.kind][target.access].by_address;
	uintptr_t place =
		(uintptr_t)map_get(known, target.address) ?: add_target(collector, vcpu, target);

	return &collector->targets.items[place - 1];
}

static void add_sample(struct kvm_collector *collector, struct vcpu *vcpu, const struct pair *exit,
		       const struct exit_events *events)
{
	struct reason_stats *stats = map_get(&vcpu->reasons, exit->name->index);
	bool is_timed = exit->fate == PAIR_COMPLETE;

	if (UNLIKELY(!stats)) {
		stats = ARENA_NEW(&collector->arena, struct reason_stats);
		stats->reason = exit->name;
		map_put(&vcpu->reasons, exit->name->index, stats);
	}
	vcpu->exits++;
	stats->count++;
	collector->broken += exit->fate == PAIR_BROKEN && exit->task;
	for (size_t i = 0; i < events->target_count; i++) {
		struct target_stats *target = stats_of_target(collector, vcpu, events->targets[i]);

		target->count++;
		target->timed += is_timed;
		// An exit's time goes to the access that caused it, so that the times add up.
		accumulate(&target->total_ns, is_timed && i == 0 ? pair_duration_ns(exit) : 0);
	}
	if (UNLIKELY(!is_timed))
		return;

	struct exit_time time = time_of(exit);

	if (time.total_ns > stats->durations.max || !stats->durations.count)
		stats->max_at_ns = exit->start_ns;
	histogram_add(&stats->durations, time.total_ns);
	exit_time_add(&stats->time, &time);
}

static void add_clipped_time(struct vcpu *vcpu, const struct pair *exit,
			     const struct exit_events *events, int64_t clipped_ns)
{
	struct exit_time time = time_of(exit);

	if (UNLIKELY(clipped_ns < time.total_ns)) {
		int64_t wait_ns = MIN(events->clipped_wait_ns, clipped_ns);

		time = time.unknown_ns ? (struct exit_time){clipped_ns, .unknown_ns = clipped_ns}
				       : (struct exit_time){clipped_ns, wait_ns,
							    MIN(events->clipped_sleep_ns,
								clipped_ns - wait_ns)};
	}
	exit_time_add(&vcpu->time, &time);
	vcpu->has_exit_time = true;
}

static inline bool has_time_in_window(const struct filter *filter, const struct pair *pair)
{
	return pair->fate == PAIR_COMPLETE && pair->end_ns >= filter->from_ns &&
	       pair->start_ns <= filter->to_ns && filter_has_cpu(filter, pair->cpu);
}

static void on_exits(void *self, const struct offload_job *batch)
{
	struct kvm_collector *collector = self;
	const struct filter *filter = collector->facts->filter;
	const char *annex = batch->annex;

	for (const struct pair *exit = batch->first, *end = batch->end; exit < end; exit++) {
		const struct exit_events *events = (const void *)annex;
		struct vcpu *vcpu = vcpu_of(collector, exit->task);

		if (has_time_in_window(filter, exit))
			add_clipped_time(vcpu, exit, events,
					 filter_clip(filter, exit->start_ns, exit->end_ns));
		if (exit->fate != PAIR_NO_START && filter_has_cpu(filter, exit->cpu) &&
		    filter_has_time(filter, pair_time_ns(exit)))
			add_sample(collector, vcpu, exit, events);
		annex += size_of(events);
	}
}

static RARE struct vcpu_thread *add_thread(struct kvm_collector *collector, size_t place)
{
	struct vcpu_thread *thread =
		xcalloc(1, sizeof(*thread) + MOST_TARGETS_OF_AN_EXIT * sizeof(struct target));

	thread->number = UNKNOWN;
	return ARRAY_AT(collector->threads, place) = thread;
}

static inline struct vcpu_thread *thread_for(struct kvm_collector *collector,
					     const struct task *task)
{
	size_t place = task ? task->index + 1 : 0;

	return ARRAY_GET(collector->threads, place) ?: add_thread(collector, place);
}

static void on_pair(void *self, const struct pair *pair)
{
	struct kvm_collector *collector = self;
	const struct filter *filter = collector->facts->filter;
	struct vcpu_thread *thread = thread_for(collector, pair->task);

	if (pair->detail != UNKNOWN && pair->task)
		thread->number = pair->detail;
	if (pair->name->kind != PAIR_KVM) {
		if (!has_time_in_window(filter, pair))
			return;
		accumulate(&thread->guest_ns, filter_clip(filter, pair->start_ns, pair->end_ns));
		thread->has_guest_time = true;
		return;
	}

	struct exit_events *open = &thread->open;
	struct exit_events *annex = pair_matcher_annex(collector->matcher, size_of(open));

	*annex = *open;
	for (size_t i = 0; i < open->target_count; i++)
		annex->targets[i] = open->targets[i];
	*open = (struct exit_events){0};
}

// Only an exit that crosses an edge of the window needs this.
static void on_interval(void *self, const struct interval *interval)
{
	struct kvm_collector *collector = self;
	const struct pair_start *exit =
		pair_matcher_open(collector->matcher, interval->task, PAIR_KVM);

	if (!exit || interval->state == TASK_RUNNING || interval->state == TASK_UNKNOWN)
		return;

	struct exit_events *open = &thread_for(collector, interval->task)->open;

	accumulate(interval->state == TASK_WAITING ? &open->clipped_wait_ns
						   : &open->clipped_sleep_ns,
		   filter_clip(collector->facts->filter, MAX(interval->start_ns, exit->at.time_ns),
			       interval->end_ns));
}

static uint8_t access_of(const struct event *ev)
{
	int64_t direction = event_int(ev, ACCESS_DIRECTION);

	if (ev->kind == EV_KVM_FAST_MMIO)
		return ACCESS_WRITE;
	if (direction == UNKNOWN)
		return ACCESS_UNTOLD;
	return direction >= (ev->kind == EV_KVM_MMIO ? 2 : 1) ? ACCESS_WRITE : ACCESS_READ;
}

static void on_access(void *self, const struct event *ev)
{
	struct kvm_collector *collector = self;
	const struct task *task = model_current(collector->facts->model, ev);

	if (!pair_matcher_open(collector->matcher, task, PAIR_KVM))
		return;

	struct exit_events *open = &thread_for(collector, task)->open;
	uint64_t address = (uint64_t)event_int(ev, ACCESS_TARGET);
	uint8_t access = access_of(ev);
	uint8_t kind = ev->kind == EV_KVM_PIO   ? TARGET_PORT
		       : ev->kind == EV_KVM_MSR ? TARGET_MSR
						: TARGET_MMIO;

	// An MMIO read that goes to user space is traced on its way there and again on its way
	// back.
	for (const struct target *known = open->targets; known < open->targets + open->target_count;
	     known++)
		if (known->address == address && known->kind == kind && known->access == access)
			return;
	if (open->target_count < MOST_TARGETS_OF_AN_EXIT)
		open->targets[open->target_count++] =
			(struct target){address, .kind = kind, .access = access};
}

static void init(void *self, struct facts *facts)
{
	struct kvm_collector *collector = self;
	const struct pair_request request = {PAIR_KIND(PAIR_KVM) | PAIR_KIND(PAIR_GUEST),
					     .pair = on_pair, .self = collector, .pairs = on_exits,
					     .unbatched_kinds = PAIR_KIND(PAIR_GUEST)};
	bool has_window = filter_has_window(facts->filter);

	*collector = (struct kvm_collector){facts, pair_matcher_create(facts->model, &request)};
	model_observe(facts->model,
		      &(struct observer){collector, KVM_ACCESS_KINDS, on_access,
					 .interval = has_window ? on_interval : NULL});
}

static void finish(void *self)
{
	struct kvm_collector *collector = self;
	struct task *const *tasks = collector->facts->model->tasks.all.items;

	pair_matcher_finish(collector->matcher);
	for (size_t place = 0; place < collector->threads.count; place++) {
		const struct vcpu_thread *thread = collector->threads.items[place];

		if (!thread)
			continue;

		struct vcpu *vcpu = vcpu_of(collector, place ? tasks[place - 1] : NULL);

		vcpu->number = thread->number;
		vcpu->guest_ns = thread->guest_ns;
		vcpu->has_guest_time = thread->has_guest_time;
	}
}

static void deinit(void *self)
{
	struct kvm_collector *collector = self;

	ARRAY_EACH(vcpu, collector->vcpus) {
		MAP_EACH(entry, &(*vcpu)->reasons)
			histogram_deinit(&((struct reason_stats *)entry->value)->durations);
		map_deinit(&(*vcpu)->reasons);
		for (size_t kind = 0; kind < TARGET_KINDS; kind++)
			for (size_t access = 0; access < TARGET_ACCESSES; access++)
				map_deinit(&(*vcpu)->targets[kind][access].by_address);
	}
	ARRAY_EACH(thread, collector->threads)
		free(*thread);
	free(collector->threads.items);
	pair_matcher_destroy(collector->matcher);
	free(collector->vcpus.items);
	free(collector->by_task.items);
	free(collector->targets.items);
	arena_deinit(&collector->arena);
}

struct kvm_collector *kvm_collector_of(struct facts *facts)
{
	static const struct fact fact = {.size = sizeof(struct kvm_collector),
					 .init = init,
					 .finish = finish,
					 .deinit = deinit};

	return facts_get(facts, &fact);
}
