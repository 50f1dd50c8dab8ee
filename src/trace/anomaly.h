// Everything odd that a run survives is counted under one of these, and shown.
#pragma once

#include <stdbool.h>

// X(constant, kind, is it damage, meaning). Damage gives a warning, and fails the run under
// --strict. docs/definitions.md lists every kind.
#define ANOMALIES(X)                                                                               \
	X(LOST_EVENTS, "lost_events", true, "events that the recorder had no room for")            \
	X(LOST_PACKETS, "lost_packets", true, "whole packets missing from a stream")               \
	X(UNCOUNTED_LOSS, "uncounted_loss", true,                                                  \
	  "gaps where an unknown number of events is lost")                                        \
	X(TRUNCATED, "truncated", true, "files that end early, and were read as far as they go")   \
	X(BAD_RECORD, "bad_record", true, "records that could not be read, and were skipped")      \
	X(BAD_PACKET, "bad_packet", true, "packets or pages that could not be read to their end")  \
	X(BAD_LINE, "bad_line", true, "lines that could not be read, and were skipped")            \
	X(BAD_PAYLOAD, "bad_payload", true, "events that are counted, but lack readable fields")   \
	X(BAD_METADATA, "bad_metadata", true, "descriptions of the trace that could not be read")  \
	X(MISSING_FORMAT, "missing_format", true, "tracepoints whose format is not in the trace")  \
	X(TIME_BACKWARDS, "time_backwards", true, "events earlier than the one before them")       \
	X(OVERWRITTEN, "overwritten", false, "older events that the ring buffer wrote over")       \
	X(UNKNOWN_CLOCK, "unknown_clock", false, "clocks without a unit, read as nanoseconds")     \
	X(UNKNOWN_RECORD, "unknown_record", false, "records of a kind that we do not know")        \
	X(THROTTLED, "throttled", false, "times that the kernel paused sampling")                  \
	X(SILENT_CPU, "silent_cpu", false,                                                         \
	  "CPUs whose events stop although tasks were sent there")                                 \
	X(MISSING_SWITCH, "missing_switch", false, "switches from a task that was not running")    \
	X(MISSING_WAKEUP, "missing_wakeup", false, "sleeping tasks that ran without a wakeup")     \
	X(CLOCK_SKEW, "clock_skew", false, "tasks that ran on a CPU before leaving another")

enum anomaly_kind {
#define X(constant, kind, is_damage, meaning) ANOMALY_##constant,
	ANOMALIES(X)
#undef X
		ANOMALY_KIND_COUNT
};

struct anomaly_spec {
	const char *kind;
	bool is_damage;
	const char *meaning;
};

extern const struct anomaly_spec anomaly_specs[ANOMALY_KIND_COUNT];
