#include "facts/timers.h"

#include "facts/bindings.h"
#include "facts/sleep_stacks.h"

enum { MOST_TIMERS = 65536 };

// The tick of a kernel with HZ=100, and its jitter.
static const int64_t SLOWEST_TICK_NS = 11 * NS_PER_MS;

// How long a handler is taken to last: at most, and where its end is not recorded.
static const int64_t LONGEST_HANDLER_NS = 10 * NS_PER_MS, USUAL_HANDLER_NS = 30 * NS_PER_US;

static RARE void forget_all(struct timers *self)
{
	map_deinit(&self->by_address);
	self->by_address = (struct map){0};
	arena_reset(&self->arena);
	self->by_cpu.count = self->overdue.count = self->recent_count = 0;
}

static struct timer *timer_at(struct timers *self, struct field_value address)
{
	uint64_t key = field_key(address);
	struct timer *timer = map_get(&self->by_address, key);

	if (LIKELY(timer))
		return timer;
	if (self->by_address.count >= MOST_TIMERS)
		forget_all(self);
	timer = ARENA_NEW(&self->arena, struct timer);
	*timer = (struct timer){.address = key, .function = UNKNOWN, .expires = UNKNOWN};
	map_put(&self->by_address, key, timer);
	return timer;
}

static void on_start(void *self, UNUSED const struct event *ev, const struct field_value *values)
{
	enum { ADDRESS, EXPIRES, MODE };
	enum { MODE_RELATIVE = 1 };
	struct timer *timer = timer_at(self, values[ADDRESS]);

	timer->started_ns = ((struct timers *)self)->model->now_ns;
	timer->expires = values[EXPIRES].number;
	timer->is_relative = values[MODE].text.data ? str_contains(values[MODE].text, "REL")
						    : values[MODE].number & MODE_RELATIVE;
}

static void name_function(struct timers *self, struct timer *timer, struct field_value function)
{
	struct str name = str_starts(function.text, "0x") ? STR_UNKNOWN : function.text;

	if (!name.length && function.number != UNKNOWN)
		name = sleep_stacks_kernel_symbol(self->stacks, (uint64_t)function.number);
	timer->function = function.number;
	timer->is_named = name.length > 0;
	timer->refills_quota = str_starts(name, "sched_cfs_period_timer");
}

static void on_expiry(void *context, const struct event *ev, const struct field_value *values)
{
	enum { ADDRESS, NOW, FUNCTION };
	struct timers *self = context;
	struct timer *timer = timer_at(self, values[ADDRESS]);
	int64_t now_ns = self->model->now_ns, now = values[NOW].number;
	struct expiry expiry = {timer, now_ns, UNKNOWN, .is_open = true};

	if (timer->expires >= 0 && now >= timer->expires && now - timer->expires <= now_ns)
		expiry.due_ns = now_ns - (now - timer->expires);
	timer->expires = UNKNOWN;
	if (values[FUNCTION].number == UNKNOWN || values[FUNCTION].number != timer->function)
		name_function(self, timer, values[FUNCTION]);
	timer->is_steady =
		llabs(now_ns - timer->fired_ns - timer->interval_ns) <= timer->interval_ns / 20;
	timer->interval_ns = now_ns - timer->fired_ns;
	timer->fired_ns = now_ns;
	if (!timer->wakes && (timer->interval_ns > SLOWEST_TICK_NS || timer->refills_quota))
		self->recent[self->recent_count++ % RECENT_EXPIRIES] = expiry;
	if (ev->cpu == NO_ID)
		return;
	ARRAY_AT(self->by_cpu, ev->cpu) = expiry;
	if (expiry.due_ns != UNKNOWN && expiry.due_ns < timer->started_ns)
		ARRAY_AT(self->overdue, ev->cpu) = expiry;
}

static void on_wheel_expiry(void *context, const struct event *ev,
			    UNUSED const struct field_value *values)
{
	struct timers *self = context;

	if (ev->cpu != NO_ID)
		ARRAY_AT(self->by_cpu, ev->cpu) =
			(struct expiry){NULL, self->model->now_ns, UNKNOWN, .is_open = true};
}

static void on_done(void *context, const struct event *ev, UNUSED const struct field_value *values)
{
	struct timers *self = context;

	self->has_exits = true;
	if (ev->cpu != NO_ID)
		ARRAY_AT(self->by_cpu, ev->cpu).is_open = false;
}

const struct expiry *timers_waking(struct timers *self, int32_t cpu)
{
	struct expiry *expiry = (size_t)cpu < self->by_cpu.count ? &self->by_cpu.items[cpu] : NULL;

	if (!expiry || !expiry->is_open ||
	    self->model->now_ns - expiry->at_ns >
		    (self->has_exits ? LONGEST_HANDLER_NS : USUAL_HANDLER_NS))
		return NULL;
	if (expiry->timer)
		expiry->timer->wakes = true;
	return expiry;
}

int64_t timers_overdue_ns(const struct timers *self, int32_t cpu, int64_t since_ns)
{
	const struct expiry *expiry =
		(size_t)cpu < self->overdue.count ? &self->overdue.items[cpu] : NULL;

	return expiry && expiry->timer && expiry->at_ns >= since_ns &&
			       expiry->timer->started_ns >= since_ns
		       ? expiry->due_ns
		       : UNKNOWN;
}

static void init(void *context, struct facts *facts)
{
	static const struct binding bindings[] = {
		{"hrtimer_start|timer_hrtimer_start", {"hrtimer", "softexpires", "mode"}, on_start},
		{"hrtimer_expire_entry|timer_hrtimer_expire_entry",
		 {"hrtimer", "now", "function"},
		 on_expiry},
		{"timer_expire_entry", {NULL}, on_wheel_expiry},
		{"hrtimer_expire_exit|timer_hrtimer_expire_exit|timer_expire_exit",
		 {NULL},
		 on_done},
	};
	struct timers *self = context;

	self->model = facts->model;
	self->stacks = sleep_stacks_of(facts);
	for (size_t i = 0; i < COUNT_OF(bindings); i++)
		bindings_add(facts, &bindings[i], self);
}

static void deinit(void *context)
{
	struct timers *self = context;

	map_deinit(&self->by_address);
	arena_deinit(&self->arena);
	free(self->by_cpu.items);
	free(self->overdue.items);
}

struct timers *timers_of(struct facts *facts)
{
	static const struct fact fact = {
		.size = sizeof(struct timers), .init = init, .deinit = deinit};

	return facts_get(facts, &fact);
}
