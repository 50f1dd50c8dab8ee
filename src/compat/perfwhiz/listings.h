// perfmap's text reports, laid out as pandas printed them. Each reorders what it lists.
#pragma once

#include "compat/perfwhiz/run_stats.h"

void list_members(struct buffer *out, struct run_stats *stats);

// False, with only the run's name written, if no row was chosen.
bool list_successors(struct buffer *out, struct run_stats *stats, struct str label);
