// Runs analyses once more in the same pass, with other options: `struct page_variant`.
#pragma once

#include "analyses/analysis.h"

// It adds each variant's tables, and its warnings as a table `warnings` with the same suffix. A
// variant that the trace cannot answer adds nothing.
extern const struct analysis variants_analysis;
