#pragma once

#include "cli/drop_in.h"

struct error *wrstat_run(struct drop_in_call *call) MUST_USE;
