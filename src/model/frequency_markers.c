#include "model/frequency_markers.h"

struct forwarder {
	struct model *model;
	struct event_type type;
};

static bool parse(struct str text, union arg_value *args)
{
	// `trace-cmd report` prints the writer's function or address first.
	if (!str_cut(text, "cpu_frequency_devlib:", NULL, &text))
		return false;
	text = str_trim(text);

	struct str state = str_next_word(&text), cpu = str_next_word(&text);

	return str_eat(&state, "state=") && str_to_int(state, &args[POWER_VALUE].number) &&
	       str_eat(&cpu, "cpu_id=") && str_to_int(cpu, &args[POWER_CPU].number);
}

static void on_marker(void *self, const struct event *marker)
{
	struct forwarder *forwarder = self;
	union arg_value args[EVENT_MAX_ARGS] = {0};

	if (!parse(event_text(marker, MARKER_TEXT), args))
		return;

	struct event ev = *marker;

	ev.type = &forwarder->type;
	ev.kind = EV_CPU_FREQUENCY;
	ev.args = args;
	forwarder->model->trace->kinds_seen |= KIND(EV_CPU_FREQUENCY);
	// One that takes markers too has this event already.
	ARRAY_EACH(observer, forwarder->model->by_kind[EV_CPU_FREQUENCY])
		if (!(observer->kinds & KIND(EV_MARKER)))
			observer->event(observer->self, &ev);
}

void frequency_markers_observe(struct model *model)
{
	struct forwarder *forwarder = ARENA_NEW(&model->tasks.arena, struct forwarder);

	forwarder->model = model;
	forwarder->type.kind = EV_CPU_FREQUENCY;
	forwarder->type.name = STR("cpu_frequency");
	event_type_use_decoded(&forwarder->type);
	model_observe(model,
		      &(struct observer){forwarder, .kinds = KIND(EV_MARKER), .event = on_marker});
}
