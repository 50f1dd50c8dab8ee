#include "render/svg/svg.h"
#include "support/test.h"

static const struct column columns[] = {
	{"event", COL_TEXT, ROLE_KEY}, {"name", COL_TEXT, ROLE_KEY}, {"cpu", COL_ID, ROLE_KEY},
	{"count", COL_COUNT},          {"max_ns", COL_DURATION},     {"hidden", COL_BOOL},
};

static struct table *table_for(struct chart_spec chart)
{
	return table_create(
		&(struct table_spec){"t", "A title", TABLE_COLUMNS(columns), .chart = chart});
}

static void add(struct table *table, const char *name, int64_t cpu, int64_t count, bool hidden)
{
	TABLE_ADD(table, CELL_CSTR("cycles"), CELL_CSTR(name), CELL_INT(cpu), CELL_INT(count),
		  CELL_INT(count), CELL_INT(hidden));
}

static char *draw(const struct table *table, int64_t top)
{
	SCOPED_BUFFER struct buffer out = {0};

	chart_draw(&out, table, STR_UNKNOWN, top);
	return str_dup(buffer_view(&out));
}

static size_t occurrences(const char *text, const char *part)
{
	size_t count = 0;

	while ((text = strstr(text, part)) && ++count)
		text++;
	return count;
}

TEST(shares_are_of_the_whole_with_hidden_rows_and_the_rest_become_others)
{
	SCOPED(table)
	struct table *table = table_for((struct chart_spec){CHART_SHARES, .labels = "name",
							    .values = "count", .hidden = "hidden"});

	add(table, "b", 0, 20, false);
	add(table, "a", 0, 10, false);
	add(table, "a", 1, 10, false);
	add(table, "c", 0, 7, false);
	add(table, "d", 0, 3, false);
	add(table, "filtered", 0, 50, true);

	SCOPED_FREE char *svg = draw(table, 2);

	assert_non_null(strstr(svg, ">(20.00%) a<"));
	assert_true(strstr(svg, ">(20.00%) a<") < strstr(svg, ">(20.00%) b<"));
	assert_non_null(strstr(svg, ">(10.00%) others ( 2)<"));
	assert_non_null(strstr(svg, ">50%<"));
	assert_null(strstr(svg, "filtered"));
}

TEST(shares_have_a_panel_for_all_and_for_each_cpu)
{
	SCOPED(table)
	struct table *table = table_for((struct chart_spec){CHART_SHARES, .values = "count",
							    .across = "cpu", .apart = "event"});

	add(table, "a", 0, 30, false);
	add(table, "b", 0, 10, false);
	add(table, "b", 5, 60, false);

	SCOPED_FREE char *svg = draw(table, UNKNOWN);
	const char *at = svg;
	static const char *const order[] = {">cycles<",   "Every CPU", "(70.00%) b", "CPU 0",
					    "(75.00%) a", "CPU 5",     "(100.00%) b"};

	for (size_t i = 0; i < COUNT_OF(order); i++)
		assert_non_null(at = strstr(at, order[i]));
}

TEST(a_flame_graph_merges_frames_with_the_same_callers)
{
	SCOPED(table)
	struct table *table =
		table_for((struct chart_spec){CHART_FLAME, .labels = "name", .values = "count"});

	add(table, "main;work", 0, 5, false);
	add(table, "main.cold", 0, 1, false);
	add(table, "main", 0, 2, false);
	add(table, "main;idle;work", 0, 2, false);

	SCOPED_FREE char *svg = draw(table, UNKNOWN);

	assert_int_equal(occurrences(svg, "<title>main: "), 1);
	assert_non_null(strstr(svg, "<title>all: 10 (100.00%)"));
	assert_non_null(strstr(svg, "<title>main: 9 (90.00%)"));
	assert_non_null(strstr(svg, "<title>work: 5 (50.00%)"));
	assert_non_null(strstr(svg, "<title>work: 2 (20.00%)"));
}

TEST(a_log_scale_spans_whole_powers_of_ten_and_leaves_zero_out)
{
	SCOPED(table)
	struct table *table = table_for((struct chart_spec){CHART_GROUPED_BARS, .labels = "name",
							    .values = "max_ns", .log_scale = true});

	add(table, "short", 0, 2500, false);
	add(table, "long", 0, 30000000, false);
	add(table, "none", 0, 0, false);

	SCOPED_FREE char *svg = draw(table, UNKNOWN);

	assert_non_null(strstr(svg, ">100 ms<"));
	assert_null(strstr(svg, ">100 ns<"));
	assert_non_null(strstr(svg, "<title>long, max: 30.0 ms"));
	assert_null(strstr(svg, "<title>none"));
}

TEST(any_rows_give_finite_shapes_and_no_markup)
{
	static const char *const names[] = {"<script>", "a;b", ";", "", NULL, "\xff\x1b", "a"};
	static const int64_t amounts[] = {0, 1, -5, UNKNOWN, INT64_MAX, 1000, 999999999};
	uint64_t seed = 1;

	for (int round = 0; round < 600; round++) {
		struct chart_spec chart = {
			CHART_STACKED_BARS + round % 6,
			.labels = round % 5 ? "name" : "cpu",
			.values = "count max_ns",
			.across = (const char *[]){NULL, "cpu", "name"}[round / 6 % 3],
			.hidden = "hidden",
			.log_scale = random_below(&seed, 2)};
		SCOPED(table) struct table *table = table_for(chart);

		for (uint64_t rows = random_below(&seed, round % 7 ? 4 : 60); rows; rows--)
			add(table, names[random_below(&seed, COUNT_OF(names))],
			    rows % 9 ? (int64_t)random_below(&seed, 40) : UNKNOWN,
			    amounts[random_below(&seed, COUNT_OF(amounts))],
			    !random_below(&seed, 5));

		SCOPED_FREE char *svg = draw(table, round % 4 ? UNKNOWN : 1);

		assert_null(strstr(svg, "nan"));
		assert_null(strstr(svg, "inf"));
		assert_null(strstr(svg, "=\"-"));
		assert_null(strstr(svg, "<script"));
		assert_null(strpbrk(svg, "\xff\x1b"));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			shares_are_of_the_whole_with_hidden_rows_and_the_rest_become_others),
		cmocka_unit_test(shares_have_a_panel_for_all_and_for_each_cpu),
		cmocka_unit_test(a_flame_graph_merges_frames_with_the_same_callers),
		cmocka_unit_test(a_log_scale_spans_whole_powers_of_ten_and_leaves_zero_out),
		cmocka_unit_test(any_rows_give_finite_shapes_and_no_markup),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
