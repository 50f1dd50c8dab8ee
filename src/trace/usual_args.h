// Where a 64-bit kernel without PREEMPT_RT has the arguments of a switch and of a wake. The model
// is compiled once for these constants and once for any other layout, with the same results.
#pragma once

#include "trace/event.h"

static const struct arg usual_switch_args[EVENT_MAX_ARGS] = {
	[SWITCH_PREV_NAME] = {8, COMM_BYTES, ARG_COMM},  [SWITCH_PREV_TID] = {24, 4, ARG_INT32},
	[SWITCH_PREV_PRIO] = {28, 4, ARG_INT32},         [SWITCH_PREV_STATE] = {32, 8, ARG_INT64},
	[SWITCH_NEXT_NAME] = {40, COMM_BYTES, ARG_COMM}, [SWITCH_NEXT_TID] = {56, 4, ARG_INT32},
	[SWITCH_NEXT_PRIO] = {60, 4, ARG_INT32},
};

static const struct arg usual_wake_args[EVENT_MAX_ARGS] = {
	[TASK_NAME] = {8, COMM_BYTES, ARG_COMM},
	[TASK_TID] = {24, 4, ARG_INT32},
	[WAKE_PRIO] = {28, 4, ARG_INT32},
	[WAKE_CPU] = {32, 4, ARG_INT32},
};

// For a type whose kind and arguments are set.
static inline bool type_has_usual_args(const struct event_type *type)
{
	const struct arg *usual = type->kind == EV_SWITCH         ? usual_switch_args
				  : KIND(type->kind) & WAKE_KINDS ? usual_wake_args
								  : NULL;

	for (size_t i = 0; usual && i < EVENT_MAX_ARGS; i++)
		if (type->args[i].layout != usual[i].layout ||
		    type->args[i].offset != usual[i].offset)
			return false;
	return usual;
}
