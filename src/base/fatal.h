// The few failures that end the program on the spot. They are the machine's, and may strike code
// that takes any failure for a missing file or a damaged input, and would blame that.
#pragma once

// Prints an error and exits with status 1. No output has its name yet. Safe in a signal handler.
_Noreturn void fatal(const char *cause, const char *remedy);

// Does not return if the errno says that memory or descriptors have run out.
void fatal_if_exhausted(int number);
