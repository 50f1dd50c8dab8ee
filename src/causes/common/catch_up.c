#include "causes/common/catch_up.h"

#include "base/number.h"
#include "causes/common/grid.h"

void catch_ups_find(struct prompt_calls calls, int64_t release_ns, int64_t period_ns,
		    int64_t slack_ns, catch_up_list *found)
{
	found->count = 0;
	if (calls.are_sleeps) {
		for (size_t i = 0; i < calls.count; i++) {
			const struct prompt_call *call = &calls.items[i];
			int64_t steps = found->count ? found->items[found->count - 1].steps + 1 : 1;

			if (call->due_ns != UNKNOWN && call->due_ns > release_ns)
				steps = MAX(steps,
					    grid_steps(period_ns, call->due_ns - release_ns));
			if (add_saturating(call->at_ns - release_ns, slack_ns) / period_ns >= steps)
				ARRAY_PUSH(*found, (struct catch_up){call->at_ns, steps});
		}
		return;
	}
	if (calls.count % (calls.usual + 1) != calls.usual)
		return;
	for (size_t i = calls.usual; i < calls.count; i += calls.usual + 1)
		ARRAY_PUSH(*found, (struct catch_up){calls.items[i].at_ns});

	int64_t latest = INT64_MAX;

	for (size_t i = found->count; i--; latest--) {
		int64_t elapsed_ns = found->items[i].at_ns - release_ns;

		latest = MIN(latest,
			     MAX(elapsed_ns / period_ns, elapsed_ns >= period_ns - slack_ns));
		found->items[i].steps = latest;
	}
	if (found->count && found->items->steps < 1)
		found->count = 0;
}
