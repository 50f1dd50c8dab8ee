// The state log gives back each interval that a picture shows, at its place among all intervals.
#include "facts/pictures/state_log.h"
#include "support/test.h"

// More than one block of the spool.
enum { INTERVALS = 30000, BATCH = 500 };

// Of any size up to 2 to that power, so that some of each field fit a record and some do not.
static int64_t any_number(uint64_t *seed, unsigned bits)
{
	return (int64_t)random_below(seed, UINT64_C(1) << random_below(seed, bits + 1));
}

static struct interval *make_intervals(void)
{
	struct interval *all = xcalloc(INTERVALS, sizeof(*all));
	int64_t now_ns = INT64_C(1) << 40;
	uint64_t seed = 1;

	for (size_t i = 0; i < INTERVALS; i++) {
		now_ns += any_number(&seed, 34);
		all[i].end_ns = now_ns - (i % 7 ? 0 : any_number(&seed, 34));
		all[i].start_ns = all[i].end_ns - any_number(&seed, 36);
		all[i].task_index = (uint32_t)any_number(&seed, 22);
		all[i].cpu = (int32_t)any_number(&seed, 12) - 1;
		all[i].state = random_below(&seed, TASK_STATE_COUNT);
		all[i].open = !random_below(&seed, 10);
		all[i].switched_in = true;
		all[i].switched_out = !all[i].open;
	}
	return all;
}

static void check_duration(const struct filter *filter, const struct interval *interval,
			   const struct duration *found, size_t count)
{
	bool is_run = interval->state == TASK_RUNNING;

	assert_int_equal(count, interval->state != TASK_UNKNOWN && (is_run || !interval->open) &&
					interval->end_ns >= filter->from_ns &&
					interval->start_ns <= filter->to_ns);
	if (!count)
		return;
	assert_int_equal(found->start_ns, interval->start_ns);
	assert_int_equal(found->end_ns, interval->end_ns);
	assert_int_equal(found->ns, interval->end_ns - interval->start_ns);
	assert_int_equal(found->task_index, interval->task_index);
	assert_int_equal(found->cpu, interval->cpu);
	assert_int_equal(found->kind, interval->open                    ? DURATION_CUT_RUN
				      : is_run                          ? DURATION_RUN
				      : interval->state == TASK_WAITING ? DURATION_WAIT
									: DURATION_SLEEP);
}

TEST(intervals_come_back_at_their_places_as_often_as_they_are_read)
{
	SCOPED_FREE struct interval *all = make_intervals();
	const struct filter filter = {.from_ns = all[2000].end_ns, .to_ns = all[28000].end_ns};
	CLEANUP(state_log_deinit) struct state_log log = {&filter};

	for (size_t i = 0; i < INTERVALS; i += BATCH)
		state_log_add(&log, &(struct interval_batch){all + i, all + i + BATCH});
	for (int reading = 0; reading < 2; reading++) {
		struct state_reader reader = {&log};

		assert_ok(state_reader_start(&reader));
		for (size_t i = 0; i < INTERVALS; i++) {
			struct duration found[2], *next = found;

			while (reader.place <= i)
				assert_ok(state_reader_read(&reader, i + 1, &next, found + 2));
			check_duration(&filter, &all[i], found, (size_t)(next - found));
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(intervals_come_back_at_their_places_as_often_as_they_are_read),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
