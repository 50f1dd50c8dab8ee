#include "readers/text/payload.h"

#include "readers/text/frames.h"
#include "readers/text/graph.h"
#include "readers/text/pairs.h"
#include "readers/text/scan.h"

enum { NO_RANK = 100 };

// How good a spelling of the argument this field's name is, from 0 for the best.
static int spelling_rank(const struct arg_spelling *spelling, struct str field)
{
	struct str rest = str_from(spelling->fields);
	int rank = 0;

	for (struct str name; str_split(&rest, '|', &name); rank++)
		if (str_equal(name, field))
			return rank;
	return NO_RANK;
}

// The argument that a value supplies, or -1.
static int arg_of(const struct payload_plan *plan, const struct form_value *value)
{
	for (size_t arg = plan->arg_count; arg--;) {
		const struct arg_spelling *spelling = &plan->meaning.args[arg];
		bool wants_text = spelling->traits & (ARG_IS_TEXT | ARG_IS_STATE);

		if (wants_text == form_value_is_text(value) &&
		    spelling_rank(spelling, value->field) != NO_RANK)
			return (int)arg;
	}
	return -1;
}

static void bind_form(const struct payload_plan *plan, struct form *form)
{
	for (size_t i = 0; i < form->count; i++) {
		int arg = arg_of(plan, &form->values[i]);

		if (arg < 0)
			continue;
		form->bindings[form->binding_count++] = (struct form_binding){
			(uint8_t)i, (uint8_t)arg, form_value_is_text(&form->values[i])};
	}
}

void payload_plan_init(struct payload_plan *plan, struct arena *arena, struct event_type *type)
{
	*plan = (struct payload_plan){.meaning = vocabulary_lookup(type->name)};
	type->kind = plan->meaning.kind;
	type->subject = plan->meaning.subject;
	event_type_use_decoded(type);
	for (size_t i = 0; i < EVENT_MAX_ARGS; i++) {
		const struct arg_spelling *spelling = &plan->meaning.args[i];
		bool is_reason = type->kind == EV_KVM_EXIT && i == KVM_REASON_NAME;

		if (spelling->fields || is_reason)
			plan->arg_count = i + 1;
		else
			type->args[i] = (struct arg){.layout = ARG_ABSENT};
		plan->required_args |= spelling->traits & ARG_IS_REQUIRED ? 1U << i : 0;
		plan->text_args |= spelling->traits & ARG_IS_TEXT ? 1U << i : 0;
		if (spelling->traits & (ARG_IS_TEXT | ARG_IS_STATE) || is_reason)
			plan->unknown_args[i].text = STR_UNKNOWN;
		else
			plan->unknown_args[i].number = UNKNOWN;
	}
	plan->forms = forms_of_event(arena, type->name, type->kind);

	int place = 0;

	for (struct form *form = plan->forms; form; form = form->next) {
		form->place = ++place;
		bind_form(plan, form);
	}
}

// The first word of a value will do for a number, since a unit or a remark may follow.
static bool parse_number(struct str text, int64_t *out)
{
	const char *end = text.data + text.length;
	uint64_t bits;
	const char *stop = scan_integer(text.data, end, &bits);

	if (!stop || (stop < end && *stop != ' '))
		return false;
	*out = (int64_t)bits;
	return true;
}

static bool decode_pairs(const struct payload_plan *plan, struct str text, union arg_value *args)
{
	int ranks[EVENT_MAX_ARGS];
	bool found = false;

	text.length -= location_find(text).length;
	for (size_t i = 0; i < plan->arg_count; i++)
		ranks[i] = NO_RANK;
	for (struct str name, value; pairs_next(&text, &name, &value);) {
		for (size_t i = 0; i < plan->arg_count && name.data; i++) {
			const struct arg_spelling *spelling = &plan->meaning.args[i];
			int rank = spelling_rank(spelling, name);

			if (rank >= ranks[i])
				continue;
			if (spelling->traits & (ARG_IS_TEXT | ARG_IS_STATE))
				args[i].text = value;
			else if (!parse_number(value, &args[i].number))
				continue;
			ranks[i] = rank;
			found = true;
		}
	}
	return found;
}

static NEVER_INLINE void decode_exit_reason(const struct form *form, const union arg_value *values,
					    union arg_value *args)
{
	enum { ARM_EXCEPTION_TRAP = 2 };
	struct str reason = form_text(form, values, "exit_reason"), code;

