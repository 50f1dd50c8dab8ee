#include "support/test.h"
#include "trace/sorter.h"

enum { MOST_CHUNKS = 40, MOST_EVENTS = 50, SLACK_NS = 30 };

struct chunk {
	struct event events[MOST_EVENTS];
	size_t count;
	int decodes, finishes;
};

// Its chunks come nearly in order of their first events.
struct source {
	struct sorter sorter;
	struct chunk chunks[MOST_CHUNKS];
	size_t count, split;
};

static int64_t earliest_start(size_t index)
{
	return (int64_t)index * 10;
}

static struct error *split(void *self)
{
	struct source *source = self;
	struct chunk *chunk = &source->chunks[source->split];

	sorter_add_chunk(&source->sorter,
			 (struct waiting_chunk){chunk->events[0].time_ns, source->split++, chunk});
	source->sorter.settled_ns =
		source->split < source->count ? earliest_start(source->split) - 1 : MERGE_ENDED;
	return NULL;
}

static struct error *decode(UNUSED void *self, void *which, struct run *run)
{
	struct chunk *chunk = which;

	chunk->decodes++;
	*run = (struct run){chunk->events, chunk->events + chunk->count};
	return NULL;
}

static int64_t finish(UNUSED void *self, void *chunk)
{
	((struct chunk *)chunk)->finishes++;
	return MERGE_ENDED;
}

// An event's tid is its place in the file.
static void make_chunks(struct source *source, uint64_t *seed, event_list *all)
{
	static const struct event_type type;

	source->count = 1 + random_below(seed, MOST_CHUNKS);
	for (size_t i = 0; i < source->count; i++) {
		struct chunk *chunk = &source->chunks[i];
		int64_t time_ns = earliest_start(i) + (int64_t)random_below(seed, SLACK_NS);

		chunk->count = 1 + random_below(seed, MOST_EVENTS);
		for (size_t k = 0; k < chunk->count; k++) {
			chunk->events[k] = (struct event){
				.time_ns = time_ns, .type = &type, .tid = (int32_t)all->count};
			ARRAY_PUSH(*all, chunk->events[k]);
			time_ns += (int64_t)random_below(seed, 5);
		}
	}
}

static void assert_stably_sorted(const event_list *events, size_t count)
{
	assert_int_equal(events->count, count);
	assert_true(events->items || !count);
	for (size_t i = 1; events->items && i < count; i++) {
		const struct event *ev = &events->items[i];

		assert_true(ev[-1].time_ns < ev->time_ns ||
			    (ev[-1].time_ns == ev->time_ns && ev[-1].tid < ev->tid));
	}
}

TEST(overlapping_chunks_come_in_order_of_time_and_then_of_rank)
{
	static const struct sorter_ops ops = {split, decode, finish};

	for (uint64_t round = 0, seed = 1; round < 200; round++) {
		SCOPED_FREE struct source *source = NEW(struct source);
		event_list all = {0}, merged = {0};

		make_chunks(source, &seed, &all);
		sorter_init(&source->sorter, &ops, source, 0);
		while (!sorter_is_done(&source->sorter)) {
			size_t room = 1 + random_below(&seed, 100), count;

			ARRAY_RESERVE(merged, merged.count + room);
			assert_ok(sorter_fill(&source->sorter, merged.items + merged.count, room,
					      &count));
			assert_in_range(count, 0, room);
			assert_false(source->sorter.is_irregular);
			merged.count += count;
		}
		assert_stably_sorted(&merged, all.count);
		for (size_t i = 0; i < source->count; i++) {
			assert_int_equal(source->chunks[i].decodes, 1);
			assert_int_equal(source->chunks[i].finishes, 1);
		}
		sorter_deinit(&source->sorter, NULL);
		free(all.items);
		free(merged.items);
	}
}

TEST(sorting_keeps_equal_times_in_their_order)
{
	for (uint64_t round = 0, seed = 2; round < 200; round++) {
		SCOPED_FREE struct source *source = NEW(struct source);
		event_list all = {0}, spare = {0};

		make_chunks(source, &seed, &all);

		size_t count = all.count;

		events_sort(&all, &spare);
		assert_stably_sorted(&all, count);
		free(all.items);
		free(spare.items);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(overlapping_chunks_come_in_order_of_time_and_then_of_rank),
		cmocka_unit_test(sorting_keeps_equal_times_in_their_order),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
