// Findings in the tables of `latency` and `kvm`.
#include "analyses/summary/findings.h"
#include "base/escape.h"

static const int64_t LONG_IRQ_NS = NS_PER_MS, LONG_SOFTIRQ_NS = 2 * NS_PER_MS;
static const int64_t SLOW_NS = 20 * NS_PER_MS, LEAST_TOTAL_NS = 5 * NS_PER_MS;

enum {
	OUTLIER_FACTOR = 20,
	SURELY_LISTED = 10, // of the slowest in `worst`, whatever the output format is
	MOST_ROWS = 1000, // that are judged
	STORM_EXITS = 500,
	STORM_EXITS_PER_S = 5000,
};

struct row {
	const struct table *table;
	size_t index;
};

static int64_t number_of(struct row row, const char *column)
{
	return table_cell(row.table, row.index, column).number;
}

static struct str text_of(struct row row, const char *column)
{
	return table_cell(row.table, row.index, column).text;
}

// NULL for the idle task too.
static const struct task *task_with(const struct summary *summary, int64_t tid)
{
	return tid > 0 ? task_set_find(&summary->context->model->tasks, (int32_t)tid) : NULL;
}

// The row of `worst` that is the maximum of a row of `latency`; its table is NULL if there is none.
static struct row instance_of(const struct table *worst, struct row row)
{
	size_t listed[2] = {0};

	for (struct row each = {worst}; worst && each.index < worst->row_count; each.index++)
		if (listed[number_of(each, "deliberate") != 0]++ < SURELY_LISTED &&
		    number_of(each, "start_ns") == number_of(row, "max_at_ns") &&
		    str_equal(text_of(each, "name"), text_of(row, "name")))
			return each;
	return (struct row){0};
}

static struct finding finding_at_max(const char *kind, const struct task *task, struct row row,
				     struct row instance)
{
	struct finding finding = finding_of(kind, task, number_of(row, "max_ns"), 1);

	finding.start_ns = number_of(row, "max_at_ns");
	finding.duration_ns = number_of(row, "max_ns");
	if (instance.table && number_of(instance, "cpu") != UNKNOWN)
		finding.cpu = (int32_t)number_of(instance, "cpu");
	return finding;
}

static void add_with_latency(struct summary *summary, struct finding finding, struct row row)
{
	SCOPED_BUFFER struct buffer pattern = {0}, arguments = {0};

	buffer_char(&pattern, '^');
	escape_pattern(&pattern, text_of(row, "name"));
	buffer_char(&pattern, '$');
	buffer_format(&arguments, "--kind %.*s --name ", STR_ARGS(text_of(row, "kind")));
	escape_shell(&arguments, buffer_view(&pattern));
	finding_add(summary, finding, "latency", buffer_view(&arguments).data);
}

static void find_long_interrupt(struct summary *summary, struct row row, struct row instance,
				bool hard)
{
	int64_t max_ns = number_of(row, "max_ns"), total_ns = number_of(row, "total_ns");
	int64_t count = number_of(row, "count"), long_ns = hard ? LONG_IRQ_NS : LONG_SOFTIRQ_NS;
	struct finding finding = finding_at_max("long_interrupt", NULL, row, instance);

	if (max_ns < long_ns)
		return;
	finding.comes_in_flocks = true;
	if (total_ns / count >= long_ns / 2)
		finding.cost_ns = total_ns;
	finding.rank = (double)finding.cost_ns * unusualness(max_ns, long_ns);
	SAY(summary, "The %.*s %s once held %s for %s", STR_ARGS(text_of(row, "name")),
	    hard ? "interrupt" : "softirq", phrase_cpu(finding.cpu).text,
	    format_duration(max_ns).text);
	if (count > 1)
		SAY(summary, "; its %s runs took %s in all, with a median of %s",
		    format_count(count).text, format_duration(total_ns).text,
		    format_duration(number_of(row, "p50_ns")).text);
	SAY(summary, ".");
	add_with_latency(summary, finding, row);
}

