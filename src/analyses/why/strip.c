#include "analyses/why/strip.h"

#include "base/memory.h"
#include "base/number.h"

struct strip_scale strip_scale_over(int64_t start_ns, int64_t end_ns)
{
	return (struct strip_scale){start_ns, end_ns, (end_ns - start_ns) / STRIP_CELLS + 1};
}

// A majority vote (Boyer and Moore's), weighted by time.
static void vote(struct strip_cell *cell, uint32_t filler, int64_t ns)
{
	if (filler == STRIP_INTERRUPT) {
		accumulate(&cell->interrupt_ns, ns);
	} else if (filler == cell->filler) {
		accumulate(&cell->lead_ns, ns);
	} else if (ns < cell->lead_ns) {
		cell->lead_ns -= ns;
	} else {
		cell->filler = filler;
		cell->lead_ns = ns - cell->lead_ns;
	}
}

void strip_paint(struct strip *strip, const struct strip_scale *scale, uint32_t filler,
		 int64_t start_ns, int64_t end_ns)
{
	int64_t at = MAX(start_ns, scale->start_ns) - scale->start_ns;
	int64_t end = MIN(end_ns, scale->end_ns) - scale->start_ns;

	while (at < end) {
		int64_t ns = MIN(scale->cell_ns - at % scale->cell_ns, end - at);

		vote(&strip->cells[at / scale->cell_ns], filler, ns);
		at += ns;
	}
}

uint32_t strip_filler(const struct strip *strip, const struct strip_scale *scale, int64_t cell)
{
	return strip->cells[cell].interrupt_ns > scale->cell_ns / 2 ? STRIP_INTERRUPT
								    : strip->cells[cell].filler;
}
