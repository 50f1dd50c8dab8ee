// What the trace is like as a whole, and what it could not show.
#pragma once

#include "analyses/summary/findings.h"

// Raises the finding about lost events, if any were.
void find_lost_events(struct summary *summary);

// Sets the result's opening paragraph. `load` is the result of that analysis, or NULL.
void health_describe(struct summary *summary, const struct result *load);

// Remarks on the findings that the trace lacks the events for.
void health_tell_of_blind_spots(struct summary *summary);