static void find_lock_contention(struct summary *summary, struct row row, struct row instance)
{
	const struct task *task = task_with(summary, number_of(row, "max_tid"));
	struct finding finding = finding_at_max("lock_contention", task, row, instance);
	int64_t count = number_of(row, "count");

	finding.cost_ns = number_of(row, "total_ns");
	if (finding.cost_ns < part_of_window(summary, 20, LEAST_TOTAL_NS) &&
	    finding.duration_ns < SLOW_NS)
		return;
	finding.rank = 2 * (double)finding.cost_ns;
	SAY(summary, "Contention for kernel locks of the type %.*s cost %s in %s wait%s",
	    STR_ARGS(text_of(row, "name")), format_duration(finding.cost_ns).text,
	    format_count(count).text, plural(count));
	if (task)
		SAY(summary, "; %s waited longest, %s", phrase_task(summary->context, task).text,
		    format_duration(finding.duration_ns).text);
	SAY(summary, ".");
	add_with_latency(summary, finding, row);
}

// A read may sleep for input once and be quick otherwise. Without the instance, only a call that
// cannot have been such a sleep is trusted.
static bool slept_on_purpose(struct summary *summary, const struct task *task, struct row row,
			     struct row instance)
{
	int64_t half_ns = number_of(row, "max_ns") / 2;

	if (instance.table)
		return number_of(instance, "deliberate");
	return number_of(row, "sleep_ns") > half_ns &&
	       !(task &&
		 interval_ns(stall_finder_longest(&summary->stalls, task, TASK_BLOCKED)) > half_ns);
}

static void find_outlier(struct summary *summary, struct row row, struct row instance, bool is_call)
{
	const struct task *task = task_with(summary, number_of(row, "max_tid"));
	int64_t max_ns = number_of(row, "max_ns"), p50_ns = number_of(row, "p50_ns");
	struct finding finding = finding_at_max(is_call ? "slow_syscall" : "slow_io",
						is_call ? task : NULL, row, instance);
	int64_t sleep_ns = is_call && instance.table ? number_of(instance, "sleep_ns") : UNKNOWN;

	if (max_ns < SLOW_NS || max_ns / OUTLIER_FACTOR < p50_ns ||
	    (is_call && slept_on_purpose(summary, task, row, instance)))
		return;
	// The call is not to blame for a wait for a CPU.
	if (sleep_ns != UNKNOWN && number_of(instance, "wait_ns") > max_ns / 2)
		return;
	finding.rank *= unusualness(max_ns / OUTLIER_FACTOR, p50_ns);
	SAY(summary, is_call ? "One %.*s call" : "One block request (%.*s)",
	    STR_ARGS(text_of(row, "name")));
	if (finding.task)
		SAY(summary, " by %s", phrase_task(summary->context, task).text);
	SAY(summary, " took %s", format_duration(max_ns).text);
	if (sleep_ns > max_ns / 2)
		SAY(summary, ", %s of it off the CPU", phrase_percent(sleep_ns, max_ns).text);
	SAY(summary, "; the median of %s is %s.", format_count(number_of(row, "count")).text,
	    format_duration(p50_ns).text);
	if (task && sleep_ns > max_ns / 2)
		finding_add(
			summary, finding, "why",
			phrase_why_arguments(&(struct interval){task, .start_ns = finding.start_ns})
				.text);
	else
		add_with_latency(summary, finding, row);
}

