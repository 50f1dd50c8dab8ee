#include "readers/text/event_templates.h"

#include "readers/text/pairs.h"

static bool lies_in(struct str text, struct str part)
{
	return (uintptr_t)part.data - (uintptr_t)text.data <= text.length;
}

static struct digits place_of(struct str text, struct str part)
{
	return (struct digits){(uint8_t)(part.data - text.data), (uint8_t)part.length};
}

bool event_template_init(struct event_template *template, struct str text, const struct head *head,
			 struct str name)
{
	const char *end = text.data + text.length, *first = scan_skip_blanks(text.data, end);

	if (head->shape != SHAPE_NAMED || !lies_in(text, head->name) ||
	    longest_number(scan_span(text.data, head->name.data)) > MOST_DIGITS)
		return false;
	*template = (struct event_template){
		.exact_name = longest_number(name) ? name.data : NULL,
		.name = place_of(text, head->name),
		.payload_at = (uint8_t)(head->payload.data - text.data),
	};
	if (head->period != UNKNOWN)
		template->period = digits_in(text, first, scan_skip_digits(first, end));
	return true;
}

// Whether a text's digits decide none of these forms' matches, if they are few and in no "0x".
static bool ignore_digits(const struct form *forms)
{
	for (const struct form *form = forms; form; form = form->next) {
		if (longest_number(form->start))
			return false;
		for (size_t i = 0; i < form->count; i++)
			if (!strchr("swdu=_", form->values[i].conversion) ||
			    longest_number(form->values[i].words) ||
			    longest_number(form->values[i].after))
				return false;
	}
	return true;
}

static bool may_have_hex(struct str text)
{
	for (size_t i = 1; i < text.length; i++)
		if (text.data[i] == 'x' && is_digit(text.data[i - 1]))
			return true;
	return false;
}

// Where each value of a form that has matched lies in the payload.
static void locate_values(const struct form *form, const union arg_value *values,
			  struct str payload, struct str *spans)
{
	const char *at = payload.data + form->start.length, *end = payload.data + payload.length;

	for (size_t i = 0; i < form->count; i++) {
		const struct form_value *value = &form->values[i];
		struct str words = value->words, word = STR_UNKNOWN;

		for (int64_t n = 0; value->conversion == '=' && n <= values[i].number; n++)
			str_split(&words, '|', &word);
		spans[i] = form_value_is_text(value) ? values[i].text
			   : form_value_is_integer(value)
				   ? scan_span(at, scan_skip_digits(at + (*at == '-'), end))
			   : value->conversion == '=' ? (struct str){at, word.length}
						      : scan_span(at, scan_skip_blanks(at, end));
		at = spans[i].data + spans[i].length +
		     MIN(value->after.length, (size_t)(end - spans[i].data) - spans[i].length);
	}
}

// False if the decoded argument is not simply what stands there.
static bool place_arg(struct event_template *template, struct str text, struct form_binding binding,
		      struct str span, union arg_value decoded)
{
	struct placed_arg *placed = &template->placed[template->placed_count++];

	*placed = (struct placed_arg){binding.arg, !binding.is_text && str_eat(&span, "-"),
				      place_of(text, span)};
	if (binding.is_text)
		return decoded.text.data == span.data && decoded.text.length == span.length &&
		       !name_is_packed(span);
	template->number_count++;
	return span.length && span.length <= MOST_DIGITS && longest_number(span) == span.length &&
	       digits_read(text.data, placed->place) * (placed->is_negative ? -1 : 1) ==
		       decoded.number;
}

bool event_template_place_args(struct event_template *template, struct str text,
			       const struct payload_plan *plan, const struct record *record)
{
	enum { DIGITS_THAT_FIT = 18 };
	struct str payload = record_text(record), spans[FORM_MAX_VALUES];
	union arg_value values[FORM_MAX_VALUES];
	unsigned set_args = 0;

	if (KIND(plan->meaning.kind) & (FUNCTION_KINDS | KIND(EV_KVM_EXIT)) ||
	    !ignore_digits(plan->forms) || may_have_hex(payload) ||
	    longest_number(payload) > DIGITS_THAT_FIT)
		return false;

	const struct form *form = forms_match(plan->forms, payload, ENDING_EXACT, values);

	if (!form)
		return false;
	locate_values(form, values, payload, spans);
	for (int is_text = 0; is_text <= 1; is_text++) {
		for (size_t i = 0; i < form->binding_count; i++) {
			struct form_binding binding = form->bindings[i];
			struct str span = spans[binding.value];
			bool is_state =
				plan->meaning.kind == EV_SWITCH && binding.arg == SWITCH_PREV_STATE;

			if (binding.is_text != is_text)
				continue;
			if (set_args >> binding.arg & 1 ||
			    (is_state ? longest_number(span) > 0
				      : !place_arg(template, text, binding, span,
						   record->args[binding.arg])))
				return false;
			set_args |= 1U << binding.arg;
		}
	}
	template->form = (uint8_t)form->place;
	template->has_unknown_args = set_args != (1U << plan->arg_count) - 1;
	if (plan->meaning.kind == EV_SWITCH)
		template->state = (uint8_t)record->args[SWITCH_PREV_STATE].number;
	return true;
}
