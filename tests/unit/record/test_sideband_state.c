#include "readers/perf/format.h"
#include "record/sideband_state.h"
#include "support/test.h"

static void take(struct sideband_state *kept, int64_t time_ns, uint32_t type, uint16_t misc,
		 const uint32_t ids[4], const char *text)
{
	struct {
		struct record_header header;
		uint32_t ids[8];
		char path[16];
	} record = {{type, misc, sizeof(record)}};

	memcpy(record.ids, ids, 4 * sizeof(*ids));
	memcpy(type == RECORD_COMM ? (char *)&record.ids[2] : record.path, text, strlen(text) + 1);
	sideband_state_take(kept, (const uint8_t *)&record, 0, time_ns);
}

#define IDS(...) ((const uint32_t[4]){__VA_ARGS__})

static size_t count_records(const struct sideband_state *kept, uint32_t type, uint32_t pid,
			    const char *text)
{
	SCOPED_BUFFER struct buffer out = {0};
	size_t count = 0;

	sideband_state_write(kept, 16, &out);
	for (struct str rest = buffer_view(&out); rest.length;) {
		struct record_header header = record_header_at((const uint8_t *)rest.data, false);

		count += header.type == type && load_u32(rest.data + 8, false) == pid &&
			 str_contains(str_head(rest, header.size), text);
		rest = str_skip(rest, header.size);
	}
	return count;
}

TEST(a_child_keeps_its_dead_parents_name_and_mappings_until_it_execs)
{
	CLEANUP(sideband_state_deinit) struct sideband_state kept = {0};

	take(&kept, 0, RECORD_COMM, 0, IDS(7, 7), "daemon");
	take(&kept, 0, RECORD_MMAP, 0, IDS(7, 7, 0x1000), "/daemon");
	take(&kept, 10, RECORD_FORK, 0, IDS(8, 7, 8, 7), "");
	take(&kept, 20, RECORD_EXIT, 0, IDS(7, 1, 7, 1), "");
	take(&kept, 30, RECORD_COMM, MISC_COMM_EXEC, IDS(8, 8), "other");
	sideband_state_advance(&kept, 25);
	assert_int_equal(count_records(&kept, RECORD_COMM, 8, "daemon"), 1);
	assert_int_equal(count_records(&kept, RECORD_MMAP, 8, "/daemon"), 1);
	assert_int_equal(count_records(&kept, RECORD_MMAP, 7, "/daemon"), 0);
	sideband_state_advance(&kept, 30);
	assert_int_equal(count_records(&kept, RECORD_COMM, 8, "other"), 1);
	assert_int_equal(count_records(&kept, RECORD_MMAP, 8, "/daemon"), 0);
}

TEST(dead_tasks_are_retired_even_if_their_exits_arrive_first_or_never)
{
	enum { NO_SUCH_PID = 1 << 23 };
	CLEANUP(sideband_state_deinit) struct sideband_state kept = {0};

	take(&kept, 0, RECORD_MMAP, 0, IDS(1, 1, 0x1000), "/init");
	for (uint32_t pid = NO_SUCH_PID; pid < NO_SUCH_PID + 1000; pid++) {
		if (pid % 10)
			take(&kept, pid + 1, RECORD_EXIT, 0, IDS(pid, 1, pid, 1), "");
		take(&kept, pid, RECORD_FORK, 0, IDS(pid, 1, pid, 1), "");
	}
	sideband_state_advance(&kept, INT32_MAX);
	assert_int_equal(kept.threads.count, 101);
	sideband_state_sweep(&kept, INT32_MAX);
	sideband_state_advance(&kept, INT32_MAX);
	assert_int_equal(kept.threads.count + kept.processes.count + kept.waiting.count, 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_child_keeps_its_dead_parents_name_and_mappings_until_it_execs),
		cmocka_unit_test(dead_tasks_are_retired_even_if_their_exits_arrive_first_or_never),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