void find_in_latency(struct summary *summary, const struct result *latency)
{
	const struct table *table = result_find_table(latency, "latency");

	for (struct row row = {table}; table && row.index < MIN(table->row_count, MOST_ROWS);
	     row.index++) {
		struct str kind = text_of(row, "kind");

		if (number_of(row, "count") <= 0 || number_of(row, "deliberate"))
			continue;

		struct row instance = instance_of(result_find_table(latency, "worst"), row);

		if (str_is(kind, "irq") || str_is(kind, "softirq"))
			find_long_interrupt(summary, row, instance, str_is(kind, "irq"));
		else if (str_is(kind, "lock"))
			find_lock_contention(summary, row, instance);
		else if (str_is(kind, "syscall") || str_is(kind, "block"))
			find_outlier(summary, row, instance, str_is(kind, "syscall"));
	}
}

static struct phrase vcpu_of(const struct summary *summary, const struct task *task)
{
	return phrase_format("The vCPU thread %s", phrase_task(summary->context, task).text);
}

static void find_preempted_vcpu(struct summary *summary, struct row vcpu, const struct task *task)
{
	int64_t ns = number_of(vcpu, "preempted_ns");

	if (ns < part_of_window(summary, 20, LEAST_TOTAL_NS))
		return;

	struct finding finding = finding_of("vcpu_preempted", task, ns, 3);

	SAY(summary, "%s was preempted by the host for %s (%s of the time)",
	    vcpu_of(summary, task).text, format_duration(ns).text,
	    phrase_percent(ns, summary->window_ns).text);
	finding.culprit = say_culprits(summary, contention_of(summary->contention, task));
	SAY(summary, ".");
	finding_add_stall(summary, finding,
			  stall_finder_longest(&summary->stalls, task, TASK_WAITING));
	ARRAY_AT(summary->explained, task->index) = true;
}

// One vCPU's exits, halts aside.
struct exits {
	int64_t count, host_ns;
	struct row commonest;
};

static void find_exit_storm(struct summary *summary, const struct exits *exits,
			    const struct task *task)
{
	double rate = (double)exits->count * (double)NS_PER_S / (double)MAX(summary->window_ns, 1);

	if (exits->count < STORM_EXITS || rate < STORM_EXITS_PER_S)
		return;
	SAY(summary,
	    "%s left its guest %s times (%s a second), %s of them for %.*s, and spent %s "
	    "on that in the host.",
	    vcpu_of(summary, task).text, format_count(exits->count).text,
	    format_count((int64_t)fmin(rate, 1e18)).text,
	    phrase_percent(number_of(exits->commonest, "count"), exits->count).text,
	    STR_ARGS(text_of(exits->commonest, "reason")), format_duration(exits->host_ns).text);
	finding_add(summary, finding_of("exit_storm", task, exits->host_ns, 2), "kvm",
		    phrase_format("--task %d", task->tid).text);
}

void find_in_kvm(struct summary *summary, const struct result *kvm)
{
	const struct table *vcpus = result_find_table(kvm, "vcpus");
	const struct table *table = result_find_table(kvm, "exits");
	SCOPED_FREE struct exits *by_task =
		xcalloc(summary->context->model->tasks.all.count, sizeof(*by_task));

	for (struct row row = {table}; table && row.index < table->row_count; row.index++) {
		const struct task *task = task_with(summary, number_of(row, "tid"));
		struct exits *exits = task ? &by_task[task->index] : NULL;
		int64_t host_ns = number_of(row, "host_ns");

		if (!exits || number_of(row, "deliberate"))
			continue;
		accumulate(&exits->count, number_of(row, "count"));
		accumulate(&exits->host_ns,
			   MAX(host_ns == UNKNOWN ? number_of(row, "total_ns") : host_ns, 0));
		if (!exits->commonest.table ||
		    number_of(row, "count") > number_of(exits->commonest, "count"))
			exits->commonest = row;
	}
	for (struct row row = {vcpus}; vcpus && row.index < vcpus->row_count; row.index++) {
		const struct task *task = task_with(summary, number_of(row, "tid"));

		if (!task)
			continue;
		find_preempted_vcpu(summary, row, task);
		find_exit_storm(summary, &by_task[task->index], task);
	}
}
