// wrstat.config: a key and its values on each line.
#pragma once

#include "base/error.h"
#include "base/intern.h"

#define WRSTAT_CONFIG "wrstat.config"

// Starts zeroed. Each set keeps the order of its line.
struct wrstat_config {
	struct intern modules, app_filters, sym_filters;
};

void wrstat_config_deinit(struct wrstat_config *config);

struct error *wrstat_config_read(struct wrstat_config *config, const char *path) MUST_USE;

// Whether it names the oprofile module. Warns of every other.
bool wrstat_config_check_modules(const struct wrstat_config *config);
