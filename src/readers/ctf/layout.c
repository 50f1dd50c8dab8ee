#include "readers/ctf/layout.h"

#include "base/limits.h"

// A larger field is treated as variable, so that sums of sizes cannot overflow.
#define MAX_FIXED_BITS (UINT64_C(1) << 32)

static void fail(struct ctf_layout *layout, const struct ctf_node *node, const char *problem)
{
	while (node->parent && !node->name.data)
		node = node->parent;
	if (!layout->failure)
		layout->failure = error_create(ERR_BAD_DATA, "field '%.*s': %s",
					       STR_ARGS(str_head(node->name, 100)), problem);
}

static bool afford_comparisons(struct ctf_layout *layout, const struct ctf_node *node, size_t count)
{
	// Long names take longer to compare.
	layout->schema->budget->comparisons -= (int64_t)(count * (1 + node->name.length / 64));
	if (layout->schema->budget->comparisons < 0)
		fail(layout, node, "the metadata has too many references between fields");
	return !layout->failure;
}

void ctf_node_want(struct ctf_node *node)
{
	for (; node; node = node->parent)
		node->is_wanted = true;
}

struct ctf_node *ctf_node_member(const struct ctf_node *node, struct str name)
{
	for (size_t i = 0; node && i < node->child_count; i++)
		if (str_equal(node->children[i].name, name))
			return &node->children[i];
	return NULL;
}

struct str ctf_node_label(const struct ctf_node *node, uint64_t value)
{
	const struct ctf_ranges *labels = &node->type->labels;

	for (size_t i = 0; i < labels->count; i++)
		if (ctf_range_holds(&labels->items[i], value))
			return labels->items[i].label;
	return STR_UNKNOWN;
}

// The member that a path's name means. A structure has only the members built so far.
static struct ctf_node *referred_member(struct ctf_layout *layout, const struct ctf_node *node,
					struct str name)
{
	if (!node || node->type->form != CTF_STRUCT ||
	    !afford_comparisons(layout, &(struct ctf_node){.name = name}, node->child_count))
		return NULL;
	for (size_t i = 0; i < node->child_count; i++)
		if (str_equal(node->children[i].spelling, name))
			return &node->children[i];
	str_eat(&name, "_");
	return ctf_node_member(node, name);
}

static bool encloses(const struct ctf_node *outer, const struct ctf_node *node)
{
	while (node && node != outer)
		node = node->parent;
	return node != NULL;
}

static void take_source(struct ctf_layout *layout, struct ctf_node *user, struct ctf_node *source)
{
	if (!ctf_node_is_number(source))
		fail(layout, user, "its length or selector is not an integer");
	else if (!user->source)
		user->source = source;
	else if (source->slot == CTF_NO_SLOT)
		source->twin = user->source;
	else
		fail(layout, user, "its length or selector is in a variant of a header");
	ctf_node_want(source);
}

// A path passes through the current item of an array, and through whichever option was chosen.
static void follow(struct ctf_layout *layout, struct ctf_node *user, struct ctf_node *at,
		   size_t step)
{
	const struct ctf_path *path = user->type->source;

	if (!at || at == user || !afford_comparisons(layout, user, 1))
		return;
	if (at->type->form >= CTF_VARIANT || at->type->form == CTF_ARRAY) {
		if (encloses(at, user))
			follow(layout, user, &at->children[at->child_count - 1], step);
		else if (at->type->form != CTF_ARRAY)
			for (size_t i = 0; i < at->child_count; i++)
				follow(layout, user, &at->children[i], step);
	} else if (step == path->count) {
		take_source(layout, user, at);
	} else {
		follow(layout, user, referred_member(layout, at, path->names[step]), step + 1);
	}
}

static struct ctf_node *enclosing_struct(const struct ctf_node *node)
{
	struct ctf_node *at = node ? node->parent : NULL;

	while (at && at->type->form != CTF_STRUCT)
		at = at->parent;
	return at;
}

static void resolve_source(struct ctf_layout *layout, struct ctf_node *node)
{
	const struct ctf_path *path = node->type->source;
	struct ctf_node *around = enclosing_struct(node);

	if (path->origin < CTF_SCOPE_COUNT) {
		follow(layout, node, layout->scopes[path->origin], 0);
	} else if (path->origin == CTF_ENCLOSING) {
		for (size_t i = 0; around && i < path->levels_up; i++)
			around = enclosing_struct(around);
		follow(layout, node, around, 0);
	} else {
		for (; around && !node->source; around = enclosing_struct(around))
			follow(layout, node, around, 0);
		for (size_t scope = layout->scope; scope-- && !node->source;)
			follow(layout, node, layout->scopes[scope], 0);
	}
	if (!node->source)
		fail(layout, node, "its length or selector is not an earlier field");
}

