// Writes the frame of a perf.data of this machine: its header, and the features after its records.
#pragma once

#include "readers/perf/header.h"

struct file_section {
	uint64_t offset, size;
};

// It starts zeroed, but for the descriptor, which it borrows.
struct perf_file {
	int fd;
	uint64_t max_bytes; // past which it is saved without its last records; 0 for no limit
	uint64_t attr_bytes; // of one entry
	struct file_section attrs, data;
	bool is_finished; // perf had filled in the header
	struct buffer features[FEATURE_COUNT]; // empty for one that it lacks
};

enum { PERF_FILE_HEADER_BYTES = 104 };

void perf_file_deinit(struct perf_file *file);

// False if it is no perf.data, or has no record. An unfinished one is taken to end with its last
// whole record.
bool perf_file_load(struct perf_file *file);

// Gives an unfinished file the features without which its events cannot be read. `words` are those
// that perf was given, and `root` is where /sys is.
void perf_file_supply_features(struct perf_file *file, const char *const *words, const char *root);

// Says that its records are compressed, and that none unpacks to more than `largest_bytes`.
void perf_file_mark_compressed(struct perf_file *file, uint32_t largest_bytes);

// Writes the features and the header, or returns an errno. Without room for them, a finished file
// stays as it was, and an unfinished one gives up its last records.
int perf_file_save(struct perf_file *file) MUST_USE;
