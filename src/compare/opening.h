#pragma once

#include "compare/changes.h"

// Appends the sentences with which `diff` opens: "job is 1.40 s slower, from 2.00 s to 3.40 s:
// frontend spent 1.10 s more behind the lock that flusher holds." `changes` must be ranked.
void opening_write(const struct changes *changes, const struct change *wall, struct buffer *text);

// Of a change in a time: "audio spent 1.23 s more waiting for a CPU."
void opening_say_change(const struct change *change, struct buffer *text);