	if (!reason.data)
		reason = form_text(form, values, "ret");
	if (str_is(reason, "TRAP") && args[KVM_ARM_CLASS].number != UNKNOWN) {
		args[KVM_REASON].number = ARM_EXCEPTION_TRAP;
		reason = form_text(form, values, "class");
		if (!str_starts(reason, "0x"))
			args[KVM_REASON_NAME].text = reason;
		return;
	}
	// For a code without a word the kernel prints "0x45", and the plugin "UNKNOWN (69)".
	code = reason;
	if (str_eat(&code, "UNKNOWN ("))
		str_cut(code, ")", &code, NULL);
	if (reason.length && !parse_number(code, &args[KVM_REASON].number))
		args[KVM_REASON_NAME].text = reason;
}

static ALWAYS_INLINE const struct form *decode_form(const struct payload_plan *plan,
						    struct str text, enum form_ending ending,
						    union arg_value *args)
{
	union arg_value values[FORM_MAX_VALUES];
	const struct form *form = forms_match(plan->forms, text, ending, values);

	if (!form)
		return NULL;
	for (size_t i = 0; i < form->binding_count; i++) {
		struct form_binding binding = form->bindings[i];

		if (binding.is_text)
			args[binding.arg].text = values[binding.value].text;
		else
			args[binding.arg].number = values[binding.value].number;
	}
	if (plan->meaning.kind == EV_KVM_EXIT)
		decode_exit_reason(form, values, args);
	return form;
}

static enum leave_state decode_state(const union arg_value *args)
{
	struct str state = args[SWITCH_PREV_STATE].text;

	if (LIKELY(str_is(state, "S")))
		return LEAVE_ASLEEP;
	if (str_is(state, "R") || str_is(state, "R+"))
		return LEAVE_PREEMPTED;
	// libtraceevent's plugin has the letters of an old kernel, where x is a dead task. That bit
	// now parks a CPU's own threads, such as "migration/3".
	if (str_is(state, "x") && str_contains(args[SWITCH_PREV_NAME].text, "/"))
		return LEAVE_ASLEEP;
	for (size_t i = 0; i < state.length && !is_digit(state.data[0]); i++)
		if (!is_letter(state.data[i]) && state.data[i] != '+' && state.data[i] != '|')
			return LEAVE_UNKNOWN;
	return leave_from_text(state);
}

static bool has_required(const struct payload_plan *plan, const union arg_value *args)
{
	for (unsigned left = plan->required_args; left; left &= left - 1)
		if (args[__builtin_ctz(left)].number == UNKNOWN)
			return false;
	return true;
}

// Whether another line has run into this one: its time, such as "143.633643: ", is among the
// fields.
static bool is_spliced(struct str text)
{
	enum { LEAST_DECIMALS = 6 };

	for (struct str before; str_cut(text, ": ", &before, &text);) {
		size_t digits = 0;

		while (digits < before.length && is_digit(before.data[before.length - 1 - digits]))
			digits++;
		if (digits >= LEAST_DECIMALS &&
		    str_ends(str_head(before, before.length - digits), "."))
			return true;
	}
	return false;
}

// For a text that fits no form exactly.
static NEVER_INLINE void decode_loosely(const struct payload_plan *plan, struct str text,
					bool may_be_cut, union arg_value *args)
{
	if (plan->meaning.kind != EV_MARKER && is_spliced(text))
		return;
	if (may_be_cut || !str_contains(text, "=") || !decode_pairs(plan, text, args) ||
	    !has_required(plan, args))
		decode_form(plan, text, ENDING_LOOSE, args);
}

// Half of a line may fit a shorter form than the lines before it, and end in half an argument.
static RARE bool looks_cut(const struct payload_plan *plan, const struct form *form,
			   struct str text)
{
	if (!plan->last_form || (form && form->place == plan->last_form) || str_ends(text, ")"))
		return false;
	if (!form)
		return true;

	const struct form_value *last = &form->values[form->count - 1];

	return arg_of(plan, last) >= 0 && !last->after.length;
}

bool payload_decode(struct payload_plan *plan, struct str text, bool may_be_cut,
		    union arg_value *args)
{
	enum { LARGEST_ERRNO = 4095 };

	for (size_t i = 0; i < plan->arg_count; i++)
		args[i] = plan->unknown_args[i];
	if (UNLIKELY(KIND(plan->meaning.kind) & FUNCTION_KINDS) && graph_payload_decode(text, args))
		return true;

