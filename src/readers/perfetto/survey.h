// The first pass over a trace: it takes in every packet but the events of ftrace, and notes where
// those are.
#pragma once

#include "readers/perfetto/blocks.h"
#include "readers/perfetto/sequence.h"

// What samples were taken by.
struct counter {
	struct str name;
	int64_t period, rate_hz; // as in `struct sample`
};

// Starts zeroed.
struct survey {
	struct trace *trace;
	struct blocks blocks;
	struct sequences sequences;
	struct map tracks; // by uuid
	struct map known_tids;
	struct map
		descriptors; // of `struct event_schema`, for tracepoints that the trace describes
	struct intern stacks; // arrays of `struct named_frame`, leaf first
	struct map late_symbols; // names, by path and address
	struct intern counters; // each is a `struct counter`

	ARRAY(struct cpu_losses) losses; // by CPU
	ARRAY(int64_t) last_ns; // of ftrace events, by CPU
	bool has_states; // it is our export, whose own tracks tell where its gaps are
	int64_t gaps, first_gap_ns;
	uint64_t damages; // places so far where packets could not be read
	bool is_wrapped,
		is_full; // a buffer has written over its oldest packets, or refused new ones
};

void survey_deinit(struct survey *survey);

// Then `survey->blocks` has the events.
struct error *survey_run(struct survey *survey, struct trace *trace) MUST_USE;

// A packet as the functions below need it.
struct packet_context {
	struct sequence *sequence;
	int64_t time_ns;
};

// Tells the model of a thread. The name, the pid and the parent may be unknown.
struct error *survey_add_thread(struct survey *survey, int64_t time_ns, int32_t tid, int32_t pid,
				int32_t parent, struct str name) MUST_USE;

// tracks.c
struct error *survey_track(struct survey *survey, struct packet_context at, struct str descriptor)
	MUST_USE;
struct error *survey_thread(struct survey *survey, struct packet_context at, struct str descriptor,
			    int32_t *tid) MUST_USE;
struct error *survey_track_event(struct survey *survey, struct packet_context at, struct str event)
	MUST_USE;

struct track_owner {
	int32_t pid, tid;
	bool is_thread; // the track is that thread's own, not one below it
};

// After the survey, since a track may be described after its events.
struct track_owner survey_track_owner(const struct survey *survey, uint64_t uuid);

// samples.c
struct error *survey_sample(struct survey *survey, struct packet_context at, struct str sample)
	MUST_USE;

// Takes a ModuleSymbols, which `traceconv symbolize` appends. The second call comes after the last.
void survey_symbols(struct survey *survey, struct str module);
void survey_name_frames(struct survey *survey);
