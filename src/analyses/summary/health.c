#include "analyses/summary/health.h"

#include "facts/usage.h"

static void say_cpu_use(struct prose *prose)
{
	struct facts *facts = prose->facts;
	int64_t window_ns = facts_window_ns(facts);
	int32_t least = NO_ID, most = NO_ID;
	int64_t busy_ns = 0, known_ns = 0, all_ns = 0, least_ns = 0, most_ns = 0;

	for (int32_t cpu = 0; (size_t)cpu < facts->model->cpus.count; cpu++) {
		struct cpu_use use = run_queues_use(run_queues_of(facts), cpu);

		if (!filter_has_cpu(facts->filter, cpu) || !(use.busy_ns || use.idle_ns))
			continue;
		accumulate(&busy_ns, use.busy_ns);
		accumulate(&known_ns, add_saturating(use.busy_ns, use.idle_ns));
		accumulate(&all_ns, window_ns);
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
	SAY(prose, " The CPU%s %s busy", all_ns > window_ns ? "s were" : " was",
	    phrase_percent(busy_ns, all_ns).text);
	if (known_ns < all_ns - all_ns / 10)
		SAY(prose, " and %s idle; the rest is unknown",
		    phrase_percent(known_ns - busy_ns, all_ns).text);
	else if (most_ns - least_ns > window_ns / 50)
		SAY(prose, ", from %s (CPU %d) to %s (CPU %d)",
		    phrase_percent(least_ns, window_ns).text, least,
		    phrase_percent(most_ns, window_ns).text, most);
	SAY(prose, ".");
}

// Each task's polled time on each CPU, in a trace that has no switches.
struct polls {
	const struct facts *facts;
	struct usage_set usage;
};

static void on_poll(void *self, const struct event *ev)
{
	struct polls *polls = self;
	const struct task *task = model_current(polls->facts->model, ev);

	if (task && filter_has_time(polls->facts->filter, ev->time_ns) &&
	    filter_has_cpu(polls->facts->filter, ev->cpu))
		usage_add_poll(usage_of(&polls->usage, task->index, ev->cpu),
			       MAX(event_int(ev, POLL_ACTIVE_NS), 0), UNKNOWN);
}

static void polls_init(void *self, struct facts *facts)
{
	((struct polls *)self)->facts = facts;
	model_observe(facts->model, &(struct observer){self, KIND(EV_POLL), on_poll});
}

static void polls_deinit(void *self)
{
	usage_set_deinit(&((struct polls *)self)->usage);
}

static const struct fact polls_fact = {
	.size = sizeof(struct polls), .init = polls_init, .deinit = polls_deinit};

void health_prepare(struct facts *facts)
{
	facts_get(facts, &polls_fact);
}

static void say_busiest_polled(struct prose *prose)
{
	const struct polls *polls = facts_get(prose->facts, &polls_fact);
	const struct task *busiest = NULL;
	int64_t most_ns = 0;

	MAP_EACH(entry, &polls->usage.by_key) {
		const struct task *task = prose->facts->model->tasks.all.items[entry->key >> 32];
		int64_t ns = ((const struct usage *)entry->value)->active;

		if (ns > most_ns && filter_has_task(prose->facts->filter, task)) {
			busiest = task;
			most_ns = ns;
		}
	}
	if (busiest)
		SAY(prose, " The busiest task, %.*s, ran for %s on one CPU.",
		    STR_ARGS(task_label(prose->facts, busiest)), format_duration(most_ns).text);
}

void health_describe(const struct context *context, struct result *result)
{
	const struct trace *trace = context->model->trace;
	struct prose prose = {context->facts};

	SAY(&prose, "%.*s", STR_ARGS(context->result->health.sentence));
	if (trace->scope == SCOPE_TASKS)
		SAY(&prose, " It holds chosen tasks only.");
	else if (trace_has(trace, SWITCH_KINDS))
		say_cpu_use(&prose);
	if (!trace_has(trace, SWITCH_KINDS))
		say_busiest_polled(&prose);
	result->opening = arena_copy(&result->arena, buffer_view(&prose.text));
	buffer_deinit(&prose.text);
}

void health_tell_of_blind_spots(const struct context *context, struct result *result)
{
	static const struct {
		kind_set kinds;
		const char *what;
	} subjects[] = {
		{SWITCH_KINDS, "context switches"},    {WAKE_KINDS, "wakeups"},
		{INTERRUPT_KINDS, "interrupts"},       {KIND(EV_SYSCALL_ENTER), "syscalls"},
		{KIND(EV_LOCK_BEGIN), "kernel locks"}, {BLOCK_KINDS, "disks"},
		{KIND(EV_SAMPLE), "samples"},
	};
	const char *missing[COUNT_OF(subjects)];
	SCOPED_BUFFER struct buffer list = {0};
	size_t count = 0;

	for (size_t i = 0; i < COUNT_OF(subjects); i++)
		if (!trace_has(context->model->trace, subjects[i].kinds))
			missing[count++] = subjects[i].what;
	for (size_t i = 0; i < count; i++)
		buffer_format(&list, "%s%s", list_separator(i, count), missing[i]);
	if (count)
		result_remark(result, "Not in this trace, and so not examined: %s.",
			      buffer_view(&list).data);
}
