// Charts as standalone SVG: no script, and nothing that is loaded from elsewhere.
#pragma once

#include "base/buffer.h"
#include "table/table.h"

// Draws a table that has a chart spec. `subtitle` may be unknown, and `top` UNKNOWN for the spec's
// own limit.
void chart_draw(struct buffer *out, const struct table *table, struct str subtitle, int64_t top);
