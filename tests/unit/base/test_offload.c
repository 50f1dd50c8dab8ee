#include <stdatomic.h>

#include "base/offload.h"
#include "base/threads.h"
#include "support/test.h"

enum { RECORDS = 1000000 };

struct counter {
	uint64_t next;
	bool is_in_order;
};

static void count(void *self, const void *first, const void *end)
{
	struct counter *counter = self;

	for (const uint64_t *record = first; record != end; record++)
		counter->is_in_order &= *record == counter->next++;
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
		offload_finish(helper.offload);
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

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_stream_is_processed_whole_and_in_order_whoever_helps),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
