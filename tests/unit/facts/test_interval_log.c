// The interval log gives back what it was given, from memory and from its file.
#include "facts/interval_log.h"
#include "support/test.h"

// Enough to fill the buffer of pages several times over.
enum { TASKS = 70, INTERVALS = 1200, MOST_SEGMENTS = 3, SLOT_NS = 1000000 };

static const char detail[] = "nvme0n1";

struct entry {
	struct interval interval;
	struct sleep_context context;
	struct segment segments[MOST_SEGMENTS];
	size_t count;
};

static struct model *model_with_tasks(void)
{
	struct model *model = model_create();

	for (int32_t tid = 1; tid <= TASKS; tid++)
		task_set_add(&model->tasks, tid);
	return model;
}

// A task's interval starts with its slot, and leaves a hole at the end of it. Every other task
// dies.
static struct entry entry_of(const struct model *model, size_t task, int64_t slot)
{
	uint64_t seed = task * INTERVALS + (uint64_t)slot;
	struct task *const *tasks = model->tasks.all.items;
	bool dies = task % 2 && slot == INTERVALS - 1;
	struct entry entry = {
		.interval = {.task = tasks[task],
			     .task_index = (uint32_t)task,
			     .state = dies ? TASK_RUNNING : random_below(&seed, TASK_STATE_COUNT),
			     .leave = dies ? LEAVE_DEAD : LEAVE_UNKNOWN,
			     .cpu = (int32_t)random_below(&seed, 300) - 1,
			     .start_ns = slot * SLOT_NS,
			     .end_ns = slot * SLOT_NS,
			     .prio = slot % 5 ? (int64_t)random_below(&seed, 140) - 1 : UNKNOWN},
		.context = {.function = slot % 4 ? NULL : detail,
			    .is_woken_by_task = slot % 3 == 1},
		.count = 1 + random_below(&seed, MOST_SEGMENTS),
	};

	if (slot % 3)
		entry.interval.waker =
			(struct waker){tasks[random_below(&seed, TASKS)], 2, .known = true};
	for (size_t i = 0; i < entry.count; i++) {
		int64_t start_ns = entry.interval.end_ns;

		entry.interval.end_ns += 1 + (int64_t)random_below(&seed, SLOT_NS / 4);
		entry.segments[i] = (struct segment){
			.start_ns = start_ns,
			.end_ns = entry.interval.end_ns,
			.culprit = i == 1 ? tasks[random_below(&seed, TASKS)] : NULL,
			.detail = i == 2 ? detail : NULL,
			.cpu = entry.interval.cpu,
			.cause = (uint8_t)random_below(&seed, 15),
			.is_inferred = random_below(&seed, 2)};
	}
	return entry;
}

static void add_entry(struct interval_log *log, struct entry entry)
{
	interval_log_add(log, &entry.interval, &entry.context, entry.segments, entry.count);
}

static struct interval_log *filled_log(const struct model *model, int64_t slots)
{
	struct interval_log *log = interval_log_create(model);

	for (int64_t slot = 0; slot < slots; slot++) {
		for (size_t task = 1; task <= TASKS; task++)
			add_entry(log, entry_of(model, task, slot));
	}
	return log;
}

static void assert_entry(const struct logged_interval *found, struct entry wanted)
{
	assert_non_null(found);
	assert_ptr_equal(found->interval.task, wanted.interval.task);
	assert_int_equal(found->interval.state, wanted.interval.state);
	assert_int_equal(found->interval.cpu, wanted.interval.cpu);
	assert_int_equal(found->interval.start_ns, wanted.interval.start_ns);
	assert_int_equal(found->interval.end_ns, wanted.interval.end_ns);
	assert_int_equal(found->interval.prio, wanted.interval.prio);
	assert_ptr_equal(found->interval.waker.task, wanted.interval.waker.task);
	assert_ptr_equal(found->context.function, wanted.context.function);
	assert_int_equal(found->context.is_woken_by_task, wanted.context.is_woken_by_task);
	assert_int_equal(found->segment_count, wanted.count);
	for (size_t i = 0; i < wanted.count; i++) {
		const struct segment *a = &found->segments[i], *b = &wanted.segments[i];

		assert_true(a->start_ns == b->start_ns && a->end_ns == b->end_ns);
		assert_true(a->culprit == b->culprit && a->detail == b->detail && a->cpu == b->cpu);
		assert_true(a->cause == b->cause && a->is_inferred == b->is_inferred);
	}
}

