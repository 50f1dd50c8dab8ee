#pragma once

#include "base/buffer.h"
#include "table/table.h"

// One row as an object with every column.
void json_write_row(struct buffer *out, const struct table *table, const union cell *row);
