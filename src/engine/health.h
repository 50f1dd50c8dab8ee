// Makes the verdict on a trace that has been read. Every command, page and export shows this one.
#pragma once

#include "analyses/analysis.h"

// Sets `result->health`, and warns of whatever keeps the trace from being whole.
void health_judge(const struct context *context, struct result *result);
