// `events`: a row for each event, streamed.
#include "analyses/analysis.h"
#include "model/writer.h"
#include "trace/field_text.h"

#define EVENT_COLUMNS(fields_type)                                                                 \
	{                                                                                          \
		{"time_ns", COL_TIME, .rank = 1, .heading = "time", .width = 16},                  \
			{"cpu", COL_ID, .rank = 1, .width = 3},                                    \
			{"tid", COL_ID, .rank = 1, .width = 7},                                    \
			{"name", COL_TEXT, .rank = 1, .width = 15},                                \
			{"event", COL_TEXT, .rank = 1, .width = 20},                               \
			{"fields", fields_type, .rank = 1}, TASK_ID_COLUMN,                        \
	}

static const struct column json_columns[] = EVENT_COLUMNS(COL_JSON);
static const struct column text_columns[] = EVENT_COLUMNS(COL_TEXT);

static const struct table_spec events_table = {
	.name = "events",
	TABLE_COLUMNS(json_columns),
	.when_empty = "No events.",
};

enum verdict { UNJUDGED, WANTED, UNWANTED };

struct choice {
	struct str expression;
	struct pattern *pattern;
};

struct events {
	struct context *context;
	struct table *table;
	ARRAY(struct choice) choices; // --event
	ARRAY(uint8_t) verdicts; // by type
	bool has_wanted_type;
	void (*write_fields)(struct buffer *out, const struct event *ev);
	struct buffer fields;
};

// The subsystem takes part only if the expression has a colon, so that `--event irq` finds the same
// events in a format that does not record subsystems.
static bool choice_matches(const struct choice *choice, const struct event_type *type)
{
	SCOPED_BUFFER struct buffer full_name = {0};
	struct str expression = choice->expression;

	if (pattern_matches(choice->pattern, type->name) || event_type_is_named(type, expression))
		return true;
	if (!str_contains(expression, ":") || str_contains(type->name, ":"))
		return false;
	// Where the subsystem is not recorded, the name's first word usually is it.
	struct str system = type->system;

	if (!system.data)
		str_cut(type->name, "_", &system, NULL);
	buffer_format(&full_name, "%.*s:%.*s", STR_ARGS(system), STR_ARGS(type->name));
	return pattern_matches(choice->pattern, buffer_view(&full_name));
}

static bool wants_type(struct events *self, const struct event_type *type)
{
	uint8_t *verdict = &ARRAY_AT(self->verdicts, type->id);

	if (LIKELY(*verdict != UNJUDGED))
		return *verdict == WANTED;

	bool wanted = !self->choices.count;

	ARRAY_EACH(choice, self->choices)
		wanted = wanted || choice_matches(choice, type);
	*verdict = wanted ? WANTED : UNWANTED;
	self->has_wanted_type |= wanted;
	return wanted;
}

static void on_event(void *state, const struct event *ev)
{
	struct events *self = state;
	struct context *context = self->context;
	bool is_timed = !(ev->flags & EVENT_UNTIMED);

	if (ev->flags & EVENT_SIDEBAND || !wants_type(self, ev->type) ||
	    self->table->sink_is_full ||
	    (is_timed && !filter_has_time(context->filter, ev->time_ns)) ||
	    !filter_has_cpu(context->filter, ev->cpu))
		return;

	struct task renamed;
	const struct task *task = event_writer(context->model, ev, &renamed);

	if (filter_chooses_tasks(context->filter) && !filter_has_task(context->filter, task))
		return;
	self->fields.length = 0;
	self->write_fields(&self->fields, ev);
	TABLE_ADD(self->table, CELL_INT(known_if(is_timed, ev->time_ns)),
		  CELL_INT(known_if(ev->cpu != NO_ID, ev->cpu)),
		  CELL_INT(task ? task->tid : UNKNOWN),
		  CELL_TEXT(task ? naming_label(context->naming, task) : STR_UNKNOWN),
		  CELL_TEXT(ev->type->name), CELL_TEXT(buffer_view(&self->fields)),
		  CELL_INT(task_id_of(task)));
}

static struct error *create(struct context *context, void **state)
{
	struct events *self = *state = NEW(struct events);
	struct table_spec spec = events_table;
	const char *expression;

	self->context = context;
	while ((expression = options_nth(context->options, "event", self->choices.count))) {
		struct choice choice = {str_from(expression)};

		TRY(pattern_create(choice.expression, "--event", &choice.pattern));
		ARRAY_PUSH(self->choices, choice);
	}
	self->write_fields = fields_write_json;
	if (context->for_people ||
	    str_is(str_from(options_text(context->options, "format")), "csv")) {
		self->write_fields = fields_write_text;
		spec.columns = text_columns;
	}
	self->table = result_stream_table(context->result, &spec);
	context->request.fields = true;
	model_observe(context->model,
		      &(struct observer){.self = self, .kinds = ALL_KINDS, .event = on_event});
	return NULL;
}

static struct error *finish(void *state, struct result *result)
{
	struct events *self = state;

	if (self->choices.count && !self->has_wanted_type) {
		result_warn(result, "no kind of event in the trace matches --event");
		context_suggest(self->context, result, "info", "",
				"To see the kinds of event that it has");
	}
	return NULL;
}

static void destroy(void *state)
{
	struct events *self = state;

	ARRAY_EACH(choice, self->choices)
		pattern_destroy(choice->pattern);
	free(self->choices.items);
	free(self->verdicts.items);
	buffer_deinit(&self->fields);
	free(self);
}

static const struct option_spec options[] = {
	{"event", "REGEX", "List only the events whose name matches; may be repeated."},
	{0},
};

static const struct example examples[] = {
	{"events trace.dat --event sched_switch --cpu 2", "Every context switch on CPU 2."},
	{"events perf.data --task audio --from 1.2s --to 1.3s", "What one task did in 100 ms."},
	{"events perf.data --format json --top 5", "The first five events, for a script."},
	{0},
};

const struct analysis events_analysis = {
	.manual =
		{
			.name = "events",
			.operands = "[TRACE...]",
			.summary = "List a trace's events with their fields",
			.description = "Lists events in time order, with their fields as the trace "
				       "spells them. "
				       "Rows are written while the trace is read, so a trace of "
				       "any size takes little "
				       "memory, and --top stops reading early.\n"
				       "The tid and the name are those of the task in whose "
				       "context the event was "
				       "written, which is also the task that --task looks at.",
			.options = options,
			.examples = examples,
			.order = 80,
		},
	.tables = (const struct table_spec *const[]){&events_table, NULL},
	.create = create,
	.finish = finish,
	.destroy = destroy,
	.page.is_left_out = true,
};
