#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/lines.h"
#include "readers/common/vocabulary.h"
#include "readers/readers.h"
#include "readers/text/scan.h"
#include "support/test.h"
#include "trace/sample.h"

#define PERF "app 7 [001] 1.000000: "
#define FTRACE "             app-7     [001] d..2     1.000000: "

// What a text gave, with each event's part after a ';'.
struct reading {
	struct field_sink sink;
	struct buffer heads, args, fields, stacks, sideband;
	struct anomaly anomalies[ANOMALY_KIND_COUNT];
	int64_t events;
	enum trace_scope scope;
	const char *format; // NULL if it was refused
};

static void reading_deinit(struct reading *reading)
{
	buffer_deinit(&reading->heads);
	buffer_deinit(&reading->args);
	buffer_deinit(&reading->fields);
	buffer_deinit(&reading->stacks);
	buffer_deinit(&reading->sideband);
}

#define READING CLEANUP(reading_deinit) struct reading

static void put_field(struct field_sink *sink, const struct field *field)
{
	struct buffer *out = &((struct reading *)sink)->fields;

	if (field->name.data)
		buffer_format(out, "%.*s=", STR_ARGS(field->name));
	if (field->form == FIELD_TEXT)
		buffer_format(out, "'%.*s' ", STR_ARGS(field->text));
	else if (field->form == FIELD_HEX)
		buffer_format(out, "0x%" PRIx64 " ", field->bits);
	else if (field->form == FIELD_REAL)
		buffer_format(out, "%g ", field->real);
	else if (field->form == FIELD_INT || field->form == FIELD_UINT)
		buffer_format(out, "%" PRId64 " ", field->number);
}

// The arguments that are known, in order.
static void describe_args(const struct event *ev, struct buffer *out)
{
	const struct arg_spelling *spellings = vocabulary_lookup(ev->type->name).args;

	for (unsigned i = 0; ev->kind != EV_OTHER && i < EVENT_MAX_ARGS; i++) {
		if (spellings[i].traits & ARG_IS_TEXT ||
		    (ev->kind == EV_KVM_EXIT && i == KVM_REASON_NAME)) {
			if (event_text(ev, i).data)
				buffer_format(out, "'%.*s' ", STR_ARGS(event_text(ev, i)));
		} else if (spellings[i].traits & ARG_IS_STATE) {
			buffer_format(out, "%c ", "?RSDXV"[event_leave_state(ev)]);
		} else if (event_int(ev, i) != UNKNOWN) {
			buffer_format(out, "%" PRId64 " ", event_int(ev, i));
		}
	}
	if (ev->kind == EV_SOFTIRQ_ENTRY)
		buffer_str(out, event_label(ev, IRQ_NUMBER));
	buffer_str(out, ev->type->subject);
}

static void describe_sideband(const struct event *ev, struct buffer *out)
{
	if (ev->kind == EV_NAME || ev->kind == EV_NAME_HINT)
		buffer_format(out, "%s %d '%.*s';", ev->kind == EV_NAME ? "name" : "hint",
			      event_id(ev, TASK_TID), STR_ARGS(event_text(ev, TASK_NAME)));
	else if (ev->kind == EV_LOST)
		buffer_format(out, "lost cpu%d at %" PRId64 ";", ev->cpu, ev->time_ns);
	else if (ev->kind == EV_SWITCH_IN || ev->kind == EV_SWITCH_OUT)
		buffer_format(out, "%s %d;", ev->kind == EV_SWITCH_IN ? "in" : "out", ev->tid);
}

static void end_part(struct buffer *out)
{
	out->length -= str_ends(buffer_view(out), " ");
	buffer_char(out, ';');
}

