// Each CPU's samples by symbol, as the table `profile_cpus`.
#pragma once

#include "analyses/analysis.h"

extern const struct analysis cpu_profile_analysis;
