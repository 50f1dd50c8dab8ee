#include "base/histogram.h"
#include "base/intern.h"
#include "base/key_sort.h"
#include "base/map.h"
#include "base/number.h"
#include "support/test.h"
#include "trace/merge.h"

TEST(map_agrees_with_an_array_through_puts_and_removals)
{
	enum { KEYS = 300 };
	CLEANUP(map_deinit) struct map map = {0};
	char values[KEYS];
	bool present[KEYS] = {0};
	uint64_t seed = 1;

	for (int step = 0; step < 50000; step++) {
		uint64_t key = random_below(&seed, KEYS);
		void *expected = present[key] ? &values[key] : NULL;

		assert_ptr_equal(map_get(&map, key << 40), expected);
		if ((present[key] = random_below(&seed, 2)))
			map_put(&map, key << 40, &values[key]);
		else
			assert_ptr_equal(map_remove(&map, key << 40), expected);
		if (step % 10000 == 0) {
			map_clear(&map);
			memset(present, 0, sizeof(present));
		}
	}
}

TEST(interned_ids_are_dense_and_stable)
{
	CLEANUP(intern_deinit) struct intern set = {0};
	uint32_t id;

	for (uint32_t round = 0; round < 2; round++)
		for (uint32_t i = 0; i < 5000; i++)
			assert_int_equal(intern_id(&set, (struct str){(const char *)&i, sizeof(i)}),
					 i);
	assert_false(intern_find(&set, STR("other"), &id));
	assert_str(intern_copy(&set, STR("other")), "other");
}

static int compare_values(const void *a, const void *b)
{
	return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

TEST(percentiles_are_within_one_percent_and_merging_changes_none)
{
	for (uint64_t round = 0; round < 60; round++) {
		uint64_t seed = round;
		size_t count = 1 + random_below(&seed, round % 2 ? 200 : 3000);
		SCOPED_FREE int64_t *values = xcalloc(count, sizeof(*values));
		struct histogram whole = {0}, parts[2] = {{0}};

		for (size_t i = 0; i < count; i++) {
			values[i] = (int64_t)random_below(
				&seed, UINT64_C(2) << random_below(&seed, 63 - round));
			histogram_add(&whole, values[i]);
			histogram_add(&parts[random_below(&seed, 2)], values[i]);
		}
		histogram_merge(&parts[0], &parts[1]);
		sort_items(values, count, sizeof(*values), compare_values);
		for (unsigned per_mille = 10; per_mille <= 1000; per_mille += 10) {
			int64_t exact = values[(count * per_mille + 999) / 1000 - 1];
			int64_t found = histogram_percentile(&whole, per_mille);

			assert_true(llabs(found - exact) <= exact / 100);
			assert_int_equal(histogram_percentile(&parts[0], per_mille), found);
		}
		histogram_deinit(&whole);
		histogram_deinit(&parts[0]);
		histogram_deinit(&parts[1]);
	}
}

TEST(empty_histogram_has_no_percentile)
{
	assert_true(histogram_percentile(&(struct histogram){0}, 500) == UNKNOWN);
}

// Steps of every size, with many ties, now and then backwards, and up to the latest time.
static int64_t step_from(int64_t time_ns, uint64_t *seed)
{
	uint64_t kind = random_below(seed, 20);
	int64_t step = (int64_t)random_below(seed, kind > 2 ? 3 : UINT64_C(1) << (58 + kind * 2));

	return kind % 10 ? MIN(add_saturating(time_ns, step), MERGE_ENDED - 1)
			 : MAX(time_ns - step, 0);
}

static void check_merge(struct merge *merge, size_t streams, uint64_t *seed)
{
	enum { MOST_STREAMS = 70, EACH = 50 };
	int64_t times[MOST_STREAMS] = {0};
	int taken[MOST_STREAMS] = {0};

	merge_reset(merge, streams);
	for (size_t slot = 0; slot < streams; slot++)
		merge_enter(merge, slot, times[slot] = step_from(0, seed));
	merge_start(merge);
	for (size_t left = streams * EACH; left; left--) {
		size_t first = 0;

		for (size_t slot = 1; slot < streams; slot++)
			first = times[slot] < times[first] ? slot : first;
		assert_int_equal(merge_first(merge), first);
		assert_int_equal(merge_first_time(merge), times[first]);
		for (size_t slot = 0; slot < streams; slot++)
			assert_true(slot == first || merge_second_time(merge) <= times[slot]);
		times[first] = ++taken[first] < EACH ? step_from(times[first], seed) : MERGE_ENDED;
		merge_advance(merge, first, times[first]);
	}
	assert_true(merge_is_empty(merge));
}

TEST(merge_orders_by_time_and_then_by_slot)
{
	CLEANUP(merge_deinit) struct merge merge = {0};
	uint64_t seed = 2;

	for (size_t streams = 0; streams <= 70; streams++)
		check_merge(&merge, streams, &seed);
}

struct ranked {
	int64_t number;
	size_t place;
};

static int compare_falling(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;

	return COMPARE(b->number, a->number) ?: COMPARE(a->place, b->place);
}

TEST(a_sort_by_key_is_stable_and_agrees_with_qsort)
{
	enum { MOST = 300 };
	struct ranked items[MOST], expected[MOST];
	uint64_t seed = 3;

	for (size_t count = 0; count <= MOST; count++) {
		for (size_t i = 0; i < count; i++) {
			uint64_t bits = random_below(&seed, 2 + count) - count % 2;

			items[i] = expected[i] = (struct ranked){(int64_t)(bits << count % 64), i};
		}
		sort_items(expected, count, sizeof(*expected), compare_falling);
		SORT_BY_KEY(item, items, count, key_falling(item->number));
		for (size_t i = 0; i < count; i++)
			assert_int_equal(items[i].place, expected[i].place);
	}
}

static void count_bucket(void *count, const struct histogram_bucket *bucket UNUSED)
{
	++*(size_t *)count;
}

TEST(buckets_are_counted_as_they_are_visited)
{
	CLEANUP(histogram_deinit) struct histogram hist = {0};
	uint64_t seed = 4;

	for (int step = 0; step < 300; step++) {
		size_t visited = 0;

		histogram_each(&hist, count_bucket, &visited);
		assert_int_equal(histogram_bucket_count(&hist), visited);
		histogram_add(&hist, (int64_t)random_below(&seed, UINT64_C(1) << step % 63));
	}
}

TEST(an_arena_gives_whole_cache_lines_among_other_things)
{
	CLEANUP(arena_deinit) struct arena arena = {0};
	uint64_t seed = 1;

	for (int step = 0; step < 2000; step++) {
		size_t size = 1 + random_below(&seed, 300);
		char *lines = arena_alloc_lines(&arena, size), *other = arena_alloc(&arena, size);

		memset(other, 1, size);
		assert_int_equal((uintptr_t)lines % CACHE_LINE, 0);
		assert_null(memchr(lines, 1, size));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(map_agrees_with_an_array_through_puts_and_removals),
		cmocka_unit_test(interned_ids_are_dense_and_stable),
		cmocka_unit_test(percentiles_are_within_one_percent_and_merging_changes_none),
		cmocka_unit_test(an_arena_gives_whole_cache_lines_among_other_things),
		cmocka_unit_test(empty_histogram_has_no_percentile),
		cmocka_unit_test(buckets_are_counted_as_they_are_visited),
		cmocka_unit_test(a_sort_by_key_is_stable_and_agrees_with_qsort),
		cmocka_unit_test(merge_orders_by_time_and_then_by_slot),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
