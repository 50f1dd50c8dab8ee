// What `diff` and the page read from each trace that they compare.
#pragma once

#include "analyses/analysis.h"

// The analyses that make a compared table, ending in NULL. The caller frees the list.
const struct analysis **compared_analyses(void);
