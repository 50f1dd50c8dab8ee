#include "facts/samples/roles.h"

#include "trace/kernel_functions.h"

enum place_role place_role_judge(const struct place *place)
{
	struct str symbol = place->symbol;

	if (kernel_function_schedules(symbol))
		return PLACE_SCHEDULER;
	if (kernel_function_context(symbol) || kernel_function_enters_interrupt(symbol))
		return PLACE_INTERRUPT;
	return kernel_function_idles(symbol) ? PLACE_IDLE_LOOP : PLACE_ORDINARY;
}
