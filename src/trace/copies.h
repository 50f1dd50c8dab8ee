// Two buffers may both record an event: ftrace's instances, or LTTng's channels. It is listed
// twice, but must take effect once. A buffer may be filtered, so each event is matched by its
// content.
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "trace/event.h"

// Starts zeroed.
struct copies {
	struct map recent; // by type and CPU
	struct arena arena;
};

void copies_deinit(struct copies *copies);

// Whether another buffer has just delivered this event. `digest` stands for its payload.
bool copies_match(struct copies *copies, const struct event *ev, const void *buffer,
		  uint64_t digest);
