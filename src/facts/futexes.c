#include "facts/futexes.h"

#include <inttypes.h>

enum { ADDRESS, OPERATION, VALUE, TIMEOUT };
enum { WAIT = 0, LOCK_PI = 6, WAIT_BITSET = 9, LOCK_PI2 = 13, COMMAND_MASK = 127 };
enum { MOST_FUTEXES = 1 << 16, MOST_WAITERS = 64, LEAST_HANDOVERS = 10 };

struct futex_waiter {
	const struct task *task;
	int64_t first_run_ns, last_run_ns; // its running time when it first and last waited
	int64_t first_wait_ns, last_wait_ns; // likewise, its time on run queues
};

struct futex {
	const char *name;
	bool has_other_value; // than a lock's
	int64_t as_lock_ns; // of the waits that were judged to be a lock's

	// Of timed waits, which an interpreter's lock has.
	ARRAY(struct futex_waiter) waiters;
	int64_t handovers, by_outsiders, timeouts, first_ns, last_ns;
	bool is_interpreter_lock;
};

struct futexes {
	struct facts *facts;
	struct map by_key;
	const struct map *learned; // in a later pass: the first's
	struct arena arena;
};

// NULL past the limit.
static struct futex *futex_at(struct futexes *self, uint64_t key, uint64_t address)
{
	struct futex *futex = map_get(&self->by_key, key);

	if (futex || self->by_key.count >= MOST_FUTEXES)
		return futex;
	futex = ARENA_NEW(&self->arena, struct futex);
	futex->name = arena_format(&self->arena, "0x%" PRIx64, address).data;
	map_put(&self->by_key, key, futex);
	return futex;
}

static bool is_value_of_lock(int64_t command, uint32_t value)
{
	const uint32_t musl_mutex = 0x80000010;

	return value == 2 || (command == WAIT ? value == musl_mutex : value == 3);
}

static struct futex_waiter *find_waiter(const struct futex *futex, const struct task *task)
{
	ARRAY_EACH(waiter, futex->waiters)
		if (waiter->task == task)
			return waiter;
	return NULL;
}

static const struct task *running_waiter(const struct futex *futex)
{
	const struct task *found = NULL, *runnable = NULL;
	size_t runnables = 0;

	ARRAY_EACH(waiter, futex->waiters) {
		if (waiter->task->state == TASK_RUNNING &&
		    (!found || waiter->task->since_ns < found->since_ns))
			found = waiter->task;
		if (waiter->task->state == TASK_WAITING && !runnables++)
			runnable = waiter->task;
	}
	// Of several that are only runnable, any may have been preempted with the lock.
	return found || runnables > 1 ? found : runnable;
}

static void count_timed_wait(struct futex *futex, const struct interval *sleep,
			     const struct task *waker)
{
	struct futex_waiter *own = find_waiter(futex, sleep->task);
	int64_t run_ns = sleep->task->spent_ns[TASK_RUNNING];
	int64_t wait_ns = sleep->task->spent_ns[TASK_WAITING];

	if (own) {
		own->last_run_ns = run_ns;
		own->last_wait_ns = wait_ns;
	} else if (futex->waiters.count < MOST_WAITERS) {
		ARRAY_PUSH(futex->waiters,
			   (struct futex_waiter){sleep->task, run_ns, run_ns, wait_ns, wait_ns});
	}
	futex->first_ns = futex->first_ns ? futex->first_ns : sleep->start_ns;
	futex->last_ns = sleep->end_ns;
	futex->handovers += waker != NULL;
	futex->by_outsiders += waker && !find_waiter(futex, waker);
	futex->timeouts += !waker && !sleep->open && running_waiter(futex);
}

