// The tables of perfmap's pages, which web/src/views/perfmap.ts draws. They follow perfwhiz's
// arithmetic, so that its users find their numbers again.
#pragma once

#include "compat/perfwhiz/run_stats.h"
#include "table/result.h"

// Each adds tables and warnings, and returns false if no chosen task has anything to draw.
bool dashboard_tabulate(const run_stats_list *runs, const struct run_stats_request *request,
			struct result *result);
bool heat_maps_tabulate(const struct run_stats *stats, const struct run_stats_request *request,
			struct result *result);
