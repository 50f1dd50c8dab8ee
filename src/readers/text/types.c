#include "readers/text/types.h"

#include "base/limits.h"
#include "readers/text/frames.h"

static void index_deinit(struct name_index *index)
{
	intern_deinit(&index->names);
	free(index->types.items);
}

void text_types_deinit(struct text_types *types)
{
	for (size_t i = 0; i < COUNT_OF(types->spelt); i++)
		index_deinit(&types->spelt[i]);
	index_deinit(&types->shown);
	intern_deinit(&types->labels);
	free(types->frames.items);
}

// The address and symbol that perf prints on the event's own line when there is no stack.
static struct str location_of(const struct event *ev)
{
	const struct text_type *self = ev->type->reader_data;
	const struct record *record = ev->source;
	struct str payload = record->payload;

	if (self->owner->dialect != DIALECT_PERF)
		return STR_UNKNOWN;
	if (ev->type->kind != EV_SAMPLE)
		return location_find(payload);
	// A branch is sampled at its source, and its target follows.
	str_cut(payload, " => ", &payload, NULL);

	struct str location = location_find(payload);

	// With `-F +addr` a data address comes first, and the code's is the last.
	for (struct str next = location; next.length; next = location_find(str_skip(next, 17)))
		location = next;
	return location.length ? location : payload;
}

static void put_sample_fields(const struct event *ev, struct field_sink *sink)
{
	const struct record *record = ev->source;
	struct str first_line = record->stack;
	struct named_frame frame;

	if (record->period != UNKNOWN)
		field_put_int(sink, STR("period"), record->period);
	str_cut(first_line, "\n", &first_line, NULL);
	if ((first_line.length && frame_parse_perf(first_line, &frame)) ||
	    frame_parse_perf(location_of(ev), &frame)) {
		field_put_bits(sink, STR("ip"), FIELD_HEX, frame.address);
		if (frame.symbol.data)
			field_put_text(sink, STR("symbol"), frame.symbol);
		if (frame.binary.data)
			field_put_text(sink, STR("binary"), frame.binary);
	}
}

static void put_fields(const struct event *ev, struct field_sink *sink)
{
	const struct text_type *self = ev->type->reader_data;
	struct str text = ((const struct record *)ev->source)->payload;

	if (ev->type->kind == EV_SAMPLE) {
		put_sample_fields(ev, sink);
	} else if (!self->is_stack) {
		text.length -= location_of(ev).length;
		payload_put_fields(&self->plan, str_trim(text), sink);
	}
}

static void add_frames(struct text_types *types, struct str lines)
{
	struct named_frame frame;

	for (struct str line;
	     types->frames.count < LIMIT_STACK_DEPTH && str_split(&lines, '\n', &line);) {
		if (types->dialect == DIALECT_PERF ? frame_parse_perf(line, &frame)
						   : frame_parse_ftrace(line, &frame))
			ARRAY_PUSH(types->frames, frame);
		else if (types->dialect == DIALECT_PERF && types->frames.count)
			frame_parse_source(line, &types->frames.items[types->frames.count - 1]);
	}
}

// perf prints "(inlined)" in place of a binary, which is then the caller's. Returns how many frames
// are not inlined.
static size_t place_inlined(struct named_frame *frames, size_t count)
{
	struct str binary = STR_UNKNOWN;
	size_t real = 0;

	for (size_t i = count; i--;) {
		bool lacks_binary = str_is(frames[i].binary, "inlined");

		frames[i].is_inlined |= lacks_binary;
		if (lacks_binary || (frames[i].is_inlined && !frames[i].binary.data))
			frames[i].binary = binary;
		binary = frames[i].binary;
		real += !frames[i].is_inlined;
	}
	return real;
}

static bool get_sample(const struct event *ev, struct sample *out)
{
	struct text_types *types = ((const struct text_type *)ev->type->reader_data)->owner;
	const struct record *record = ev->source;

	if (record->lends_stack)
		return false;
	out->period = record->period;
	types->frames.count = 0;
	for (; record; record = record->next_stack)
		add_frames(types, record->stack);
	out->has_stack = types->frames.count > 0;
	if (!out->has_stack) {
		add_frames(types, location_of(ev));
		add_frames(types, ((const struct record *)ev->source)->stack); // its source line
	}
	// A sample counts even if `-F` has left out where it was taken.
	if (!types->frames.count && ev->type->kind == EV_SAMPLE)
		ARRAY_PUSH(types->frames, (struct named_frame){0});

	size_t depth = place_inlined(types->frames.items, types->frames.count);

	if (types->dialect == DIALECT_PERF && depth == PERF_MAX_STACK)
		out->cut_depth = PERF_MAX_STACK;
	out->is_past_limit = depth > PERF_MAX_STACK;
	// perf's unwinder ends in this address where it loses its way.
	out->is_half_unwound = out->has_stack && types->dialect == DIALECT_PERF &&
			       types->frames.items[types->frames.count - 1].address == UINT64_MAX;
	out->frames = types->frames.items;
	out->frame_count = types->frames.count;
	return out->frame_count > 0;
}

static struct str get_label(const struct event *ev, unsigned arg)
{
	enum { MOST_LABELS = 4096, LONGEST_LABEL = 256 };
	const struct text_type *self = ev->type->reader_data;
	struct intern *labels = &self->owner->labels;
	struct str word = STR_UNKNOWN;
	uint32_t id;

