#include "facts/kvm.h"

#include "base/limits.h"

void exit_time_add(struct exit_time *into, const struct exit_time *from)
{
	accumulate(&into->total_ns, from->total_ns);
	accumulate(&into->preempted_ns, from->preempted_ns);
	accumulate(&into->halted_ns, from->halted_ns);
	accumulate(&into->unknown_ns, from->unknown_ns);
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
		(*vcpu)->number = UNKNOWN;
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

static struct target_stats *stats_of_target(struct kvm_collector *collector, struct target target)
{
	struct str key = {(const char *)&target, sizeof(target)};
	uint32_t id;

	if (LIKELY(intern_find(&collector->target_keys, key, &id)))
		return &collector->targets.items[id];
	if (collector->targets.count >= LIMIT_PAIR_NAMES) {
		target.address = 0;
		target.is_rest = true;
	}

	struct target_stats *stats =
		&ARRAY_AT(collector->targets, intern_id(&collector->target_keys, key));

	stats->target = target;
	return stats;
}

static void add_sample(struct kvm_collector *collector, struct vcpu *vcpu, const struct pair *exit)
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
	for (size_t i = 0; i < vcpu->target_count; i++) {
		struct target_stats *target = stats_of_target(collector, vcpu->targets[i]);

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

static void add_clipped_time(struct vcpu *vcpu, const struct pair *exit, int64_t clipped_ns)
{
	struct exit_time time = time_of(exit);

	if (UNLIKELY(clipped_ns < time.total_ns)) {
		int64_t wait_ns = MIN(vcpu->clipped_wait_ns, clipped_ns);

		time = time.unknown_ns ? (struct exit_time){clipped_ns, .unknown_ns = clipped_ns}
				       : (struct exit_time){
						 clipped_ns, wait_ns,
						 MIN(vcpu->clipped_sleep_ns, clipped_ns - wait_ns)};
	}
	exit_time_add(&vcpu->time, &time);
	vcpu->has_exit_time = true;
}

static void on_pair(void *self, const struct pair *pair)
{
	struct kvm_collector *collector = self;
	const struct filter *filter = collector->facts->filter;
	struct vcpu *vcpu = vcpu_of(collector, pair->task);
	bool is_exit = pair->name->kind == PAIR_KVM, is_chosen = filter_has_cpu(filter, pair->cpu);

	if (pair->detail != UNKNOWN && pair->task)
		vcpu->number = pair->detail;
	if (is_chosen && pair->fate == PAIR_COMPLETE && pair->end_ns >= filter->from_ns &&
	    pair->start_ns <= filter->to_ns) {
		int64_t clipped_ns = filter_clip(filter, pair->start_ns, pair->end_ns);

		if (is_exit)
			add_clipped_time(vcpu, pair, clipped_ns);
		else
			accumulate(&vcpu->guest_ns, clipped_ns);
		vcpu->has_guest_time |= !is_exit;
	}
	if (!is_exit)
		return;
	if (is_chosen && pair->fate != PAIR_NO_START && filter_has_time(filter, pair_time_ns(pair)))
		add_sample(collector, vcpu, pair);
	vcpu->target_count = 0;
	vcpu->clipped_wait_ns = vcpu->clipped_sleep_ns = 0;
}

// Only an exit that crosses an edge of the window needs this.
static void on_interval(void *self, const struct interval *interval)
{
	struct kvm_collector *collector = self;
	const struct pair_start *exit =
		pair_matcher_open(collector->matcher, interval->task, PAIR_KVM);

	if (!exit || interval->state == TASK_RUNNING || interval->state == TASK_UNKNOWN)
		return;

	struct vcpu *vcpu = vcpu_of(collector, interval->task);

	accumulate(interval->state == TASK_WAITING ? &vcpu->clipped_wait_ns
						   : &vcpu->clipped_sleep_ns,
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

	struct vcpu *vcpu = vcpu_of(collector, task);
	struct target target = {
		.address = (uint64_t)event_int(ev, ACCESS_TARGET),
		.vcpu = vcpu->index,
		.kind = ev->kind == EV_KVM_PIO   ? TARGET_PORT
			: ev->kind == EV_KVM_MSR ? TARGET_MSR
						 : TARGET_MMIO,
		.access = access_of(ev),
	};

	// An MMIO read that goes to user space is traced on its way there and again on its way
	// back.
	for (size_t i = 0; i < vcpu->target_count; i++)
		if (!memcmp(&vcpu->targets[i], &target, sizeof(target)))
			return;
	if (vcpu->target_count < MOST_TARGETS_OF_AN_EXIT)
		vcpu->targets[vcpu->target_count++] = target;
}

static void init(void *self, struct facts *facts)
{
	struct kvm_collector *collector = self;
	const struct pair_request request = {PAIR_KIND(PAIR_KVM) | PAIR_KIND(PAIR_GUEST),
					     .pair = on_pair, .self = collector};
	bool has_window = facts->filter->from.given || facts->filter->to.given;

	*collector = (struct kvm_collector){facts, pair_matcher_create(facts->model, &request)};
	model_observe(facts->model,
		      &(struct observer){collector, KVM_ACCESS_KINDS, on_access,
					 .interval = has_window ? on_interval : NULL});
}

static void finish(void *self)
{
	pair_matcher_finish(((struct kvm_collector *)self)->matcher);
}

static void deinit(void *self)
{
	struct kvm_collector *collector = self;

	ARRAY_EACH(vcpu, collector->vcpus) {
		MAP_EACH(entry, &(*vcpu)->reasons)
			histogram_deinit(&((struct reason_stats *)entry->value)->durations);
		map_deinit(&(*vcpu)->reasons);
	}
	pair_matcher_destroy(collector->matcher);
	free(collector->vcpus.items);
	free(collector->by_task.items);
	free(collector->targets.items);
	intern_deinit(&collector->target_keys);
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
