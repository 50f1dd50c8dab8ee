#include "analyses/why/slices.h"

#include "analyses/why/at.h"

static bool is_candidate(struct slice_choice *self, const struct pair *slice)
{
	const struct filter *filter = self->facts->filter;
	int64_t at_ns = time_point_resolve(self->at, self->facts->model->start_ns);

	if (!self->is_by_name)
		return begins_at(slice->start_ns, at_ns);
	if (!slices_is_chosen(slices_of(self->facts), slice->name))
		return false;
	return self->at.given ? begins_at(slice->start_ns, at_ns) ||
					(slice->start_ns <= at_ns && at_ns <= slice->end_ns)
			      : filter_has_time(filter, slice->end_ns) &&
					filter_has_cpu(filter, slice->cpu);
}

static void consider(void *choice, const struct pair *slice)
{
	struct slice_choice *self = choice;

	if (!is_candidate(self, slice))
		return;

	struct interval *longest = &ARRAY_AT(self->by_task, slice->task->index);

	if (pair_duration_ns(slice) > interval_ns(longest))
		*longest = (struct interval){.task = slice->task,
					     .state = TASK_RUNNING,
					     .cpu = slice->cpu != NO_ID ? slice->cpu
									: slice->task->last_cpu,
					     .start_ns = slice->start_ns,
					     .end_ns = slice->end_ns,
					     .prio = slice->task->prio};
}

void slice_choice_start(struct slice_choice *choice)
{
	slices_listen(slices_of(choice->facts), consider, choice);
}

const struct interval *slice_choice_best(const struct slice_choice *choice)
{
	const struct interval *best = NULL;

	ARRAY_EACH(slice, choice->by_task)
		if (interval_ns(slice) > interval_ns(best) &&
		    filter_has_task(choice->facts->filter, slice->task))
			best = slice;
	return best;
}

void slice_setting_see(struct slice_setting *setting, const struct interval *stall,
		       const struct pair *slice)
{
	enum { LEAST_PART = 5 };

	if (stall->state != TASK_RUNNING || slice->start_ns < stall->start_ns ||
	    slice->end_ns > stall->end_ns)
		return;
	if (pair_duration_ns(slice) == interval_ns(stall))
		setting->own = slice->name;
	else if (pair_duration_ns(slice) > interval_ns(stall) / LEAST_PART)
		ARRAY_PUSH(setting->inner, *slice);
}

void slice_setting_surround(struct slice_setting *setting, struct slices *slices,
			    const struct task *task)
{
	const struct pair_start *starts;
	size_t count = slices_open(slices, task, &starts);

	setting->outermost = count ? starts[0].name : NULL;
	setting->innermost = count ? starts[count - 1].name : NULL;
}

static struct phrase quoted(const struct pair_name *name)
{
	enum { LONGEST = 120 };
	size_t length = MIN(name->text.length, LONGEST);

	return phrase_format("'%.*s%s'", (int)length, name->text.data,
			     length < name->text.length ? "..." : "");
}

struct phrase slice_setting_name(const struct slice_setting *setting, const char *otherwise)
{
	if (!setting->own)
		return phrase_format("%s", otherwise);
	return phrase_format("its %s %s", setting->own->kind == PAIR_FUNCTION ? "call of" : "slice",
			     quoted(setting->own).text);
}

// The longest, and the innermost that makes up most of that one.
static void tell_inner(const struct slice_setting *setting, struct prose *prose)
{
	const struct pair *longest = setting->inner.items, *core;

	ARRAY_EACH(slice, setting->inner)
		longest = pair_duration_ns(slice) >= pair_duration_ns(longest) ? slice : longest;
	for (core = setting->inner.items; core < longest; core++)
		if (core->start_ns >= longest->start_ns &&
		    pair_duration_ns(core) > pair_duration_ns(longest) / 2)
			break;
	SAY(prose, "The longest slice inside it was %s, of %s", quoted(longest->name).text,
	    format_duration(pair_duration_ns(longest)).text);
	if (core < longest)
		SAY(prose, ", which spent %s in %s", format_duration(pair_duration_ns(core)).text,
		    quoted(core->name).text);
	SAY(prose, ". ");
}

void slice_setting_tell(const struct slice_setting *setting, struct prose *prose)
{
	if (setting->inner.count)
		tell_inner(setting, prose);
	if (!setting->innermost)
		return;
	SAY(prose, "This fell in its slice %s", quoted(setting->innermost).text);
	if (setting->outermost != setting->innermost)
		SAY(prose, ", within %s", quoted(setting->outermost).text);
	SAY(prose, ". ");
}
