// The share bars of wrstat's oprofile module.
#pragma once

#include "compat/wrstat/config.h"

#define WRSTAT_CHART_PREFIX "oprofile-"

// Reads the samples of a test directory, and writes its charts there.
struct error *wrstat_draw(const char *folder, const struct wrstat_config *config) MUST_USE;
