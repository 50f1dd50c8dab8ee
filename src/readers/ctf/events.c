#include "readers/ctf/events.h"

#include "base/buffer.h"

void ctf_types_deinit(struct ctf_types *types)
{
	intern_deinit(&types->keys);
	free(types->by_key.items);
}

static struct error *find_type(struct ctf_types *types, struct trace *trace, struct str full_name,
			       const struct ctf_identity *identity, struct ctf_event *event)
{
	SCOPED_BUFFER struct buffer key = {0};

	buffer_char(&key, (char)identity->meaning.kind);
	for (size_t i = 0; i < EVENT_MAX_ARGS; i++)
		buffer_char(&key, (char)(event->args[i] != NULL));
	buffer_str(&key, full_name);

	struct event_type **type =
		&ARRAY_AT(types->by_key, intern_id(&types->keys, buffer_view(&key)));

	if (!*type) {
		TRY(trace_add_type(trace, identity->name, identity->meaning.kind, type));
		event_type_use_decoded(*type);
		for (size_t i = 0; i < EVENT_MAX_ARGS; i++)
			if (!event->args[i])
				(*type)->args[i].layout = ARG_ABSENT;
		(*type)->system = arena_copy(&trace->arena, identity->system);
		(*type)->subject = arena_copy(&trace->arena, identity->meaning.subject);
		(*type)->ops = &ctf_event_ops;
	}
	event->pattern.type = *type;
	return NULL;
}

// The first of the names, separated by '|', that is a member of the right sort.
static struct ctf_node *find_member(const struct ctf_node *scope, const char *names,
				    bool (*fits)(const struct ctf_node *node))
{
	struct str rest = str_from(names);

	for (struct str name; str_split(&rest, '|', &name);) {
		struct ctf_node *node = ctf_node_member(scope, name);

		if (node && fits(node))
			return node;
	}
	return NULL;
}

static struct ctf_node *find_arg(const struct ctf_node *payload, const struct meaning *meaning,
				 unsigned index)
{
	const struct arg_spelling *spelling = &meaning->args[index];
	bool is_block = KIND(meaning->kind) & BLOCK_KINDS;
	struct ctf_node *text = find_member(payload, spelling->fields, ctf_node_is_utf8);

	// Only LTTng's `child_pid` is a pid, and it comes with a `child_tid`.
	if (meaning->kind == EV_FORK && index == TASK_PID &&
	    ctf_node_member(payload, STR("child_tid")))
		return find_member(payload, "child_pid", ctf_node_is_number);
	if (spelling->traits & ARG_IS_TEXT && (text || !(is_block && index == BLOCK_OPERATION)))
		return text;
	return find_member(payload, spelling->fields, ctf_node_is_number);
}

// False, and nothing is bound, if a required argument is missing.
static bool bind_args(struct ctf_event *event, struct ctf_layout *layout,
		      const struct meaning *meaning)
{
	struct ctf_node *nodes[EVENT_MAX_ARGS];

	for (unsigned i = 0; i < EVENT_MAX_ARGS; i++) {
		nodes[i] = find_arg(layout->scopes[CTF_PAYLOAD], meaning, i);
		if (!nodes[i] && meaning->args[i].traits & ARG_IS_REQUIRED)
			return false;
	}
	for (unsigned i = 0; i < EVENT_MAX_ARGS; i++) {
		if (!nodes[i] || nodes[i]->slot != CTF_NO_SLOT)
			continue;
		nodes[i]->slot = (uint16_t)i;
		ctf_node_want(nodes[i]);
		event->args[i] = nodes[i];
		layout->slots = i + 1;
	}
	return true;
}

static bool is_word_array(const struct ctf_node *node)
{
	return node->type->form == CTF_ARRAY && node->children->type->form == CTF_INTEGER &&
	       node->children->fixed_bits == 64;
}

