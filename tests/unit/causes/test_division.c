// Property tests of the resolver's arithmetic, against arrays with a cell for each nanosecond.
#include "causes/common/division.h"
#include "facts/history.h"
#include "support/test.h"

enum { LENGTH = 200, FREE = 255 };

static int64_t random_time(uint64_t *seed, int64_t origin_ns)
{
	return origin_ns + (int64_t)random_below(seed, LENGTH + 40) - 20;
}

// A cause's claims start in order. They may overlap, leave gaps, be empty or lie outside.
static void claim_at_random(uint64_t *seed, struct division *division, uint8_t cause,
			    uint8_t *cells)
{
	int64_t origin_ns = division->start_ns, at_ns = random_time(seed, origin_ns) - LENGTH / 2;

	for (uint64_t left = random_below(seed, 8); left; left--) {
		struct segment claim = {.start_ns = at_ns += (int64_t)random_below(seed, 40),
					.cause = cause};

		claim.end_ns = at_ns + (int64_t)random_below(seed, 50) - 5;
		division_claim(division, claim);
		for (int64_t i = MAX(claim.start_ns - origin_ns, 0);
		     i < MIN(claim.end_ns - origin_ns, LENGTH); i++)
			cells[i] = cells[i] == FREE ? cause : cells[i];
	}
	division_settle(division);
}

TEST(segments_tile_the_interval_and_the_first_claim_wins)
{
	struct division division = {0};

	for (uint64_t round = 0; round < 5000; round++) {
		uint64_t seed = round;
		int64_t origin_ns = (int64_t)random_below(&seed, 2000) - 1000, at_ns = origin_ns;
		uint8_t cells[LENGTH], last = (uint8_t)random_below(&seed, 7);
		int64_t unclaimed_ns = 0;

		memset(cells, FREE, sizeof(cells));
		division_begin(&division, origin_ns, origin_ns + LENGTH);
		for (uint8_t cause = 0; cause < last; cause++)
			claim_at_random(&seed, &division, cause, cells);
		for (size_t i = 0; i < LENGTH; i++)
			unclaimed_ns += cells[i] == FREE;
		assert_int_equal(division.unclaimed_ns, unclaimed_ns);
		division_claim(&division, (struct segment){INT64_MIN, INT64_MAX, .cause = last});
		division_settle(&division);
		ARRAY_EACH(segment, division.segments) {
			assert_int_equal(segment->start_ns, at_ns);
			assert_true(segment->end_ns > at_ns);
			for (; at_ns < segment->end_ns; at_ns++) {
				uint8_t cell = cells[at_ns - origin_ns];

				assert_int_equal(segment->cause, cell == FREE ? last : cell);
			}
		}
		assert_int_equal(at_ns, origin_ns + LENGTH);
		assert_int_equal(division.unclaimed_ns, 0);
	}
	division_deinit(&division);
}

enum { HISTORY_LENGTH = 6000, HOLDERS = 5 };

// Adds up each holder's time, after checking that the turns tile the range.
static void read_totals(struct history *history, int64_t from_ns, int64_t to_ns,
			enum history_detail detail, int64_t totals[HOLDERS])
{
	turn_list turns = {0};

	history_read(history, from_ns, to_ns, detail, 0, &turns);
	ARRAY_EACH(turn, turns) {
		assert_int_equal(turn->start_ns, from_ns);
		assert_true(turn->end_ns > from_ns);
		if (turn->holder < HOLDERS)
			totals[turn->holder] += turn->end_ns - from_ns;
		from_ns = turn->end_ns;
	}
	assert_int_equal(from_ns, to_ns);
	free(turns.items);
}

TEST(a_history_never_gives_a_holder_more_than_it_had)
{
	for (uint64_t round = 0; round < 200; round++) {
		uint64_t seed = round;
		int64_t origin_ns = -(int64_t)random_below(&seed, HISTORY_LENGTH);
		struct history history = history_from(origin_ns);
		uint8_t cells[HISTORY_LENGTH];

		for (size_t at = 0; at < HISTORY_LENGTH;) {
			size_t length = 1 + random_below(&seed, MIN(8, HISTORY_LENGTH - at));
			uint8_t holder = (uint8_t)random_below(&seed, HOLDERS);

			memset(cells + at, holder, length);
			at += length;
			history_append(&history, origin_ns + (int64_t)at, holder, 0);
		}

		int64_t from = (int64_t)random_below(&seed, HISTORY_LENGTH / 2);
		int64_t to = HISTORY_LENGTH - (int64_t)random_below(&seed, HISTORY_LENGTH / 2);
		int64_t truth[HOLDERS] = {0}, exact[HOLDERS] = {0}, coarse[HOLDERS] = {0};

		for (int64_t at = from; at < to; at++)
			truth[cells[at]]++;
		read_totals(&history, origin_ns + from, origin_ns + to,
			    round % 2 ? READ_COARSE : READ_CONDENSED, coarse);
		if (round % 2 == 0)
			assert_memory_equal(coarse, truth, sizeof(truth));
		ARRAY_EACH(block, history.blocks)
			if (block->start_ns >= origin_ns + from &&
			    history_block_end_ns(block) <= origin_ns + to)
				history_condense(block);
		read_totals(&history, origin_ns + from, origin_ns + to, READ_EXACT, exact);
		assert_memory_equal(exact, truth, sizeof(truth));
		assert_int_equal(coarse[0], truth[0]);
		for (size_t holder = 1; holder < HOLDERS; holder++)
			assert_true(coarse[holder] <= truth[holder]);
		history_deinit(&history);
	}
}

TEST(a_coarse_read_of_a_long_queue_has_few_turns_and_keeps_the_hog)
{
	enum { TURNS = 100 * HISTORY_BLOCK_ENTRIES, HOG = TURNS / 2 + 7 };
	struct history history = history_from(0);
	turn_list turns = {0};

	for (uint32_t holder = 1; holder <= TURNS; holder++)
		history_append(&history, history.end_ns + (holder == HOG ? 500 : 10) * NS_PER_MS,
			       holder, 0);
	history_read(&history, 0, history.end_ns, READ_COARSE, 0, &turns);
	assert_int_equal(turns.count, 3);
	assert_int_equal(turns.items[1].holder, HOG);
	assert_int_equal(turns.items[1].end_ns - turns.items[1].start_ns, 500 * NS_PER_MS);
	assert_int_equal(turns.items[2].end_ns, history.end_ns);
	free(turns.items);
	history_deinit(&history);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(segments_tile_the_interval_and_the_first_claim_wins),
		cmocka_unit_test(a_history_never_gives_a_holder_more_than_it_had),
		cmocka_unit_test(a_coarse_read_of_a_long_queue_has_few_turns_and_keeps_the_hog),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
