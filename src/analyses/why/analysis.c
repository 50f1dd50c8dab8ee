#include "analyses/diagnosis.h"
#include "analyses/why/at.h"
#include "analyses/why/delays.h"
#include "analyses/why/explain.h"
#include "analyses/why/slices.h"
#include "causes/common/stalls.h"
#include "model/subject.h"

struct why {
	struct context *context;
	struct time_point at;
	const char *state; // --state, or NULL
	struct slice_choice slices;
};

static struct error *why_create(struct context *context, void **self)
{
	struct why *why = *self = NEW(struct why);

	why->context = context;
	why->state = options_text(context->options, "state");
	TRY(time_point_parse(context->options, "at", &why->at));
	stalls_of(context->facts);
	if (why->at.given)
		moments_of(context->facts)->at = why->at;
	else
		sleep_delays_of(context->facts);
	why->slices = (struct slice_choice){context->facts, why->at,
					    options_has(context->options, "slice")};
	if (why->slices.is_by_name && why->state)
		return error_create(ERR_USAGE, "--slice does not go with --state");
	if (why->slices.is_by_name || (why->at.given && !why->state))
		slice_choice_start(&why->slices);
	return diagnosis_choose_slices(context);
}

static void why_destroy(void *self)
{
	free(((struct why *)self)->slices.by_task.items);
	free(self);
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
	if (!why->at.given && task_is_recorder(why->context->model, a->task) !=
				      task_is_recorder(why->context->model, b->task))
		return task_is_recorder(why->context->model, b->task);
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
			stall = moments_stall(moments_of(why->context->facts), *task);
			if (is_better(why, stall, best) && filter_has_cpu(filter, stall->cpu))
				best = stall;
			continue;
		}
		for (unsigned state = TASK_WAITING; state <= TASK_BLOCKED; state++) {
			stall = stalls_longest(stalls_of(why->context->facts), *task, state);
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
	const struct task_moment *moment =
		ARRAY_AT(moments_of(why->context->facts)->by_task, stall->task->index);

	if (!moment || !moment->instance.name)
		return;

	const struct pair *pair = &moment->instance;
	struct pair_split split = pair_split(pair, why->context->model->trace);
	SCOPED_BUFFER struct buffer text = {0};

	buffer_format(&text, "At that time %s entered %s%s%s, which took %s",
		      phrase_name(&(struct prose){why->context->facts}, stall->task).text,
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

// The kernel's threads idle in state D, and nobody waits for the recorder.
static struct sleep_delay longest_delay(struct why *why, const struct task *explained)
{
	const struct context *context = why->context;
	struct sleep_delay longest = {0};

	ARRAY_EACH(task, context->model->tasks.all) {
		struct sleep_delay delay =
			sleep_delays_longest(sleep_delays_of(context->facts), *task);

		if (delay.ns > longest.ns && filter_has_task(context->filter, *task) &&
		    (*task == explained ||
		     (!task_is_kernel_thread(*task) && !task_is_recorder(context->model, *task))))
			longest = delay;
	}
	return longest;
}

static void suggest_longer_delay(struct why *why, const struct interval *stall,
				 struct result *result)
{
	struct sleep_delay delay = longest_delay(why, stall->task);

	if (delay.ns <= interval_ns(stall))
		return;
	context_suggest(
		why->context, result, "why", phrase_why_arguments(delay.task, delay.start_ns).text,
		phrase_format("%s once lost more, %s %s",
			      phrase_task(&(struct prose){why->context->facts}, delay.task).text,
			      format_duration(delay.ns).text, causes[delay.cause]->activity)
			.text);
}

static struct error *why_finish(void *self, struct result *result)
{
	struct why *why = self;
	const struct interval *slice = slice_choice_best(&why->slices);
	const struct interval *stall = slice ? slice : choose_stall(why);

	if (!slice && why->slices.is_by_name)
		return diagnosis_no_slice(why->context, result);
	if (!stall)
		return nothing_to_explain(why, result);

	int64_t last_ns =
		task_stalls_of(stalls_of(why->context->facts), stall->task)->last_wait_end_ns;
	const struct explain_request request = {.stalls = stall,
						.count = 1,
						.timelines = true,
						.antagonists = true,
						.antagonists_until_ns = last_ns};

	TRY(stalls_explain(why->context, &request, result));
	if (why->at.given && !slice)
		tell_of_instance(why, stall, result);
	if (!slice && !why->at.given)
		suggest_longer_delay(why, stall, result);
	diagnosis_warn(why->context, result);
	return NULL;
}

static const struct option_spec why_options[] = {
	{"at", "TIME",
	 "Explain what the task was doing at this time: 1.5s from the trace's start, or "
	 "@205.490078 on its clock."},
	{"slice", "REGEX", "Explain the longest marker or function whose name matches."},
	{"state", "STATE", "Explain the longest stall of this kind.", "waiting|blocked|asleep"},
	DIAGNOSIS_OPTIONS,
	{0},
};

static const struct example why_examples[] = {
	{"why run.data", "Explain the longest wait for a CPU in the trace."},
	{"why run.data --task '^audio$'", "Explain one task's longest wait."},
	{"why run.data --task 250 --at @31.8129", "Explain what it was doing at that time."},
	{"why run.data --slice doFrame", "Explain the slowest frame."},
	{"why run.data --task 250 --state blocked", "Follow the wakers of its longest block."},
	{0},
};

const struct analysis why_analysis = {
	.manual =
		{
			.name = "why",
			.operands = "[TRACE]",
			.summary = "Why a task was late: one stall, explained",
			.description = "Explains one stall in a few sentences, with a timeline of "
				       "the CPUs around it. It takes the "
				       "longest wait for a CPU, or with --at whatever the task was "
				       "doing then. If it was running, that is "
				       "its whole stretch of work between two sleeps, so a time "
				       "from a program's log will do. At the start of a "
				       "syscall, lock or KVM exit, such as one from latency's "
				       "table worst, it takes the longest stall inside that.\n"
				       "It names the causes as breakdown does, and tells how each "
				       "is known. For a wait it tells who held "
				       "the CPU and at what priority. For a sleep it follows the "
				       "wakers: who woke the task, what that task "
				       "had been doing meanwhile, and so on.",
			.options = why_options,
			.examples = why_examples,
			.order = 20,
		},
	.tables = (const struct table_spec *const[]){&stall_table, &stall_explanation_table,
						     &stall_timeline_table, &stall_causes_table,
						     &stall_chain_table, &stall_antagonists_table,
						     NULL},
	.coverage = diagnosis_coverage,
	.create = why_create,
	.finish = why_finish,
	.destroy = why_destroy,
	.page.is_left_out = true,
};
