// Turns a trace's events into the rows of a cdict, by the rules in docs/commands/export.md.
#pragma once

#include "analyses/analysis.h"

// Its job's argument is the `struct buffer` that receives the file. It makes no tables.
extern const struct analysis cdict_capture;
