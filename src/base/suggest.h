// The nearest known word to a typo.
//
//	struct suggestion guess = {.typed = word};
//	for (...)
//		suggestion_offer(&guess, candidate);
//	return suggestion_error(&guess, "column");
#pragma once

#include "base/buffer.h"

struct suggestion {
	struct str typed;
	const char *nearest; // NULL while nothing is near enough
	size_t distance;
	const char *offered[40];
	size_t offered_count; // may exceed what `offered` holds
};

// Borrows `candidate` for as long as the suggestion is in use.
void suggestion_offer(struct suggestion *guess, const char *candidate);

// ERR_USAGE: "unknown WHAT 'typed'", with the nearest word, or else the choices, as its remedy.
struct error *suggestion_error(const struct suggestion *guess, const char *what) NEW_ERROR;
