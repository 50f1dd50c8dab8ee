// The old tools' command lines, as GNU getopt and Python's argparse read them: `--x=v`, `--x v`,
// any unique prefix of a long flag, `-xv`, `-x v`, letters in one word, flags after operands, and
// `--`. A flag's value is the next word, whatever that looks like. Every tool has -h and --help.
#pragma once

#include "cli/drop_in.h"

// Fills in the flags and operands of a call whose tool is set. The first word is the tool's name.
// A bad flag is ERR_USAGE.
struct error *flags_parse(struct drop_in_call *call, const char *const *words, size_t count,
			  bool *wants_help) MUST_USE;
