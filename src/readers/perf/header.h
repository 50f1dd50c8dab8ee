// What a perf.data says about itself: in its header and feature sections, or, when it was written
// to a pipe, in records among the events.
#pragma once

#include "readers/perf/attrs.h"

// A stretch of records. Without a size, it is the rest of the input.
struct data_section {
	struct input *input;
	uint64_t offset, size;
	bool is_sized;
	bool is_cut; // the header shows that it ends early
};

struct header {
	struct trace *trace;
	struct attr_set attrs;
	struct format_set formats;
	struct data_section data;
	bool is_in_folder; // more records are in the files data.0, data.1, ... beside it
	bool scope_is_certain;
	uint32_t online_cpus;
};

#define JOINED_RECORDING "a second header; what follows it is left out"

bool header_has_magic(struct str head);

// Reads everything but the records. `header` starts zeroed, and needs `header_deinit` even after a
// failure.
struct error *header_read(struct header *header, struct trace *trace, struct input *input) MUST_USE;
void header_deinit(struct header *header);

// Takes in a whole record of the recorder's, which is followed by its trailing bytes.
struct error *header_apply_record(struct header *header, const uint8_t *record) MUST_USE;

// Tells that the recording shows a program being loaded, which may reveal its scope.
void header_note_exec(struct header *header);

// For header.c: one feature's section.
enum { FEATURE_COUNT = 256 };
void simpleperf_add_symbols(struct trace *trace, struct cursor section, bool is_protobuf);
bool feature_is_used(unsigned feature);
void feature_apply(struct header *header, unsigned feature, struct cursor section);
