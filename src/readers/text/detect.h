// Tells from the start of a text whether it is a trace, and how its lines are laid out.
#pragma once

#include "readers/text/parser.h"

// How sure it is, on the scale of a reader's probe. `head` is raw bytes.
int layout_detect(struct str head, struct layout *out);
