// --from, --to, --cpu, --task, --tree and --cgroup. They choose what is reported; the model always
// sees everything.
#pragma once

#include "base/pattern.h"
#include "model/naming.h"

extern const struct option_spec filter_options[];

// A time as the user gives it: "1.5s" from the trace's start, or "@205.490078" on its clock.
struct time_point {
	int64_t ns;
	bool given, on_clock;
};

struct error *time_point_parse(const struct options *options, const char *name,
			       struct time_point *out) MUST_USE;

static inline int64_t time_point_resolve(struct time_point point, int64_t start_ns)
{
	return point.on_clock ? point.ns : add_saturating(start_ns, point.ns);
}

struct filter {
	int64_t from_ns, to_ns; // both inclusive; known once the first event has come
	struct time_point from, to;
	ARRAY(bool) cpus; // empty for every CPU
	ARRAY(int64_t) ids;
	ARRAY(struct pattern *) patterns;
	ARRAY(int64_t) trees; // pids
	ARRAY(struct str) cgroups;

	const struct naming *naming;
	struct intern judged_names;
	ARRAY(bool) verdicts; // by id in `judged_names`
	bool has_chosen_a_task; // `filter_has_task` has found a match
};

// Chooses everything. Code that is inlined with it loses its tests, which a hot observer gains
// from.
static const struct filter no_filter = {.from_ns = INT64_MIN, .to_ns = INT64_MAX};

static inline bool filter_has_window(const struct filter *filter)
{
	return filter->from.given || filter->to.given;
}

static inline bool filter_has_all_times_and_cpus(const struct filter *filter)
{
	return !filter_has_window(filter) && !filter->cpus.count && !filter->cgroups.count;
}

// Borrows the naming. `filter_deinit` is due even after a failure.
struct error *filter_init(struct filter *filter, const struct options *options,
			  const struct naming *naming) MUST_USE;
void filter_deinit(struct filter *filter);

// Fixes the window, given the time of the first event.
void filter_start(struct filter *filter, int64_t start_ns);

static inline bool filter_has_time(const struct filter *filter, int64_t time_ns)
{
	return time_ns >= filter->from_ns && time_ns <= filter->to_ns;
}

// How much of an interval lies in the window.
static inline int64_t filter_clip(const struct filter *filter, int64_t start_ns, int64_t end_ns)
{
	start_ns = MAX(start_ns, filter->from_ns);
	end_ns = MIN(end_ns, filter->to_ns);
	return end_ns > start_ns ? end_ns - start_ns : 0;
}

// An unknown CPU passes only when no CPUs were chosen.
static inline bool filter_has_cpu(const struct filter *filter, int32_t cpu)
{
	return !filter->cpus.count || ((size_t)cpu < filter->cpus.count && filter->cpus.items[cpu]);
}

static inline bool filter_chooses_tasks(const struct filter *filter)
{
	return filter->ids.count || filter->patterns.count || filter->trees.count ||
	       filter->cgroups.count;
}

bool filter_names_cgroup(const struct filter *filter, const struct cgroup *cgroup);

// For the time that a task spent in a cgroup. An unknown one passes only when none was chosen.
static inline bool filter_has_cgroup(const struct filter *filter, const struct cgroup *cgroup)
{
	return LIKELY(!filter->cgroups.count) || filter_names_cgroup(filter, cgroup);
}

// By the task's present name, and by every cgroup that it has been in, so ask at the end where that
// is possible. `task` may be NULL.
bool filter_has_task(struct filter *filter, const struct task *task);
