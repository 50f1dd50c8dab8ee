// Opens a trace of any format.
#pragma once

#include "trace/trace.h"

// Every reader, ending in NULL.
extern const struct reader *const readers[];

// Opens a path that the user gave as a trace. Of an archive that is the one trace in it, unless the
// path goes on into the archive: "runs.zip/before.data".
struct error *trace_input_open(const char *path, struct input **out) MUST_USE;

// The reader that is surest of an input, or NULL.
const struct reader *reader_choose(const struct input *input, struct str head, int least_score);

// Detects the format from the content. The input is borrowed, and must not have been read yet.
struct error *trace_open(struct input *input, const struct trace_request *request,
			 struct trace **out) MUST_USE;
