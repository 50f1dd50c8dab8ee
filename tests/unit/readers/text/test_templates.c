#include "base/lines.h"
#include "readers/text/line_parser.h"
#include "support/test.h"

// Each '#' stands for a digit.
static const char *const perf_lines[] = {
	"  kworker/#:# ##### [00#] ####.######: sched:sched_switch: prev_comm=kworker/#:# "
	"prev_pid=##### prev_prio=1## prev_state=S ==> next_comm=cc# next_pid=### next_prio=-#",
	"  kworker/#:# ##### [00#] ####.######: sched:sched_switch: a#:## [1##] R+ ==> b:# [12#]",
	"          cc#  ##/## [###] ####.#########: sched:sched_waking: comm=a pid=# pid=#### "
	"prio=12# target_cpu=00#",
	"  kworker/#:# ##### [00#] ####.######: sched:sched_stat_runtime: comm=x pid=## "
	"runtime=############ [ns] vruntime=################### [ns]",
	"  kworker/#:# ##### [00#] ####.######: syscalls:sys_enter_pread6#: fd: #x#, count: 0x##",
	"  kworker/#:# ##### [00#] ####.######: raw_syscalls:sys_exit: NR ### = -##",
	"  kworker/#:# ##### [00#] ####.######: irq:softirq_entry: vec=# [action=TIMER]",
	"  kworker/#:# ##### [00#] ####.######:     ###### cycles:  ffff#### f#+0x## (/lib#.so)",
	"  kworker/#:#-events # 2031-03-02 23:59:58.00000# ####.######: sched:sched_wakeup: a:1 "
	"[1]",
	"a #.#: b ########## [####] ##########.######: sched:sched_process_exit: comm=# pid=#",
	NULL,
};

static const char *const ftrace_lines[] = {
	"   make-#-####  [00#] d.h#.  ###.######: sched_waking: comm=cc# pid=### prio=### "
	"target_cpu=###",
	"   make-#-####  [00#] d.h#.  ###.######: sched_switch: prev_comm=# prev_pid=# "
	"prev_prio=# prev_state=# ==> next_comm=# next_pid=# next_prio=#",
	"   make-#-####  [00#] d.h#.  ###.######: sched_wakeup: comm=ARRAY[#61] pid=1 prio=1 "
	"target_cpu=000",
	"   make-#-####  [00#] d.h#.  ###.######: block_rq_issue: #,## WS #### () ###### + # [j#]",
	"   make-#-####  [00#] d.h#.  ###.######: sys_read(fd: #, buf: ##, count: ###)",
	" <idle>-0 (  ###) [###] ..s#  ###.######: irq_handler_entry: irq=## name=eth#",
	"  <...>-## (-----) [00#] ....  ###.######: cpu_idle: state=########## cpu_id=#",
	NULL,
};

static void write_line(const char *const *patterns, uint64_t *seed, struct buffer *out)
{
	size_t count = 0;

	while (patterns[count])
		count++;

	// Runs of one pattern, since the time must stand where it stood in the line before.
	const char *pattern = patterns[out->length / 2000 % count];

	for (; *pattern; pattern++)
		buffer_char(out, *pattern == '#' ? (char)('0' + random_below(seed, 10)) : *pattern);
	buffer_char(out, '\n');
}

static void assert_same_text(struct str text, struct str expected)
{
	assert_int_equal(!text.data, !expected.data);
	assert_true(!text.data || !expected.data || str_equal(text, expected));
}

static void assert_same_line(const struct parsed_line *line, const struct parsed_line *expected)
{
	assert_same_text(line->head.task, expected->head.task);
	assert_same_text(line->head.name, expected->head.name);
	assert_int_equal(line->head.tid, expected->head.tid);
	assert_int_equal(line->head.pid, expected->head.pid);
	assert_int_equal(line->head.cpu, expected->head.cpu);
	assert_int_equal(line->head.time_ns, expected->head.time_ns);
	assert_int_equal(line->head.flags, expected->head.flags);
	assert_int_equal(line->head.shape, expected->head.shape);
	assert_int_equal(!line->type, !expected->type);
	if (!line->type || !expected->type)
		return;

	const struct payload_plan *plan = &expected->type->plan;

	assert_same_text(line->type->name, expected->type->name);
	assert_same_text(line->record->payload, expected->record->payload);
	assert_int_equal(line->record->period, expected->record->period);
	if (!expected->type->is_wanted)
		return;
	assert_int_equal(line->is_decoded, expected->is_decoded);
	for (size_t i = 0; line->is_decoded && i < plan->arg_count; i++) {
		if (plan->text_args >> i & 1)
			assert_same_text(line->record->args[i].text,
					 expected->record->args[i].text);
		else
			assert_int_equal(line->record->args[i].number,
					 expected->record->args[i].number);
	}
}

