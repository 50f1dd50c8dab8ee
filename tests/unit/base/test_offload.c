#include <stdatomic.h>

#include "base/offload.h"
#include "base/threads.h"
#include "support/test.h"

enum { RECORDS = 1000000 };

struct counter {
	uint64_t next;
	bool is_in_order;
	struct offload *leaving; // whose helper leaves during the first job
};

static void count(void *self, const struct offload_job *job)
{
	struct counter *counter = self;

	for (const uint64_t *record = job->first; record != job->end; record++)
		counter->is_in_order &= *record == counter->next++;
	offload_leave(TAKE(counter->leaving));
}

struct helper {
	struct offload *offload;
	atomic_bool is_done;
	size_t most_jobs;
};

// It may leave early, and jobs are then still waiting.
static void help(void *context)
{
	struct helper *helper = context;

	offload_join(helper->offload);
	for (size_t jobs = 0; !helper->is_done && jobs < helper->most_jobs;)
		jobs += offload_help(helper->offload);
	offload_leave(helper->offload);
}

TEST(each_stream_is_processed_whole_and_in_order_whoever_helps)
{
	static const size_t most_jobs[] = {0, 1, 100, SIZE_MAX};

	threads_set_limit(2);
	for (size_t i = 0; i < COUNT_OF(most_jobs); i++) {
		struct helper helper = {offload_create(), false, most_jobs[i]};
		struct counter often = {0, true}, seldom = {0, true};
		struct offload_stream *a = offload_stream_create(helper.offload, count, &often);
		struct offload_stream *b = offload_stream_create(helper.offload, count, &seldom);
		struct thread thread;

		assert_true(thread_start(&thread, help, &helper));
		for (uint64_t n = 0; n < RECORDS; n++) {
			*(uint64_t *)offload_add(a, sizeof(n)) = n;
			if (n % 10 == 0)
				*(uint64_t *)offload_add(b, sizeof(n)) = n / 10;
		}
		offload_stream_finish(a);
		offload_stream_finish(b);
		assert_true(often.is_in_order && seldom.is_in_order);
		assert_int_equal(often.next, RECORDS);
		assert_int_equal(seldom.next, RECORDS / 10);
		helper.is_done = true;
		thread_join(&thread);
		offload_stream_destroy(a);
		offload_stream_destroy(b);
		offload_destroy(helper.offload);
	}
}

TEST(jobs_stay_in_order_if_the_helper_leaves_while_the_queue_is_full)
{
	struct offload *offload = offload_create();
	struct counter counter = {0, true, offload};
	struct offload_stream *stream = offload_stream_create(offload, count, &counter);

	offload_join(offload);
	for (uint64_t n = 0; n < RECORDS; n++)
		*(uint64_t *)offload_add(stream, sizeof(n)) = n;
	offload_stream_finish(stream);
	assert_true(counter.is_in_order);
	assert_int_equal(counter.next, RECORDS);
	offload_stream_destroy(stream);
	offload_destroy(offload);
}

// A record tells how many words its annex has, and each of those is that number.
static void check_annex(void *self, const struct offload_job *job)
{
	struct counter *counter = self;
	const uint64_t *annex = job->annex;

	for (const uint64_t *record = job->first; record != job->end; record++, counter->next++)
		for (uint64_t i = 0; i < *record; i++)
			counter->is_in_order &= *annex++ == *record;
}

TEST(an_annex_of_any_size_stays_with_its_record)
{
	enum { COUNT = 3000 };
	struct counter counter = {0, true};
	struct offload_stream *stream = offload_stream_create(NULL, check_annex, &counter);

	for (uint64_t n = 0; n < COUNT; n++) {
		uint64_t *record = offload_add(stream, sizeof(n));
		uint64_t words = n % 1000 ? n % 97 : 50000;
		uint64_t *annex = offload_annex(stream, words * sizeof(n));

		*record = words;
		for (uint64_t i = 0; i < words; i++)
			annex[i] = words;
	}
	offload_stream_finish(stream);
	assert_true(counter.is_in_order);
	assert_int_equal(counter.next, COUNT);
	offload_stream_destroy(stream);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_stream_is_processed_whole_and_in_order_whoever_helps),
		cmocka_unit_test(jobs_stay_in_order_if_the_helper_leaves_while_the_queue_is_full),
		cmocka_unit_test(an_annex_of_any_size_stays_with_its_record),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