static void describe(struct reading *reading, const struct event *ev)
{
	struct sample sample;

	if (ev->flags & EVENT_SIDEBAND) {
		describe_sideband(ev, &reading->sideband);
		return;
	}
	buffer_format(
		&reading->heads, "%.*s %d/%d cpu%d %" PRId64 "%s%s;", STR_ARGS(ev->type->name),
		ev->pid, ev->tid, ev->cpu, ev->flags & EVENT_UNTIMED ? -1 : ev->time_ns,
		ev->flags & EVENT_HARDIRQ ? " hard" : "", ev->flags & EVENT_SOFTIRQ ? " soft" : "");
	describe_args(ev, &reading->args);
	event_fields(ev, &reading->sink);
	if (event_sample(ev, &sample) && sample.period != UNKNOWN)
		buffer_format(&reading->stacks, "%" PRId64 " ", sample.period);
	for (size_t i = 0; i < sample.frame_count; i++)
		buffer_format(&reading->stacks, "%.*s@%.*s ", STR_ARGS(sample.frames[i].symbol),
			      STR_ARGS(sample.frames[i].binary));
	end_part(&reading->args);
	end_part(&reading->fields);
	end_part(&reading->stacks);
}

static struct reading read_bytes(struct str text, kind_set kinds)
{
	struct trace_request request = {.kinds = kinds, .fields = true, .samples = true};
	struct reading reading = {.sink = {put_field}};
	SCOPED_FREE struct batch *batch = NEW(struct batch);
	int fd = memfd_create("text", 0);
	SCOPED_FREE char *path = xformat("/proc/self/fd/%d", fd);
	SCOPED(input) struct input *input = NULL;
	SCOPED(trace) struct trace *trace = NULL;

	assert_int_equal(write_all(fd, text.data, text.length), 0);
	assert_ok(input_open(path, &input));
	close(fd);

	SCOPED(error) struct error *err = trace_open(input, &request, &trace);

	while (!err && !(err = trace_next(trace, batch)) && batch->count)
		for (size_t i = 0; i < batch->count; i++)
			describe(&reading, &batch->events[i]);
	if (err)
		return reading;
	memcpy(reading.anomalies, trace->anomalies, sizeof(reading.anomalies));
	reading.events = trace->events;
	reading.scope = trace->scope;
	reading.format = trace->format;
	return reading;
}

static struct reading read_text(const char *text)
{
	return read_bytes(str_from(text), ALL_KINDS);
}

static int64_t damage_in(const struct reading *reading)
{
	int64_t count = 0;

	for (size_t kind = 0; kind < ANOMALY_KIND_COUNT; kind++)
		count += anomaly_specs[kind].verdict == HEALTH_DAMAGED
				 ? reading->anomalies[kind].count
				 : 0;
	return count;
}

#define ASSERT_GIVES(buffer, expected) assert_string_equal(buffer_view(&(buffer)).data, expected)

// Reads each text, which must be undamaged, and compares one part of the reading.
#define ASSERT_CASES(part, prefix, ...)                                                            \
	do {                                                                                       \
		static const char *const cases_[][2] = {__VA_ARGS__};                              \
		for (size_t i_ = 0; i_ < COUNT_OF(cases_); i_++)                                   \
			assert_case(offsetof(struct reading, part), prefix, cases_[i_]);           \
	} while (0)

static void assert_case(size_t part, const char *prefix, const char *const text_and_expected[2])
{
	SCOPED_FREE char *text = xformat("%s%s\n", prefix, text_and_expected[0]);
	READING reading = read_text(text);

	ASSERT_GIVES(*(struct buffer *)((char *)&reading + part), text_and_expected[1]);
	assert_int_equal(damage_in(&reading), 0);
}

