#include "causes/common/catch_up.h"

#include "base/number.h"

void catch_ups_find(struct prompt_calls calls, int64_t release_ns, int64_t period_ns,
		    int64_t slack_ns, catch_up_list *found)
{
	found->count = 0;
	if (calls.are_sleeps) {
		for (size_t i = 0; i < calls.count; i++) {
			int64_t steps = (int64_t)found->count + 1;

			if (add_saturating(calls.times_ns[i] - release_ns, slack_ns) / period_ns >=
			    steps)
				ARRAY_PUSH(*found, (struct catch_up){calls.times_ns[i], steps});
		}
		return;
	}
	if (calls.count % (calls.usual + 1) != calls.usual)
		return;
	for (size_t i = calls.usual; i < calls.count; i += calls.usual + 1)
		ARRAY_PUSH(*found, (struct catch_up){calls.times_ns[i]});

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
