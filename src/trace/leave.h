// How a task left its CPU: the meaning of `prev_state`, whose bits differ between kernels.
#pragma once

#include "base/str.h"

enum __attribute__((packed)) leave_state {
	LEAVE_UNKNOWN, // the trace does not say, or the task was not seen to leave
	LEAVE_PREEMPTED, // R or R+
	LEAVE_ASLEEP,
	LEAVE_BLOCKED, // D
	LEAVE_DEAD, // X or Z
	LEAVE_VOLUNTARY, // asleep or blocked; the format does not say which
};

// One kernel's bits, taken from the print format of its sched_switch.
struct leave_table {
	uint64_t lettered; // every bit that has a letter; a value with none of them is R
	uint64_t blocked, no_load, dead;
};

// Declares that `bits` is printed as `letter`.
void leave_table_add(struct leave_table *table, uint64_t bits, char letter);

static inline enum leave_state leave_from_table(const struct leave_table *table, uint64_t bits)
{
	if (!(bits & table->lettered))
		return LEAVE_PREEMPTED;
	if (bits & table->dead)
		return LEAVE_DEAD;
	return bits & table->blocked && !(bits & table->no_load) ? LEAVE_BLOCKED : LEAVE_ASLEEP;
}

// The bits of a kernel before 4.14, which recorded its inner states and moved them about. `release`
// is as uname spells it. The table has no letters for a later kernel, or an unknown one.
struct leave_table leave_table_of_old_kernel(struct str release);

// For a number that comes without a table.
enum leave_state leave_from_integer(uint64_t bits);

// For "R+", "S", "D|K" and the like, or a number as text.
enum leave_state leave_from_text(struct str text);
