// What the CTF reader hands to the analyses: the vocabulary's arguments, labels and samples.
#include <stdio.h>
#include <unistd.h>

#include "readers/readers.h"
#include "support/test.h"
#include "trace/sample.h"

// Every number in these traces is one byte, but for the words of a call chain.
#define PREAMBLE                                                                                   \
	"/* CTF 1.8 */ trace { byte_order = le; };"                                                \
	"typealias integer { size = 8; } := u8;"                                                   \
	"typealias integer { size = 8; signed = true; } := i8;"                                    \
	"stream { packet.context := struct { u8 cpu_id; }; };"
#define LTTNG(minor)                                                                               \
	"env { tracer_name = \"lttng-modules\"; tracer_major = 2; tracer_minor = " #minor "; };"
#define PERF "env { tracer_name = \"perf\"; machine = \"armv7l\"; };"
#define EVENT(name, fields) "event { name = \"" name "\"; fields := struct {" fields "}; };"

struct opened {
	char folder[32];
	struct input *input;
	struct trace *trace;
	struct batch batch;
};

static void write_file(const char *folder, const char *name, struct str content)
{
	SCOPED_FREE char *path = xformat("%s/%s", folder, name);
	FILE *file = fopen(path, "wb");

	assert_non_null(file);
	assert_int_equal(fwrite(content.data, 1, content.length, file), content.length);
	assert_int_equal(fclose(file), 0);
}

static void remove_file(const char *folder, const char *name)
{
	SCOPED_FREE char *path = xformat("%s/%s", folder, name);

	unlink(path);
}

static int close_trace(void **state)
{
	SCOPED_FREE struct opened *self = TAKE(*state);

	if (!self)
		return 0;
	trace_destroy(self->trace);
	input_destroy(self->input);
	remove_file(self->folder, "metadata");
	remove_file(self->folder, "stream");
	return rmdir(self->folder);
}

// The first event of a trace, whose stream starts with the CPU.
static const struct event *first_event(void **state, const char *declarations, struct str stream)
{
	SCOPED_FREE char *metadata = xformat(PREAMBLE "%s", declarations);
	struct trace_request request = {.kinds = ALL_KINDS, .samples = true};

	close_trace(state);

	struct opened *self = *state = NEW(struct opened);

	*self = (struct opened){.folder = "/tmp/coresift-ctf-XXXXXX"};
	assert_non_null(mkdtemp(self->folder));
	write_file(self->folder, "metadata", str_from(metadata));
	write_file(self->folder, "stream", stream);
	assert_ok(input_open(self->folder, &self->input));
	assert_ok(trace_open(self->input, &request, &self->trace));
	assert_ok(trace_next(self->trace, &self->batch));
	return self->batch.events;
}

static const struct trace *trace_of(void **state)
{
	return ((const struct opened *)*state)->trace;
}

TEST(lttng_priorities_are_put_on_the_kernels_scale)
{
#define WAKEUP EVENT("sched_wakeup", "u8 _tid; i8 _prio;")
	const struct event *ev = first_event(state, LTTNG(13) WAKEUP, STR("\0\7\x14"));

	assert_int_equal(ev->kind, EV_WAKEUP);
	assert_int_equal(event_int(ev, WAKE_PRIO), 120);
	assert_true(event_int(ev, WAKE_CPU) == UNKNOWN);
	assert_null(event_text(ev, TASK_NAME).data);
	assert_int_equal(
		event_int(first_event(state, LTTNG(13) WAKEUP, STR("\0\7\xcd")), WAKE_PRIO), 49);
	assert_int_equal(event_int(first_event(state, LTTNG(5) WAKEUP, STR("\0\7\x14")), WAKE_PRIO),
			 20);
}

TEST(lttng_fork_has_the_childs_pid)
{
	const struct event *ev = first_event(
		state,
		LTTNG(13) EVENT("sched_process_fork", "u8 _parent_tid, _child_tid, _child_pid;"),
		STR("\0\6\7\5"));

	assert_int_equal(event_id(ev, FORK_PARENT_TID), 6);
	assert_int_equal(event_id(ev, TASK_TID), 7);
	assert_int_equal(event_id(ev, TASK_PID), 5);
}

