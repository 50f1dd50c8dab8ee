#include "readers/tracepoint/labels.h"
#include "support/test.h"
#include "trace/leave.h"

TEST(tables_are_found_with_their_guards_and_masks)
{
	CLEANUP(arena_deinit) struct arena arena = {0};
	const struct label_table *intel = label_tables_parse(
		&arena,
		STR("\"%s\", (REC->isa == 1) ? __print_symbolic(REC->why & 0xffff, "
		    "{ 12, \"HLT\" }, { MACRO, \"lost\" }) : __print_symbolic(REC->why, "
		    "{ 0x040 + 14, \"PF excp\" }, { (unsigned long)(1UL << 10), \"npf\" })"));

	assert_str(intel->guard_field, "isa");
	assert_int_equal(intel->guard_value, 1);
	assert_int_equal(intel->count, 1);
	assert_str(label_table_find(intel, 0x8000000c), "HLT");
	assert_null(intel->next->guard_field.data);
	assert_str(label_table_find(intel->next, 78), "PF excp");
	assert_str(label_table_find(intel->next, 1024), "npf");
	assert_null(label_table_find(intel->next, 12).data);
}

TEST(bare_states_follow_the_usual_bits)
{
	assert_int_equal(leave_from_integer(0), LEAVE_PREEMPTED);
	assert_int_equal(leave_from_integer(4096), LEAVE_PREEMPTED);
	assert_int_equal(leave_from_integer(130), LEAVE_BLOCKED);
	assert_int_equal(leave_from_integer(1026), LEAVE_ASLEEP);
	assert_int_equal(leave_from_integer(128), LEAVE_ASLEEP);
}

TEST(state_letters_mean_the_same_in_every_kernel)
{
	assert_int_equal(leave_from_text(STR("R+")), LEAVE_PREEMPTED);
	assert_int_equal(leave_from_text(STR("D|K")), LEAVE_BLOCKED);
	assert_int_equal(leave_from_text(STR("D|N")), LEAVE_ASLEEP);
	assert_int_equal(leave_from_text(STR("I")), LEAVE_ASLEEP);
	assert_int_equal(leave_from_text(STR("x")), LEAVE_DEAD);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(tables_are_found_with_their_guards_and_masks),
		cmocka_unit_test(bare_states_follow_the_usual_bits),
		cmocka_unit_test(state_letters_mean_the_same_in_every_kernel),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