	if (ev->kind == EV_KVM_EXIT && arg == KVM_REASON && event_int(ev, KVM_ARM_CLASS) == UNKNOWN)
		word = event_text(ev, KVM_REASON_NAME);
	else if ((ev->kind == EV_SOFTIRQ_ENTRY || ev->kind == EV_SOFTIRQ_EXIT) && arg == IRQ_NUMBER)
		word = payload_softirq_name(&self->plan,
					    str_trim(((const struct record *)ev->source)->payload));
	if (!word.length || word.length > LONGEST_LABEL)
		return STR_UNKNOWN;
	if (labels->texts.count < MOST_LABELS)
		return intern_copy(labels, word);
	return intern_find(labels, word, &id) ? intern_text(labels, id) : STR_UNKNOWN;
}

static const struct event_ops text_ops = {put_fields, get_sample, get_label};

static bool is_modifiers(struct str text)
{
	for (size_t i = 0; i < text.length; i++)
		if (!text.data[i] || !strchr("ukhIGHpPSDWebRX", text.data[i]))
			return false;
	return true;
}

// Whether the text between the slashes of "cpu-clock/freq=500/" only says how to record the event.
// In "cpu/event=0x3c/" it says which event.
static bool is_recording_terms(struct str terms)
{
	static const char *const known[] = {"freq",      "period",      "call-graph", "stack-size",
					    "max-stack", "time",        "inherit",    "no-inherit",
					    "overwrite", "no-overwrite"};

	for (struct str term; str_split(&terms, ',', &term);) {
		size_t i = 0;

		str_cut(term, "=", &term, NULL);
		while (i < COUNT_OF(known) && !str_is(term, known[i]))
			i++;
		if (i == COUNT_OF(known))
			return false;
	}
	return true;
}

// Writes the name to show, and returns the subsystem if it is a tracepoint's.
static struct str name_perf_event(struct str spelt, struct buffer *shown)
{
	struct str name = spelt, modifiers = STR_UNKNOWN, base, terms, system;

	if (str_cut(spelt, "/", &base, &terms) && str_cut(terms, "/", &terms, &modifiers) &&
	    is_recording_terms(terms))
		name = base;
	else
		modifiers = STR_UNKNOWN;
	if (!str_contains(name, "/") && str_cut(name, ":", &system, &base) &&
	    !str_is(system, "mem") && (!is_modifiers(base) || str_starts(system, "probe"))) {
		str_cut(base, ":", &base, NULL);
		buffer_str(shown, base);
		return system;
	}
	buffer_str(shown, name);
	if (modifiers.length && modifiers.data[0] != ':')
		buffer_char(shown, ':');
	buffer_str(shown, modifiers);
	return STR_UNKNOWN;
}

static struct str name_event(enum dialect dialect, const struct head *head, struct buffer *shown)
{
	if (dialect == DIALECT_PERF)
		return name_perf_event(head->name, shown);
	if (head->shape != SHAPE_NAMED)
		buffer_text(shown, head->shape == SHAPE_CALL ? "sys_enter_" : "sys_exit_");
	buffer_str(shown, str_skip(head->name, head->shape == SHAPE_NAMED ? 0 : strlen("sys_")));
	return STR_UNKNOWN;
}

void text_plan_init(struct payload_plan *plan, struct arena *arena, enum dialect dialect,
		    const struct head *head)
{
	SCOPED_BUFFER struct buffer shown = {0};

	name_event(dialect, head, &shown);
	payload_plan_init(plan, arena,
			  &(struct event_type){.name = arena_copy(arena, buffer_view(&shown))});
}

static struct error *add_type(struct text_types *types, struct str name, struct str system,
			      struct text_type **out)
{
	struct arena *arena = &types->trace->arena;
	struct text_type *self = ARENA_NEW(arena, struct text_type);

	TRY(trace_add_type(types->trace, name, EV_OTHER, &self->type));
	self->owner = types;
	self->is_stack = str_is(name, "kernel_stack") || str_is(name, "user_stack");
	self->is_message = is_message_event(name);
	self->type->system = arena_copy(arena, system);
	self->type->ops = &text_ops;
	self->type->reader_data = self;
	payload_plan_init(&self->plan, arena, self->type);
	if (types->dialect == DIALECT_PERF && !system.data && self->type->kind == EV_OTHER &&
	    !str_is(name, UNNAMED_TRACEPOINT))
		self->type->kind = EV_SAMPLE;
	*out = self;
	return NULL;
}

static struct error *add_spelling(struct text_types *types, const struct head *head,
				  struct text_type **out)
{
	struct name_index *spelt = &types->spelt[head->shape];
	SCOPED_BUFFER struct buffer shown = {0};
	struct str system = name_event(types->dialect, head, &shown);
	size_t name_length = shown.length;

	if (spelt->types.count >= LIMIT_EVENT_TYPES)
		return error_create(ERR_BAD_DATA, "it has over %d event types, which is the limit",
				    LIMIT_EVENT_TYPES);
	// Two subsystems may have events of one name.
	buffer_char(&shown, ' ');
	buffer_str(&shown, system);

	struct str key = buffer_view(&shown);
	struct text_type **slot =
		&ARRAY_AT(types->shown.types, intern_id(&types->shown.names, key));

	if (!*slot)
		TRY(add_type(types, str_head(key, name_length), system, slot));
	*out = ARRAY_AT(spelt->types, intern_id(&spelt->names, head->name)) = *slot;
	return NULL;
}

struct error *text_types_find(struct text_types *types, const struct head *head,
			      struct text_type **out)
{
	const struct name_index *spelt = &types->spelt[head->shape];
	uint32_t id;

	if (UNLIKELY(!intern_find(&spelt->names, head->name, &id)))
		return add_spelling(types, head, out);
	*out = spelt->types.items[id];
	return NULL;
}

bool text_types_know(const struct text_types *types, const struct head *head)
{
	uint32_t id;

	return intern_find(&types->spelt[head->shape].names, head->name, &id);
}
