// The details of the cause `reclaim`: a cgroup's path, one of these, or none for the whole machine.
#pragma once

#include "causes/cause.h"

#define RECLAIM_UNNAMED_CGROUP "a cgroup"
#define RECLAIM_COMPACTION "compaction"

// Says what a detail means: "its cgroup /a was at its memory limit".
void reclaim_describe(struct prose *prose, const char *detail);
