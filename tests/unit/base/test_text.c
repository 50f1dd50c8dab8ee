#include "base/escape.h"
#include "base/number.h"
#include "base/units.h"
#include "base/utf8.h"
#include "support/test.h"

static int64_t duration(const char *text)
{
	int64_t ns = -1;

	duration_parse(str_from(text), &ns);
	return ns;
}

TEST(durations_are_parsed_exactly)
{
	assert_int_equal(duration("1.5s"), 1500000000);
	assert_int_equal(duration("200 MS"), 200000000);
	assert_int_equal(duration(".5us"), 500);
	assert_int_equal(duration("1700000000.000000001s"), 1700000000000000001);
	assert_int_equal(duration("0"), 0);
	assert_int_equal(duration("5"), -1);
	assert_int_equal(duration("1.2.3s"), -1);
	assert_int_equal(duration("99999999999s"), -1);
}

TEST(quantities_are_shown_with_three_digits)
{
	assert_string_equal(format_duration(52134695).text, "52.1 ms");
	assert_string_equal(format_duration(999).text, "999 ns");
	assert_string_equal(format_duration(999600).text, "1.00 ms");
	assert_string_equal(format_duration(UNKNOWN).text, "-");
	assert_string_equal(format_duration_fine(52134695).text, "52.135 ms");
	assert_string_equal(format_time(5).text, "0.000000005");
	assert_string_equal(format_time(1700000000000000001).text, "1700000000.000000001");
	assert_string_equal(format_count(-1234567).text, "-1,234,567");
	assert_string_equal(format_share(0.0001).text, "<0.1%");
}

static void assert_escapes(void (*escape)(struct buffer *, struct str), const char *text,
			   const char *expected)
{
	SCOPED_BUFFER struct buffer out = {0};

	escape(&out, str_from(text));
	assert_str(buffer_view(&out), expected);
}

TEST(text_stays_text_everywhere)
{
	assert_escapes(escape_json, "</script>\"\n", "\"\\u003c/script>\\\"\\u000a\"");
	assert_escapes(escape_csv, "@a,\"b\"", "\"'@a,\"\"b\"\"\"");
	assert_escapes(escape_xml, "<a b='c'>&\1", "&lt;a b=&#39;c&#39;&gt;&amp;\xef\xbf\xbd");
	assert_escapes(escape_terminal, "\033]0;x\a", "\\x1b]0;x\\x07");
	assert_escapes(escape_shell, "it's $(x)", "'it'\\''s $(x)'");
	assert_escapes(escape_pattern, "[gc] w/1.", "\\[gc\\] w/1\\.");
}

TEST(any_bytes_escape_to_valid_utf8)
{
	uint64_t seed = 3;

	for (int round = 0; round < 5000; round++) {
		SCOPED_BUFFER struct buffer out = {0};
		char bytes[8];

		for (size_t i = 0; i < sizeof(bytes); i++)
			bytes[i] = (char)(0x70 + random_below(&seed, 0x90));
		escape_utf8(&out, (struct str){bytes, sizeof(bytes)});
		for (struct str rest = buffer_view(&out); rest.length;)
			assert_int_not_equal(utf8_next(&rest), UTF8_INVALID);
	}
}

TEST(width_counts_terminal_columns)
{
	assert_int_equal(utf8_width(STR("café-日本語")), 11);
	assert_int_equal(utf8_width(STR("e\xcc\x81")), 1);
	assert_str(utf8_fit(STR("日本語"), 5), "日本");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(durations_are_parsed_exactly),
		cmocka_unit_test(quantities_are_shown_with_three_digits),
		cmocka_unit_test(text_stays_text_everywhere),
		cmocka_unit_test(any_bytes_escape_to_valid_utf8),
		cmocka_unit_test(width_counts_terminal_columns),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
