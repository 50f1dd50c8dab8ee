#pragma once

#include "table/table.h"

// The `words` of the column `findings.kind`. A kind that is not among them cannot be named in a
// rule of `check`.
struct word finding_kind(size_t index);
