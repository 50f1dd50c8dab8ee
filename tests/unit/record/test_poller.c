#include <ftw.h>
#include <stdio.h>

#include "base/folder.h"
#include "base/input.h"
#include "base/output.h"
#include "record/poller.h"
#include "support/test.h"

// Fields 4 to 39 of a stat file, each holding its own number.
#define NUMBERED_FIELDS                                                                            \
	" 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32 33 34"  \
	" 35 36 37 38 39\n"
#define RECORDED " 4 14 15 16 17 20 22 39\n"
#define CPUS "devices/system/cpu/"

static void put(const char *root, const char *name, const char *text)
{
	SCOPED_FREE char *path = xformat("%s/%s", root, name);
	SCOPED_FREE char *folder = str_dup((struct str){path, (size_t)(strrchr(path, '/') - path)});
	SCOPED(output) struct output *output = NULL;

	assert_ok(folder_create(folder));
	assert_ok(output_create(path, &output));
	buffer_text(&output->buffer, text);
	assert_ok(output_commit(output));
}

// One folder stands for both /proc and /sys.
static int make_machine(void **state)
{
	char *root = *state = mkdtemp(xstrdup("/tmp/poller-XXXXXX"));

	put(root, "7/cmdline", "./game");
	put(root, "7/stat", "7 (game) R" NUMBERED_FIELDS);
	put(root, "7/task/7/stat", "7 (game) R" NUMBERED_FIELDS);
	put(root, "7/task/8/stat", "8 (a) b\nS 1) S" NUMBERED_FIELDS);
	put(root, "7/task/9/stat", "9 (cut) S 4 5");
	put(root, "20/task/20/stat", "20 (other) S" NUMBERED_FIELDS);
	put(root, CPUS "present", "0-1,2\n");
	return 0;
}

static int remove_entry(const char *path, const struct stat *status UNUSED, int type UNUSED,
			struct FTW *walk UNUSED)
{
	return remove(path);
}

static int remove_machine(void **state)
{
	SCOPED_FREE char *root = *state;

	return nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static char *record(const char *root, struct poller_options options, struct poller_totals *totals)
{
	SCOPED_FREE char *path = xformat("%s/trace", root);
	SCOPED(output) struct output *output = NULL;
	SCOPED(input) struct input *input = NULL;
	SCOPED_BUFFER struct buffer text = {0};

	options.proc_root = options.sys_root = root;
	assert_ok(output_create(path, &output));
	assert_ok(poller_run(&options, &output->buffer, totals));
	assert_ok(output_commit(output));
	assert_ok(input_open(path, &input));
	assert_ok(input_read_all(input, SIZE_MAX, &text));
	return str_dup(buffer_view(&text));
}

TEST(a_machine_without_cpufreq_gives_every_thread_and_no_frequency)
{
	struct poller_totals totals;
	SCOPED_FREE char *text = record(*state, (struct poller_options){.duration_ns = 1}, &totals);

	assert_non_null(strstr(text, "\nI CPUList 0 1 2\n"));
	assert_non_null(strstr(text, "\nF\nS "));
	assert_non_null(strstr(text, "\nS 8 (a) b_S 1)" RECORDED));
	assert_non_null(strstr(text, "\nS 20 (other)" RECORDED));
	assert_int_equal(totals.threads, 3);
	assert_false(totals.has_frequencies);
}

TEST(an_offline_cpu_is_negative_and_one_without_cpufreq_is_left_out)
{
	struct poller_totals totals;

	put(*state, CPUS "cpu0/cpufreq/scaling_cur_freq", "1401000\n");
	put(*state, CPUS "cpu1/online", "1\n");
	put(*state, CPUS "cpu2/online", "0\n");

	SCOPED_FREE char *text = record(
		*state,
		(struct poller_options){.process = 7, .duration_ns = 1, .hides_spaces = true},
		&totals);

	assert_non_null(strstr(text, "\nF 0 1401000 2 -1\n"));
	assert_non_null(strstr(text, "\nS 8 (a)_b_S_1)" RECORDED));
	assert_null(strstr(text, "other"));
	assert_true(totals.has_frequencies);
}

TEST(polling_ends_with_the_process_that_it_waits_for)
{
	struct poller_totals totals;

	free(record(*state, (struct poller_options){.until_exit_of = 99}, &totals));
	assert_int_equal(totals.samples, 1);
}

TEST(a_program_is_found_by_its_whole_first_word)
{
	pid_t pid = 0;

	assert_ok(poller_await_program(*state, "./game", 0, &pid));
	assert_int_equal(pid, 7);
	assert_fails(poller_await_program(*state, "game", 0, &pid), "no process");
}

#define ON_A_MACHINE(test) cmocka_unit_test_setup_teardown(test, make_machine, remove_machine)

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_A_MACHINE(a_machine_without_cpufreq_gives_every_thread_and_no_frequency),
		ON_A_MACHINE(an_offline_cpu_is_negative_and_one_without_cpufreq_is_left_out),
		ON_A_MACHINE(polling_ends_with_the_process_that_it_waits_for),
		ON_A_MACHINE(a_program_is_found_by_its_whole_first_word),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