TEST(perf_columns_may_each_be_missing)
{
	ASSERT_CASES(
		heads, "",
		{"a b 12/13 [004] 5.000000006: 9 cycles:u:", "cycles:u 12/13 cpu4 5000000006;"},
		{"a 13 5.5: cycles:", "cycles -1/13 cpu-1 5500000000;"},
		{"13 [4095] 5.000001: cycles:", "cycles -1/13 cpu4095 5000001000;"},
		{"a [004] 5.000001: cycles:", "cycles -1/-1 cpu4 5000001000;"},
		{"a 13 [-01] 5.000001: cycles:", "cycles -1/13 cpu-1 5000001000;"},
		{"a 13 [004] K     5.000001: cycles:", "cycles -1/13 cpu4 5000001000;"},
		{"a 13 [004] U 2026-01-31 12:00:00.000001 5.000001: cycles:",
		 "cycles -1/13 cpu4 5000001000;"},
		{"a 4194303 [004] 1800000000.123456789: cycles:",
		 "cycles -1/4194303 cpu4 1800000000123456789;"},
		{":-1 -1/-1 [000] 5.000001: sched:sched_wait_task: x=1",
		 "sched_wait_task -1/-1 cpu0 5000001000;"},
		{"a    13       1000 cycles:\n\t          401000 f (/a)", "cycles -1/13 cpu-1 -1;"},
		{"a       1000 cycles:\n\t          401000 f (/a)", "cycles -1/-1 cpu-1 -1;"},
		{"a    13\n\t          401000 f (/a)", "samples -1/13 cpu-1 -1;"},
		{"\t          401000 f\n\n\t          401000 g",
		 "samples -1/-1 cpu-1 -1;samples -1/-1 cpu-1 -1;"});
}

TEST(perf_event_names_keep_what_identifies_them)
{
	ASSERT_CASES(heads, PERF, {"cpu-clock/freq=500/:", "cpu-clock -1/7 cpu1 1000000000;"},
		     {"cycles/period=5,call-graph=fp/u:", "cycles:u -1/7 cpu1 1000000000;"},
		     {"cpu/event=0x3c/u:", "cpu/event=0x3c/u -1/7 cpu1 1000000000;"},
		     {"mem:0x1000:w:", "mem:0x1000:w -1/7 cpu1 1000000000;"},
		     {"probe:up: (ffff)", "up -1/7 cpu1 1000000000;"});
}

TEST(ftrace_columns_may_be_widened_or_prefixed)
{
	ASSERT_CASES(
		heads, "",
		{"a-b-12 (   10) [003] dNh2. 5.000001: e: x", "e 10/12 cpu3 5000001000 hard;"},
		{"<...>-12 (-------) [003] ..s1 5.000001: e: x", "e -1/12 cpu3 5000001000 soft;"},
		{"<...>-12 [003] d..H2.. 5.000001: e: x", "e -1/12 cpu3 5000001000 hard soft;"},
		{"inst:                a-12    [003]     5.000001: e: x",
		 "e -1/12 cpu3 5000001000;"},
		{"kworker/-12     13d.h2.   5.000001: e: x", "e -1/12 cpu13 5000001000 hard;"},
		{"  <idle>-0       3d..2   42us+: e: x", "e -1/0 cpu3 42000;"},
		{"  <idle>-0       3d..2   42us : e: x", "e -1/0 cpu3 42000;"},
		{"       a-12    [003]130138058580: e: x", "e -1/12 cpu3 130138058580;"},
		{"       a-12    [003] 5.000001: (+59)    e: x", "e -1/12 cpu3 5000001000;"},
		{"       a-12    [003] 5.000001: do_idle <-cpu_startup",
		 "function -1/12 cpu3 5000001000;"});
}

TEST(names_may_look_like_columns)
{
	ASSERT_CASES(
		sideband, "",
		{"a 1 [0] 1.0: b:    12 [003] 5.000001: cycles:", "name 12 'a 1 [0] 1.0: b:';"},
		{"# a    12 [003] 5.000001: cycles:", "name 12 '# a';"},
		{"q 5 K    12 [003] 5.000001: cycles:", "name 12 'q 5 K';"},
		{":12    12 [003] 5.000001: cycles:", ""},
		{" a-1 [0] 1.0: b:-12    [003] 5.000001: e: x", "hint 12 'a-1 [0] 1.0: b:';"},
		{"inst:        pump: a/b-12    [003] 5.000001: e: x", "hint 12 'pump: a/b';"},
		{"           <...>-12    [003] 5.000001: e: x", ""});
}

TEST(a_name_is_sent_only_when_it_changes)
{
	ASSERT_CASES(sideband, "",
		     {"a 7 [0] 1.1: cycles:\na 7 [1] 1.2: cycles:\nb 7 [1] 1.3: cycles:",
		      "name 7 'a';name 7 'b';"});
}

