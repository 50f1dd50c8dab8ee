// perfcap's options, which .mkcdict.cfg fills where the command line leaves them unset.
#pragma once

#include "base/arena.h"
#include "base/error.h"

// Each may be NULL.
struct perfcap_settings {
	const char *perf_data, *map, *perf, *rc, *password;
	struct arena arena;
};

void perfcap_settings_deinit(struct perfcap_settings *settings);

struct error *perfcap_settings_fill(struct perfcap_settings *settings, const char *path) MUST_USE;
