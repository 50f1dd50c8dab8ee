#pragma once

#include "base/buffer.h"
#include "table/table.h"

void json_write_cell(struct buffer *out, const struct column *column, union cell cell);

// One row as an object with every column.
void json_write_row(struct buffer *out, const struct table *table, const union cell *row);
