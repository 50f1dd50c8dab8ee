#include "facts/bindings.h"

#include <assert.h>

#include "base/buffer.h"

struct spelling {
	struct str name;
	size_t item;
	unsigned field;
};

struct located_fields {
	struct arg args[MOST_BOUND_FIELDS]; // if payloads are in place
	struct spelling spellings[4 * MOST_BOUND_FIELDS]; // otherwise
	size_t spelling_count, field_count;
	bool is_in_place;
};

void field_reader_deinit(struct field_reader *reader)
{
	free(reader->by_type.items);
	arena_deinit(&reader->arena);
}

static struct spelling parse_spelling(struct str text, unsigned field)
{
	struct spelling spelling = {.name = text, .field = field};
	struct str item;

	if (str_cut(text, "[", &spelling.name, &item))
		spelling.item = (size_t)(item.data[0] - '0');
	return spelling;
}

static RARE struct located_fields *locate(struct field_reader *reader,
					  const struct event_type *type)
{
	struct located_fields *found = ARENA_NEW(&reader->arena, struct located_fields);

	found->is_in_place = type->ops && type->ops->locate;
	for (unsigned i = 0; i < MOST_BOUND_FIELDS && reader->names[i]; i++) {
		struct str rest = str_from(reader->names[i]);

		found->field_count++;
		for (struct str text; str_split(&rest, '|', &text);) {
			struct spelling spelling = parse_spelling(text, i);

			if (found->is_in_place && found->args[i].layout == ARG_ABSENT)
				found->args[i] =
					type->ops->locate(type, spelling.name, spelling.item);
			if (found->spelling_count < COUNT_OF(found->spellings))
				found->spellings[found->spelling_count++] = spelling;
		}
	}
	return found;
}

// Of the fields in place, only integers are read: nothing that is bound so needs a text.
static inline int64_t read_in_place(const struct event *ev, const struct arg *arg)
{
	const char *at = (const char *)ev->args + arg->offset;

	if (arg->offset + arg->size > ev->args_size)
		return UNKNOWN;
	if (arg->layout == ARG_INT64)
		return (int64_t)load_u64(at, false);
	if (arg->layout == ARG_INT32)
		return (int32_t)load_u32(at, false);
	return arg->layout == ARG_UINT32 ? load_u32(at, false) : arg_read_rare(arg, at);
}

struct matching_sink {
	struct field_sink sink;
	const struct located_fields *wanted;
	struct field_value *values;
	struct str list; // whose items are coming
	size_t item;
};

static void match_field(struct field_sink *sink, const struct field *field)
{
	struct matching_sink *self = (struct matching_sink *)sink;
	struct str name = field->name.data ? field->name : self->list;
	size_t item = field->name.data ? 0 : self->item++;

	if (field->form == FIELD_LIST || field->form == FIELD_END) {
		self->list = field->name;
		self->item = 0;
		return;
	}
	for (size_t i = 0; i < self->wanted->spelling_count; i++) {
		const struct spelling *spelling = &self->wanted->spellings[i];

		if (spelling->item != item || !str_equal(spelling->name, name))
			continue;
		if (field->form == FIELD_TEXT)
			self->values[spelling->field].text = field->text;
		else if (field->form <= FIELD_HEX)
			self->values[spelling->field].number = field->number;
	}
}

void field_reader_read(struct field_reader *reader, const struct event *ev,
		       struct field_value *values)
{
	struct located_fields **slot = &ARRAY_AT(reader->by_type, ev->type->id);

	if (UNLIKELY(!*slot))
		*slot = locate(reader, ev->type);

	const struct located_fields *fields = *slot;

	for (size_t i = 0; i < fields->field_count; i++)
		values[i] = (struct field_value){
			fields->is_in_place ? read_in_place(ev, &fields->args[i]) : UNKNOWN};
	if (!fields->is_in_place && fields->field_count)
		event_fields(ev, &(struct matching_sink){{match_field}, fields, values}.sink);
}

struct bound {
	const struct binding *binding;
	void *self;
	struct field_reader reader;
};

struct type_bindings {
	uint64_t chosen; // a bit for each of `all`
	bool is_known;
};

struct bindings {
	ARRAY(struct bound) all;
	ARRAY(struct type_bindings) by_type;
	struct buffer wanted;
};

static inline uint64_t chosen_for(struct bindings *self, const struct event_type *type)
{
	struct type_bindings *own = &ARRAY_AT(self->by_type, type->id);

	if (UNLIKELY(!own->is_known)) {
		own->is_known = true;
		for (size_t i = 0; i < self->all.count; i++)
			if (str_is_among(type->name, self->all.items[i].binding->events))
				own->chosen |= UINT64_C(1) << i;
	}
	return own->chosen;
}

static bool wants_type(void *self, const struct event_type *type)
{
	return chosen_for(self, type);
}

static void on_event(void *context, const struct event *ev)
{
	struct bindings *self = context;

	for (uint64_t left = ev->flags & EVENT_UNTIMED ? 0 : chosen_for(self, ev->type); left;
	     left &= left - 1) {
		struct bound *bound = &self->all.items[__builtin_ctzll(left)];
		struct field_value values[MOST_BOUND_FIELDS];

		field_reader_read(&bound->reader, ev, values);
		bound->binding->handle(bound->self, ev, values);
	}
}

static void init(void *self, struct facts *facts)
{
	const kind_set frequent = SWITCH_KINDS | WAKE_KINDS | INTERRUPT_KINDS | KIND(EV_MIGRATE) |
				  KIND(EV_RUNTIME) | KIND(EV_STAT_SLEEP) | KIND(EV_SYSCALL_ENTER) |
				  KIND(EV_SYSCALL_EXIT) | KIND(EV_KVM_ENTRY) | KIND(EV_KVM_EXIT) |
				  KIND(EV_SAMPLE) | KIND(EV_POLL);

	model_observe(facts->model,
		      &(struct observer){self, ALL_KINDS & ~frequent, on_event,
					 .ignores_args = true, .wants_type = wants_type});
}

static void deinit(void *context)
{
	struct bindings *self = context;

	ARRAY_EACH(bound, self->all)
		field_reader_deinit(&bound->reader);
	free(self->all.items);
	free(self->by_type.items);
	buffer_deinit(&self->wanted);
}

static const struct fact fact = {.size = sizeof(struct bindings), .init = init, .deinit = deinit};

// A later pass binds nothing that the first did not.
void bindings_want_fields(struct facts *facts, const char *events)
{
	struct bindings *self = facts_get(facts, &fact);

	if (facts->earlier)
		return;
	buffer_format(&self->wanted, "%s%s", self->wanted.length ? "|" : "", events);
	facts->request->fields_of = buffer_view(&self->wanted).data;
}

void bindings_add(struct facts *facts, const struct binding *binding, void *self)
{
	struct bindings *bindings = facts_get(facts, &fact);

	assert(bindings->all.count < 64);
	ARRAY_PUSH(bindings->all, (struct bound){binding, self, {.names = binding->fields}});
	if (binding->fields[0])
		bindings_want_fields(facts, binding->events);
}
