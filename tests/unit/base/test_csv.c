#include <unistd.h>

#include "base/csv.h"
#include "base/output.h"
#include "support/test.h"

// Lists the rows as "LINE:[cell][cell] ".
static struct error *list_rows(struct str text, struct buffer *out)
{
	SCOPED(input) struct input *input = NULL;
	struct csv_row row;
	int fd;

	assert_ok(scratch_file_open(&fd));
	assert_int_equal(write_all(fd, text.data, text.length), 0);

	SCOPED_FREE char *path = xformat("/proc/self/fd/%d", fd);
	CLEANUP(csv_deinit) struct csv csv;

	assert_ok(input_open(path, &input));
	close(fd);
	csv_init(&csv, input);
	for (;;) {
		TRY(csv_next(&csv, &row));
		if (!row.count)
			return NULL;
		buffer_format(out, "%d:", (int)row.line);
		for (size_t i = 0; i < row.count; i++)
			buffer_format(out, "[%.*s]", STR_ARGS(row.cells[i]));
		buffer_char(out, ' ');
	}
}

static void check_rows(const char *text, const char *expected)
{
	SCOPED_BUFFER struct buffer rows = {0};

	assert_ok(list_rows(str_from(text), &rows));
	assert_str(buffer_view(&rows), expected);
}

TEST(the_separator_is_that_of_most_lines)
{
	check_rows("Title, May\n1;a\n2;b\n", "1:[Title, May] 2:[1][a] 3:[2][b] ");
	check_rows("1,5;a\n2,5;b\n", "1:[1,5][a] 2:[2,5][b] ");
	check_rows("1,\"a;b;c\"\n", "1:[1][a;b;c] ");
	check_rows("1\t\tb c\n", "1:[1][][b c] ");
	check_rows("sep=,\n1,a;b;c\n", "2:[1][a;b;c] ");
}

TEST(blank_rows_and_padding_are_dropped)
{
	check_rows("\r\n,,\r\n 1 , \"a\" ,,\r\n\"\",\"\"\r\n,\xc2\xa0z", "3:[1][a] 5:[][z] ");
}

TEST(quotes_hold_separators_quotes_and_line_ends)
{
	check_rows("\"a,\"\"b\"\"\r\n\r\nc\",d\r\n5\" disk,e\n",
		   "1:[a,\"b\"\n\nc][d] 4:[5\" disk][e] ");
}

TEST(an_open_quote_is_an_error)
{
	SCOPED_BUFFER struct buffer rows = {0};

	assert_fails(list_rows(STR("1,a\n2,\"b\n3,c\n"), &rows), "never closed");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_separator_is_that_of_most_lines),
		cmocka_unit_test(blank_rows_and_padding_are_dropped),
		cmocka_unit_test(quotes_hold_separators_quotes_and_line_ends),
		cmocka_unit_test(an_open_quote_is_an_error),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
