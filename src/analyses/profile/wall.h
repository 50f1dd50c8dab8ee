// The samples of a wall-clock profile, which are told the cause of all time off the CPU.
#pragma once

#include "facts/facts.h"
#include "facts/samples.h"

// Before the trace is read. The request is complete, and is copied.
struct error *wall_samples_start(struct facts *facts, const struct samples_request *request)
	MUST_USE;

// Afterwards. They are those of the second pass if the causes took one, and `facts` owns them.
struct samples *wall_samples_of(struct facts *facts);
