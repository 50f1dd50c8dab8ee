// perfmap's text reports, laid out as pandas printed them. Each reorders what it lists.
#pragma once

#include "compat/perfwhiz/survey.h"

void list_members(struct buffer *out, struct survey *survey);

// False, with only the run's name written, if no row was chosen.
bool list_successors(struct buffer *out, struct survey *survey, struct str label);
