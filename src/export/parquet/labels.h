// --label KEY=VALUE: the Hive partition that an export goes to. Labels start zeroed.
#pragma once

#include "base/buffer.h"
#include "base/options.h"

struct labels {
	ARRAY(struct str) keys; // borrowed from the options, in their order
	struct buffer path; // "/host=web1/run=3", escaped; empty without labels
};

// `labels_deinit` is due even after a failure.
struct error *labels_init(struct labels *labels, const struct options *options) MUST_USE;
void labels_deinit(struct labels *labels);

// In any letter case, since SQL engines do not tell columns apart by it.
bool labels_have_key(const struct labels *labels, const char *key);

// ERR_USAGE if the partitions in a table's folder have other keys: no reader could open the mix.
struct error *labels_check_folder(const struct labels *labels, const char *folder) MUST_USE;
