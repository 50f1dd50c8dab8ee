// `profile --by cpu,binary,symbol` in the same pass as the plain profile, as the table
// `profile_cpus`.
#pragma once

#include "analyses/analysis.h"

extern const struct analysis cpu_profile_analysis;
