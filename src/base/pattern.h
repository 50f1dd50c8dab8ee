// A user's regular expression (PCRE2), matched against bytes. Match once for each distinct string,
// never for each event.
#pragma once

#include "base/error.h"
#include "base/str.h"

struct pattern;

// A bad expression is ERR_USAGE; `origin` names the option or rule that held it.
struct error *pattern_create(struct str expression, const char *origin, struct pattern **out)
	MUST_USE;
void pattern_destroy(struct pattern *pattern);
DEFINE_SCOPED(pattern)

// True if the expression is found anywhere in `text`. Safe to call from several threads.
bool pattern_matches(const struct pattern *pattern, struct str text);
