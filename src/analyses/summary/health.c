#include "analyses/summary/health.h"

void find_lost_events(struct summary *summary)
{
	const struct trace *trace = summary->context->model->trace;
	int64_t lost = trace_lost_events(trace), uncertain = 0;
	double share = lost > 0 ? (double)lost / ((double)lost + (double)trace->events) : 0.1;
	struct finding finding = finding_of("lost_events", NULL, UNKNOWN, 0);

	if (!trace_has_losses(trace))
		return;
	ARRAY_EACH(stats, summary->tasks->by_task)
		uncertain += stats->uncertain_waits;
	// The more that is missing, the less any other finding can be trusted.
	finding.rank = 20 * share * (double)MAX(summary->window_ns, 1);
	if (lost > 0)
		SAY(summary, "The recorder lost %s event%s (%s of all)", format_count(lost).text,
		    plural(lost), format_share(share).text);
	else
		SAY(summary, "The recorder lost events, and does not say how many");
	if (uncertain)
		SAY(summary, ", so %s wait%s could not be measured", format_count(uncertain).text,
		    plural(uncertain));
	SAY(summary, "; record with larger buffers or fewer events.");
	finding_add(summary, finding, "info", "");
}

static void say_cpu_use(struct summary *summary)
{
	const struct context *context = summary->context;
	int32_t least = NO_ID, most = NO_ID;
	int64_t busy_ns = 0, known_ns = 0, all_ns = 0, least_ns = 0, most_ns = 0;

	for (int32_t cpu = 0; (size_t)cpu < context->model->cpus.count; cpu++) {
		struct cpu_use use = contention_cpu(summary->contention, cpu);

		if (!filter_has_cpu(context->filter, cpu) || !(use.busy_ns || use.idle_ns))
			continue;
		accumulate(&busy_ns, use.busy_ns);
		accumulate(&known_ns, add_saturating(use.busy_ns, use.idle_ns));
		accumulate(&all_ns, summary->window_ns);
		if (least == NO_ID || use.busy_ns < least_ns) {
			least = cpu;
			least_ns = use.busy_ns;
		}
		if (most == NO_ID || use.busy_ns > most_ns) {
			most = cpu;
			most_ns = use.busy_ns;
		}
	}
	if (all_ns <= 0)
		return;
	SAY(summary, " The CPU%s %s busy", all_ns > summary->window_ns ? "s were" : " was",
	    phrase_percent(busy_ns, all_ns).text);
	if (known_ns < all_ns - all_ns / 10)
		SAY(summary, " and %s idle; the rest is unknown",
		    phrase_percent(known_ns - busy_ns, all_ns).text);
	else if (most_ns - least_ns > summary->window_ns / 50)
		SAY(summary, ", from %s (CPU %d) to %s (CPU %d)",
		    phrase_percent(least_ns, summary->window_ns).text, least,
		    phrase_percent(most_ns, summary->window_ns).text, most);
	SAY(summary, ".");
}

static void say_busiest_polled(struct summary *summary, const struct table *load)
{
	size_t busiest = 0;

	for (size_t row = 0; row < load->row_count; row++)
		if (table_cell(load, row, "active_ns").number >
		    table_cell(load, busiest, "active_ns").number)
			busiest = row;
	if (load->row_count && table_cell(load, busiest, "active_ns").number > 0)
		SAY(summary, " The busiest task, %.*s, ran for %s on one CPU.",
		    STR_ARGS(table_cell(load, busiest, "name").text),
		    format_duration(table_cell(load, busiest, "active_ns").number).text);
}

void health_describe(struct summary *summary, const struct result *load)
{
	const struct trace *trace = summary->context->model->trace;

	SAY(summary, "%.*s", STR_ARGS(summary->context->result->health.sentence));
	if (trace->scope == SCOPE_TASKS)
		SAY(summary, " It holds chosen tasks only.");
	else if (trace_has(trace, SWITCH_KINDS))
		say_cpu_use(summary);
	if (load && result_find_table(load, "load") && !trace_has(trace, SWITCH_KINDS))
		say_busiest_polled(summary, result_find_table(load, "load"));
	summary->result->opening = arena_copy(&summary->result->arena, buffer_view(&summary->text));
	summary->text.length = 0;
}

void health_tell_of_blind_spots(struct summary *summary)
{
	static const struct {
		kind_set kinds;
		const char *what;
	} subjects[] = {
		{SWITCH_KINDS, "context switches"}, {WAKE_KINDS, "wakeups"},
		{INTERRUPT_KINDS, "interrupts"},    {KIND(EV_SYSCALL_ENTER), "syscalls"},
		{KIND(EV_LOCK_BEGIN), "locks"},     {KIND(EV_SAMPLE), "samples"},
	};
	const char *missing[COUNT_OF(subjects)];
	size_t count = 0;

	for (size_t i = 0; i < COUNT_OF(subjects); i++)
		if (!trace_has(summary->context->model->trace, subjects[i].kinds))
			missing[count++] = subjects[i].what;
	for (size_t i = 0; i < count; i++)
		SAY(summary, "%s%s", list_separator(i, count), missing[i]);
	if (count)
		result_remark(summary->result, "Not in this trace, and so not examined: %s.",
			      buffer_view(&summary->text).data);
	summary->text.length = 0;
}
