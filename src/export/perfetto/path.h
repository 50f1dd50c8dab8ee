// The critical path of the subject, or of the task that the filter chooses, as a track.
#pragma once

#include "export/perfetto/tracks.h"

// Before the first event.
void path_track_prepare(struct context *context);

// After the last. It adds nothing to a trace without such a task, or without wakes.
struct error *path_track_add(struct context *context, struct tracks *tracks) MUST_USE;
