#include "analyses/load/power.h"

#include "base/limits.h"

enum { MOST_STRETCHES = 1024 };

static struct cpu_power *find_cpu(const struct power *power, int32_t number)
{
	return (size_t)number < power->cpus.count ? power->cpus.items[number] : NULL;
}

static struct residency *residency_of(struct power *power, struct map *map, int32_t cpu,
				      int64_t value)
{
	uint64_t key = map_key_pair((uint32_t)cpu, (uint32_t)value);
	struct residency *residency = map_get(map, key);

	if (!residency) {
		map_put(map, key, residency = ARENA_NEW(&power->arena, struct residency));
		*residency = (struct residency){cpu, value};
	}
	return residency;
}

static void change_setting(struct power *power, struct map *map, int32_t cpu,
			   struct setting *setting, struct setting next)
{
	int64_t duration_ns = filter_clip(power->context->filter, setting->since_ns, next.since_ns);

	if (setting->value != UNKNOWN && duration_ns)
		accumulate(&residency_of(power, map, cpu, setting->value)->duration_ns,
			   duration_ns);
	*setting = next;
}

static bool stretch_holds(const struct stretch *stretch, int64_t time_ns)
{
	return stretch->start_ns <= time_ns && time_ns <= stretch->end_ns;
}

// Keeps memory fixed on a CPU that does not switch. A slice starts at the last switch, and ends at
// the CPU's latest event or later, so the stretches between those times and the window's edges
// can be added up.
static void merge_stretches(struct cpu_power *cpu, const struct cpu *watched,
			    const struct filter *filter)
{
	int64_t since_ns = watched ? watched->since_ns : 0,
		last_ns = watched ? watched->last_ns : 0;
	struct stretch *into = cpu->past.items;

	for (const struct stretch *next = into + 1; next < cpu->past.items + cpu->past.count;
	     next++) {
		struct stretch both = {into->start_ns, next->end_ns,
				       into->clocked_ns + next->clocked_ns,
				       into->weighted + next->weighted};

		if (stretch_holds(&both, since_ns) || stretch_holds(&both, last_ns) ||
		    stretch_holds(&both, filter->from_ns) || stretch_holds(&both, filter->to_ns))
			*++into = *next;
		else
			*into = both;
	}
	cpu->past.count = (size_t)(into - cpu->past.items) + 1;
}

static void set_frequency(struct power *power, int32_t number, int64_t khz, int64_t at_ns)
{
	struct cpu_power *cpu = find_cpu(power, number);
	struct setting old = cpu->frequency;

	if (khz == old.value)
		return;
	at_ns = MAX(at_ns, old.since_ns);
	if (old.value != UNKNOWN && at_ns > old.since_ns)
		ARRAY_PUSH(cpu->past,
			   (struct stretch){old.since_ns, at_ns, at_ns - old.since_ns,
					    (double)(at_ns - old.since_ns) * (double)old.value});
	if (cpu->past.count >= MOST_STRETCHES)
		merge_stretches(cpu, model_cpu(power->context->model, number),
				power->context->filter);
	change_setting(power, &power->frequencies, number, &cpu->frequency,
		       (struct setting){khz, at_ns});
}

static void set_idle_state(struct power *power, int32_t number, int64_t state, int64_t at_ns)
{
	struct setting *idle = &find_cpu(power, number)->idle;

	change_setting(power, &power->idle_states, number, idle,
		       (struct setting){state, MAX(at_ns, idle->since_ns)});
	if (state != UNKNOWN && filter_has_time(power->context->filter, at_ns))
		residency_of(power, &power->idle_states, number, state)->entries++;
}

static uint64_t writer_bit(int32_t cpu)
{
	return cpu == NO_ID ? UINT64_MAX : UINT64_C(1) << cpu % 64;
}

static void on_change(void *self, const struct event *ev)
{
	struct power *power = self;
	int64_t value = event_int(ev, POWER_VALUE), now_ns = power->context->model->now_ns;
	int32_t number = event_int(ev, POWER_CPU) == UNKNOWN ? ev->cpu : event_id(ev, POWER_CPU);

	if (number == NO_ID || number >= LIMIT_CPUS || ev->flags & EVENT_UNTIMED)
		return;
	if (!find_cpu(power, number)) {
		struct cpu_power *cpu = ARENA_NEW(&power->arena, struct cpu_power);

		cpu->frequency.value = cpu->idle.value = UNKNOWN;
		ARRAY_AT(power->cpus, number) = cpu;
	}
	if (ev->kind == EV_CPU_IDLE) {
		set_idle_state(power, number, known_if(value >= 0 && value < UINT32_MAX, value),
			       now_ns);
		return;
	}
	find_cpu(power, number)->writers |= writer_bit(ev->cpu) | writer_bit(number);
	set_frequency(power, number, known_if(value > 0 && value <= UINT32_MAX, value), now_ns);
}