TEST(scheduler_events_are_read_in_every_spelling)
{
	ASSERT_CASES(
		args, FTRACE,
		{"sched_switch: prev_comm=a prev_pid=9 b prev_pid=7 prev_prio=120 prev_state=D|K "
		 "==> next_comm= next_pid=8 next_prio=-1",
		 "7 'a prev_pid=9 b' 120 D 8 '' -1;"},
		{"sched_switch: prev_comm=a prev_pid=7 prev_prio=120 prev_state=256 next_comm=b "
		 "next_pid=8 next_prio=9",
		 "7 'a' 120 R 8 'b' 9;"},
		{"sched_switch: next_comm=b c next_pid=8 prev_comm=a prev_pid=7 prev_state=R+ "
		 "more=1",
		 "7 'a' R 8 'b c';"},
		{"sched_switch: a:1 [2] b:7 [120] W ==> c:d:8 [9]",
		 "7 'a:1 [2] b' 120 S 8 'c:d' 9;"},
		{"sched_switch: task a:7 [120] (D) ==> b:8 [9]", "7 'a' 120 D 8 'b' 9;"},
		{"sched_switch: a:7 [120] x ==> b:8 [9]", "7 'a' 120 X 8 'b' 9;"},
		{"sched_switch: migration/3:7 [0] x ==> b:8 [9]", "7 'migration/3' 0 S 8 'b' 9;"},
		{"sched_waking: comm=x pid=1 ==> y pid=8 prio=120 target_cpu=003",
		 "8 'x pid=1 ==> y' 120 3;"},
		{"sched_wakeup: comm=x pid=1 y pid=8 prio=120 success=1 target_cpu=003 state=W",
		 "8 'x pid=1 y' 120 3;"},
		{"sched_wakeup: task b:8 [120] success=1 [031]", "8 'b' 120 31;"},
		{"sched_wakeup_new: b:8 [120]<CANT FIND FIELD success> CPU:002", "8 'b' 120 2;"},
		{"sched_migrate_task: comm=b pid=8 prio=120 orig_cpu=1 dest_cpu=2", "8 'b' 120 2;"},
		{"sched_stat_runtime: comm=b pid=8 runtime=12345678901 [ns] "
		 "vruntime=18446744073709551615 [ns]",
		 "8 'b' 12345678901;"},
		{"sched_stat_sleep: comm=ARRAY[c3, a9, 00, 7a] pid=8 delay=5", "8 '\xc3\xa9' 5;"},
		{"sched_stat_iowait: comm=b pid=8 delay=5", "8 'b' 5;"},
		{"sched_process_fork: comm=a pid=7 child_comm=b child_pid=8", "8 'b' 7;"},
		{"sched_process_exit: comm=a pid=7 prio=120 group_dead=true", "7 'a';"},
		{"sched_process_exec: filename=/my bin/x pid=7 old_pid=9", "7 '/my bin/x' 9;"},
		{"task_rename: oldcomm=a newcomm=b oom_score_adj=0", "7 'b';"});
}

TEST(syscalls_interrupts_and_requests_are_read)
{
	ASSERT_CASES(args, FTRACE, {"sys_enter: NR 59 (7f, 0, ffffffffffffff9c)", "59;"},
		     {"sys_exit: NR -1 = -2", "-1 -2;"},
		     {"sys_exit: id=3 ret=0xfffffffffffffffe", "3 -2;"},
		     {"sys_read(fd: 3, buf: 7f00)", "read;"}, {"sys_getpid()", "getpid;"},
		     {"sys_read -> 0x10", "16 read;"}, {"sys_open -> 0xfffffffe", "-2 open;"},
		     {"sys_exit_read: 0xfffffffffffffff7", "-9 read;"},
		     {"irq_handler_entry: irq=31 name=PCIe PME", "31 'PCIe PME';"},
		     {"irq_handler_exit: irq=31 ret=handled", "31;"},
		     {"softirq_entry: vec=7 [action=SCHED]", "7 SCHED;"},
		     {"local_timer_entry: vector=236", "236 local_timer;"},
		     {"ipi_exit: (Rescheduling interrupts)", "ipi;"},
		     {"block_rq_issue: 8,16 WS 4096 () 100 + 8 [a] b]", "8388624 100 8 'WS';"},
		     {"block_rq_issue: 8,16 R 0 (12 00) 100 + 8 be,0,4 [a]", "8388624 100 8 'R';"},
		     {"block_rq_complete: 8,16 FF () 18446744073709551615 + 0 none,0,0 [-5]",
		      "8388624 -1 0 'FF' -5;"},
		     {"contention_begin: 0x1000 (flags=SPIN|MUTEX)", "4096 33;"},
		     {"contention_begin: 0000000000001000 (flags=)", "4096 0;"},
		     {"contention_end: 0x1000 (ret=-4)", "4096 -4;"},
		     {"cpu_frequency: state=850000 cpu_id=2", "850000 2;"},
		     {"cpu_idle: state=4294967295 cpu_id=2", "4294967295 2;"});
}

