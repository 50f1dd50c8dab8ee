// The templates (template.h) of a line's columns up to its time, which perf and the kernel pad to
// the same width in every line:
//
//	         make-4711 [002] d..2.  120.000345: sched_waking: ...
//	|---------------- a template -------------|
#pragma once

#include "readers/text/head.h"
#include "readers/text/template.h"

struct head_template {
	int64_t fraction_unit_ns;
	struct digits tid, pid, cpu, seconds, fraction;
	uint8_t task_at, task_length, flags;
};

// Starts zeroed.
struct head_templates {
	struct templates *all; // made at first need
	bool is_portable; // as for `templates_create`
	size_t colon_at; // in the last line that was parsed in full
};

void head_templates_deinit(struct head_templates *templates);

// Sets the columns up to the time of a line that starts as earlier ones did. Returns the colon
// after the time, or NULL. `templates` may be NULL.
static ALWAYS_INLINE const char *head_recall(struct head_templates *templates, struct str line,
					     struct head *head)
{
	if (!templates || !templates->all)
		return NULL;

	const char *colon = line.data + MIN(templates->colon_at, line.length);

	templates->all->vacancy = NULL;
	if (templates->colon_at + 1 >= line.length || colon[0] != ':' || colon[1] != ' ')
		return NULL;

	const struct head_template *found =
		templates_find(templates->all, scan_span(line.data, colon));
	int64_t seconds = found ? digits_read(line.data, found->seconds) : 0;

	if (UNLIKELY(!found || seconds >= LATEST_TIME_NS / NS_PER_S))
		return NULL;
	head->task = (struct str){found->task_length ? line.data + found->task_at : NULL,
				  found->task_length};
	head->tid = (int32_t)digits_read(line.data, found->tid);
	head->pid = found->pid.count ? (int32_t)digits_read(line.data, found->pid) : NO_ID;
	head->cpu = found->cpu.count ? (int32_t)digits_read(line.data, found->cpu) : NO_ID;
	head->time_ns = seconds * NS_PER_S +
			digits_read(line.data, found->fraction) * found->fraction_unit_ns;
	head->period = UNKNOWN;
	head->name = STR_UNKNOWN;
	head->payload = STR_UNKNOWN;
	head->shape = SHAPE_NAMED;
	head->flags = found->flags;
	head->is_raw_clock = false;
	return colon;
}

// Whether to offer `head_learn` a line that `head_recall` did not know, and whose time ends at that
// colon. `templates` may be NULL.
bool head_is_worth_learning(struct head_templates *templates, struct str line, const char *colon);

// perf writes "pid/tid", and the kernel "tid (pid)".
enum id_order { PID_THEN_TID, TID_THEN_PID };

// For a line in which no other colon could be taken for the time's.
void head_learn(struct head_templates *templates, struct str line, const char *colon,
		const struct head *head, enum id_order order);
