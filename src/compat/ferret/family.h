// The drop-ins for ferret's tools.
#pragma once

#include "cli/drop_in.h"

struct error *ferret_report_run(struct drop_in_call *call) MUST_USE;
struct error *ferret_convert_run(struct drop_in_call *call) MUST_USE;
struct error *burrow_run(struct drop_in_call *call) MUST_USE;
