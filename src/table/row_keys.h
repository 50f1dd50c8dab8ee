// The columns by which people know a table's rows, in any trace. Tids and pids are not among them.
#pragma once

#include "table/table.h"

struct row_keys {
	const struct column *columns;
	int family; // the index of its `kind` or `event`, or -1
	ARRAY(size_t) names; // the indexes of the others
};

struct row_keys row_keys_of(const struct table *table);
void row_keys_deinit(struct row_keys *keys);

// Unknown if the table has none.
static inline struct str row_family(const struct row_keys *keys, const union cell *row)
{
	return keys->family < 0 ? STR_UNKNOWN : row[keys->family].text;
}

// Appends all but the family: "audio", "cpu 2", "web.vcpu0 hlt".
void row_name(const struct row_keys *keys, const union cell *row, struct buffer *name);
