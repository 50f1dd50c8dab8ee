#pragma once

#include "trace/trace.h"

// The members of `enum evidence` that a trace, read to its end, does not have.
unsigned evidence_lacking(const struct trace *trace);