	const struct form *form = decode_form(plan, text, ENDING_EXACT, args);

	if (UNLIKELY(may_be_cut) && looks_cut(plan, form, text))
		return false;
	plan->last_form = form ? form->place : 0;
	if (UNLIKELY(!form))
		decode_loosely(plan, text, may_be_cut, args);
	if (plan->meaning.kind == EV_SWITCH) {
		args[SWITCH_PREV_STATE].number = decode_state(args);
	} else if (plan->meaning.kind == EV_SYSCALL_EXIT) {
		// A 32-bit kernel prints -2 as 0xfffffffe.
		int64_t *result = &args[SYSCALL_RESULT].number;

		if (*result <= UINT32_MAX && *result > UINT32_MAX - LARGEST_ERRNO &&
		    str_starts(text, "0x"))
			*result -= INT64_C(1) << 32;
	}
	return has_required(plan, args);
}

void payload_unpack_names(const struct payload_plan *plan, struct arena *arena,
			  union arg_value *args)
{
	for (unsigned left = plan->text_args; left; left &= left - 1) {
		struct str *text = &args[__builtin_ctz(left)].text;

		if (UNLIKELY(name_is_packed(*text)))
			*text = name_unpack(*text, arena_alloc(arena, PACKED_NAME_BYTES));
	}
}

static void put_list(struct field_sink *sink, struct str name, struct str text)
{
	uint64_t bits;

	field_put_mark(sink, name, FIELD_LIST);
	for (struct str item; str_split(&text, ',', &item);) {
		if (str_to_hex(str_trim(item), &bits))
			field_put_bits(sink, STR_UNKNOWN, FIELD_HEX, bits);
		else
			field_put_text(sink, STR_UNKNOWN, str_trim(item));
	}
	field_put_mark(sink, STR_UNKNOWN, FIELD_END);
}

static void put_value(struct field_sink *sink, const struct form_value *spec, union arg_value value)
{
	char room[PACKED_NAME_BYTES];
	int64_t number;

	if (spec->conversion == 'l')
		put_list(sink, spec->field, value.text);
	else if (spec->conversion == 'w' && str_to_int(value.text, &number))
		field_put_int(sink, spec->field, number);
	else if (form_value_is_text(spec))
		field_put_text(sink, spec->field, name_unpack(value.text, room));
	else if (spec->conversion == 'd')
		field_put_int(sink, spec->field, value.number);
	else
		field_put_bits(sink, spec->field, spec->conversion == 'x' ? FIELD_HEX : FIELD_UINT,
			       (uint64_t)value.number);
}

static void put_call(const union arg_value *args, struct field_sink *sink)
{
	if (args[FUNCTION_NAME].text.data)
		field_put_text(sink, STR("func"), args[FUNCTION_NAME].text);
	if (args[FUNCTION_DEPTH].number != UNKNOWN)
		field_put_int(sink, STR("depth"), args[FUNCTION_DEPTH].number);
	if (args[FUNCTION_NS].number != UNKNOWN)
		field_put_int(sink, STR("duration_ns"), args[FUNCTION_NS].number);
}

void payload_put_fields(const struct payload_plan *plan, struct str text, struct field_sink *sink)
{
	union arg_value values[FORM_MAX_VALUES];

	if (KIND(plan->meaning.kind) & FUNCTION_KINDS && graph_payload_decode(text, values)) {
		put_call(values, sink);
		return;
	}

	const struct form *form = forms_match(plan->forms, text, ENDING_EXACT, values);

	// With "field=" in it, a longer text is better read as pairs, which gives the new fields
	// too.
	if (!form && !str_contains(text, "="))
		form = forms_match(plan->forms, text, ENDING_LOOSE, values);
	for (size_t i = 0; form && i < form->count; i++)
		if (form->values[i].field.length)
			put_value(sink, &form->values[i], values[i]);
	if (!form &&
	    !(plan->meaning.kind == EV_SYSCALL_ENTER && pairs_put_syscall_fields(text, sink)))
		pairs_put_fields(text, sink);
}

struct str payload_softirq_name(const struct payload_plan *plan, struct str text)
{
	union arg_value values[FORM_MAX_VALUES];
	const struct form *form = forms_match(plan->forms, text, ENDING_LOOSE, values);

	return form ? form_text(form, values, "action") : STR_UNKNOWN;
}
