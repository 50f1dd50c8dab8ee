// What perf has said on its stderr, turned into one error with a remedy.
#pragma once

#include "record/child.h"

// Why a perf that has ended made no whole recording. `root` is where /proc and /sys are.
struct error *perf_failure(const struct child *perf, struct str said, const char *root) NEW_ERROR;

#define MORE_ROOM_REMEDY "Record to a disk with more room, for less time, or fewer events."
#define INSTALL_PERF_REMEDY                                                                        \
	"Install it (Debian: sudo apt install linux-perf; Ubuntu: sudo apt install "               \
	"linux-tools-$(uname -r); Fedora: sudo dnf install perf), or give its path. "              \
	"`record --with load` needs no perf."