static void bind_extras(struct ctf_event *event, struct ctf_layout *layout, bool wants_samples)
{
	// A kernel trace's `vtid` counts within a namespace, so it is not the tid of its other
	// events.
	static const struct {
		const char *in_kernel_context, *in_other_context, *in_perf_payload;
		bool (*fits)(const struct ctf_node *node);
	} spellings[CTF_EXTRA_COUNT] = {
		[CTF_TID] = {"tid", "tid|vtid", "perf_tid|common_pid", ctf_node_is_number},
		[CTF_PID] = {"pid", "pid|vpid", "perf_pid", ctf_node_is_number},
		[CTF_TASK_NAME] = {"procname", "procname", NULL, ctf_node_is_utf8},
		[CTF_OWN_CPU] = {"cpu_id", "cpu_id", "perf_cpu", ctf_node_is_number},
		[CTF_TRACE_FLAGS] = {NULL, NULL, "common_flags", ctf_node_is_number},
		[CTF_ADDRESS] = {NULL, NULL, "perf_ip", ctf_node_is_number},
		[CTF_PERIOD] = {NULL, NULL, "perf_period", ctf_node_is_number},
		[CTF_CHAIN] = {NULL, NULL, "perf_callchain", is_word_array},
	};
	enum ctf_tracer tracer = ctf_tracer_of(layout->schema);

	event->name_may_be_stale = tracer == CTF_LTTNG_USER;
	for (unsigned i = 0; i < CTF_EXTRA_COUNT; i++) {
		const char *names = tracer == CTF_LTTNG_KERNEL ? spellings[i].in_kernel_context
							       : spellings[i].in_other_context;
		struct ctf_node *node =
			find_member(layout->scopes[CTF_COMMON_CONTEXT], names, spellings[i].fits);

		if (!node)
			node = find_member(layout->scopes[CTF_OWN_CONTEXT], names,
					   spellings[i].fits);
		if (!node && tracer == CTF_PERF)
			node = find_member(layout->scopes[CTF_PAYLOAD],
					   spellings[i].in_perf_payload, spellings[i].fits);
		event->extras[i] = CTF_NO_SLOT;
		if (!node || node->twin || (i >= CTF_ADDRESS && !wants_samples))
			continue;
		if (node->slot == CTF_NO_SLOT)
			node->slot = (uint16_t)layout->slots++;
		ctf_node_want(node);
		event->extras[i] = node->slot;
		event->has_extras = true;
		if (i == CTF_CHAIN)
			event->chain_is_big_endian = node->children->is_big_endian;
	}
}

// In TSDL any integer may be a value of the stream's clock. The last one is what later events go
// by.
static void bind_clock(struct ctf_event *event, const struct ctf_layout *layout,
		       struct ctf_node *node)
{
	if (!node || !layout->clock.data)
		return;
	for (size_t i = 0; node->type->form == CTF_STRUCT && i < node->child_count; i++)
		bind_clock(event, layout, &node->children[i]);
	if (node->type->form != CTF_INTEGER || !str_equal(node->type->clock, layout->clock))
		return;
	event->clock = node;
}

// Fields are listed side by side, so a context's field makes way for a later one of its name.
static void name_fields(struct ctf_event *event, struct ctf_schema *schema)
{
	static const char *const prefixes[CTF_SCOPE_COUNT] = {
		[CTF_PACKET_CONTEXT] = "packet",
		[CTF_COMMON_CONTEXT] = "context",
		[CTF_OWN_CONTEXT] = "event",
		[CTF_PAYLOAD] = "payload",
	};
	CLEANUP(intern_deinit) struct intern taken = {0};

	for (size_t scope = CTF_SCOPE_COUNT; scope--;) {
		const struct ctf_node *root = event->scopes[scope];

		if (!root || !prefixes[scope])
			continue;

		struct str *names = arena_alloc(&schema->arena, root->child_count * sizeof(*names));

		for (size_t i = 0; i < root->child_count; i++) {
			size_t known = taken.texts.count;

			names[i] = root->children[i].name;
			if (intern_id(&taken, names[i]) < known)
				names[i] = arena_format(&schema->arena, "%s.%.*s", prefixes[scope],
							STR_ARGS(str_head(names[i], 200)));
		}
		event->shown_as[scope] = names;
	}
}

static struct error *lay_out(struct ctf_event *event, const struct ctf_event_class *event_class,
			     const struct ctf_framing *framing, const struct trace_request *request,
			     struct ctf_identity *identity)
{
	struct ctf_layout layout = framing->layout;

