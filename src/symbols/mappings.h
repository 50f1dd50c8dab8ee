// What is mapped where in one address space. It is a treap whose nodes are shared between copies,
// so a fork costs nothing, and a change costs the logarithm of the number of mappings.
#pragma once

#include <stdint.h>

struct binary;

struct mapping {
	uint64_t start, end;
	uint64_t offset; // in the binary, of `start`
	struct binary *binary;
};

// Starts zeroed.
struct mappings {
	struct mapping_node *root;
};

void mappings_deinit(struct mappings *set);
struct mappings mappings_copy(const struct mappings *set);

// Replaces whatever it overlaps. `priority` is a random number, which keeps the tree shallow.
void mappings_add(struct mappings *set, struct mapping mapping, uint32_t priority);

// NULL if nothing is mapped there. Valid until the set changes.
const struct mapping *mappings_find(const struct mappings *set, uint64_t address);
