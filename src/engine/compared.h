// What `diff` and the page read from each trace that they compare.
#pragma once

#include "engine/engine.h"

// The analyses that make a compared table, ending in NULL. The caller frees the list.
const struct analysis **compared_analyses(void);

// Sets `result->subject` after the last event, and under --by-name `result->recorders`.
void compared_describe_subject(const struct context *context, struct result *result);

// If `result` tells of a subject, reads the trace again for only that, into `result->of_subject`.
// The subject is known only at a trace's end, so it cannot be chosen in the first pass.
struct error *compared_read_subject(const struct job *job, struct result *result) MUST_USE;
