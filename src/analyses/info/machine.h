// The tables of what `record` stored beside the events.
#pragma once

#include "analyses/analysis.h"

extern const struct table_spec cgroups_table, settings_table;

// Adds none for any other trace.
void info_add_machine_tables(const struct context *context, struct result *result);
