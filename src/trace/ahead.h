// Runs a reader ahead of the model, on a thread of its own if the trace is long and one is to be
// had.
//
// The reader has a `struct trace` to itself. What it notes there reaches the model's with the batch
// that it came with, so the model sees the same with a thread as without.
#pragma once

#include "trace/trace.h"

// Takes over `own`, whose reader is open and has `keep`, and returns the trace for the model.
struct trace *ahead_create(struct trace *own);

// Ends the thread, and forgets its batches.
void ahead_pause(struct ahead *ahead);

// Closes the reader too.
void ahead_stop(struct ahead *ahead);
void ahead_destroy(struct ahead *ahead);

// As the reader's `next`.
struct error *ahead_next(struct trace *trace, struct batch *batch) MUST_USE;
