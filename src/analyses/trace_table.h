// The table that describes the trace itself.
#pragma once

#include "analyses/analysis.h"

extern const struct table_spec trace_table;

// Adds the one-row table `trace`.
struct table *trace_table_add(const struct context *context, struct result *result);