// In TSDL an option is chosen by the label of its name, with or without the underscore in front.
static void match_labels(struct ctf_layout *layout, struct ctf_node *option)
{
	struct ctf_ranges labels = option->parent->source->type->labels;
	ARRAY(struct ctf_range) found = {0};

	if (!afford_comparisons(layout, option, labels.count))
		return;
	for (int exact = 1; exact >= 0 && !found.count; exact--) {
		for (size_t i = 0; i < labels.count; i++) {
			struct str label = labels.items[i].label;

			if (!exact)
				str_eat(&label, "_");
			if (str_equal(label, exact ? option->spelling : option->name))
				ARRAY_PUSH(found, labels.items[i]);
		}
	}
	if (!ctf_schema_afford(layout->schema, found.count))
		fail(layout, option, CTF_TOO_MANY_PARTS);
	option->chosen_by.count = found.count;
	option->chosen_by.items =
		ctf_schema_keep(layout->schema, found.items, found.count, sizeof(*found.items));
	free(found.items);
}

static bool has_member(const struct ctf_type *type, const char *name)
{
	for (size_t i = 0; i < type->member_count; i++)
		if (str_is(type->members[i].name, name))
			return true;
	return false;
}

static unsigned roles_by_name(const struct ctf_layout *layout, const struct ctf_node *node)
{
	static const struct {
		const char *name;
		enum ctf_scope scope;
		enum ctf_role role;
	} names[] = {
		{"magic", CTF_PACKET_HEADER, CTF_MAGIC},
		{"uuid", CTF_PACKET_HEADER, CTF_UUID},
		{"stream_id", CTF_PACKET_HEADER, CTF_STREAM_CLASS},
		{"stream_instance_id", CTF_PACKET_HEADER, CTF_STREAM_INSTANCE},
		{"timestamp_begin", CTF_PACKET_CONTEXT, CTF_TIME},
		{"timestamp_end", CTF_PACKET_CONTEXT, CTF_END_TIME},
		{"content_size", CTF_PACKET_CONTEXT, CTF_CONTENT_BITS},
		{"packet_size", CTF_PACKET_CONTEXT, CTF_PACKET_BITS},
		{"packet_seq_num", CTF_PACKET_CONTEXT, CTF_SEQUENCE},
		{"events_discarded", CTF_PACKET_CONTEXT, CTF_DISCARDED},
		{"id", CTF_EVENT_HEADER, CTF_EVENT_CLASS},
		{"timestamp", CTF_EVENT_HEADER, CTF_TIME},
	};

	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (names[i].scope == layout->scope && str_is(node->name, names[i].name))
			return CTF_ROLE(names[i].role);
	// Of a packet's clock values, the first is its beginning.
	bool is_time = layout->scope == CTF_EVENT_HEADER ||
		       (layout->scope == CTF_PACKET_CONTEXT && node->type->clock.data &&
			!layout->clock.data &&
			!has_member(layout->scopes[CTF_PACKET_CONTEXT]->type, "timestamp_begin"));

	return is_time && node->type->clock.data ? CTF_ROLE(CTF_TIME) : 0;
}

static void give_slot(struct ctf_layout *layout, struct ctf_node *node)
{
	if (layout->slots % CTF_MAX_SLOTS == CTF_MAX_SLOTS - 1)
		fail(layout, node, "there are over 500 lengths, selectors or header fields");
	else
		node->slot = (uint16_t)layout->slots++;
}

static void prepare_stream_field(struct ctf_layout *layout, struct ctf_node *node)
{
	const struct ctf_type *type = node->type;
	unsigned roles = layout->schema->is_tsdl ? roles_by_name(layout, node) : type->roles;

	if (layout->scope == CTF_PACKET_CONTEXT && str_is(node->name, "cpu_id"))
		roles |= CTF_ROLE(CTF_CPU);
	if (ctf_node_is_number(node)) {
		node->roles = (uint16_t)(roles & ~CTF_ROLE(CTF_UUID));
		give_slot(layout, node);
		ctf_node_want(node);
	} else if (roles & CTF_ROLE(CTF_UUID) && node->fixed_bits == (uint64_t)CTF_UUID_BYTES * 8 &&
		   node->align >= 8) {
		node->roles = CTF_ROLE(CTF_UUID);
		ctf_node_want(node);
	}
	if (node->roles & CTF_ROLE(CTF_TIME) && !layout->clock.data)
		layout->clock = type->clock;
}

static uint64_t array_bits(const struct ctf_node *node)
{
	const struct ctf_node *item = node->children;
	uint64_t count = node->type->length;

	// Items without bits are left to the decoder, which bounds the work that they can cause.
	if (node->source || item->fixed_bits == CTF_VARIABLE || !item->fixed_bits ||
	    count >= MAX_FIXED_BITS / ctf_align(item->fixed_bits, item->align))
		return CTF_VARIABLE;
	return count ? (count - 1) * ctf_align(item->fixed_bits, item->align) + item->fixed_bits
		     : 0;
}

