// The phrases that explanations and findings are made of.
#pragma once

#include "analyses/analysis.h"
#include "base/units.h"

// Returned by value, like `struct short_text`. A name that does not fit is cut.
struct phrase {
	char text[160];
};

struct phrase phrase_format(const char *format, ...) PRINTF_LIKE(1, 2);

// "audio", and "audio (250)". Either is "task 250" for a task without a name.
struct phrase phrase_name(const struct context *context, const struct task *task);
struct phrase phrase_task(const struct context *context, const struct task *task);

// "CPU 2", or "a CPU" for NO_ID.
struct phrase phrase_cpu(int32_t cpu);

// For a priority on the kernel's scale: "110 (nice -10)", "49 (real-time 50)".
struct phrase phrase_priority(int64_t prio);

// Three decimals without the zeros at their end: "52.135 ms", "7.8 ms".
struct short_text phrase_exactly(int64_t ns);

// "94%". It is "100%" only for the whole.
struct short_text phrase_percent(int64_t part, int64_t whole);

// What goes before item `index` of `count` in a list: "", ", " or " and ".
static inline const char *list_separator(size_t index, size_t count)
{
	return !index ? "" : index + 1 == count ? " and " : ", ";
}

// The arguments with which `why` explains this interval.
struct phrase phrase_why_arguments(const struct interval *stall);

static inline bool prio_is_realtime(int64_t prio)
{
	return prio != UNKNOWN && prio < 100;
}