static bool is_interpreter_lock(const struct futex *futex)
{
	int64_t run_ns = 0, wait_ns = 0, span_ns = futex->last_ns - futex->first_ns;

	ARRAY_EACH(waiter, futex->waiters) {
		accumulate(&run_ns, waiter->last_run_ns - waiter->first_run_ns);
		accumulate(&wait_ns, waiter->last_wait_ns - waiter->first_wait_ns);
	}
	return futex->waiters.count > 1 && futex->handovers >= LEAST_HANDOVERS &&
	       futex->by_outsiders <= futex->handovers / 5 &&
	       futex->timeouts >= futex->handovers / 5 &&
	       add_saturating(run_ns, wait_ns) >= span_ns / 4 && run_ns - span_ns <= span_ns / 5;
}

// A condition variable of glibc has two futexes side by side.
static struct futex_verdict judge_timed_wait(struct futexes *self, const struct interval *sleep,
					     uint64_t key, uint64_t address,
					     const struct task *waker)
{
	key = (key & ~UINT64_C(7)) | 1;

	struct futex *futex = futex_at(self, key, address & ~UINT64_C(7));
	const struct futex *known = self->learned ? map_get(self->learned, key) : NULL;

	if (!futex)
		return (struct futex_verdict){0};
	count_timed_wait(futex, sleep, waker);
	return (struct futex_verdict){.is_lock = known && known->is_interpreter_lock,
				      .is_inferred = true,
				      .key = key,
				      .name = futex->name,
				      .running = running_waiter(futex)};
}

struct futex_verdict futexes_judge(struct futexes *self, const struct interval *sleep,
				   const struct call *call, const struct task *waker)
{
	if (call->args[ADDRESS] == UNKNOWN || call->args[OPERATION] == UNKNOWN)
		return (struct futex_verdict){0};

	uint64_t address = (uint64_t)call->args[ADDRESS];
	uint64_t key = address ^ (uint64_t)(uint32_t)sleep->task->pid << 42;
	int64_t command = call->args[OPERATION] & COMMAND_MASK;
	bool inherits = command == LOCK_PI || command == LOCK_PI2;
	struct futex *futex = futex_at(self, key, address);
	const struct futex *known = self->learned ? map_get(self->learned, key) : NULL;

	if (!futex || (!inherits && command != WAIT && command != WAIT_BITSET))
		return (struct futex_verdict){0};
	futex->has_other_value |= (known && known->has_other_value) ||
				  !is_value_of_lock(command, (uint32_t)call->args[VALUE]);
	if (!inherits && futex->has_other_value)
		return call->args[TIMEOUT]
			       ? judge_timed_wait(self, sleep, key, address, waker)
			       : (struct futex_verdict){.key = key, .name = futex->name};
	accumulate(&futex->as_lock_ns, inherits ? 0 : sleep->end_ns - sleep->start_ns);
	return (struct futex_verdict){
		.is_lock = true, .is_inferred = !inherits, .key = key, .name = futex->name};
}

bool futexes_is_interpreter_lock(const struct futexes *self, const char *name)
{
	MAP_EACH(entry, &self->by_key) {
		const struct futex *futex = entry->value;

		if (futex->name == name)
			return futex->is_interpreter_lock;
	}
	return false;
}

static void finish(void *context)
{
	struct futexes *self = context;

	MAP_EACH(entry, &self->by_key) {
		struct futex *futex = entry->value;

		futex->is_interpreter_lock = is_interpreter_lock(futex);
		self->facts->wants_second_pass |=
			futex->is_interpreter_lock || (futex->has_other_value && futex->as_lock_ns);
	}
}

static void deinit(void *context)
{
	struct futexes *self = context;

	MAP_EACH(entry, &self->by_key)
		free(((struct futex *)entry->value)->waiters.items);
	map_deinit(&self->by_key);
	arena_deinit(&self->arena);
}

static void init(void *context, struct facts *facts);

static const struct fact fact = {
	.size = sizeof(struct futexes), .init = init, .finish = finish, .deinit = deinit};

static void init(void *context, struct facts *facts)
{
	struct futexes *self = context;
	const struct futexes *first = facts_find(facts->earlier, &fact);

	self->facts = facts;
	self->learned = first ? &first->by_key : NULL;
}

struct futexes *futexes_of(struct facts *facts)
{
	return facts_get(facts, &fact);
}
