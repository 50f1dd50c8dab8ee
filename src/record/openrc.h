// OpenStack's settings: those of an openrc file or of clouds.yaml, over those of the environment.
// No error quotes a file, for any line may hold a password.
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
	bool stands_alone; // what it does not mention is not set, but for a secret
	const char *cloud; // of clouds.yaml, if one gave the settings
	struct arena arena;
};

void openrc_deinit(struct openrc *rc);

// Reads a shell script, and never runs it.
struct error *openrc_read(struct openrc *rc, struct input *input) MUST_USE;

// If OS_CLOUD is set, adds that cloud's settings from clouds.yaml and secure.yaml.
struct error *openrc_add_cloud(struct openrc *rc) MUST_USE;

// For those two. A value that is unknown needs a shell.
struct error *openrc_assign(struct openrc *rc, struct str name, struct str value, uint64_t line)
	MUST_USE;

// What the file says of a variable, or NULL.
const struct openrc_variable *openrc_find(const struct openrc *rc, struct str name);

// NULL if it is not set, or is empty. The environment never changes whom the file names, or where.
const char *openrc_get(const struct openrc *rc, const char *name);
