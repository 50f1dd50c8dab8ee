// What perf says only once, and any later stretch of events needs: who the tasks are, what they
// have mapped, and the names of cgroups and of the kernel's made functions. It holds only what is
// alive, as of a moment that follows the start of the kept events.
#pragma once

#include "base/buffer.h"
#include "base/map.h"

// It starts zeroed.
struct sideband_state {
	ARRAY(struct held_record *) waiting; // those after that moment
	uint64_t taken;
	struct map threads, processes; // by tid and by pid
	struct map named; // records of cgroups and functions, by id and by address
};

void sideband_state_deinit(struct sideband_state *self);

// Takes a copy of a kernel's record that it has use for, without the `trailer_bytes` at its end.
void sideband_state_take(struct sideband_state *self, const uint8_t *record, size_t trailer_bytes,
			 int64_t time_ns);

// Moves the moment on.
void sideband_state_advance(struct sideband_state *self, int64_t time_ns);

// Retires, as of `time_ns`, the cgroups that are gone, and the tasks whose exits were lost.
void sideband_state_sweep(struct sideband_state *self, int64_t time_ns);

// Appends it as the records that perf makes up at the start of a recording.
void sideband_state_write(const struct sideband_state *self, size_t trailer_bytes,
			  struct buffer *out);
