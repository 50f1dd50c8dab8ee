// The slices that each thread is in: those that its program marks, and function_graph's calls.
#pragma once

#include "base/pattern.h"
#include "facts/facts.h"
#include "model/pairs.h"

struct slices;

struct slices *slices_of(struct facts *facts);

// Tells of each slice that began and ended on one thread, as it ends.
void slices_listen(struct slices *slices, void (*ended)(void *self, const struct pair *slice),
		   void *self);

// The markers that a task is in right now, the outermost first. Valid until the next event.
size_t slices_open(struct slices *slices, const struct task *task, const struct pair_start **out);

// Chooses slices by their names, in this pass and any later one. Call it before the first event.
struct error *slices_choose(struct slices *slices, const char *expression, const char *option)
	MUST_USE;

// For `slices_clip`, before the first event. NULL if none are chosen.
struct slices *slices_for_clipping(struct facts *facts);

bool slices_is_chosen(struct slices *slices, const struct pair_name *name);

// How much of a stretch the task spent in chosen slices. Ask as its intervals end, in time order.
int64_t slices_clip(struct slices *slices, const struct task *task, int64_t start_ns,
		    int64_t end_ns);
