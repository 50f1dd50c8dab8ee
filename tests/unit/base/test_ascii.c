#include <inttypes.h>
#include <stdio.h>

#include "base/ascii.h"
#include "support/test.h"

static void check_number(uint64_t value)
{
	char ours[ASCII_UINT_BYTES], expected[ASCII_UINT_BYTES + 1];

	snprintf(expected, sizeof(expected), "%" PRIu64, value);
	assert_str((struct str){ours, (size_t)(ascii_put_uint(ours, value) - ours)}, expected);
}

TEST(numbers_are_written_as_printf_writes_them)
{
	uint64_t seed = 1;

	for (uint64_t value = 0; value < 20000; value++)
		check_number(value * 10001);
	for (uint64_t power = 1, digits = 1; digits <= 20; digits++, power *= 10) {
		check_number(power - 1);
		check_number(power);
		for (int i = 0; i < 200; i++)
			check_number(random_below(&seed, power));
	}
	check_number(UINT64_MAX);
}

TEST(one_odd_byte_is_found_wherever_it_is)
{
	for (size_t length = 1; length <= 25; length++) {
		SCOPED_FREE char *text = xrealloc(NULL, length, 1); // exact, for the sanitizer

		for (size_t at = 0; at < length; at++)
			for (int byte = 0; byte < 256; byte++) {
				memset(text, at % 2 ? ' ' : '~', length);
				text[at] = (char)byte;
				assert_int_equal(ascii_is_plain((struct str){text, length}, "<\""),
						 byte >= ' ' && byte <= '~' && byte != '<' &&
							 byte != '"');
			}
	}
}

TEST(text_of_any_length_is_copied_exactly)
{
	for (size_t length = 0; length <= 26; length++) {
		struct str text = str_head(STR("abcdefghijklmnopqrstuvwxyz"), length);
		char copy[32] = {0};

		assert_ptr_equal(ascii_put(copy, text), copy + length);
		assert_true(str_equal(str_from(copy), text));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_are_written_as_printf_writes_them),
		cmocka_unit_test(one_odd_byte_is_found_wherever_it_is),
		cmocka_unit_test(text_of_any_length_is_copied_exactly),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