// As with items, members without bits are left to the decoder.
static uint64_t struct_bits(const struct ctf_node *node)
{
	uint64_t bits = 0;

	for (size_t i = 0; i < node->child_count; i++) {
		if (node->children[i].fixed_bits == CTF_VARIABLE || !node->children[i].fixed_bits)
			return CTF_VARIABLE;
		bits = ctf_align(bits, node->children[i].align) + node->children[i].fixed_bits;
	}
	return bits < MAX_FIXED_BITS ? bits : CTF_VARIABLE;
}

static void measure(struct ctf_node *node)
{
	const struct ctf_type *type = node->type;

	node->fixed_bits = CTF_VARIABLE;
	if (type->form <= CTF_REAL) {
		unsigned size = (unsigned)MIN(MAX(type->length, 1), 64);

		node->fixed_bits = type->length;
		node->bits = (struct ctf_bits){.mask = UINT64_MAX >> (64 - size),
					       .sign = (uint64_t)type->is_signed << (size - 1),
					       .size = (uint8_t)size,
					       .is_big_endian = node->is_big_endian};
	} else if (type->form == CTF_TEXT || type->form == CTF_BLOB) {
		if (!node->source && type->length < MAX_FIXED_BITS / 8)
			node->fixed_bits = type->length * 8;
	} else if (type->form == CTF_ARRAY || type->form == CTF_STRUCT) {
		for (size_t i = 0; i < node->child_count; i++)
			node->align = MAX(node->align, node->children[i].align);
		node->fixed_bits = type->form == CTF_ARRAY ? array_bits(node) : struct_bits(node);
	}
}

static void build(struct ctf_layout *layout, struct ctf_node *node, unsigned depth);

static void build_children(struct ctf_layout *layout, struct ctf_node *node, unsigned depth)
{
	const struct ctf_type *type = node->type;
	size_t count = type->item ? 1 : type->member_count;

	layout->nodes += count;
	if (count && depth >= LIMIT_NESTING)
		fail(layout, node, "types are nested over 64 deep, which is the limit");
	else if (layout->nodes > LIMIT_FIELDS)
		fail(layout, node, "there are over 4096 fields, which is the limit");
	else if (!ctf_schema_afford(layout->schema, 2 * count)) // a node is as large as two types
		fail(layout, node, CTF_TOO_MANY_PARTS);
	if (!count || layout->failure)
		return;
	node->children = arena_alloc(&layout->schema->arena, count * sizeof(*node->children));
	while (node->child_count < count && !layout->failure) {
		struct ctf_member member = type->item ? (struct ctf_member){.type = type->item}
						      : type->members[node->child_count];
		struct ctf_node *child = &node->children[node->child_count++];

		*child = (struct ctf_node){.type = member.type,
					   .name = member.name,
					   .spelling = member.spelling,
					   .chosen_by = member.chosen_by,
					   .parent = node};
		if (type->form == CTF_VARIANT && layout->schema->is_tsdl)
			match_labels(layout, child);
		build(layout, child, depth + 1);
	}
}

static void build(struct ctf_layout *layout, struct ctf_node *node, unsigned depth)
{
	const struct ctf_type *type = node->type;

	node->slot = CTF_NO_SLOT;
	node->align = type->align;
	node->is_big_endian =
		type->order == CTF_NATIVE ? layout->schema->is_big_endian : type->order == CTF_BIG;
	if (type->source)
		resolve_source(layout, node);
	else if (type->form == CTF_VARIANT)
		fail(layout, node, "a variant needs a selector");
	build_children(layout, node, depth);
	if (layout->failure)
		return;
	measure(node);
	if (layout->scope <= CTF_EVENT_HEADER && node->name.data)
		prepare_stream_field(layout, node);
}

struct error *ctf_layout_add(struct ctf_layout *layout, enum ctf_scope scope,
			     const struct ctf_type *type)
{
	if (!type)
		return NULL;
	layout->scope = scope;
	layout->scopes[scope] = ARENA_NEW(&layout->schema->arena, struct ctf_node);
	layout->scopes[scope]->type = type;
	build(layout, layout->scopes[scope], 0);
	return TAKE(layout->failure);
}

// A twin comes before the fields that share its slot.
static void give_slots(struct ctf_layout *layout, struct ctf_node *node)
{
	if (!node || !node->is_wanted)
		return;
	if (node->twin)
		node->slot = node->twin->slot;
	else if (ctf_node_is_number(node) && node->slot == CTF_NO_SLOT)
		give_slot(layout, node);
	for (size_t i = 0; i < node->child_count; i++)
		give_slots(layout, &node->children[i]);
}

struct error *ctf_layout_finish(struct ctf_layout *layout)
{
	for (size_t scope = CTF_COMMON_CONTEXT; scope < CTF_SCOPE_COUNT; scope++)
		give_slots(layout, layout->scopes[scope]);
	return TAKE(layout->failure);
}