TEST(intervals_are_found_by_task_and_time)
{
	struct model *model = model_with_tasks();
	struct interval_log *log = filled_log(model, INTERVALS);
	uint64_t seed = 1;

	for (int i = 0; i < 2000; i++) {
		size_t index = 1 + random_below(&seed, TASKS);
		int64_t slot = 1 + (int64_t)random_below(&seed, INTERVALS - 1);
		struct entry entry = entry_of(model, index, slot),
			     earlier = entry_of(model, index, slot - 1);
		const struct task *task = entry.interval.task;

		assert_entry(interval_log_before(log, task, entry.interval.start_ns + 1), entry);
		assert_entry(interval_log_before(log, task, entry.interval.start_ns), earlier);
		assert_entry(interval_log_after(log, task, earlier.interval.end_ns), entry);
		assert_entry(interval_log_after(log, task, earlier.interval.end_ns - 1), earlier);
	}
	for (size_t index = 1; index <= 2; index++) {
		const struct task *task = model->tasks.all.items[index];
		int64_t slot = 0;

		INTERVAL_LOG_EACH(each, log, task, 0, INT64_MAX)
			assert_entry(each, entry_of(model, index, slot++));
		assert_int_equal(slot, INTERVALS);
		assert_null(interval_log_before(log, task, 0));
		assert_entry(interval_log_before(log, task, INT64_MAX),
			     entry_of(model, index, INTERVALS - 1));
	}
	assert_null(interval_log_after(log, model->tasks.all.items[0], 0));
	assert_ok(interval_log_error(log));
	interval_log_destroy(log);
	model_destroy(model);
}

TEST(an_interval_that_overlaps_the_one_before_keeps_its_rest)
{
	struct model *model = model_with_tasks();
	struct interval_log *log = interval_log_create(model);
	struct task *task = model->tasks.all.items[1];
	const struct segment first = {0, 50}, skewed[] = {{30, 40}, {40, 70}, {70, 90}};
	struct interval interval = {.task = task, .task_index = 1, .end_ns = 50};

	interval_log_add(log, &interval, &(struct sleep_context){0}, &first, 1);
	interval.start_ns = 30;
	interval.end_ns = 90;
	interval_log_add(log, &interval, &(struct sleep_context){0}, skewed, COUNT_OF(skewed));

	const struct logged_interval *found = interval_log_after(log, task, 50);

	assert_non_null(found);
	assert_int_equal(found->interval.start_ns, 50);
	assert_int_equal(found->interval.end_ns, 90);
	assert_int_equal(found->segment_count, 2);
	assert_int_equal(found->segments[0].end_ns, 70);
	interval_log_destroy(log);
	model_destroy(model);
}

// Of each five slots, the last comes first, and the rest backwards but for the first two.
TEST(late_intervals_fill_holes_and_cover_nothing_twice)
{
	static const int64_t order[] = {4, 3, 2, 0, 1};
	struct model *model = model_with_tasks();
	struct interval_log *log = interval_log_create(model);

	for (size_t index = 1; index <= 2; index++) {
		const struct task *task = model->tasks.all.items[index];
		int64_t slot = 0;

		for (int64_t i = 0; i < INTERVALS; i++)
			add_entry(log, entry_of(model, index, i - i % 5 + order[i % 5]));
		add_entry(log, entry_of(model, index, INTERVALS - 1));
		INTERVAL_LOG_EACH(each, log, task, 0, INT64_MAX)
			assert_entry(each, entry_of(model, index, slot++));
		assert_int_equal(slot, INTERVALS);
		for (; slot; slot--)
			assert_entry(interval_log_before(log, task, slot * SLOT_NS),
				     entry_of(model, index, slot - 1));
		assert_null(interval_log_before(log, task, 0));
	}
	interval_log_destroy(log);
	model_destroy(model);
}

TEST(only_a_long_log_needs_its_file)
{
	struct model *model = model_with_tasks();

	setenv("TMPDIR", "/dev/null/none", 1);

	struct interval_log *brief = filled_log(model, 50), *log = filled_log(model, INTERVALS);

	assert_entry(interval_log_before(brief, model->tasks.all.items[1], 1),
		     entry_of(model, 1, 0));
	assert_ok(interval_log_error(brief));
	assert_null(interval_log_before(log, model->tasks.all.items[1], 1));
	assert_fails(interval_log_error(log), "temporary");
	unsetenv("TMPDIR");
	interval_log_destroy(brief);
	interval_log_destroy(log);
	model_destroy(model);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(intervals_are_found_by_task_and_time),
		cmocka_unit_test(an_interval_that_overlaps_the_one_before_keeps_its_rest),
		cmocka_unit_test(late_intervals_fill_holes_and_cover_nothing_twice),
		cmocka_unit_test(only_a_long_log_needs_its_file),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