TEST(kvm_events_are_read_for_each_architecture)
{
	ASSERT_CASES(
		args, PERF "kvm:", {"kvm_exit: reason HLT rip 0x1 info 181 0", "'HLT';"},
		{"kvm_exit: vcpu 2 reason PF excp rip 0x1 info1 0x0 info2 0x0 intr_info 0x0 "
		 "error_code 0x0 requests 0x0 more 1",
		 "2 'PF excp';"},
		{"kvm_exit: vcpu 2 reason 0x45 rip 0x1 info1 0x0 info2 0x0 intr_info 0x0 "
		 "error_code 0x0",
		 "2 69;"},
		{"kvm_exit: reason UNKNOWN (69) rip 0x1 info 0 0", "69;"},
		{"kvm_exit: exit_reason=120 guest_rip=0x1 isa=2 vcpu_id=3", "3 120 2;"},
		{"kvm_exit: TRAP: HSR_EC: 0x0024 (DABT_LOW), PC: 0xffff0000", "2 'DABT_LOW' 36;"},
		{"kvm_exit: IRQ: HSR_EC: 0x0000 (UNKNOWN), PC: 0xffff0000", "'IRQ' 0;"},
		{"kvm_entry: PC: 0xffff0000", ";"}, {"kvm_entry: vcpu 1, rip 0x1000", "1;"},
		{"kvm_pio: pio_write at 0x510 size 1 count 2 val 0x0 (...)", "1296 1;"},
		{"kvm_pio: pio_read at 0x70 size 1 count 1 val 0x0  ffffffffc0001000 f ([kvm])",
		 "112 0;"},
		{"kvm_mmio: mmio unsatisfied-read len 4 gpa 0x100 val 0x0", "256 0;"},
		{"kvm_mmio: mmio write len 4 gpa 0x100 val 0x32", "256 2;"},
		{"kvm_msr: msr_write 6e0 = 0x1 (#GP)", "1760 1;"});
}

TEST(kinds_that_nobody_asked_for_are_not_decoded)
{
	READING reading = read_bytes(STR(FTRACE "cpu_idle: state=1 cpu_id=2\n"), KIND(EV_SWITCH));

	ASSERT_GIVES(reading.args, ";");
	ASSERT_GIVES(reading.fields, "state=1 cpu_id=2;");
}

TEST(fields_are_named_and_numbers_are_numbers)
{
	ASSERT_CASES(fields, FTRACE, {"sys_enter: NR 1 (7f, 0)", "id=1 args=0x7f 0x0;"},
		     {"sys_read(fd: 3, count: 0x40)", "fd=0x3 count=0x40;"},
		     {"e: see comm=12 n=-3 [t=10] at=ffff000000000010 r=1.5 d=5 [ns] w=a b",
		      "text='see' comm='12' n=-3 t=10 at=0xffff000000000010 r=1.5 d=5 w='a b';"},
		     {"tracing_mark_write: B|1|a=b", "buf='B|1|a=b';"},
		     {"bprint: one\ntwo", "buf='one\ntwo';"});
	ASSERT_CASES(fields, PERF,
		     {"irq:irq_handler_entry: irq=1 name=kbd ffffffff81000000 f (/vmlinux)",
		      "irq=1 name='kbd';"});
}

