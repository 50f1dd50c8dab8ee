// Corrupt timestamps. Believing one would stretch the trace, and with it every share, so it costs
// its event instead. Readers that sort must look before they do; `trace_next` does the rest.
#pragma once

#include "trace/event.h"

// Streams that are in order step back by far less than the first. The second is for an event with
// neighbours on one side only.
#define WILD_NS (100 * NS_PER_MS)
#define WILD_EDGE_NS (10 * NS_PER_S)

// For three times that follow each other in one stream: the outer two agree, and the middle one is
// far from both.
static inline bool time_is_wild(int64_t before_ns, int64_t time_ns, int64_t after_ns)
{
	return before_ns <= after_ns &&
	       (time_ns - after_ns > WILD_NS || before_ns - time_ns > WILD_NS);
}

// For what has neighbours on one side only. A true silence looks the same, so it takes a long one.
static inline bool silence_dwarfs(int64_t silence_ns, int64_t rest_ns)
{
	return silence_ns > WILD_EDGE_NS && silence_ns / 20 > rest_ns;
}

struct trace;

// Removes such events from a batch that `trace_next` is about to count.
void drop_wild_times(struct trace *trace, struct batch *batch);
