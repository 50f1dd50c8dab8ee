// C++ and Rust names as their programmers wrote them.
#pragma once

#include "base/buffer.h"

// The readable form of `name`, which is `name` itself or else lives in `scratch`; either way it is
// terminated. Without `with_parameters` it is what perf shows: no argument list, and no Rust hash.
struct str demangle(const char *name, bool with_parameters, struct buffer *scratch);
