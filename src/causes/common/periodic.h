// Finds the periodic tasks, and judges each activation against its deadline.
//
// A release is when a timer was due, or else the wake. A task's first releases are kept until most
// of their gaps are one period or a multiple of it; from then on each activation is judged as soon
// as the next release shows how many were skipped:
//
//	releases  r0    r1    r2    r3    r4
//	work      [==]  [====late======]  [==]      r1 is late, r2 and r3 are skipped: 3 misses
//
// A task sleeps for a relative time if its syscall or timer says so, or if its sleeps are more
// alike than its gaps. It has no grid, and so no deadline unless it is given one.
#pragma once

#include "base/histogram.h"
#include "causes/common/catch_up.h"
#include "causes/common/work.h"

enum release_kind { BY_TIMER, BY_INPUT, BY_PEER, RELEASE_KINDS };

struct activation {
	int64_t release_ns, end_ns;
	int64_t first_run_ns; // or UNKNOWN
	int64_t first_sleep_ns; // before its end, if it slept for something else than a release
	int64_t sleep_ns; // before it
	struct work_part largest;
	const struct pair_name *call; // in which it awaited the release, or NULL
	unsigned call_traits;
	uint32_t prompt_calls; // how many of the task's are its own
	uint8_t kind; // enum release_kind
	bool is_exact; // a timer gave the release
	bool was_relative, is_cut;
	bool follows_cut; // so the time since the one before is not known
};

struct miss {
	int64_t release_ns, response_ns, skipped;
	struct work_part largest;
};

// The longest response among some consecutive activations.
struct response {
	int64_t release_ns, response_ns;
};

struct periodic_task {
	const struct task *task;
	int64_t period_ns; // 0 while none has been found
	int64_t prio;
	bool is_relative, is_timed; // the second if timers release it
	bool is_exact; // the trace tells when they were due

	int64_t activations, misses, late;
	struct histogram latencies, responses;
	int64_t max_at_ns;
	ARRAY(struct miss) late_ones; // up to a limit over all tasks
	ARRAY(struct response) series; // only on request

	// The method's own.
	ARRAY(struct activation) kept;
	ARRAY(struct prompt_call) prompt_calls; // of the kept activations, in time order
	size_t usual_calls; // of the latest that ended within its period
	int64_t by_kind[RELEASE_KINDS];
	int64_t grid_ns, grid_steps, on_grid, off_grid;
	int64_t lost_grid,
		like_sleeps; // of those off it: after an overrun, and after the usual sleep
	int64_t series_stride, failures, to_pass_over;
	bool is_cut, has_ended;
	bool is_between; // its latest activation is over, although no other has been released
	bool keeps_pace; // its gaps are clearly more alike than its sleeps
};

// What the user knows. Each may be 0.
struct periodic_request {
	int64_t period_ns, deadline_ns;
	bool keeps_series;
	bool wants_all; // otherwise only those that can miss: real-time tasks, and those of timers
};

struct periodic {
	struct periodic_request request; // set it before the first event
	struct filter *filter;
	ARRAY(struct periodic_task *) by_task; // NULL for a task that never woke
	size_t followed_tasks; // of those, how many are not NULL
	size_t kept_misses;
	catch_up_list catch_ups;
	struct arena arena;
};

struct periodic *periodic_of(struct facts *facts);

// After the last event. NULL if the task is not periodic.
const struct periodic_task *periodic_find(struct periodic *self, const struct task *task);

// UNKNOWN if it has none.
int64_t periodic_deadline_ns(const struct periodic *self, const struct periodic_task *own);
