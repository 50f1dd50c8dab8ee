// One export's files in a tree that others share: ROOT/TABLE/KEY=VALUE/.../coresift.parquet.
// Nothing in the tree changes until `partition_commit`.
#pragma once

#include "base/output.h"
#include "export/parquet/labels.h"

// This table arrives last, so a partition that has it has all its tables.
#define SEAL_TABLE "trace"

struct partition_file {
	char *path;
	bool is_seal;
	struct output *output; // NULL for a table that only an earlier export has
	bool is_new, has_backup, placed; // what it takes to undo a commit
};

// It starts zeroed.
struct partition {
	const char *root;
	const struct labels *labels;
	ARRAY(struct partition_file) files;
};

// Borrows both. Fails at once for a tree that could not take the partition.
struct error *partition_init(struct partition *partition, const char *root,
			     const struct labels *labels) MUST_USE;

// Discards whatever was not committed.
void partition_deinit(struct partition *partition);

bool partition_has(const struct partition *partition, const char *table);

// Starts a table's file, which lives as long as the partition.
struct error *partition_add(struct partition *partition, const char *table, struct buffer **out)
	MUST_USE;

// Replaces every file of an earlier export with the same labels, or else none. Commits to one tree
// take turns. No other thread may be running, since signals are put off meanwhile.
struct error *partition_commit(struct partition *partition) MUST_USE;
