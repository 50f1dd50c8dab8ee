#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/pipeline.h"
#include "support/test.h"

enum { SLOTS = 4, PAUSE_EVERY = 101, TURNS = 2000 };

struct counting {
	size_t next, values[SLOTS];
};

static bool count_on(void *self, size_t slot)
{
	struct counting *counting = self;

	counting->values[slot] = ++counting->next;
	return counting->next % PAUSE_EVERY;
}

static void negate(void *self, size_t slot, size_t thread)
{
	assert_in_range(thread, 0, PIPELINE_MOST_THREADS);

	size_t *value = &((struct counting *)self)->values[slot];

	*value = -*value;
}

static void take_in_order(size_t threads, const struct pipeline_stages *stages)
{
	struct counting counting = {0};
	struct pipeline pipeline;

	threads_set_limit(threads);
	pipeline_init(&pipeline, stages, &counting, false, NULL);
	for (size_t turn = 1; turn <= TURNS; turn++) {
		assert_int_equal(counting.values[pipeline_next(&pipeline)],
				 stages->refine ? -turn : turn);
		assert_in_range(pipeline.thread_count, 0, threads - 1);
		if (turn % PAUSE_EVERY == 0 || threads == 1)
			assert_int_equal(counting.next, turn);
	}
	assert_true(pipeline.thread_count || threads == 1);
	pipeline_stop(&pipeline);
}

static void slots_come_in_order_and_none_passes_a_pause(UNUSED void **state)
{
	static const size_t limits[] = {1, 2, 3, 16};

	for (size_t i = 0; i < COUNT_OF(limits); i++) {
		take_in_order(limits[i], &(struct pipeline_stages){SLOTS, 2, count_on});
		take_in_order(limits[i], &(struct pipeline_stages){SLOTS, 2, count_on, negate});
		take_in_order(limits[i], &(struct pipeline_stages){SLOTS, 2, count_on, negate,
								   .fills_apart = true});
	}
}

static void put(const char *root, const char *name, const char *text)
{
	SCOPED_FREE char *path = xformat("%s/%s", root, name);

	for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = 0;
		mkdir(path, 0700);
	}

	FILE *file = fopen(path, "w");

	assert_non_null(file);
	fputs(text, file);
	fclose(file);
}

static size_t quota_of(const char *root, const char *membership)
{
	SCOPED_FREE char *path = xformat("%s/membership", root);

	put(root, "membership", membership);
	return cgroup_quota_cpus(path, root);
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int type,
			UNUSED struct FTW *place)
{
	return remove(path);
}

static void the_least_quota_on_the_way_to_the_root_counts(UNUSED void **state)
{
	char root[] = "/tmp/coresift-cgroups-XXXXXX";

	assert_non_null(mkdtemp(root));
	put(root, "pod/cpu.max", "250000 100000\n");
	put(root, "pod/app/cpu.max", "max 100000\n");
	put(root, "pod/small/cpu.max", "5000 100000\n");
	put(root, "cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
	put(root, "cpu,cpuacct/old/cpu.cfs_quota_us", "200000\n");
	put(root, "cpu,cpuacct/old/cpu.cfs_period_us", "50000\n");
	assert_int_equal(quota_of(root, "0::/\n"), SIZE_MAX);
	assert_int_equal(quota_of(root, "0::/pod/app\n"), 3);
	assert_int_equal(quota_of(root, "0::/pod/small\n"), 1);
	assert_int_equal(quota_of(root, "5:cpuset:/pod\n4:cpu,cpuacct:/old\n0::/\n"), 4);
	assert_int_equal(quota_of(root, "4:cpu,cpuacct:/\n"), SIZE_MAX);
	put(root, "cpu.max", "200000 100000\n");
	assert_int_equal(quota_of(root, "0::/as/the/host/names/it\n"), 2);
	nftw(root, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(slots_come_in_order_and_none_passes_a_pause),
		cmocka_unit_test(the_least_quota_on_the_way_to_the_root_counts),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
