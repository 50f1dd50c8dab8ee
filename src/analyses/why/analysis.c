#include "analyses/why/at.h"
#include "analyses/why/explain.h"
#include "analyses/why/stalls.h"
#include "analyses/why/words.h"
#include "base/buffer.h"
#include "model/syscall_names.h"

struct why {
	struct context *context;
	struct time_point at;
	const char *state; // --state, or NULL
	struct stall_finder stalls;
	struct moment_finder moments; // only with --at
};

static struct error *why_create(struct context *context, void **self)
{
	struct why *why = *self = NEW(struct why);

	why->context = context;
	why->state = options_text(context->options, "state");
	context->rereads = true;
	context->request.kinds |= INTERRUPT_KINDS; // they tell whether a task made a wake
	TRY(time_point_parse(context->options, "at", &why->at));
	stall_finder_init(&why->stalls, context);
	if (why->at.given)
		moment_finder_init(&why->moments, context, why->at);
	return NULL;
}

static void why_destroy(void *self)
{
	struct why *why = self;

	stall_finder_deinit(&why->stalls);
	moment_finder_deinit(&why->moments);
	free(why);
}

// A tid that is also a pid chooses the whole process, but at one time that thread is meant.
static bool is_named_by_tid(const struct why *why, const struct task *task)
{
	ARRAY_EACH(id, why->context->filter->ids)
		if (*id == task->tid)
			return why->at.given;
	return false;
}

static bool is_better(const struct why *why, const struct interval *a, const struct interval *b)
{
	static const int interest[TASK_STATE_COUNT] = {
		[TASK_WAITING] = 4, [TASK_BLOCKED] = 3, [TASK_ASLEEP] = 2, [TASK_RUNNING] = 1};

	if (!a || (why->state && strcmp(why->state, task_state_name(a->state)) != 0))
		return false;
	if (!b)
		return true;
	if (is_named_by_tid(why, a->task) != is_named_by_tid(why, b->task))
		return is_named_by_tid(why, a->task);
	if (a->state != b->state)
		return interest[a->state] > interest[b->state];
	if (a->state == TASK_ASLEEP && a->open != b->open)
		return b->open;
	return interval_ns(a) > interval_ns(b);
}

static const struct interval *choose_stall(struct why *why)
{
	struct filter *filter = why->context->filter;
	const struct interval *best = NULL, *stall;

	ARRAY_EACH(task, why->context->model->tasks.all) {
		if (!filter_has_task(filter, *task))
			continue;
		if (why->at.given) {
			stall = task_moment_stall(ARRAY_AT(why->moments.by_task, (*task)->index));
			if (is_better(why, stall, best) && filter_has_cpu(filter, stall->cpu))
				best = stall;
			continue;
		}
		for (enum task_state state = TASK_WAITING; state <= TASK_BLOCKED; state++) {
			stall = stall_finder_longest(&why->stalls, *task, state);
			if (is_better(why, stall, best))
				best = stall;
		}
	}
	return best;
}

static struct error *nothing_to_explain(const struct why *why, struct result *result)
{
	const struct context *context = why->context;
	const struct trace *trace = context->model->trace;
	int64_t at_ns = time_point_resolve(why->at, context->model->start_ns);
	const char *who = filter_chooses_tasks(context->filter) ? "no chosen task" : "no task";
	bool matches = false;
	struct error *err;

	if (why->at.given && (at_ns < trace->first_ns || at_ns > trace->last_ns))
		return error_remedy(
			error_create(ERR_NO_ANSWER,
				     "--at is outside the trace, which lasts %s, from @%s to @%s",
				     format_duration(trace->last_ns - trace->first_ns).text,
				     format_time(trace->first_ns).text,
				     format_time(trace->last_ns).text),
			"Write 1.5s to count from the start, or @ before a time on the trace's "
			"clock.");
	ARRAY_EACH(task, context->model->tasks.all)
		matches |= !task_is_idle(*task) && filter_has_task(context->filter, *task);
	if (!matches && filter_chooses_tasks(context->filter))
		err = error_create(ERR_NO_ANSWER, "no task matches --task %s",
				   options_text(context->options, "task"));
	else if (why->at.given)
		err = error_create(ERR_NO_ANSWER, "%s is seen%s%s at @%s", who,
				   why->state ? " " : "", why->state ? why->state : "",
				   format_time(at_ns).text);
	else
		err = error_create(ERR_NO_ANSWER, "%s is seen %s", who,
				   why->state ? why->state : "waiting, blocked or asleep");
	return error_remedy(err, "List the tasks with: %s",
			    context_command(context, result, "tasks", "").data);
}

// Says why a stall that begins later is the answer to --at.
static void tell_of_instance(struct why *why, const struct interval *stall, struct result *result)
{
	const struct task_moment *moment = ARRAY_AT(why->moments.by_task, stall->task->index);

	if (!moment || !moment->instance.name)
		return;

	const struct pair *pair = &moment->instance;
	struct pair_split split = pair_split(pair, why->context->model->trace);
	SCOPED_BUFFER struct buffer text = {0};

	buffer_format(&text, "At that time %s entered %s%s%s, which took %s",
		      phrase_name(why->context, stall->task).text,
		      pair->name->kind == PAIR_SYSCALL ? "" : "a ", pair->name->text.data,
		      pair->name->kind == PAIR_SYSCALL ? ""
		      : pair->name->kind == PAIR_LOCK  ? " lock's queue"
						       : " exit",
		      phrase_exactly(pair_duration_ns(pair)).text);
	if (split.run_ns != UNKNOWN)
		buffer_format(&text, ": %s running, %s waiting for a CPU, and %s asleep or blocked",
			      format_duration(split.run_ns).text,
			      format_duration(split.wait_ns).text,
			      format_duration(split.sleep_ns).text);
	buffer_text(&text, stall == &moment->stall ? ". Its longest stall follows." : ".");
	result->opening = arena_copy(&result->arena, buffer_view(&text));
}

