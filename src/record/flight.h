// The flight recorder: keeps the latest events in memory, and saves them when a rule comes true or
// a signal asks. Checking and saving are done by a forked helper, so perf's pipe is never kept
// waiting.
#pragma once

#include "record/description.h"
#include "record/perf.h"
#include "record/ring.h"
#include "record/trigger.h"

struct flight_settings {
	int64_t keep_ns;
	int64_t memory_bytes;
	int64_t count; // of catches
	const char *const *rules; // ending in NULL; NULL for none
};

struct flight_catch {
	const char *why; // the rule and its row, or the like
	int64_t length_ns;
	bool is_short; // for want of memory
	const char *path;
	char *kept_as; // where an earlier recording went, or NULL
};

// The first two are called in the helper.
struct flight_listener {
	void *context;
	void (*describe)(void *context, const char *path); // before the file has its name
	void (*on_catch)(void *context, const struct flight_catch *caught,
			 const struct error *failure);
	void (*on_doubt)(void *context, const char *why); // the rules cannot be decided; told once
};

// It starts zeroed, but for the first six, which it borrows.
struct flight {
	struct flight_settings settings;
	struct flight_listener listener;
	const struct perf_job *job; // for its path, its compression and its cap on all the files
	const struct perf_outcome *outcome;
	struct description *description;
	struct inventory *inventory;

	int64_t catches, saved_bytes;
	bool is_out_of_room; // another catch would pass the cap
	bool has_failed; // a catch could not be saved, as `on_catch` has told
	struct error *failure; // of perf's stream

	struct perf_stream stream; // for the job
	struct ring ring;
	struct child helper;
	enum { HELPER_NONE, HELPER_CHECKS, HELPER_SAVES } helper_job;
	struct verdict *verdict; // shared with the helper
	int64_t begun_ns, next_check_ns, next_sweep_ns;
	int64_t check_from_ns, checked_to_ns, saved_to_ns;
	bool has_doubted;

	// A catch that waits for its last events, if `to_ns` is not 0.
	struct {
		int64_t from_ns, to_ns;
		char why[sizeof(((struct verdict *)0)->text)];
	} due;
};

// Checks the rules and the path. `flight_deinit` is due even after a failure.
struct error *flight_init(struct flight *self) MUST_USE;
void flight_deinit(struct flight *self);

// For the job's callbacks of the same names.
void flight_tick(struct flight *self);
void flight_finish(struct flight *self, bool perf_failed);
