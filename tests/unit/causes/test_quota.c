#include "causes/common/quota.h"
#include "support/test.h"

enum { CROWD = 10000 };

static const int64_t PERIOD_NS = 100 * NS_PER_MS;

// Unfair stops on a busy CPU. With a timer, a stop has it if it ends soon after an expiry.
static bool is_throttled(uint64_t *seed, size_t stops, bool on_grid, bool has_timer,
			 size_t suspects)
{
	CLEANUP(quota_deinit) struct quota_group group = {0};
	int64_t at_ns = 0;

	for (size_t i = 0; i < stops; i++) {
		at_ns += on_grid ? PERIOD_NS
				 : 20 * NS_PER_MS + (int64_t)random_below(seed, 5 * PERIOD_NS);

		struct stop stop = {STOP_UNFAIR, at_ns - 10 * NS_PER_MS, at_ns, at_ns};

		if (has_timer && at_ns % PERIOD_NS <= quota_slack_ns(PERIOD_NS)) {
			stop.timer = 1;
			stop.timer_ns = at_ns - at_ns % PERIOD_NS;
			stop.timer_interval_ns = PERIOD_NS;
		}
		quota_add_stop(&group, stop);
	}
	assert_true(quota_is_suspect(&group));
	quota_judge(&group, suspects);
	return group.is_throttled;
}

static size_t count_by_chance(bool has_timer, size_t suspects)
{
	uint64_t seed = 1;
	size_t count = 0;

	for (size_t i = 0; i < CROWD; i++)
		count += is_throttled(&seed, 5 + i % 20, false, has_timer, suspects);
	return count;
}

TEST(no_group_of_a_crowd_is_throttled_by_chance)
{
	for (int has_timer = 0; has_timer < 2; has_timer++) {
		assert_true(count_by_chance(has_timer, 1) > 0);
		assert_int_equal(count_by_chance(has_timer, CROWD), 0);
	}
}

TEST(a_quota_takes_more_stops_in_a_crowd)
{
	uint64_t seed = 1;

	assert_true(is_throttled(&seed, 5, true, false, 15));
	assert_false(is_throttled(&seed, 5, true, false, 16));
	assert_true(is_throttled(&seed, 20, true, false, CROWD));
	assert_true(is_throttled(&seed, 20, true, true, CROWD));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_group_of_a_crowd_is_throttled_by_chance),
		cmocka_unit_test(a_quota_takes_more_stops_in_a_crowd),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
