// Findings, and the rules that raise them. The file src/causes/findings/NAME.c exports a rule as
// `NAME_rule`, which registers it. docs/commands/summary.md has every threshold.
//
// Rules run in order, causes before their symptoms. A rule marks the time that its finding
// explains, and a later finding about that time becomes its symptom.
#pragma once

#include <math.h>

#include "causes/common/stalls.h"
#include "causes/common/totals.h"
#include "facts/task_totals.h"

// A stall of this length is worth a finding however long the trace is.
#define LONG_STALL_NS (20 * NS_PER_MS)

// Which of its victim's time a finding is about.
enum aspect { ABOUT_WAITS, ABOUT_SLEEPS, ABOUT_RUNS, ASPECT_COUNT, ABOUT_NO_TASK };

struct finding {
	const char *kind;
	const struct task *task, *culprit; // each may be NULL
	enum aspect aspect;
	int64_t cost_ns; // or UNKNOWN
	double rank; // the cost, weighted by how unusual it is
	bool is_inferred;
	bool shows_only_first; // one hiccup raises many of its kind
	bool is_of_pair; // its evidence is one syscall, interrupt, lock wait or block request
	const char *symptom_of; // the kind that explains it, or NULL
	struct str text, remedy;
	const char *command; // that shows the evidence
	struct str arguments; // quoted for a shell

	// The evidence, if it is one stretch of time. The CPU may be known without it.
	int32_t cpu;
	int64_t start_ns, duration_ns;

	size_t order;
	bool is_aside; // its victim is not of the trace's subject
};

struct task_marks {
	const char *explained_by[ASPECT_COUNT];
	const char *named_by; // the first kind that has it as its victim or culprit
	const char *delays_realtime; // likewise, as the culprit of a real-time victim
	bool delays_realtime_aside; // that victim is not of the trace's subject
	bool is_reported; // a finding tells of its waits as such, so no other need
	bool is_judged, can_be_victim;
};

struct findings {
	struct prose prose; // the text of the finding that is being written
	struct facts *facts;
	const struct model *model;
	struct task_totals *tasks;
	struct cause_totals *totals;
	struct stalls *stalls;
	struct run_queues *queues;
	int64_t window_ns; // or UNKNOWN
	struct cpu_use machine; // all CPUs
	int64_t subject_run_ns;

	ARRAY(struct finding) all;
	ARRAY(struct task_marks) marks; // by task index
	ARRAY(const char *) cpu_explained_by;
	struct arena arena;
};

struct finding_rule {
	struct finding_kind {
		const char *name;
		unsigned needs; // the evidence without which it may be missed
		int64_t least_ns; // less time raises none, so a shorter hole hides none; or 0
		unsigned ruled_out_by; // the evidence with which no hole can hide one
	} kinds[2];
	int order;
	bool needs_switches;
	void (*prepare)(struct facts *facts); // asks for its own facts; may be NULL
	void (*find)(struct findings *findings);
};

// Before the trace is read.
void findings_prepare(struct facts *facts);

// Runs every rule, and ranks: the subject's first, and symptoms last. Unless `keeps_all`, it keeps
// the first few of each kind, and returns how many it left out.
size_t findings_find(struct findings *findings, struct facts *facts, bool keeps_all);
void findings_deinit(struct findings *findings);

// Every kind, from 0 upwards. NULL after the last.
const struct finding_kind *finding_kind_at(size_t index);

// For rules.

#define TELL(findings, ...) SAY(&(findings)->prose, __VA_ARGS__)
#define REMEDY(findings, ...) arena_format(&(findings)->arena, __VA_ARGS__)
#define TASK_TEXT(findings, task) (phrase_task(&(findings)->prose, (task)).text)

// Visits the tasks that can be victims: those that the filter chooses, but for the recorder's.
#define VICTIMS_EACH(task, findings)                                                               \
	for (const struct task *(task) = findings_next_victim((findings), NULL); (task);           \
	     (task) = findings_next_victim((findings), (task)))

const struct task *findings_next_victim(struct findings *findings, const struct task *after);

// A finding without evidence in time.
static inline struct finding finding_of(const char *kind, const struct task *task,
					enum aspect aspect, int64_t cost_ns, double weight)
{
	return (struct finding){.kind = kind,
				.task = task,
				.aspect = aspect,
				.cost_ns = cost_ns,
				.rank = (double)cost_ns * weight,
				.cpu = NO_ID,
				.start_ns = UNKNOWN,
				.duration_ns = UNKNOWN};
}

// Adds a finding with what has been told since the last.
void findings_add(struct findings *findings, struct finding finding, const char *command,
		  const char *arguments);

// The same for one whose evidence `why` explains: a stall, which may be NULL, or a moment.
void findings_add_stall(struct findings *findings, struct finding finding,
			const struct interval *stall);
void findings_add_at(struct findings *findings, struct finding finding, int64_t at_ns,
		     int64_t duration_ns);

static inline struct task_marks *marks_of(struct findings *findings, const struct task *task)
{
	return &ARRAY_AT(findings->marks, task->index);
}

// The first mark stays.
void findings_explain(struct findings *findings, const struct task *task, enum aspect aspect,
		      const char *kind);

// Marks each aspect of which those causes, a set of CAUSE_BIT, took a third or more.
void findings_explain_causes(struct findings *findings, const struct task *task, unsigned chosen,
			     const char *kind);

// How unusual it is that `value` is so many times `usual`: 1 to 4.
static inline double unusualness(int64_t value, int64_t usual)
{
	return fmin(fmax(log2(1 + (double)value / (double)MAX(usual, 1)), 1), 4);
}

// The least that is worth a finding: a part of the window, and no less than a floor.
static inline int64_t part_of_window(const struct findings *findings, int64_t parts,
				     int64_t floor_ns)
{
	return MAX(findings->window_ns / parts, floor_ns);
}

static inline struct task_stats *stats_of(struct findings *findings, const struct task *task)
{
	return task_totals_at(findings->tasks, task);
}

static inline int64_t run_ns_of(struct findings *findings, const struct task *task)
{
	return stats_of(findings, task)->state_ns[TASK_RUNNING];
}

// An open wait included.
static inline int64_t wait_ns_of(struct findings *findings, const struct task *task)
{
	return add_saturating(stats_of(findings, task)->state_ns[TASK_WAITING],
			      stats_of(findings, task)->open_wait_ns);
}

static inline struct cause_sum sum_of(struct findings *findings, const struct task *task,
				      unsigned chosen)
{
	return cause_totals_sum(findings->totals, task, chosen);
}

// A text from the trace as one word of a command to type. It lives as long as the findings.
const char *findings_quote(struct findings *findings, struct str text);
