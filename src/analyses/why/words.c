#include "analyses/why/words.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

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

struct phrase phrase_name(const struct context *context, const struct task *task)
{
	struct str name = str_head(naming_label(context->naming, task), LONGEST_NAME);

	return name.length ? phrase_format("%.*s", STR_ARGS(name))
			   : phrase_format("task %d", task->tid);
}

struct phrase phrase_task(const struct context *context, const struct task *task)
{
	struct phrase name = phrase_name(context, task);

	return naming_label(context->naming, task).length
		       ? phrase_format("%s (%d)", name.text, task->tid)
		       : name;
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

struct phrase phrase_why_arguments(const struct interval *stall)
{
	return phrase_format("--task %d --at @%s", stall->task->tid,
			     format_time(stall->start_ns).text);
}
