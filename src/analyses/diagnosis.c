#include "analyses/diagnosis.h"

#include "causes/cause.h"
#include "facts/slices.h"

struct word cause_word(size_t index)
{
	if (index >= CAUSE_COUNT)
		return (struct word){0};

	const struct cause *cause = causes[index];

	return (struct word){.text = cause->name,
			     .needs = cause->needs,
			     .is_deliberate = !cause->is_delay && index != CAUSE_RUNNING,
			     .is_repeated = index == CAUSE_RUNNING,
			     .activity = cause->activity,
			     .activity_with_culprit = cause->activity_with_culprit};
}

struct word state_word(size_t index)
{
	return (struct word){.text = index < TASK_STATE_COUNT ? task_state_name(index) : NULL};
}

struct word certainty_word(size_t index)
{
	return (struct word){.text = index == 0 ? "measured" : index == 1 ? "inferred" : NULL};
}

// Finished slices tell who ran, but not who waited.
struct coverage diagnosis_coverage(const struct trace *trace)
{
	struct coverage coverage = scheduler_coverage(trace);

	if (coverage.available && !trace_splits_time(trace))
		return (struct coverage){false, "wakeups or preemptions", coverage.remedy};
	return coverage;
}

struct coverage diagnosis_wake_coverage(const struct trace *trace)
{
	struct coverage coverage = diagnosis_coverage(trace);

	coverage.available &= !coverage.missing;
	return coverage;
}

void diagnosis_warn_of_arch(const struct context *context, struct result *result)
{
	if (calls_lack_names(calls_of(context->facts)) && !context->model->trace->arch.data)
		result_warn(
			result,
			"the trace does not tell its architecture, so syscalls go by number and "
			"waits for locks may be missed; use perf script --header, or name it with "
			"--arch " SYSCALL_ARCH_CHOICES);
}

void diagnosis_warn(const struct context *context, struct result *result)
{
	struct coverage coverage = scheduler_coverage(context->model->trace);

	if (coverage.missing)
		result_warn(result,
			    "the trace has no wake events, so a sleep includes the wait that "
			    "follows it; record them with: %s",
			    coverage.remedy);
	diagnosis_warn_of_arch(context, result);
	context_warn_of_scope(context, result);
}

struct error *diagnosis_choose_slices(struct context *context)
{
	const char *expression = options_text(context->options, "slice");

	return expression ? slices_choose(slices_of(context->facts), expression, "--slice") : NULL;
}

struct error *diagnosis_no_slice(const struct context *context, struct result *result)
{
	return error_remedy(
		error_create(ERR_NO_ANSWER,
			     "no slice that begins and ends on one thread matches --slice %s%s",
			     options_text(context->options, "slice"),
			     context->options->given.count > 1 ? " and the other options" : ""),
		"List the slices with: %s",
		context_command(context, result, "latency", "--kind marker --kind function").data);
}