// One CPU reports the frequency of its whole cluster, so its lost events concern the others too.
static void on_loss(void *self, const struct event *ev)
{
	struct power *power = self;
	const struct model *model = power->context->model;
	const struct cpu *lossy_cpu = model_cpu(model, ev->cpu);
	int64_t at_ns = lossy_cpu ? MIN(lossy_cpu->last_ns, model->now_ns) : model->now_ns;

	for (int32_t number = 0; (size_t)number < power->cpus.count; number++) {
		const struct cpu_power *cpu = find_cpu(power, number);

		if (cpu && cpu->writers & writer_bit(ev->cpu))
			set_frequency(power, number, UNKNOWN, at_ns);
		if (cpu && (ev->cpu == NO_ID || ev->cpu == number))
			set_idle_state(power, number, UNKNOWN, at_ns);
	}
}

// A CPU has no frequency and no idle state during a suspend, and resumes with those that it had.
static void on_suspend(void *self, int64_t from_ns, int64_t to_ns)
{
	struct power *power = self;

	for (int32_t number = 0; (size_t)number < power->cpus.count; number++) {
		struct cpu_power *cpu = find_cpu(power, number);

		if (!cpu)
			continue;

		int64_t khz = cpu->frequency.value;

		set_frequency(power, number, UNKNOWN, from_ns);
		set_frequency(power, number, khz, to_ns);
		change_setting(power, &power->idle_states, number, &cpu->idle,
			       (struct setting){cpu->idle.value, from_ns});
		cpu->idle.since_ns = to_ns;
	}
}

// Forgets the stretches that no later slice can reach.
static void on_span(void *self, const struct cpu_span *span)
{
	struct cpu_power *cpu = find_cpu(self, span->cpu);
	size_t over = 0;

	while (cpu && over < cpu->past.count && cpu->past.items[over].end_ns <= span->end_ns)
		over++;
	if (!over)
		return;
	cpu->past.count -= over;
	memmove(cpu->past.items, cpu->past.items + over, cpu->past.count * sizeof(struct stretch));
}

void power_init(struct power *power, const struct context *context)
{
	*power = (struct power){.context = context};
	model_observe(context->model,
		      &(struct observer){power, .kinds = KIND(EV_CPU_FREQUENCY) | KIND(EV_CPU_IDLE),
					 .event = on_change});
	model_observe(context->model,
		      &(struct observer){power, .kinds = KIND(EV_LOST), .event = on_loss,
					 .suspended = on_suspend});
}

void power_follow_slices(struct power *power)
{
	model_observe(power->context->model, &(struct observer){power, .cpu_span = on_span});
}

void power_deinit(struct power *power)
{
	ARRAY_EACH(cpu, power->cpus)
		if (*cpu)
			free((*cpu)->past.items);
	free(power->cpus.items);
	map_deinit(&power->frequencies);
	map_deinit(&power->idle_states);
	arena_deinit(&power->arena);
}

void power_add_cycles(const struct power *power, int64_t start_ns, int64_t end_ns,
		      struct usage *usage)
{
	const struct cpu_power *cpu = find_cpu(power, usage->cpu);

	if (!cpu)
		return;
	ARRAY_EACH(stretch, cpu->past) {
		int64_t length_ns = stretch->end_ns - stretch->start_ns;
		int64_t part_ns = MIN(end_ns, stretch->end_ns) - MAX(start_ns, stretch->start_ns);

		if (part_ns <= 0)
			continue;
		accumulate(&usage->clocked, MAX(part_ns - (length_ns - stretch->clocked_ns), 0));
		usage->weighted += stretch->weighted / (double)length_ns * (double)part_ns;
	}

	int64_t latest_ns = end_ns - MAX(start_ns, cpu->frequency.since_ns);

	if (cpu->frequency.value != UNKNOWN && latest_ns > 0) {
		accumulate(&usage->clocked, latest_ns);
		usage->weighted += (double)latest_ns * (double)cpu->frequency.value;
	}
}

void power_finish(struct power *power)
{
	for (int32_t number = 0; (size_t)number < power->cpus.count; number++) {
		if (!find_cpu(power, number))
			continue;
		set_frequency(power, number, UNKNOWN, power->context->model->now_ns);
		set_idle_state(power, number, UNKNOWN, power->context->model->now_ns);
	}
}

static int compare_residencies(const void *left, const void *right)
{
	const struct residency *a = left, *b = right;

	return a->cpu != b->cpu ? COMPARE(a->cpu, b->cpu) : COMPARE(a->value, b->value);
}

residency_list power_residencies(const struct power *power, const struct map *which)
{
	residency_list list = {0};

	MAP_EACH(entry, which) {
		const struct residency *residency = entry->value;

		if (filter_has_cpu(power->context->filter, residency->cpu))
			ARRAY_PUSH(list, *residency);
	}
	sort_items(list.items, list.count, sizeof(*list.items), compare_residencies);
	return list;
}
