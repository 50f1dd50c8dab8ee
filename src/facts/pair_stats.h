// What is kept of the pairs that pass the filters: totals, distributions and the slowest.
#pragma once

#include "base/histogram.h"
#include "model/filter.h"
#include "model/pairs.h"

// The slowest pairs so far, as a heap with the quickest of them first.
typedef ARRAY(struct pair) pair_heap;

struct latency_stats {
	const struct pair_name *name;
	const struct task *task; // of all its pairs, where they are kept by task
	struct histogram durations;
	double mean_ns, squares; // Welford's: the sum of squared distances from the mean
	int64_t errors, unmatched, overlapped, unfinished;
	int64_t wait_ns, sleep_ns, deliberate_ns;
	struct pair max; // the slowest
	bool has_results, lacks_split;
	pair_heap slowest; // if the collector ranks each name; not merged
};

enum { SLOWEST_OF_NAME = 10 };

void pair_heap_offer(pair_heap *heap, const struct pair *pair, size_t limit);
void latency_stats_merge(struct latency_stats *into, const struct latency_stats *from);

// Pairs that sleep on purpose are ranked apart, so that they cannot push the others out.
struct slowest {
	pair_heap of[2]; // by `deliberate`
};

void slowest_offer(struct slowest *slowest, const struct pair *pair, size_t limit);
void slowest_deinit(struct slowest *slowest);

struct latency_collector {
	struct filter *filter;
	bool by_task; // --task judges a task by its last name, so its pairs are kept apart till
		      // then
	size_t slowest_limit;
	bool ranks_each_name;

	ARRAY(struct latency_stats *) all; // in order of first sight
	struct map by_key;
	ARRAY(struct slowest) slowest; // by task index + 1 under --task; otherwise one for all
	struct arena arena;
};

void latency_collector_deinit(struct latency_collector *collector);

// Whether --from, --to and --cpu let a pair through.
static inline bool latency_collector_wants(const struct latency_collector *collector,
					   const struct pair *pair)
{
	return filter_has_time(collector->filter, pair_time_ns(pair)) &&
	       filter_has_cpu(collector->filter, pair->cpu);
}

// Created at first sight.
struct latency_stats *latency_collector_stats(struct latency_collector *collector,
					      const struct pair_name *name,
					      const struct task *task);

// `is_ranked` lets it be one of the slowest.
void latency_collector_add(struct latency_collector *collector, const struct pair *pair,
			   bool is_ranked);
