// The pairs that programs name themselves, and the calls of the function_graph tracer.
#include <inttypes.h>

#include "model/marker.h"
#include "model/pair_rules.h"

enum { DEEPEST = 512, MOST_TRACKS = 1 << 16 };

static void give_up(void *matcher, void *start)
{
	pair_give_up(matcher, start);
}

void pair_slices_init(struct pair_matcher *self)
{
	pending_init(&self->slices.by_key, sizeof(struct pair_start), give_up, self);
}

void pair_slices_finish(struct pair_matcher *self)
{
	pending_give_up_all(&self->slices.by_key);
	MAP_EACH(entry, &self->slices.tracks)
		ARRAY_EACH(start, *(start_stack *)entry->value)
			pair_give_up(self, start);
}

static void stack_destroy(start_stack *stack)
{
	free(stack->items);
	free(stack);
}

void pair_slices_deinit(struct pair_matcher *self)
{
	pending_deinit(&self->slices.by_key);
	MAP_EACH(entry, &self->slices.tracks)
		stack_destroy(entry->value);
	map_deinit(&self->slices.tracks);
}

static struct pair_name *name_of(struct pair_matcher *self, enum pair_kind kind, struct str text)
{
	return pair_name_get(&self->names, kind, text.length ? text : STR("unknown"));
}

static void nest(struct pair_matcher *self, start_stack *stack, const struct marker *marker,
		 const struct moment *now)
{
	if (stack && marker->begins)
		*stack_push(self, stack, DEEPEST) =
			(struct pair_start){.name = name_of(self, PAIR_MARKER, marker->name),
					    .at = *now,
					    .detail = marker->frame};
	else if (stack && stack->count)
		pair_complete(self, &stack->items[--stack->count], now, UNKNOWN, false);
	else
		pair_report_alone(self, name_of(self, PAIR_MARKER, marker->name), now,
				  marker->begins ? PAIR_BROKEN : PAIR_NO_START);
}

// Programs make a track for each request, so only those with an open slice are kept.
static void nest_on_track(struct pair_matcher *self, const struct marker *marker,
			  const struct moment *now)
{
	struct map *tracks = &self->slices.tracks;
	start_stack *stack = map_get(tracks, marker->key);

	if (!stack && tracks->count < MOST_TRACKS)
		map_put(tracks, marker->key, stack = NEW(start_stack));
	nest(self, stack, marker, now);
	if (stack && !stack->count)
		stack_destroy(map_remove(tracks, marker->key));
}

static void match_by_key(struct pair_matcher *self, const struct marker *marker, struct moment *now)
{
	struct pending *open = &self->slices.by_key;
	struct pair_start *start = pending_find(open, marker->key);

	if (marker->begins) {
		begin(self, start ? start : pending_add(open, marker->key),
		      name_of(self, PAIR_MARKER, marker->name), writer_at(now), marker->frame);
	} else if (start) {
		// The thread that began it went on to other work, so its states say nothing.
		now->task = NULL;
		pair_complete(self, start, now, UNKNOWN, false);
		pending_remove(open, marker->key);
	} else {
		pair_report_alone(self, name_of(self, PAIR_MARKER, marker->name), now,
				  PAIR_NO_START);
	}
}

void pair_marker_event(void *matcher, const struct event *ev)
{
	struct pair_matcher *self = matcher;
	struct marker marker;
	struct moment now;

	if (!marker_read(ev, &marker) || !take_moment(self, ev, &now))
		return;
	if (marker.matching == MARKER_BY_KEY) {
		match_by_key(self, &marker, &now);
	} else if (marker.matching == MARKER_ON_TRACK) {
		nest_on_track(self, &marker, &now);
	} else {
		struct owner *thread = thread_of(self, writer_at(&now));

		self->threadless += !thread;
		nest(self, thread ? &thread->markers : NULL, &marker, &now);
	}
}

static struct pair_name *function_name(struct pair_matcher *self, const struct event *ev)
{
	struct str name = event_text(ev, FUNCTION_NAME);
	int64_t address = event_int(ev, FUNCTION_ADDRESS);

	if (!name.length && address != UNKNOWN)
		name = event_label(ev, FUNCTION_ADDRESS);
	if (name.length || address == UNKNOWN)
		return name_of(self, PAIR_FUNCTION, name);

	SCOPED_FREE char *number = xformat("0x%" PRIx64, (uint64_t)address);

	return name_of(self, PAIR_FUNCTION, str_from(number));
}

// A call whose duration the text gives. That is finer than its timestamps, if it has any, and holds
// whatever was lost meanwhile.
static void report_timed(struct pair_matcher *self, const struct pair_name *name,
			 const struct event *ev, const struct moment *now)
{
	int64_t duration_ns = event_int(ev, FUNCTION_NS);
	struct pair pair = pair_alone(name, now, PAIR_COMPLETE);

	if (ev->kind == EV_FUNCTION_EXIT && !(ev->flags & EVENT_UNTIMED))
		pair.start_ns = MAX(pair.start_ns - duration_ns, 0);
	pair.end_ns = add_saturating(pair.start_ns, duration_ns);
	pair_report(self, &pair);
}

static void leave_function(struct pair_matcher *self, struct pair_start *start,
			   const struct event *ev, const struct moment *now)
{
	bool is_named =
		event_text(ev, FUNCTION_NAME).length || event_int(ev, FUNCTION_ADDRESS) != UNKNOWN;
	const struct pair_name *name = start && !is_named ? start->name : function_name(self, ev);

	if (start && (start->name != name ||
		      (!is_named && self->losses.count && is_broken(self, start, now)))) {
		abandon(self, start, PAIR_BROKEN);
		start = NULL;
	}
	if (event_int(ev, FUNCTION_NS) >= 0 && (start || is_named))
		report_timed(self, name, ev, now);
	else if (start && !(ev->flags & EVENT_UNTIMED))
		pair_complete(self, start, now, UNKNOWN, false);
	else
		pair_report_alone(self, name, now, PAIR_NO_START);
}

void pair_function_event(void *matcher, const struct event *ev)
{
	struct pair_matcher *self = matcher;
	int64_t depth = event_int(ev, FUNCTION_DEPTH);
	bool is_exit = ev->kind == EV_FUNCTION_EXIT;
	struct moment now;

	take_moment(self, ev, &now);

	struct owner *owner = thread_of(self, writer_at(&now));

	// The kernel's text names no task until one has been switched to.
	if (!owner)
		owner = ev->cpu == NO_ID ? self->everyone
					 : owner_at(self, &self->by_cpu, (size_t)ev->cpu);

	start_stack *calls = &owner->calls;

	while (depth != UNKNOWN && calls->count &&
	       calls->items[calls->count - 1].detail > depth - !is_exit)
		abandon(self, &calls->items[--calls->count], PAIR_BROKEN);
	if (is_exit) {
		bool is_open = calls->count && calls->items[calls->count - 1].detail == depth;

		leave_function(self, is_open ? &calls->items[--calls->count] : NULL, ev, &now);
	} else if (event_int(ev, FUNCTION_NS) >= 0) {
		report_timed(self, function_name(self, ev), ev, &now);
	} else {
		*stack_push(self, calls, DEEPEST) = (struct pair_start){
			.name = function_name(self, ev), .at = now, .detail = depth};
	}
}
