#include "base/limits.h"
#include "model/exit_reasons.h"
#include "model/pair_names.h"
#include "model/pending.h"
#include "model/sequence.h"
#include "model/syscall_names.h"
#include "support/test.h"

static struct str call(const char *arch, int64_t number)
{
	return syscall_name(syscall_table_find(str_from(arch)), number);
}

TEST(each_architecture_numbers_its_syscalls_in_its_own_way)
{
	assert_str(call("x86_64", 17), "pread64");
	assert_str(call("i686", 180), "pread64");
	assert_str(call("armv7l", 336), "ppoll");
	assert_str(call("armv7l", 0xf0002), "cacheflush");
	assert_str(call("aarch64", 67), "pread64");
	assert_str(call("aarch64", 79), "newfstatat");
	assert_str(call("i386", 435), "clone3");
	assert_null(call("x86_64", 400).data);
	assert_null(call("x86_64", -1).data);
	assert_null(call("x86_64", INT64_MAX).data);
	assert_null(call("sparc64", 3).data);
}

TEST(exit_reasons_go_from_code_to_name_and_back)
{
	assert_str(exit_reason_name(EXIT_ISA_UNKNOWN, 62), "PML_FULL");
	assert_str(exit_reason_name(EXIT_ISA_UNKNOWN, 1024), "npf");
	assert_str(exit_reason_name(EXIT_ISA_AMD, 78), "PF excp");
	assert_str(exit_reason_name(EXIT_ISA_ARM_CLASS, 0x24), "DABT_LOW");
	assert_int_equal(exit_reason_code(STR("INVALID_STATE FAILED_VMENTRY")), 0x80000021);
	assert_int_equal(exit_reason_code(STR("PENDING_INTERRUPT")), 7);
	assert_true(exit_reason_code(STR("no such")) == UNKNOWN);
	for (enum exit_isa isa = EXIT_ISA_INTEL; isa <= EXIT_ISA_ARM_CLASS; isa++)
		for (int64_t code = 0; code < 2000; code++)
			if (exit_reason_name(isa, code).data)
				assert_int_equal(exit_reason_code(exit_reason_name(isa, code)),
						 code);
}

TEST(the_first_marker_in_a_name_gives_its_side)
{
	struct str head, tail;

	assert_int_equal(pair_side_of(STR("a_enter_exit_group"), &head, &tail), SIDE_START);
	assert_str(head, "a");
	assert_str(tail, "_exit_group");
	assert_int_equal(pair_side_of(STR("ust:func_exit"), &head, &tail), SIDE_END);
	assert_int_equal(pair_side_of(STR("a_exited"), &head, &tail), SIDE_NONE);
	assert_int_equal(pair_side_of(STR("a_end_io"), &head, &tail), SIDE_NONE);
}

// The rule as docs/commands/latency.md words it, slot by slot. A time of 0 is an empty slot.
struct slots {
	int64_t times[8], ready[8];
};

static bool slots_feed(struct slots *slots, size_t length, size_t event, int64_t time, int64_t *run)
{
	size_t last = length - 1;

	if (event == last) {
		memcpy(run, slots->ready, sizeof(slots->ready));
		run[last] = time;
		slots->ready[0] = 0;
		return run[0] != 0;
	}
	if (!slots->times[event + 1] && (!event || slots->times[event - 1]))
		slots->times[event] = time;
	if (slots->times[last - 1]) {
		memcpy(slots->ready, slots->times, sizeof(slots->times));
		memset(slots->times, 0, sizeof(slots->times));
	}
	return false;
}

TEST(a_sequence_finds_the_same_runs_as_the_rule_of_slots)
{
	uint64_t seed = 1;

	for (size_t length = 2; length <= 6; length++) {
		SCOPED_FREE struct sequence *sequence =
			xcalloc(1, sequence_size(length, sizeof(int64_t)));
		struct slots slots = {0};
		int runs = 0;

		sequence_init(sequence, length, sizeof(int64_t));
		for (int64_t time = 1; time < 5000; time++) {
			size_t event = random_below(&seed, length);
			int64_t run[8];
			bool completes = slots_feed(&slots, length, event, time, run);

			assert_int_equal(sequence_feed(sequence, 1U << event, &time) ==
						 SEQUENCE_COMPLETE,
					 completes);
			if (completes)
				assert_memory_equal(sequence_marks(sequence), run,
						    length * sizeof(*run));
			runs += completes;
		}
		assert_true(runs > 100);
	}
}

static void expect_next(void *next, void *record)
{
	assert_int_equal(*(uint64_t *)record, (*(uint64_t *)next)++);
}

TEST(starts_that_never_end_are_given_up_oldest_first)
{
	enum { RECORD_BYTES = 1 << 16, ADDED = 1000 };
	CLEANUP(pending_deinit) struct pending pending;
	uint64_t next = 0;

	pending_init(&pending, RECORD_BYTES, expect_next, &next);
	for (uint64_t key = 0; key < ADDED; key++) {
		*(uint64_t *)pending_add(&pending, key) = key;
		pending_add(&pending, ADDED);
		pending_remove(&pending, ADDED);
	}
	assert_in_range(ADDED - next, 1, LIMIT_IN_FLIGHT_BYTES / RECORD_BYTES);
	assert_null(pending_find(&pending, next - 1));
	assert_non_null(pending_find(&pending, next));
	pending_give_up_all(&pending);
	assert_int_equal(next, ADDED);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_architecture_numbers_its_syscalls_in_its_own_way),
		cmocka_unit_test(exit_reasons_go_from_code_to_name_and_back),
		cmocka_unit_test(the_first_marker_in_a_name_gives_its_side),
		cmocka_unit_test(a_sequence_finds_the_same_runs_as_the_rule_of_slots),
		cmocka_unit_test(starts_that_never_end_are_given_up_oldest_first),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
