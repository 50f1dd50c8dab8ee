// Everything odd that a run survives is counted under one of these, and shown.
#pragma once

#include "base/health.h"

// X(constant, kind, the verdict that it forces, what it counts, that in a sentence on the trace).
// Any verdict but WHOLE gives a warning. docs/health.md lists every kind.
#define ANOMALIES(X)                                                                               \
	X(LOST_EVENTS, "lost_events", DAMAGED, "events that the recorder had no room for",         \
	  "events were lost")                                                                      \
	X(LOST_PACKETS, "lost_packets", DAMAGED, "whole packets missing from a stream",            \
	  "packets were lost")                                                                     \
	X(UNCOUNTED_LOSS, "uncounted_loss", DAMAGED,                                               \
	  "gaps where an unknown number of events is lost",                                        \
	  "an unknown number of events was lost")                                                  \
	X(TRUNCATED, "truncated", DAMAGED,                                                         \
	  "files that end early, and were read as far as they go", "it ends early")                \
	X(BAD_RECORD, "bad_record", DAMAGED, "records that could not be read, and were skipped",   \
	  "records are unreadable")                                                                \
	X(BAD_PACKET, "bad_packet", DAMAGED,                                                       \
	  "packets or pages that could not be read to their end", "packets are unreadable")        \
	X(BAD_LINE, "bad_line", DAMAGED, "lines that could not be read, and were skipped",         \
	  "lines are unreadable")                                                                  \
	X(BAD_PAYLOAD, "bad_payload", DAMAGED,                                                     \
	  "events that are counted, but lack readable fields", "fields are unreadable")            \
	X(BAD_METADATA, "bad_metadata", DAMAGED,                                                   \
	  "descriptions of the trace that could not be read", "metadata is unreadable")            \
	X(MISSING_FORMAT, "missing_format", DAMAGED,                                               \
	  "tracepoints whose format is not in the trace", "formats are missing")                   \
	X(TIME_BACKWARDS, "time_backwards", DAMAGED, "events earlier than the one before them",    \
	  "time steps back")                                                                       \
	X(WILD_TIME, "wild_time", DAMAGED,                                                         \
	  "events far in time from their neighbours, which were skipped", "a time is corrupt")     \
	X(REPEATED, "repeated", DAMAGED,                                                           \
	  "events or pages that come a second time, and take effect once",                         \
	  "a stretch is repeated")                                                                 \
	X(DUPLICATE, "duplicate", DAMAGED,                                                         \
	  "records that were written twice, and take effect once", "records are doubled")          \
	X(JOINED, "joined", DAMAGED, "further recordings joined to the first",                     \
	  "it is several recordings")                                                              \
	X(OVERWRITTEN, "overwritten", PARTIAL, "older events that the ring buffer wrote over",     \
	  "its start was overwritten")                                                             \
	X(UNKNOWN_CLOCK, "unknown_clock", PARTIAL, "clocks without a unit, read as nanoseconds",   \
	  "its clock has no unit")                                                                 \
	X(SHIFTED_CLOCK, "shifted_clock", PARTIAL,                                                 \
	  "clocks that start before their origin, and were moved", "its times are shifted")        \
	X(OTHER_CLOCK, "other_clock", PARTIAL, "buffers on another clock, which were left out",    \
	  "a buffer has another clock")                                                            \
	X(FOREIGN_PACKET, "foreign_packet", PARTIAL,                                               \
	  "packets whose UUID is not the metadata's, read all the same",                           \
	  "its metadata may be another trace's")                                                   \
	X(UNKNOWN_RECORD, "unknown_record", PARTIAL, "records of a kind that we do not know",      \
	  "records of an unknown kind were skipped")                                               \
	X(THROTTLED, "throttled", WHOLE, "times that the kernel paused sampling", NULL)            \
	X(SUSPENDED, "suspended", WHOLE, "times that the machine was suspended", NULL)             \
	X(SILENT_CPU, "silent_cpu", PARTIAL,                                                       \
	  "CPUs whose events stop although tasks were sent there", "a CPU falls silent")           \
	X(MISSING_SWITCH, "missing_switch", DAMAGED,                                               \
	  "switches that other events show to be missing", "switches are missing")                 \
	X(MISSING_WAKEUP, "missing_wakeup", WHOLE, "sleeping tasks that ran without a wakeup",     \
	  NULL)                                                                                    \
	X(BAD_STATE, "bad_state", PARTIAL,                                                         \
	  "times that the idle task fell asleep, which shows that the states are misspelt",        \
	  "its task states are wrong")                                                             \
	X(CLOCK_SKEW, "clock_skew", PARTIAL, "tasks that ran on a CPU before leaving another",     \
	  "the CPUs' clocks disagree")

enum anomaly_kind {
#define X(constant, kind, verdict, meaning, reason) ANOMALY_##constant,
	ANOMALIES(X)
#undef X
		ANOMALY_KIND_COUNT
};

struct anomaly_spec {
	const char *kind;
	enum health_verdict verdict;
	const char *meaning, *reason;
};

extern const struct anomaly_spec anomaly_specs[ANOMALY_KIND_COUNT];
