// Finds the activations that began without a sleep, because their release had passed.
//
// A late task goes back to the syscall in which it waits for a release, which returns at once. A
// sleep until a past time serves the release that its timer names, or else the next one. A timerfd
// or a device hands over all that have passed, so each call serves the latest release that leaves
// one for every later call:
//
//	releases         r0     r1     r2     r3     r4
//	clock_nanosleep  [=====late==========][r1][r2][r3]
//	read             [=====late==========][r3]           r1 and r2 are skipped
#pragma once

#include "causes/common/work.h"

struct catch_up {
	int64_t at_ns;
	int64_t steps; // its release, in periods after the late one
};

typedef ARRAY(struct catch_up) catch_up_list;

// The calls of that syscall that did not sleep, from one release to the next sleep.
struct prompt_calls {
	const struct prompt_call *items; // in time order
	size_t count;
	size_t usual; // how many of them an activation makes for its work, such as to read a sensor
	bool are_sleeps;
};

// Leaves `found` empty unless the calls fit that pattern. The release may be `slack_ns` too late.
void catch_ups_find(struct prompt_calls calls, int64_t release_ns, int64_t period_ns,
		    int64_t slack_ns, catch_up_list *found);
