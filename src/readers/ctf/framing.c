#include "readers/ctf/framing.h"

#define NO_SHORTCUT (UINT64_C(1) << 62)

int64_t ctf_clock_time(const struct ctf_clock *clock, uint64_t cycles)
{
	__int128 ns = (__int128)clock->offset_s * NS_PER_S +
		      (clock->offset_cycles + cycles) * NS_PER_S / clock->frequency;

	return (int64_t)MIN(MAX(ns, 0), LATEST_TIME_NS);
}

int64_t ctf_clock_seconds_before_origin(const struct ctf_clock *clock, int64_t most_s)
{
	__int128 start_s = clock->offset_s + (__int128)clock->offset_cycles / clock->frequency;

	return start_s > 0 || (!start_s && clock->offset_cycles >= 0)
		       ? 0
		       : (int64_t)MIN(1 - start_s, most_s);
}

struct error *ctf_packet_header(struct ctf_schema *schema, const struct ctf_node **out)
{
	if (!schema->header_slots) {
		struct ctf_layout layout = {.schema = schema, .slots = CTF_STREAM_SLOT};

		TRY(ctf_layout_add(&layout, CTF_PACKET_HEADER, schema->packet_header));
		schema->compiled_header = layout.scopes[CTF_PACKET_HEADER];
		schema->header_slots = layout.slots;
	}
	*out = schema->compiled_header;
	return NULL;
}

static unsigned roles_in(const struct ctf_node *node)
{
	unsigned roles = node ? node->roles : 0;

	for (size_t i = 0; node && i < node->child_count; i++)
		roles |= roles_in(&node->children[i]);
	return roles;
}

// Adds a field to the shortcut, taking the first option of a variant that the id selects. False if
// the header has anything but one id and one time.
static bool add_to_shortcut(struct ctf_shortcut *shortcut, const struct ctf_node *node)
{
	const struct ctf_type *type = node->type;
	uint16_t slot = (uint16_t)(node->slot - CTF_STREAM_SLOT);

	if (node->align > shortcut->align)
		return false;
	shortcut->bits = ctf_align(shortcut->bits, node->align);
	if (type->form == CTF_STRUCT) {
		for (size_t i = 0; i < node->child_count; i++)
			if (!add_to_shortcut(shortcut, &node->children[i]))
				return false;
		return true;
	}
	if (type->form == CTF_VARIANT) {
		if (!shortcut->id.size ||
		    node->source->slot != shortcut->id_slot + CTF_STREAM_SLOT ||
		    shortcut->ids.label.data || !node->child_count ||
		    !node->children->chosen_by.count)
			return false;
		shortcut->ids = node->children->chosen_by.items[0];
		return add_to_shortcut(shortcut, node->children);
	}

	bool is_id = node->roles == CTF_ROLE(CTF_EVENT_CLASS);
	struct ctf_bits *bits = is_id ? &shortcut->id : &shortcut->time;

	if (type->form != CTF_INTEGER || type->is_reversed || type->is_signed || bits->size ||
	    !(is_id || node->roles == CTF_ROLE(CTF_TIME)))
		return false;
	*bits = node->bits;
	bits->offset = shortcut->bits;
	*(is_id ? &shortcut->id_slot : &shortcut->time_slot) = slot;
	shortcut->bits += bits->size;
	return true;
}

static struct ctf_shortcut find_shortcut(const struct ctf_node *header)
{
	struct ctf_shortcut shortcut = {.align = header ? header->align : 1,
					.ids.high = UINT64_MAX};

	if (header && add_to_shortcut(&shortcut, header) && shortcut.id.size && shortcut.time.size)
		return shortcut;
	return (struct ctf_shortcut){.align = 1, .bits = NO_SHORTCUT};
}

static bool is_plain(const struct ctf_shortcut *shortcut)
{
	return shortcut->bits != NO_SHORTCUT && shortcut->align <= 8 && shortcut->bits % 8 == 0 &&
	       !shortcut->id.is_big_endian && !shortcut->id.offset &&
	       !shortcut->time.is_big_endian &&
	       shortcut->time.offset % 8 + shortcut->time.size <= 64;
}

static struct error *choose_clock(struct ctf_framing *framing)
{
	const struct ctf_layout *layout = &framing->layout;
	struct str name = layout->schema->is_tsdl ? layout->clock : framing->stream->clock;
	const struct ctf_clock *clock = ctf_schema_clock(layout->schema, name);
	unsigned roles = roles_in(layout->scopes[CTF_PACKET_CONTEXT]) |
			 roles_in(layout->scopes[CTF_EVENT_HEADER]);

	if (name.data && !clock)
		return error_create(ERR_BAD_DATA, "the clock '%.*s' is not declared",
				    STR_ARGS(str_head(name, 100)));
	framing->is_timed = roles & CTF_ROLE(CTF_TIME);
	framing->lacks_clock = framing->is_timed && !clock;
	framing->clock = clock && framing->is_timed ? *clock : (struct ctf_clock){NS_PER_S};
	framing->clock.offset_s = add_saturating(framing->clock.offset_s, layout->schema->lift_s);
	framing->offset_ns = ctf_clock_time(&framing->clock, 0);
	framing->counts_ns = framing->clock.frequency == NS_PER_S &&
			     ctf_clock_time(&framing->clock, 1) > framing->offset_ns;
	return NULL;
}

struct error *ctf_framing_get(struct ctf_schema *schema, struct ctf_stream_class *stream,
			      const struct ctf_framing **out)
{
	if (!stream->compiled) {
		struct ctf_framing framing = {.stream = stream, .layout.schema = schema};
		struct ctf_layout *layout = &framing.layout;
		const struct ctf_node *header;

		TRY(ctf_packet_header(schema, &header));
		layout->scopes[CTF_PACKET_HEADER] = schema->compiled_header;
		layout->slots = schema->header_slots;
		TRY(ctf_layout_add(layout, CTF_PACKET_CONTEXT, stream->packet_context));
		TRY(ctf_layout_add(layout, CTF_EVENT_HEADER, stream->event_header));
		TRY(choose_clock(&framing));
		framing.shortcut = find_shortcut(layout->scopes[CTF_EVENT_HEADER]);
		framing.shortcut.is_plain = is_plain(&framing.shortcut) && framing.counts_ns;
		// Tracers number their events densely; an id beyond these takes the slow way.
		framing.shortcut.id_count = 4 * stream->events.count + 64;
		framing.shortcut.events =
			arena_alloc(&schema->arena, framing.shortcut.id_count * sizeof(void *));
		framing.shortcut.plain_bytes =
			arena_alloc(&schema->arena, framing.shortcut.id_count * sizeof(uint16_t));

		const struct ctf_node *context = layout->scopes[CTF_PACKET_CONTEXT];

		for (size_t i = 0; context && i < context->child_count; i++)
			framing.has_own_packet_fields |= !context->children[i].roles;
		stream->compiled = ctf_schema_keep(schema, &framing, 1, sizeof(framing));
	}
	*out = stream->compiled;
	return NULL;
}
