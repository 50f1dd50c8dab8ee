// Shared libraries that few runs need, and that would slow every start if they were linked.
//
//	#define FUNCTIONS(X) X(lib_open) X(lib_close)
//	struct lib { FUNCTIONS(LIBRARY_POINTER) } lib;
//
//	TRY(library_load(&spec, FUNCTIONS(LIBRARY_NAME), &lib));
#pragma once

#include "base/error.h"

#define LIBRARY_POINTER(name) __typeof__(name) *(name);
#define LIBRARY_NAME(name) #name " "

struct library {
	const char *files; // separated by spaces; the first that loads is taken
	const char *debian_package, *fedora_package;
};

// Sets one pointer for each of `names`. The library stays loaded, since some leave handlers behind
// that run at exit.
struct error *library_load(const struct library *library, const char *names, void *pointers)
	MUST_USE;
