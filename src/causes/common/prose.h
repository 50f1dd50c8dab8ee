// The phrases that explanations and findings are made of.
#pragma once

#include "base/buffer.h"
#include "base/units.h"
#include "facts/facts.h"

// Sentences that are being written about one pass.
struct prose {
	struct facts *facts;
	struct buffer text;
};

#define SAY(prose, ...) buffer_format(&(prose)->text, __VA_ARGS__)

// Returned by value, like `struct short_text`. A name that does not fit is cut.
struct phrase {
	char text[256];
};

struct phrase phrase_format(const char *format, ...) PRINTF_LIKE(1, 2);

// The name that a task is shown by, or unknown. `task` may be NULL.
struct str task_label(const struct facts *facts, const struct task *task);

// "audio (250)", or "task 250" for a task without a name.
struct phrase phrase_task(const struct prose *prose, const struct task *task);

// "audio", unless another task has that name too.
struct phrase phrase_name(const struct prose *prose, const struct task *task);

// "CPU 2", or "a CPU" for NO_ID.
struct phrase phrase_cpu(int32_t cpu);

// For a priority on the kernel's scale: "110 (nice -10)", "49 (real-time 50)".
struct phrase phrase_priority(int64_t prio);

// Three decimals without the zeros at their end: "52.135 ms", "7.8 ms".
struct short_text phrase_exactly(int64_t ns);

// "94%". It is "100%" only for the whole.
struct short_text phrase_percent(int64_t part, int64_t whole);

// "all of the wait", "nearly all of the wait (7.79 ms)" or "3.10 ms of the wait".
struct phrase phrase_part(int64_t ns, int64_t whole_ns, const char *whole);

// What goes before item `index` of `count` in a list: "", ", " or " and ".
static inline const char *list_separator(size_t index, size_t count)
{
	return !index ? "" : index + 1 == count ? " and " : ", ";
}

// The arguments with which `why` explains what a task did then.
struct phrase phrase_why_arguments(const struct task *task, int64_t at_ns);