TEST(old_lttng_sys_exit_enters_a_syscall)
{
	const struct event *ev =
		first_event(state, LTTNG(5) EVENT("sys_exit", "u8 _code;"), STR("\0\0"));

	assert_int_equal(ev->kind, EV_SYSCALL_ENTER);
	assert_str(ev->type->name, "sys_exit");
	assert_str(ev->type->subject, "exit");
}

TEST(block_flags_become_the_kernels_letters)
{
	const struct event *ev =
		first_event(state, LTTNG(13) EVENT("block_rq_issue", "u8 _dev, _sector, _rwbs;"),
			    STR("\0\1\2\x21"));

	assert_str(event_text(ev, BLOCK_OPERATION), "WS");
}

TEST(enumeration_labels_an_argument)
{
#define SOFTIRQ EVENT("irq_softirq_entry", "enum : u8 { HI, TIMER } _vec;")
	assert_str(event_label(first_event(state, LTTNG(13) SOFTIRQ, STR("\0\1")), IRQ_NUMBER),
		   "TIMER");
	assert_null(
		event_label(first_event(state, LTTNG(13) SOFTIRQ, STR("\0\2")), IRQ_NUMBER).data);
}

TEST(event_without_a_required_field_is_counted_but_not_interpreted)
{
	const struct event *ev =
		first_event(state, LTTNG(13) EVENT("sched_switch", "u8 _prev_tid;"), STR("\0\1"));

	assert_int_equal(ev->kind, EV_OTHER);
	assert_int_equal(trace_of(state)->anomalies[ANOMALY_BAD_PAYLOAD].count, 1);
}

TEST(perf_tracepoint_keeps_its_subsystem_and_its_context)
{
	const struct event *ev =
		first_event(state,
			    PERF EVENT("sched:sched_waking",
				       "u8 perf_tid, perf_pid, common_type, common_flags, pid;"),
			    STR("\2\7\5\0\x08\x09"));

	assert_str(ev->type->system, "sched");
	assert_str(ev->type->name, "sched_waking");
	assert_str(trace_of(state)->arch, "armv7l");
	assert_true(ev->cpu == 2 && ev->tid == 7 && ev->pid == 5 && ev->flags & EVENT_HARDIRQ);
	assert_int_equal(event_id(ev, TASK_TID), 9);
}

TEST(perf_sample_has_its_period_and_call_chain)
{
	const struct event *ev = first_event(
		state,
		PERF EVENT("cycles:u",
			   "u8 perf_ip, perf_period, n; integer { size = 64; } perf_callchain[n];"),
		STR("\0\x10\x63\1\x20\1\0\0\0\0\0\0"));
	struct sample sample;

	assert_int_equal(ev->kind, EV_SAMPLE);
	assert_str(ev->type->name, "cycles:u");
	assert_true(event_sample(ev, &sample));
	assert_true(sample.address == 0x10 && sample.period == 99);
	assert_int_equal(cursor_u64(&sample.chain), 0x120);
	assert_int_equal(cursor_left(&sample.chain), 0);
}

TEST(packet_without_events_still_counts_its_cpu)
{
	first_event(state, EVENT("e", "u8 x;"), STR("\x0b"));
	assert_int_equal(trace_of(state)->events, 0);
	assert_int_equal(trace_of(state)->machine_cpus, 12);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(lttng_priorities_are_put_on_the_kernels_scale,
					  close_trace),
		cmocka_unit_test_teardown(lttng_fork_has_the_childs_pid, close_trace),
		cmocka_unit_test_teardown(old_lttng_sys_exit_enters_a_syscall, close_trace),
		cmocka_unit_test_teardown(block_flags_become_the_kernels_letters, close_trace),
		cmocka_unit_test_teardown(enumeration_labels_an_argument, close_trace),
		cmocka_unit_test_teardown(
			event_without_a_required_field_is_counted_but_not_interpreted, close_trace),
		cmocka_unit_test_teardown(perf_tracepoint_keeps_its_subsystem_and_its_context,
					  close_trace),
		cmocka_unit_test_teardown(perf_sample_has_its_period_and_call_chain, close_trace),
		cmocka_unit_test_teardown(packet_without_events_still_counts_its_cpu, close_trace),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
