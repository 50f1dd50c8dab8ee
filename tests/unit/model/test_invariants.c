// Property tests of the scheduler model. A simulated machine writes events and keeps its own books;
// the model must agree with them, and keep its invariants when the events are lost or scrambled.
#include "model/model.h"
#include "support/test.h"

enum { MOST_CPUS = 256, MOST_TASKS = 600, STEPS = 6000 };

struct sim_task {
	enum task_state state;
	int64_t since_ns, spent_ns[TASK_STATE_COUNT];
};

// What the model has reported of a task or a CPU.
struct ledger {
	int64_t first_ns, end_ns, total_ns;
	bool seen;
};

struct sim {
	uint64_t seed;
	unsigned cpus, tasks;
	unsigned lose_in_100, drop_in_100, scramble_in_100; // of the events
	int64_t now_ns;
	struct sim_task task[MOST_TASKS + 1];
	int running[MOST_CPUS];

	struct trace trace;
	struct event_type types[EVENT_KIND_COUNT];
	struct model *model;

	ARRAY(struct ledger) task_books, cpu_books;
	int64_t run_ns, busy_ns;
};

static void book(struct ledger *ledger, int64_t start_ns, int64_t end_ns)
{
	assert_true(start_ns <= end_ns);
	if (!ledger->seen)
		*ledger = (struct ledger){.first_ns = start_ns, .seen = true};
	ledger->first_ns = MIN(ledger->first_ns, start_ns);
	ledger->end_ns = MAX(ledger->end_ns, end_ns);
	ledger->total_ns += end_ns - start_ns;
}

static void on_interval(void *self, const struct interval *interval)
{
	struct sim *sim = self;

	book(&ARRAY_AT(sim->task_books, interval->task->index), interval->start_ns,
	     interval->end_ns);
	if (interval->state == TASK_RUNNING)
		sim->run_ns += interval->end_ns - interval->start_ns;
}

static void on_span(void *self, const struct cpu_span *span)
{
	struct sim *sim = self;

	book(&ARRAY_AT(sim->cpu_books, span->cpu), span->start_ns, span->end_ns);
	if (span->task && !task_is_idle(span->task))
		sim->busy_ns += span->end_ns - span->start_ns;
}

static bool happens(struct sim *sim, unsigned in_100)
{
	return random_below(&sim->seed, 100) < in_100;
}

static void emit(struct sim *sim, enum event_kind kind, int cpu, union arg_value *args)
{
	struct event ev = {
		.time_ns = sim->now_ns, .args = args, .tid = NO_ID, .pid = NO_ID, .cpu = cpu};

	if (happens(sim, sim->drop_in_100))
		return;
	if (happens(sim, sim->lose_in_100)) {
		kind = EV_LOST;
		ev.flags = EVENT_SIDEBAND;
	} else if (happens(sim, sim->scramble_in_100)) {
		static const enum event_kind kinds[] = {EV_SWITCH, EV_WAKING, EV_WAKEUP, EV_MIGRATE,
							EV_FORK,   EV_EXIT,   EV_OTHER};
		enum event_kind other = kinds[random_below(&sim->seed, COUNT_OF(kinds))];

		kind = other == EV_SWITCH ? kind : other;
		args[0].number = (int64_t)random_below(&sim->seed, sim->tasks + 1);
		ev.cpu = (int32_t)random_below(&sim->seed, sim->cpus);
		ev.time_ns -= (int64_t)random_below(&sim->seed, 2000);
	}
	ev.kind = (uint8_t)kind;
	ev.type = &sim->types[kind];
	sim->trace.kinds_seen |= KIND(kind);
	static struct batch batch = {.events = batch.room, .count = 1};

	batch.events[0] = ev;
	model_feed(sim->model, &batch);
}

static void change_state(struct sim *sim, int tid, enum task_state state)
{
	struct sim_task *task = &sim->task[tid];

	if (task->state != TASK_UNSEEN)
		task->spent_ns[task->state] += sim->now_ns - task->since_ns;
	task->state = state;
	task->since_ns = sim->now_ns;
}

static void wake(struct sim *sim, int tid, int cpu)
{
	union arg_value args[EVENT_MAX_ARGS] = {[TASK_TID] = {tid}, [WAKE_CPU] = {cpu}};

	emit(sim, happens(sim, 50) ? EV_WAKING : EV_WAKEUP, cpu, args);
	if (sim->task[tid].state != TASK_WAITING)
		change_state(sim, tid, TASK_WAITING);
}