TEST(frames_keep_their_punctuation)
{
	ASSERT_CASES(stacks, PERF "5 cycles:",
		     {"\n\t1000 f(int) const+0x1c (/a (deleted))\n\t1000 g(int)",
		      "5 f(int) const@/a (deleted) g(int)@;"},
		     {"\n\t1000 [unknown] ([unknown])\n\t1000 f (/a:-))", "5 @ f@/a:-);"},
		     {"\n\t1000 f+0x1 (inlined)\n  a.c:12\n\t1000 g (/a+0x1000)", "5 f@/a g@/a;"},
		     {"            401000 main+0x4 (/a)", "5 main@/a;"},
		     {"            7f0000           401000 main (/a)", "5 main@/a;"});
}

TEST(an_ftrace_stack_belongs_to_the_event_before_it)
{
	ASSERT_CASES(stacks, FTRACE "e: x\n",
		     {"   b-8 [002] d..2 1.000000: e: x\n" FTRACE
		      "<stack trace>\n => f+0x1/0x9\n => g [m]\n" FTRACE
		      "<user stack trace>\n =>  <00007f00>",
		      "f@[kernel.kallsyms] g@[m] @;;;;"},
		     {FTRACE "kernel_stack: <stack trace >\n=> f (ffffffff81000000)",
		      "f@[kernel.kallsyms];;"});
}

TEST(losses_are_counted_and_placed_where_the_gap_starts)
{
	READING ftrace = read_text(
		FTRACE
		"e: x\n           <...>-8 [002] 2.000000: e: x\n"
		"CPU:1 [LOST 40 EVENTS]\nCPU:2 [2 EVENTS DROPPED]\nCPU:2 [EVENTS DROPPED]\n");
	READING perf = read_text(PERF "PERF_RECORD_LOST lost 7\n" PERF
				      "PERF_RECORD_LOST_SAMPLES lost 7\n");

	ASSERT_GIVES(ftrace.sideband, "hint 7 'app';lost cpu1 at 1000000000;lost cpu2 at "
				      "2000000000;lost cpu2 at 2000000000;");
	assert_int_equal(ftrace.anomalies[ANOMALY_LOST_EVENTS].count, 42);
	assert_int_equal(ftrace.anomalies[ANOMALY_UNCOUNTED_LOSS].count, 1);
	assert_int_equal(perf.anomalies[ANOMALY_LOST_EVENTS].count, 7);
	assert_int_equal(perf.events, 0);
}

TEST(scope_is_told_by_the_header_or_the_switches)
{
#define TO_IDLE PERF "sched:sched_switch: a:7 [120] S ==> swapper:0 [120]\n"
	static const struct {
		const char *text;
		enum trace_scope scope;
	} cases[] = {
		{"# cmdline : /bin/perf record -F 99 -ag sleep 1\n" PERF "cycles:\n", SCOPE_SYSTEM},
		{"# cmdline : /bin/perf record -e cycles ls -a\n" PERF "cycles:\n", SCOPE_TASKS},
		{"# cmdline : /bin/perf record -g -p 12\n" PERF "cycles:\n", SCOPE_TASKS},
		{PERF "PERF_RECORD_SWITCH OUT preempt\n", SCOPE_TASKS},
		{"swapper 0 [001] 1.000000: cycles:\n", SCOPE_SYSTEM},
		{TO_IDLE, SCOPE_UNKNOWN},
		{TO_IDLE TO_IDLE TO_IDLE TO_IDLE, SCOPE_TASKS},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		READING reading = read_text(cases[i].text);

		assert_int_equal(reading.scope, cases[i].scope);
	}
}

