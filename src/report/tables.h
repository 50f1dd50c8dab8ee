// A result's tables as the page reads them: `TableData` in web/src/data/page.ts.
#pragma once

#include "base/buffer.h"
#include "table/result.h"

// Writes a JSON array of about `room` bytes at most. Where the tables need more, the largest lose
// their last rows, and say so. Of tables with one name, the first is written.
void page_tables_write(struct buffer *out, const struct result *result, size_t room);

// The index of the column that holds stacks, or -1.
int page_table_stack_column(const struct table *table);
