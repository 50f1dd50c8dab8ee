// The templates (template.h) of what follows a line's time: an event's name and its payload.
#pragma once

#include "readers/text/template.h"
#include "readers/text/types.h"

// An argument that lies in the text.
struct placed_arg {
	uint8_t arg;
	bool is_negative;
	struct digits place; // of a text too
};

struct event_template {
	struct chunk_type *type;
	const char *exact_name; // if it has digits, which must not differ; otherwise NULL
	struct digits name, period;
	uint8_t payload_at;

	// If the payload is decoded.
	uint8_t form; // as `last_form` of the plan
	uint8_t state; // of a switch
	bool has_unknown_args;
	uint8_t number_count, placed_count;
	struct placed_arg placed[EVENT_MAX_ARGS]; // the numbers first
};

// `text` is all that follows the time's colon. Each returns false if a template of it could be
// wrong for other digits. The first is for the parsed `head`, whose name has the lasting copy
// `name`; and the second for a payload that has been decoded to `args`.
bool event_template_init(struct event_template *template, struct str text, const struct head *head,
			 struct str name);
bool event_template_place_args(struct event_template *template, struct str text,
			       const struct payload_plan *plan, const struct record *record);

// Sets the rest of the head. False if the template is of another name after all.
static ALWAYS_INLINE bool event_template_read_head(const struct event_template *template,
						   struct str text, struct head *head)
{
	head->name = (struct str){text.data + template->name.at, template->name.count};
	if (UNLIKELY(template->exact_name) &&
	    memcmp(head->name.data, template->exact_name, head->name.length) != 0)
		return false;
	head->payload =
		(struct str){text.data + template->payload_at, text.length - template->payload_at};
	if (UNLIKELY(template->period.count))
		head->period = digits_read(text.data, template->period);
	return true;
}

static ALWAYS_INLINE void event_template_read_args(const struct event_template *template,
						   struct str text, const struct payload_plan *plan,
						   union arg_value *args, struct arena *arena)
{
	const struct placed_arg *placed = template->placed;

	if (UNLIKELY(template->has_unknown_args))
		for (size_t i = 0; i < plan->arg_count; i++)
			args[i] = plan->unknown_args[i];
	for (; placed < template->placed + template->number_count; placed++) {
		int64_t number = digits_read(text.data, placed->place);

		args[placed->arg].number = placed->is_negative ? -number : number;
	}
	for (; placed < template->placed + template->placed_count; placed++) {
		const char *at = text.data + placed->place.at;

		// Beside the arguments, a name spares the model's core the line.
		if (LIKELY(placed->place.count <= COMM_BYTES))
			at = memcpy(arena_take(arena, COMM_BYTES), at, COMM_BYTES);
		args[placed->arg].text = (struct str){at, placed->place.count};
	}
	if (plan->meaning.kind == EV_SWITCH)
		args[SWITCH_PREV_STATE].number = template->state;
}