TEST(a_cut_number_is_never_taken_for_a_whole_one)
{
#define RUNTIME FTRACE "sched_stat_runtime: comm=a pid=7 runtime=12345 [ns]"
	struct str text = STR(RUNTIME "\n" RUNTIME);

	for (size_t length = sizeof(RUNTIME) + strlen(FTRACE); length <= text.length; length++) {
		READING reading = read_bytes(str_head(text, length), ALL_KINDS);
		bool is_whole = length == text.length;

		reading.args.length -= str_ends(buffer_view(&reading.args), ";;");
		ASSERT_GIVES(reading.args, is_whole ? "7 'a' 12345;7 'a' 12345;" : "7 'a' 12345;");
		assert_int_equal(reading.anomalies[ANOMALY_TRUNCATED].count, !is_whole);
	}
}

TEST(frames_under_a_bad_line_join_no_other_stack)
{
	READING reading = read_text(
		PERF "cycles:\n\t1000 f (/a)\n\nxyz 7 [0\n\t1000 g (/a)\n\n" PERF "cycles:\n");

	ASSERT_GIVES(reading.stacks, "f@/a;@;");
	assert_int_equal(reading.anomalies[ANOMALY_BAD_LINE].count, 2);
}

TEST(frames_whose_line_was_removed_join_no_other_stack)
{
	READING reading = read_text(PERF "cycles:\n\t1000 f (/a)\n\n\t1000 g (/a)\n");

	ASSERT_GIVES(reading.stacks, "f@/a;");
	assert_int_equal(reading.anomalies[ANOMALY_BAD_LINE].count, 1);
	ASSERT_CASES(stacks, PERF, {"cycles:\n\n\t1000 f (/a)\n\n\t1000 g (/a)", "f@/a g@/a;"});
}

TEST(a_cut_line_makes_up_no_event_and_no_symbol)
{
#define SAMPLE PERF "cycles:u:            401000 main (/a)\n"
	READING name = read_text(SAMPLE PERF "cycles:");
	READING symbol = read_text(SAMPLE PERF "cycles:u:            401000 ma");

	ASSERT_GIVES(name.stacks, "main@/a;");
	ASSERT_GIVES(symbol.stacks, "main@/a;");
	assert_int_equal(name.anomalies[ANOMALY_TRUNCATED].count, 1);
	assert_int_equal(symbol.anomalies[ANOMALY_TRUNCATED].count, 1);
}

// The text is long enough for several chunks, so stacks and disorder straddle their ends.
TEST(shuffled_lines_come_in_order_with_whole_stacks)
{
	enum { EVENTS = 20000, RUN = 50 };
	SCOPED_BUFFER struct buffer text = {0}, stacks = {0};

	for (int i = 0; i < EVENTS; i++) {
		int place = i / RUN * RUN + i * 7 % RUN;

		buffer_format(&text,
			      "app 7 [001] 1.%06d: cycles:\n\t1000 f%d (/a)\n\t1000 g (/a)\n\n",
			      place, place);
		buffer_format(&stacks, "f%d@/a g@/a;", i);
	}

	READING reading = read_bytes(buffer_view(&text), ALL_KINDS);

	assert_true(str_equal(buffer_view(&reading.stacks), buffer_view(&stacks)));
	assert_int_equal(damage_in(&reading), 0);
}

TEST(a_systrace_page_gives_only_its_kernel_trace)
{
#define BLOCK "  <script class=\"trace-data\" type=\"application/text\">\n"
	ASSERT_CASES(heads, "<!DOCTYPE html>\n<title>Android System Trace</title>\n",
		     {BLOCK "PROCESS DUMP\nroot 1\n  </script>\n" BLOCK
			    "# tracer: nop\n       </script>-7 [001] 1.0: e: x\n  </script>\n" BLOCK
			    "{\"traceEvents\": []}  </script>\n</html>",
		      "e -1/7 cpu1 1000000000;"},
		     {"  var linuxPerfData = \"\\\n# tracer: nop\\n\\\n" FTRACE
		      "e: x\\n\";\n</script>",
		      "e -1/7 cpu1 1000000000;"});
}

TEST(other_text_is_not_taken_for_a_trace)
{
	static const char *const texts[] = {
		"Usage: tool\nNote 1 see: this\n",
		"[    0.000000] Linux version 6.1\n[    1.000000] usb 1-1: new device\n",
		"name               count\nread                  12\nwrite                 14\n",
		"<!DOCTYPE html>\n<title>News</title>\n",
	};

	for (size_t i = 0; i < COUNT_OF(texts); i++) {
		READING reading = read_text(texts[i]);

		assert_null(reading.format);
	}
}

