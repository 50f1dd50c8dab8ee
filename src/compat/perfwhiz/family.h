#pragma once

#include "cli/drop_in.h"

struct error *perfcap_run(struct drop_in_call *call) MUST_USE;
struct error *perfmap_run(struct drop_in_call *call) MUST_USE;
