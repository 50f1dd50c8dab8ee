// Findings, and the rules that raise them. docs/commands/summary.md has every threshold.
#pragma once

#include "analyses/why/contention.h"
#include "analyses/why/stalls.h"
#include "analyses/why/words.h"
#include "base/buffer.h"
#include "facts/task_totals.h"

struct finding {
	const char *kind;
	const struct task *task, *culprit; // each may be NULL
	int64_t cost_ns; // or UNKNOWN
	double rank; // the cost, weighted by how unusual it is
	struct str text, command;
	bool comes_in_flocks; // one hiccup raises many of its kind, so only the first is kept

	// The evidence, if it is one stretch of time. The CPU may be known without it.
	int32_t cpu;
	int64_t start_ns, duration_ns;
	size_t order;
};

struct summary {
	struct context *context;
	struct task_totals *tasks;
	struct stall_finder stalls;
	struct contention *contention;
	struct samples *samples;

	struct result *result;
	int64_t window_ns; // or UNKNOWN
	ARRAY(struct finding) findings;
	size_t latency_findings; // the first so many come from `latency`
	int64_t idle_ns; // of all CPUs
	int32_t idlest[2]; // or NO_ID
	ARRAY(bool) explained; // by task index: a finding accounts for its waits
	struct buffer text; // of the finding that is being written
};

#define SAY(summary, ...) buffer_format(&(summary)->text, __VA_ARGS__)

// A finding without evidence in time.
static inline struct finding finding_of(const char *kind, const struct task *task, int64_t cost_ns,
					double weight)
{
	return (struct finding){kind,
				task,
				.cost_ns = cost_ns,
				.rank = (double)cost_ns * weight,
				.cpu = NO_ID,
				.start_ns = UNKNOWN,
				.duration_ns = UNKNOWN};
}

// Adds a finding with what has been said since the last. Its command is "coresift COMMAND TRACE
// ARGUMENTS", over the summary's window.
void finding_add(struct summary *summary, struct finding finding, const char *command,
		 const char *arguments);

// The same for one whose evidence is a stall, which `why` explains.
void finding_add_stall(struct summary *summary, struct finding finding,
		       const struct interval *stall);

// Sorts, and keeps the first few of each kind. Returns how many were left out.
size_t findings_rank(struct summary *summary);

// How unusual it is that `value` is so many times `usual`: 1 to 4.
static inline double unusualness(int64_t value, int64_t usual)
{
	return fmin(fmax(log2(1 + (double)value / (double)MAX(usual, 1)), 1), 4);
}

// The least that is worth a finding: a part of the window, and no less than a floor.
static inline int64_t part_of_window(const struct summary *summary, int64_t parts, int64_t floor_ns)
{
	return MAX(summary->window_ns / parts, floor_ns);
}

static inline struct task_stats *stats_of(struct summary *summary, const struct task *task)
{
	return &ARRAY_AT(summary->tasks->by_task, task->index);
}

static inline const struct task *task_at(const struct summary *summary, uint32_t index)
{
	return summary->context->model->tasks.all.items[index];
}

// Says ", 50% of it behind A and 48% behind B" of a task's waits, and returns A; or says nothing.
const struct task *say_culprits(struct summary *summary, const struct waiter *waiter);

// The rules, in the order in which they must run: later ones leave out what earlier ones explain.
void find_in_latency(struct summary *summary, const struct result *latency);
void find_in_kvm(struct summary *summary, const struct result *kvm);
void find_in_waits(struct summary *summary);
void find_in_load(struct summary *summary);
void find_in_samples(struct summary *summary);

// Before the trace is read, for the last of those.
struct error *watch_samples(struct summary *summary) MUST_USE;