TEST(decimals_read_the_same_in_both_directions)
{
	uint64_t seed = 1;

	for (int i = 0; i < 10000; i++) {
		char text[32 + LINE_SLACK] = {0};
		uint64_t forwards = 0, backwards = 0;
		uint64_t number = random_below(&seed, UINT64_MAX) >> i % 64;
		const char *start = text + i % 10;
		const char *end =
			text +
			sprintf(text, "%.*s%" PRIu64 "9", i % 10, "\xff/:\xb0 abc\xb9", number) - 1;

		assert_ptr_equal(scan_decimal(start, end, &forwards), end);
		assert_ptr_equal(scan_decimal_before(text, end, &backwards), start);
		assert_true(forwards == number && backwards == number);
	}
}

static void vector_and_portable_scans_agree_with_a_plain_loop(void **state UNUSED)
{
	uint64_t seed = 7;

	for (int round = 0; round < 20000; round++) {
		char text[48 + LINE_SLACK], other[sizeof(text)];
		size_t length = random_below(&seed, 48), found = 0, blanks = 0;
		const char *end = text + length;

		for (size_t i = 0; i < sizeof(text); i++)
			text[i] = (char)(random_below(&seed, 16)
						 ? ' '
						 : "\t:\xba!"[random_below(&seed, 4)]);
		memcpy(other, text, sizeof(text));
		other[random_below(&seed, 64)] ^= (char)(1 << random_below(&seed, 8));
		while (found < length && text[found] != ':')
			found++;
		while (blanks < length && is_blank(text[blanks]))
			blanks++;
		assert_ptr_equal(scan_find(text, end, ':'), text + found);
		assert_ptr_equal(scan_find_portable(text, end, ':'), text + found);
		assert_ptr_equal(scan_skip_blanks(text, end), text + blanks);
		assert_ptr_equal(scan_skip_blanks_portable(text, end), text + blanks);
		assert_int_equal(scan_equal(text, other, length), !memcmp(text, other, length));
		assert_int_equal(scan_equal_portable(text, other, length),
				 !memcmp(text, other, length));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(perf_columns_may_each_be_missing),
		cmocka_unit_test(perf_event_names_keep_what_identifies_them),
		cmocka_unit_test(ftrace_columns_may_be_widened_or_prefixed),
		cmocka_unit_test(names_may_look_like_columns),
		cmocka_unit_test(a_name_is_sent_only_when_it_changes),
		cmocka_unit_test(scheduler_events_are_read_in_every_spelling),
		cmocka_unit_test(syscalls_interrupts_and_requests_are_read),
		cmocka_unit_test(kvm_events_are_read_for_each_architecture),
		cmocka_unit_test(kinds_that_nobody_asked_for_are_not_decoded),
		cmocka_unit_test(fields_are_named_and_numbers_are_numbers),
		cmocka_unit_test(frames_keep_their_punctuation),
		cmocka_unit_test(an_ftrace_stack_belongs_to_the_event_before_it),
		cmocka_unit_test(losses_are_counted_and_placed_where_the_gap_starts),
		cmocka_unit_test(scope_is_told_by_the_header_or_the_switches),
		cmocka_unit_test(a_cut_number_is_never_taken_for_a_whole_one),
		cmocka_unit_test(frames_under_a_bad_line_join_no_other_stack),
		cmocka_unit_test(frames_whose_line_was_removed_join_no_other_stack),
		cmocka_unit_test(a_cut_line_makes_up_no_event_and_no_symbol),
		cmocka_unit_test(shuffled_lines_come_in_order_with_whole_stacks),
		cmocka_unit_test(a_systrace_page_gives_only_its_kernel_trace),
		cmocka_unit_test(other_text_is_not_taken_for_a_trace),
		cmocka_unit_test(decimals_read_the_same_in_both_directions),
		cmocka_unit_test(vector_and_portable_scans_agree_with_a_plain_loop),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