static void switch_to(struct sim *sim, int cpu, int next)
{
	static const enum task_state after[] = {[LEAVE_PREEMPTED] = TASK_WAITING,
						[LEAVE_ASLEEP] = TASK_ASLEEP,
						[LEAVE_BLOCKED] = TASK_BLOCKED};
	int prev = sim->running[cpu];
	int64_t leave = LEAVE_PREEMPTED + (int64_t)random_below(&sim->seed, 3);
	union arg_value args[EVENT_MAX_ARGS] = {[SWITCH_PREV_TID] = {prev},
						[SWITCH_PREV_STATE] = {leave},
						[SWITCH_NEXT_TID] = {next}};

	emit(sim, EV_SWITCH, cpu, args);
	change_state(sim, prev, after[leave]);
	change_state(sim, next, TASK_RUNNING);
	sim->running[cpu] = next;
}

static void simulate(struct sim *sim)
{
	sim->model = model_create();
	sim->now_ns = 1700000000 * NS_PER_S;
	model_observe(sim->model,
		      &(struct observer){sim, .interval = on_interval, .cpu_span = on_span});
	model_start(sim->model, &sim->trace);
	for (size_t kind = 0; kind < EVENT_KIND_COUNT; kind++)
		event_type_use_decoded(&sim->types[kind]);
	for (unsigned tid = 0; tid <= sim->tasks; tid++)
		sim->task[tid].state = TASK_UNSEEN;
	for (int step = 0; step < STEPS; step++) {
		int tid = 1 + (int)random_below(&sim->seed, sim->tasks);
		int cpu = (int)random_below(&sim->seed, sim->cpus);

		sim->now_ns += (int64_t)random_below(&sim->seed, 4) * 500; // equal times are common
		if (sim->task[tid].state == TASK_RUNNING)
			switch_to(sim, cpu, 0);
		else if (sim->task[tid].state == TASK_WAITING && happens(sim, 80))
			switch_to(sim, cpu, tid);
		else
			wake(sim, tid, cpu);
	}
	for (unsigned cpu = 0; cpu < sim->cpus; cpu++)
		switch_to(sim, (int)cpu, 0);
	for (unsigned tid = 1; tid <= sim->tasks; tid++)
		change_state(sim, (int)tid, TASK_GONE);
	model_finish(sim->model);
}

static void check_invariants(struct sim *sim)
{
	bool skewed = sim->trace.anomalies[ANOMALY_CLOCK_SKEW].count > 0;

	ARRAY_EACH(ledger, sim->cpu_books) {
		assert_int_equal(ledger->first_ns, sim->model->start_ns);
		assert_int_equal(ledger->end_ns, sim->model->now_ns);
		assert_int_equal(ledger->total_ns, ledger->end_ns - ledger->first_ns);
	}
	ARRAY_EACH(ledger, sim->task_books) {
		assert_true(ledger->total_ns >= ledger->end_ns - ledger->first_ns);
		if (!skewed)
			assert_int_equal(ledger->total_ns, ledger->end_ns - ledger->first_ns);
	}
	assert_int_equal(sim->run_ns, sim->busy_ns);
}

static void check_against_truth(struct sim *sim)
{
	for (unsigned tid = 1; tid <= sim->tasks; tid++) {
		const struct task *task = task_set_find(&sim->model->tasks, (int32_t)tid);

		for (size_t state = 0; task && state < TASK_STATE_COUNT; state++)
			assert_int_equal(task->spent_ns[state], sim->task[tid].spent_ns[state]);
	}
	for (size_t kind = 0; kind < ANOMALY_KIND_COUNT; kind++)
		assert_int_equal(sim->trace.anomalies[kind].count, 0);
}

static void check_many(unsigned lose, unsigned drop, unsigned scramble)
{
	static const unsigned sizes[][2] = {
		{1, 3}, {2, 2}, {4, 20}, {64, 50}, {MOST_CPUS, MOST_TASKS}};

	for (uint64_t seed = 0; seed < 40; seed++) {
		SCOPED_FREE struct sim *sim = NEW(struct sim);

		sim->seed = seed;
		sim->cpus = sizes[seed % COUNT_OF(sizes)][0];
		sim->tasks = sizes[seed % COUNT_OF(sizes)][1];
		sim->lose_in_100 = lose;
		sim->drop_in_100 = drop;
		sim->scramble_in_100 = scramble;
		simulate(sim);
		check_invariants(sim);
		if (!lose && !drop && !scramble)
			check_against_truth(sim);
		model_destroy(sim->model);
		arena_deinit(&sim->trace.arena);
		free(sim->task_books.items);
		free(sim->cpu_books.items);
	}
}

TEST(whole_trace_gives_every_state_exactly)
{
	check_many(0, 0, 0);
}

TEST(times_add_up_across_reported_losses)
{
	check_many(3, 0, 0);
}

TEST(times_add_up_when_events_vanish_silently)
{
	check_many(0, 3, 0);
}

TEST(times_add_up_when_events_make_no_sense)
{
	check_many(2, 2, 10);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(whole_trace_gives_every_state_exactly),
		cmocka_unit_test(times_add_up_across_reported_losses),
		cmocka_unit_test(times_add_up_when_events_vanish_silently),
		cmocka_unit_test(times_add_up_when_events_make_no_sense),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
