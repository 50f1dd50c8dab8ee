// The file samples/oprofile of a test directory, in the layout of `opreport -l`.
#pragma once

#include "base/error.h"
#include "base/intern.h"
#include "base/map.h"
#include "table/table.h"

#define WRSTAT_SAMPLES "samples/oprofile"

enum grouping { BY_SYMBOL, BY_APPLICATION, GROUPING_COUNT };

struct sample_row {
	uint32_t names[GROUPING_COUNT]; // ids
	int64_t counts[]; // by column
};

// One row for each pair of a symbol and an application. Starts zeroed.
struct samples {
	ARRAY(int32_t) cpus; // by column; NO_ID counts towards the aggregate only
	ARRAY(struct sample_row *) rows;
	struct intern names[GROUPING_COUNT];
	struct map by_names;
	struct arena arena;
};

void samples_deinit(struct samples *samples);

// A file that is absent or empty gives no rows, and a warning.
struct error *samples_read(struct samples *samples, const char *path) MUST_USE;

// Profiles a recording, and writes its samples on each CPU.
struct error *samples_write(const char *recording, struct buffer *out) MUST_USE;
