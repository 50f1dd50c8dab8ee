// Everything that a command has started, also what has left its parent, its group or its session.
#pragma once

#include "record/child.h"

// From now on, orphans among our descendants become our children, and so stay within reach.
void process_tree_adopt_orphans(void);

// Reaps those that have ended. `others` are the children that someone else awaits, ending in NULL.
void process_tree_reap_orphans(const struct child *const *others);

// Ends a command that has outlasted the recording: sends its tree `signal`, unless that is 0, and
// gives it a few seconds. What takes longer is left running. Our later children must have ended.
void process_tree_stop(struct child *command, int signal);
