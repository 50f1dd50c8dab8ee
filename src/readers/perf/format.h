// The numbers of the perf.data format. They are the file's, so they do not come from this machine's
// kernel headers. See the kernel's tools/perf/Documentation/perf.data-file-format.txt.
#pragma once

#include "base/cursor.h"
#include "base/memory.h"

enum record_type {
	RECORD_MMAP = 1,
	RECORD_LOST = 2,
	RECORD_COMM = 3,
	RECORD_EXIT = 4,
	RECORD_THROTTLE = 5,
	RECORD_FORK = 7,
	RECORD_SAMPLE = 9,
	RECORD_MMAP2 = 10,
	RECORD_LOST_SAMPLES = 13,
	RECORD_SWITCH = 14,
	RECORD_SWITCH_CPU_WIDE = 15,
	RECORD_KSYMBOL = 17,
	RECORD_CGROUP = 19,
	RECORD_CALLCHAIN_DEFERRED = 22,
	RECORD_LAST_OF_KERNEL = 22,

	// From here on, records are written by the recorder, and have no sample id at their end.
	RECORD_ATTR = 64,
	RECORD_TRACING_DATA = 66,
	RECORD_BUILD_ID = 67,
	RECORD_FINISHED_ROUND = 68,
	RECORD_AUXTRACE = 71,
	RECORD_THREAD_MAP = 73,
	RECORD_CPU_MAP = 74,
	RECORD_EVENT_UPDATE = 78,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED2 = 83,
	RECORD_LAST_OF_PERF = 84,

	RECORD_FIRST_OF_SIMPLEPERF = 32768,
	RECORD_SIMPLEPERF_TRACING_DATA = 32777,
	RECORD_LAST_OF_SIMPLEPERF = 32800,
};

enum {
	MISC_CPUMODE = 7,
	MISC_MMAP_DATA = 1 << 13,
	MISC_COMM_EXEC = 1 << 13,
	MISC_FORK_MADE_UP = 1 << 13,
	MISC_SWITCH_OUT = 1 << 13,
	MISC_SWITCH_PREEMPT = 1 << 14,
	MISC_MMAP_BUILD_ID = 1 << 14,
	MISC_BUILD_ID_SIZE = 1 << 15,
	MISC_DROPPED_BY_FILTER = 1 << 15,
};

// The parts of a sample, in the order of their bits; the identifier comes first in the record.
enum {
	SAMPLE_IP = 1 << 0,
	SAMPLE_TID = 1 << 1,
	SAMPLE_TIME = 1 << 2,
	SAMPLE_ADDR = 1 << 3,
	SAMPLE_READ = 1 << 4,
	SAMPLE_CALLCHAIN = 1 << 5,
	SAMPLE_ID = 1 << 6,
	SAMPLE_CPU = 1 << 7,
	SAMPLE_PERIOD = 1 << 8,
	SAMPLE_STREAM_ID = 1 << 9,
	SAMPLE_RAW = 1 << 10,
	SAMPLE_BRANCH_STACK = 1 << 11,
	SAMPLE_REGS_USER = 1 << 12,
	SAMPLE_STACK_USER = 1 << 13,
	SAMPLE_IDENTIFIER = 1 << 16,
	SAMPLE_AUX = 1 << 20,
	SAMPLE_CGROUP = 1 << 21,
	SAMPLE_DATA_PAGE_SIZE = 1 << 22,
	SAMPLE_CODE_PAGE_SIZE = 1 << 23,
};

// The features of a file, by their bits.
enum {
	FEATURE_TRACING_DATA = 1,
	FEATURE_BUILD_ID = 2,
	FEATURE_HOSTNAME = 3,
	FEATURE_OSRELEASE = 4,
	FEATURE_ARCH = 6,
	FEATURE_NRCPUS = 7,
	FEATURE_CMDLINE = 11,
	FEATURE_EVENT_DESC = 12,
	FEATURE_DIR_FORMAT = 24,
	FEATURE_COMPRESSED = 27,
	FEATURE_CLOCK_DATA = 29,
	FEATURE_SIMPLEPERF_FILES = 128,
	FEATURE_SIMPLEPERF_FILES2 = 132,
	FEATURE_MACHINE = 250, // ours, and far from perf's and simpleperf's; see trace/machine.h
};

enum { RECORD_HEADER_BYTES = 8, LARGEST_RECORD_BYTES = UINT16_MAX };

struct record_header {
	uint32_t type;
	uint16_t misc, size;
};

// RECORD_HEADER_BYTES must be readable.
static inline struct record_header record_header_at(const uint8_t *at, bool swap)
{
	return (struct record_header){load_u32(at, swap), load_u16(at + 4, swap),
				      load_u16(at + 6, swap)};
}

// What follows the header of a whole record.
static inline struct cursor record_body(const uint8_t *record, bool swap)
{
	return cursor_over(record + RECORD_HEADER_BYTES,
			   MAX(record_header_at(record, swap).size, RECORD_HEADER_BYTES) -
				   (size_t)RECORD_HEADER_BYTES,
			   swap);
}

// The bytes that follow a whole record and are not counted in its size.
static inline uint64_t record_trailing_bytes(const uint8_t *record, bool swap)
{
	struct record_header header = record_header_at(record, swap);
	struct cursor body = record_body(record, swap);

	if (header.type == RECORD_AUXTRACE)
		return cursor_u64(&body);
	// simpleperf keeps its tracing data inside the record.
	return header.type == RECORD_TRACING_DATA && header.size <= 16 ? cursor_u32(&body) : 0;
}
