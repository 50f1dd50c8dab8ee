#include "causes/common/prose.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "facts/run_queues.h"

enum { LONGEST_NAME = 120 };

struct phrase phrase_format(const char *format, ...)
{
	struct phrase phrase;
	va_list args;

	va_start(args, format);
	vsnprintf(phrase.text, sizeof(phrase.text), format, args);
	va_end(args);
	return phrase;
}

struct str task_label(const struct facts *facts, const struct task *task)
{
	return task ? naming_label(facts->filter->naming, task->original) : STR_UNKNOWN;
}

struct phrase phrase_task(const struct prose *prose, const struct task *task)
{
	struct str name = str_head(task_label(prose->facts, task), LONGEST_NAME);

	return name.length ? phrase_format("%.*s (%d)", STR_ARGS(name), task->original->tid)
			   : phrase_format("task %d", task->original->tid);
}

struct phrase phrase_name(const struct prose *prose, const struct task *task)
{
	struct str name = task_label(prose->facts, task);

	ARRAY_EACH(other, prose->facts->model->tasks.all)
		if ((*other)->index != task->index && (*other)->original->state != TASK_UNSEEN &&
		    str_equal(task_label(prose->facts, *other), name))
			return phrase_task(prose, task);
	return name.length ? phrase_format("%.*s", STR_ARGS(str_head(name, LONGEST_NAME)))
			   : phrase_task(prose, task);
}

struct phrase phrase_cpu(int32_t cpu)
{
	return cpu == NO_ID ? phrase_format("a CPU") : phrase_format("CPU %d", cpu);
}

struct phrase phrase_priority(int64_t prio)
{
	if (prio < 0)
		return phrase_format("%" PRId64 " (deadline)", prio);
	if (prio_is_realtime(prio))
		return phrase_format("%" PRId64 " (real-time %" PRId64 ")", prio, 99 - prio);
	return phrase_format("%" PRId64 " (nice %" PRId64 ")", prio, prio - 120);
}

struct short_text phrase_exactly(int64_t ns)
{
	struct short_text text = format_duration_fine(ns);
	char *unit = strchr(text.text, ' '), *end = unit;

	if (!unit || !strchr(text.text, '.'))
		return text;
	while (end[-1] == '0')
		end--;
	memmove(end - (end[-1] == '.'), unit, strlen(unit) + 1);
	return text;
}

struct short_text phrase_percent(int64_t part, int64_t whole)
{
	struct short_text text;
	double percent = part >= whole ? 100 : fmin(100.0 * (double)part / (double)whole, 99);

	snprintf(text.text, sizeof(text.text), part > 0 && percent < 1 ? "under 1%%" : "%.0f%%",
		 percent);
	return text;
}

struct phrase phrase_part(int64_t ns, int64_t whole_ns, const char *whole)
{
	if (ns >= whole_ns)
		return phrase_format("all of %s", whole);
	if (ns >= whole_ns - whole_ns / 10)
		return phrase_format("nearly all of %s (%s)", whole, phrase_exactly(ns).text);
	return phrase_format("%s of %s", format_duration(ns).text, whole);
}

struct phrase phrase_why_arguments(const struct task *task, int64_t at_ns)
{
	return phrase_format("--task %d --at @%s", task->original->tid, format_time(at_ns).text);
}