	layout.slots = 0;
	if (!ctf_schema_afford(layout.schema, 8 + layout.nodes / 4))
		return error_create(ERR_BAD_DATA, CTF_TOO_MANY_PARTS);
	TRY(ctf_layout_add(&layout, CTF_COMMON_CONTEXT, framing->stream->event_context));
	TRY(ctf_layout_add(&layout, CTF_OWN_CONTEXT, event_class->context));
	TRY(ctf_layout_add(&layout, CTF_PAYLOAD, event_class->payload));
	*identity =
		ctf_tracer_identify(layout.schema, event_class->name, layout.scopes[CTF_PAYLOAD]);
	if (request->kinds & KIND(identity->meaning.kind)) {
		event->lacks_args = !bind_args(event, &layout, &identity->meaning);
		event->pattern.kind =
			event->lacks_args ? EV_OTHER : (uint8_t)identity->meaning.kind;
	}
	event->repairs = ctf_repairs_for(layout.schema, &identity->meaning, event->args);
	if (event->repairs.has_block_flags)
		layout.slots = EVENT_MAX_ARGS;
	bind_extras(event, &layout, request->samples);
	for (size_t scope = CTF_COMMON_CONTEXT; scope < CTF_SCOPE_COUNT; scope++)
		bind_clock(event, &layout, layout.scopes[scope]);
	ctf_node_want(event->clock);
	TRY(ctf_layout_finish(&layout));
	event->plan = ctf_plan_create(&layout);
	event->slot_count = layout.slots;
	event->pattern.tid = event->pattern.pid = NO_ID;
	event->pattern.source = &event->bare_record;
	event->bare_record.event = event;
	event->pattern.flags = framing->is_timed ? 0 : EVENT_UNTIMED;
	event->keeps_record = request->fields || str_is_among(identity->name, request->fields_of);
	event->is_plain = !event->clock && ctf_plan_is_plain(&event->plan) && !event->lacks_args &&
			  !event->keeps_record;
	event->slots_needed =
		event->slot_count + (event->is_plain ? ctf_plan_text_slots(&event->plan) : 0);
	for (size_t scope = 0; scope < CTF_SCOPE_COUNT; scope++)
		event->scopes[scope] = layout.scopes[scope];
	if (event->keeps_record)
		name_fields(event, layout.schema);
	return NULL;
}

struct error *ctf_event_compile(struct ctf_event_class *event_class,
				const struct ctf_framing *framing, struct ctf_types *types,
				struct trace *trace, const struct ctf_event **out)
{
	const struct ctf_shortcut *shortcut = &framing->shortcut;

	*out = event_class->compiled;
	if (*out)
		return NULL;

	struct ctf_event *event = ARENA_NEW(&framing->layout.schema->arena, struct ctf_event);
	struct ctf_identity identity = {0};
	SCOPED(error)
	struct error *err = lay_out(event, event_class, framing, &trace->request, &identity);

	if (err) {
		trace_note(trace, ANOMALY_BAD_METADATA, 1, "event '%.*s': %s",
			   STR_ARGS(str_head(event_class->name, 100)), err->cause);
		*event = (struct ctf_event){.failure = "its declaration is not valid"};
	} else {
		// Any program may call an event of its own `sched_switch`.
		if (event->lacks_args &&
		    ctf_tracer_of(framing->layout.schema) == CTF_OTHER_TRACER) {
			event->lacks_args = false;
			identity.meaning.kind = EV_OTHER;
		}
		types->have_task_names |= event->extras[CTF_TASK_NAME] != CTF_NO_SLOT;
		TRY(find_type(types, trace, event_class->name, &identity, event));
	}
	if (event_class->id < shortcut->id_count &&
	    ctf_range_holds(&shortcut->ids, event_class->id)) {
		uint64_t bytes = (shortcut->bits + event->plan.bits) / 8;

		shortcut->events[event_class->id] = event;
		shortcut->plain_bytes[event_class->id] =
			event->is_plain && bytes <= UINT16_MAX ? (uint16_t)bytes : 0;
	}
	*out = event_class->compiled = event;
	return NULL;
}
