// The slow paths into a CTF event: its fields, its labels and its sample.
#include "readers/ctf/events.h"
#include "trace/sample.h"

// Lists a scope's members. Those with a role are the packet's bookkeeping, or the event's CPU.
static void list_scope(struct ctf_decoder *dec, const struct ctf_event *event, enum ctf_scope scope,
		       struct field_sink *sink)
{
	const struct ctf_node *root = event->scopes[scope];

	if (!root)
		return;
	dec->at = ctf_align(dec->at, root->align);
	for (size_t i = 0; i < root->child_count; i++) {
		dec->sink = root->children[i].roles ? NULL : sink;
		if (!ctf_decode_as(dec, &root->children[i], event->shown_as[scope][i]))
			return;
	}
}

static void list_fields(const struct event *ev, struct field_sink *sink)
{
	const struct ctf_record *record = ev->source;
	const struct ctf_event *event = record->event;
	union arg_value own_slots[CTF_MAX_SLOTS], stream_slots[CTF_MAX_SLOTS];
	// The event has been decoded once, so the work is known to be bounded.
	struct ctf_decoder dec = {
		.own_slots = own_slots, .stream_slots = stream_slots, .spare_steps = INT64_MAX / 2};

	if (!record->data)
		return;
	memcpy(own_slots, ev->args, event->slot_count * sizeof(*own_slots));
	memcpy(stream_slots, record->stream_slots,
	       record->stream_slot_count * sizeof(*stream_slots));
	if (record->head.data) {
		dec.data = (const uint8_t *)record->head.data;
		dec.limit = record->head.length * 8;
		if (ctf_decode(&dec, event->scopes[CTF_PACKET_HEADER]))
			list_scope(&dec, event, CTF_PACKET_CONTEXT, sink);
	}
	dec.data = record->data;
	dec.first_byte = record->start / 8;
	dec.at = record->start;
	dec.limit = record->end;
	for (enum ctf_scope scope = CTF_COMMON_CONTEXT; scope < CTF_SCOPE_COUNT; scope++)
		list_scope(&dec, event, scope, sink);
}

static struct str find_label(const struct event *ev, unsigned arg)
{
	const struct ctf_event *event = ((const struct ctf_record *)ev->source)->event;
	const struct ctf_node *node = event->args[arg];

	// These no longer hold the value that the trace has.
	if (!node || (event->repairs.has_state && arg == SWITCH_PREV_STATE) ||
	    (event->repairs.has_block_flags && arg == BLOCK_OPERATION) ||
	    event->repairs.lowered_prios >> arg & 1)
		return STR_UNKNOWN;
	return ctf_node_label(node, (uint64_t)event_int(ev, arg));
}

static bool read_sample(const struct event *ev, struct sample *out)
{
	const struct ctf_event *event = ((const struct ctf_record *)ev->source)->event;
	const union arg_value *slots = ev->args;
	const uint16_t *extras = event->extras;

	if (extras[CTF_ADDRESS] == CTF_NO_SLOT)
		return false;
	out->address = (uint64_t)slots[extras[CTF_ADDRESS]].number;
	// The export drops the sample's mode; a 64-bit kernel has the upper half of the addresses.
	if (out->address >> 32)
		out->space = out->address >> 63 ? SPACE_KERNEL : SPACE_USER;
	if (extras[CTF_PERIOD] != CTF_NO_SLOT && slots[extras[CTF_PERIOD]].number >= 0)
		out->period = slots[extras[CTF_PERIOD]].number;
	if (extras[CTF_CHAIN] != CTF_NO_SLOT) {
		struct str words = slots[extras[CTF_CHAIN]].text;

		out->chain = cursor_over(words.data, words.length,
					 event->chain_is_big_endian != HOST_IS_BIG_ENDIAN);
	}
	return true;
}

const struct event_ops ctf_event_ops = {
	.fields = list_fields,
	.sample = read_sample,
	.label = find_label,
};
