// What an output may replace. With `-o *.data`, or with two words exchanged, the output's name is
// that of a recording which is no input of the command, and may be the only copy.
#pragma once

#include "base/error.h"

// ERR_USAGE if `path` holds a binary, an archive, or a trace in another format than `format`: the
// name of the reader for what is about to be written there, or NULL.
struct error *overwrite_check(const char *path, const char *format) MUST_USE;

// For a new recording, which moves an earlier one aside whatever its format. ERR_USAGE if `path`
// holds a binary.
struct error *overwrite_check_for_recording(const char *path) MUST_USE;