static void tell_of_antagonists(const struct why *why, const struct task *task,
				struct result *result)
{
	enum { MOST_NAMED = 3 };
	const struct table *table = result_find_table(result, "antagonists");
	SCOPED_BUFFER struct buffer list = {0};
	size_t count = 0;

	while (count < MIN(table->row_count, MOST_NAMED) &&
	       table_cell(table, count, "share").real >= 0.05)
		count++;
	for (size_t i = 0; i < count; i++) {
		struct str name = table_cell(table, i, "name").text;

		buffer_format(&list, "%s%.*s %sfor %s (%s)", list_separator(i, count),
			      STR_ARGS(name.length ? name : STR("a task")),
			      i ? "" : "held the CPU ",
			      format_duration(table_cell(table, i, "duration_ns").number).text,
			      format_share(table_cell(table, i, "share").real).text);
	}
	if (count)
		result_remark(result, "Over all of %s's waits, %s.",
			      phrase_name(why->context, task).text, buffer_view(&list).data);
}

static void suggest_next(struct why *why, const struct interval *stall, struct result *result)
{
	const struct interval *blocked =
		stall_finder_longest(&why->stalls, stall->task, TASK_BLOCKED);
	const struct table *causes = result_find_table(result, "causes");
	const struct context *context = why->context;

	if (stall->state != TASK_BLOCKED && interval_ns(blocked) > interval_ns(stall))
		context_suggest(context, result, "why", phrase_why_arguments(blocked).text,
				phrase_format("It was once blocked for longer, %s",
					      format_duration(interval_ns(blocked)).text)
					.text);
	else if (causes->row_count && table_cell(causes, 0, "cpu").number != UNKNOWN)
		context_suggest(
			context, result, "tasks",
			phrase_format("--cpu %d", (int)table_cell(causes, 0, "cpu").number).text,
			"Who else uses that CPU");
	else
		context_suggest(context, result, "tasks",
				phrase_format("--task %d", stall->task->tid).text,
				"How it spent the whole trace");
}

static struct error *why_finish(void *self, struct result *result)
{
	struct why *why = self;
	const struct interval *stall = choose_stall(why);

	if (!stall)
		return nothing_to_explain(why, result);

	struct coverage coverage = scheduler_coverage(why->context->model->trace);
	int64_t last_ns = ARRAY_AT(why->stalls.by_task, stall->task->index).last_wait_end_ns;

	TRY(stalls_explain(why->context, &(struct explain_request){stall, 1, true, MAX(last_ns, 1)},
			   result));
	if (why->at.given)
		tell_of_instance(why, stall, result);
	if (stall->state == TASK_WAITING)
		tell_of_antagonists(why, stall->task, result);
	suggest_next(why, stall, result);
	if (coverage.missing)
		result_warn(result,
			    "the trace has no wake events, so a sleep includes the wait that "
			    "follows it; record them with: %s",
			    coverage.remedy);
	context_warn_of_scope(why->context, result);
	return NULL;
}

// Finished slices tell who ran, but not who waited.
static struct coverage why_coverage(const struct trace *trace)
{
	struct coverage coverage = scheduler_coverage(trace);

	if (coverage.available && !trace_splits_time(trace))
		return (struct coverage){false, "wakeups or preemptions", coverage.remedy};
	return coverage;
}

static const struct option_spec why_options[] = {
	{"at", "TIME",
	 "Explain what the task was doing at this time: 1.5s from the trace's start, or "
	 "@205.490078 on its clock."},
	{"state", "STATE", "Explain the longest stall of this kind.", "waiting|blocked|asleep"},
	{"arch", "ARCH", "Name syscalls as this architecture does, if the trace does not tell.",
	 SYSCALL_ARCH_CHOICES},
	{0},
};

static const struct example why_examples[] = {
	{"why run.data", "Explain the longest wait for a CPU in the trace."},
	{"why run.data --task '^audio$'", "Explain one task's longest wait."},
	{"why run.data --task 250 --at @31.8129", "Explain what it was doing at that time."},
	{"why run.data --task 250 --state blocked", "Follow the wakers of its longest block."},
	{0},
};

const struct analysis why_analysis = {
	.manual =
		{
			.name = "why",
			.operands = "[TRACE]",
			.summary = "Why a task was late: one stall, explained",
			.description =
				"Explains one stall in a few sentences, with a timeline of the "
				"CPUs around it. "
				"It takes the longest wait for a CPU, or with --at whatever the "
				"task was doing "
				"then. At the start of a syscall, lock or KVM exit, such as one "
				"from latency's "
				"table worst, it takes the longest stall inside that.\n"
				"For a wait it tells who held the CPU and at what priority, what "
				"interrupts took, "
				"and whether another CPU was idle. For a sleep it follows the "
				"wakers: who woke "
				"the task, what that task had been doing meanwhile, and so on.",
			.options = why_options,
			.examples = why_examples,
			.order = 20,
		},
	.tables = (const struct table_spec *const[]){&stall_table, &stall_explanation_table,
						     &stall_timeline_table, &stall_causes_table,
						     &stall_chain_table, &stall_antagonists_table,
						     NULL},
	.coverage = why_coverage,
	.create = why_create,
	.finish = why_finish,
	.destroy = why_destroy,
	.page.is_left_out = true,
};
