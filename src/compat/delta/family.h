#pragma once

#include "cli/drop_in.h"

#define DELTA_DEFAULT_FOLDER "/tmp/pp_results"

struct error *delta_processor_run(struct drop_in_call *call) MUST_USE;
struct error *delta_driver_run(struct drop_in_call *call) MUST_USE;
