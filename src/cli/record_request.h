// The command line of `record`.
#pragma once

#include "cli/command.h"
#include "record/flight.h"
#include "record/openstack.h"

extern const struct option_spec record_options[];

// It starts zeroed.
struct record_request {
	struct perf_job job; // without its words and its callbacks. The poller follows it too
	unsigned subjects; // see record/plan.h; none for the default
	char *cgroup; // --cgroup, or NULL
	struct flight_settings flight; // `keep_ns` is 0 for a plain recording
	ARRAY(const char *) rules;
	bool is_quiet, passes_exit_status, omits_commands;
	bool asks_cloud;
	struct openstack_access cloud;
};

// `record_request_deinit` is due even after a failure.
struct error *record_request_init(struct record_request *self, struct invocation *call) MUST_USE;
void record_request_deinit(struct record_request *self);