// A parser that has seen one line has learned nothing, so it gives the answer of the full parse.
static void compare_with_fresh_parsers(struct layout layout, struct str text,
				       const parsed_lines *lines)
{
	const struct parsed_line *line = lines->items;
	const char *at = text.data, *end = at + text.length;

	for (struct str one; at < end && chunk_split_line(&at, end, &one);) {
		struct line_parser fresh = {layout, ALL_KINDS};
		struct arena records = {0};
		parsed_lines expected = {0};

		line_parser_run(&fresh, scan_span(one.data, at), &expected, &records);
		assert_int_equal(line < lines->items + lines->count && line->start == one.data,
				 expected.count);
		if (expected.count)
			assert_same_line(line++, expected.items);
		free(expected.items);
		arena_deinit(&records);
		line_parser_deinit(&fresh);
	}
}

static void check_dialect(enum dialect dialect, const char *const *patterns, bool is_portable)
{
	enum { LINES = 1000 };
	struct line_parser parser = {{dialect}, ALL_KINDS, .heads.is_portable = is_portable};
	struct buffer text = {0};
	struct arena records = {0};
	parsed_lines lines = {0};
	uint64_t seed = 1 + is_portable;

	for (int i = 0; i < LINES; i++)
		write_line(patterns, &seed, &text);
	memset(buffer_reserve(&text, LINE_SLACK), '7', LINE_SLACK);
	line_parser_run(&parser, (struct str){text.data, text.length}, &lines, &records);
	assert_in_range(lines.count, LINES / 2, LINES);
	assert_in_range(parser.heads.all->count, 2, 20);
	assert_in_range(parser.events->count, 2, 20);
	compare_with_fresh_parsers(parser.layout, (struct str){text.data, text.length}, &lines);
	free(lines.items);
	arena_deinit(&records);
	buffer_deinit(&text);
	line_parser_deinit(&parser);
}

TEST(a_recalled_line_is_the_same_as_a_parsed_one)
{
	for (int is_portable = 0; is_portable <= 1; is_portable++) {
		check_dialect(DIALECT_PERF, perf_lines, is_portable);
		check_dialect(DIALECT_FTRACE, ftrace_lines, is_portable);
	}
}

static bool differ_only_in_digits(const char *a, const char *b, size_t length)
{
	for (size_t i = 0; i < length; i++)
		if (a[i] != b[i] && !(is_digit(a[i]) && is_digit(b[i])))
			return false;
	return true;
}

static void check_search(enum template_size size, bool is_portable)
{
	struct templates *templates = templates_create(size, sizeof(int), is_portable);
	char learned[LONG_TEMPLATE_BYTES + LINE_SLACK], other[sizeof(learned)];
	uint64_t seed = size;

	// More than fit, so that the table is also emptied.
	for (int round = 0; round < 2 * MOST_TEMPLATES; round++) {
		size_t length = size - random_below(&seed, size - 16);
		struct str text = {learned, length};

		for (size_t i = 0; i < sizeof(learned); i++)
			learned[i] = (char)random_below(&seed, 256);
		assert_null(templates_find(templates, text));
		assert_false(templates_want(templates));
		assert_null(templates_find(templates, text));
		assert_true(templates_want(templates));
		templates_add(templates, &round);

		memset(other, round, sizeof(other));
		for (size_t i = 0; i < length; i++)
			other[i] = is_digit(learned[i]) ? (char)('0' + random_below(&seed, 10))
							: learned[i];
		if (round % 2)
			other[random_below(&seed, length)] = (char)random_below(&seed, 256);

		const int *found = templates_find(templates, (struct str){other, length});

		assert_int_equal(found ? *found : -1,
				 differ_only_in_digits(learned, other, length) ? round : -1);
	}
	assert_null(templates_find(templates, (struct str){learned, size + 1U}));
	assert_false(templates_want(templates));
	templates_destroy(templates);
}

TEST(a_template_is_found_by_texts_that_differ_only_in_digits)
{
	for (int is_portable = 0; is_portable <= 1; is_portable++) {
		check_search(SHORT_TEMPLATE_BYTES, is_portable);
		check_search(LONG_TEMPLATE_BYTES, is_portable);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_recalled_line_is_the_same_as_a_parsed_one),
		cmocka_unit_test(a_template_is_found_by_texts_that_differ_only_in_digits),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
