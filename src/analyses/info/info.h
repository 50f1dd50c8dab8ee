// The trace's health, for the analyses that start from it.
#pragma once

#include "analyses/analysis.h"

extern const struct table_spec trace_table;

// Adds the one-row table `trace`.
struct table *info_add_trace_table(const struct context *context, struct result *result);
