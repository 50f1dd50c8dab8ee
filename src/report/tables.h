// A result's tables as the page reads them: `TableData` in web/src/data/page.ts.
#pragma once

#include "base/buffer.h"
#include "table/result.h"

// What one run may add to the page.
enum { RUN_BYTES = 4700000 };

typedef ARRAY(struct draft) draft_list;

// The first rows of a result's tables, as text. Starts zeroed.
struct page_tables {
	draft_list drafts;
	size_t seen; // of the result's tables
};

void page_tables_deinit(struct page_tables *tables);

// Does the work of `page_tables_write` ahead of time, for the tables so far. They must not change
// afterwards. What is written does not depend on it.
void page_tables_draft(struct page_tables *tables, const struct result *result, size_t room);

// Writes a JSON array of about `room` bytes at most, and empties `tables`. Where the tables need
// more, the largest lose their last rows, and say so. Of tables with one name, the first is
// written.
void page_tables_write(struct buffer *out, struct page_tables *tables, const struct result *result,
		       size_t room);

// The index of the column that holds stacks, or -1.
int page_table_stack_column(const struct table *table);
