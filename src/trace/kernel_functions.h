// What the name of a kernel function on a stack tells of the moment.
#pragma once

#include "base/str.h"

// EVENT_HARDIRQ or EVENT_SOFTIRQ for a function that runs only there, and otherwise 0.
uint8_t kernel_function_context(struct str symbol);

// Whether it only switches tasks, or traces that.
bool kernel_function_schedules(struct str symbol);

// Whether it is an interrupt's way in or out. On the way out a task may also get its signals, or be
// preempted.
bool kernel_function_enters_interrupt(struct str symbol);

bool kernel_function_idles(struct str symbol);
