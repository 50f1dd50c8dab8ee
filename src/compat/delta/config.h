// One section of delta_processor.conf, an INI file as Python's ConfigParser reads it.
#pragma once

#include "base/arena.h"
#include "base/error.h"

// Starts zeroed.
struct delta_config {
	const char *path, *section, *skim_key;
	ARRAY(struct str) order; // 2 to SEQUENCE_MAX_EVENTS names
	struct str skim; // a regular expression, or unknown
	struct arena arena;
};

void delta_config_deinit(struct delta_config *config);

const char *delta_config_default_path(void);

// `type` is the value of --type. Borrows the path.
struct error *delta_config_read(struct delta_config *config, const char *path, int64_t type)
	MUST_USE;
