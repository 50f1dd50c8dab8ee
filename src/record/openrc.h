// OpenStack's settings: the assignments of an openrc file, over those of the environment. The file
// is read and never run. No error quotes it, for any line may hold a password.
#pragma once

#include "base/arena.h"
#include "base/input.h"

struct openrc_variable {
	const char *name;
	const char *value; // empty after `unset`; NULL if only a shell could work it out
	uint64_t line;
};

// A zeroed one has no file, and answers from the environment.
struct openrc {
	ARRAY(struct openrc_variable) variables;
	struct arena arena;
};

struct error *openrc_read(struct openrc *rc, struct input *input) MUST_USE;
void openrc_deinit(struct openrc *rc);

// What the file says of a variable, or NULL.
const struct openrc_variable *openrc_find(const struct openrc *rc, const char *name);

// NULL if it is not set, or is empty.
const char *openrc_get(const struct openrc *rc, const char *name);
