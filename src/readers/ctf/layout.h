// Types as they are used in one place: a tree with a node for each field, in which lengths and
// selectors are resolved, and each value that is needed has a slot to be stored in.
#pragma once

#include "readers/ctf/schema.h"

// Slots below CTF_STREAM_SLOT are the event's own. The others hold the numbers of the packet's
// header and context and of the event's header, and belong to the stream.
enum { CTF_MAX_SLOTS = 512, CTF_STREAM_SLOT = CTF_MAX_SLOTS, CTF_NO_SLOT = UINT16_MAX };

#define CTF_VARIABLE UINT64_MAX

// Where a number is, from some known place, and how to read it.
struct ctf_bits {
	uint64_t offset;
	uint64_t mask, sign; // the sign is its top bit, or 0
	uint8_t size; // 1 to 64
	bool is_big_endian;
};

struct ctf_node {
	const struct ctf_type *type;
	struct str name, spelling;
	struct ctf_node *parent, *children; // an array's item is its only child
	size_t child_count;
	const struct ctf_node *source; // holds its length or its selector
	const struct ctf_node *twin; // the same field in another option, whose slot it shares
	struct ctf_ranges chosen_by;
	struct ctf_bits bits; // of a number of up to 64 bits
	uint64_t fixed_bits; // its size once aligned, or CTF_VARIABLE
	uint32_t align;
	uint16_t slot, roles;
	bool is_wanted; // its value is, or that of something in it
	bool is_big_endian;
};

// Builds the scopes of one packet or event, in order. It starts with the scopes that are built.
struct ctf_layout {
	struct ctf_schema *schema;
	struct ctf_node *scopes[CTF_SCOPE_COUNT]; // each may be NULL
	uint32_t slots; // the next free one
	struct str clock; // the first that a time field is mapped to

	enum ctf_scope scope;
	size_t nodes;
	struct error *failure;
};

// `type` may be NULL. In a stream's scopes every number gets a slot at once, since an event class
// that is compiled later may refer to any.
struct error *ctf_layout_add(struct ctf_layout *layout, enum ctf_scope scope,
			     const struct ctf_type *type) MUST_USE;

// Gives slots to the fields of an event's scopes that are wanted and have none yet.
struct error *ctf_layout_finish(struct ctf_layout *layout) MUST_USE;

void ctf_node_want(struct ctf_node *node);

// The member of a structure, which may be NULL, that is shown by this name.
struct ctf_node *ctf_node_member(const struct ctf_node *node, struct str name);

// The first label of an enumeration's value, or unknown.
struct str ctf_node_label(const struct ctf_node *node, uint64_t value);

static inline bool ctf_node_is_number(const struct ctf_node *node)
{
	enum ctf_form form = node->type->form;

	return form == CTF_VARINT || (form <= CTF_BOOLEAN && node->type->length <= 64);
}

static inline bool ctf_node_is_utf8(const struct ctf_node *node)
{
	return (node->type->form == CTF_STRING || node->type->form == CTF_TEXT) &&
	       node->type->unit_bytes == 1;
}

static inline uint64_t ctf_align(uint64_t at, uint64_t align)
{
	return (at + align - 1) & -align;
}
