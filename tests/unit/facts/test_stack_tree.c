// The tree gives back the stacks that it was given, each once and with its sum.
#include "base/intern.h"
#include "facts/samples/stack_tree.h"
#include "support/test.h"

static struct str bytes_of(const frame_list *frames)
{
	return (struct str){(const char *)frames->items, frames->count * sizeof(*frames->items)};
}

// Few different frames make stacks that share, split and end within one another.
static void check_tree(size_t count, uint64_t different_frames, uint64_t seed)
{
	CLEANUP(stack_tree_deinit) struct stack_tree tree = {0};
	CLEANUP(intern_deinit) struct intern known = {0};
	ARRAY(int64_t) periods = {0};
	frame_list frames = {0};

	for (size_t i = 0; i < count; i++) {
		frames.count = 0;
		for (size_t depth = 1 + random_below(&seed, 12); depth--;)
			ARRAY_PUSH(frames, (uint32_t)random_below(&seed, different_frames));
		stack_tree_add(&tree, &frames, (struct sample_sum){1, (int64_t)i});
		ARRAY_AT(periods, intern_id(&known, bytes_of(&frames))) += (int64_t)i;
		if (i == count / 2)
			stack_tree_settle(&tree);
	}
	stack_tree_settle(&tree);
	assert_int_equal(tree.stacks.count, known.texts.count);
	for (uint32_t i = 0; i < tree.stacks.count; i++) {
		stack_tree_prefetch_after(&tree, &tree.stacks.items[i]);
		stack_tree_path(&tree, tree.stacks.items[i].leaf, &frames);
		assert_true(str_equal(bytes_of(&frames), intern_text(&known, i)));
		assert_int_equal(tree.stacks.items[i].sum.period, ARRAY_AT(periods, i));
	}
	free(periods.items);
	free(frames.items);
}

TEST(small_trees_keep_their_stacks_in_order_of_first_sight)
{
	for (size_t count = 0; count < 3 * QUEUED_STACKS; count++)
		check_tree(count, 2, count);
}

TEST(so_does_one_that_is_fetched_ahead)
{
	check_tree(80000, 5, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(small_trees_keep_their_stacks_in_order_of_first_sight),
		cmocka_unit_test(so_does_one_that_is_fetched_ahead),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
