// One line of the timeline: who filled most of each of a fixed number of cells.
#pragma once

#include <stdint.h>

enum { STRIP_CELLS = 240 };

// What fills a cell: one of these, STRIP_STATE plus a state, or STRIP_TASK plus a task's index.
enum { STRIP_NOTHING, STRIP_INTERRUPT, STRIP_STATE, STRIP_TASK = 16 };

struct strip_scale {
	int64_t start_ns, end_ns, cell_ns;
};

// Starts zeroed.
struct strip {
	struct strip_cell {
		uint32_t filler;
		int64_t lead_ns; // of the filler over all others
		int64_t interrupt_ns;
	} cells[STRIP_CELLS];
};

struct strip_scale strip_scale_over(int64_t start_ns, int64_t end_ns);

// Interrupts lie over whatever else is painted.
void strip_paint(struct strip *strip, const struct strip_scale *scale, uint32_t filler,
		 int64_t start_ns, int64_t end_ns);
uint32_t strip_filler(const struct strip *strip, const struct strip_scale *scale, int64_t cell);
