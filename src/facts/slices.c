#include "facts/slices.h"

struct slice_listener {
	void (*ended)(void *self, const struct pair *slice);
	void *self;
};

struct span {
	int64_t start_ns, end_ns;
};

// The chosen slices that have ended since the task's last interval did; none is inside another.
struct task_spans {
	ARRAY(struct span) all;
	size_t first; // those before it are past
};

struct slices {
	struct pair_matcher *matcher;
	ARRAY(struct slice_listener) listeners;
	struct pattern *pattern; // a later pass borrows it
	bool owns_pattern, keeps_spans;
	ARRAY(int8_t) verdicts; // by the name's index: 1, -1, or 0 before it is asked
	ARRAY(struct task_spans) by_task;
};

bool slices_is_chosen(struct slices *slices, const struct pair_name *name)
{
	int8_t *verdict = &ARRAY_AT(slices->verdicts, name->index);

	if (!*verdict)
		*verdict = slices->pattern && pattern_matches(slices->pattern, name->text) ? 1 : -1;
	return *verdict > 0;
}

static void keep_span(struct slices *self, const struct pair *slice)
{
	struct task_spans *own = &ARRAY_AT(self->by_task, slice->task->index);

	if (own->first == own->all.count)
		own->first = own->all.count = 0;
	while (own->all.count > own->first &&
	       own->all.items[own->all.count - 1].start_ns >= slice->start_ns)
		own->all.count--;
	ARRAY_PUSH(own->all, (struct span){slice->start_ns, slice->end_ns});
}

static void on_pair(void *state, const struct pair *pair)
{
	struct slices *self = state;

	if (pair->fate != PAIR_COMPLETE || !pair->task || task_is_idle(pair->task) ||
	    pair->changes_task)
		return;
	if (self->keeps_spans && slices_is_chosen(self, pair->name))
		keep_span(self, pair);
	ARRAY_EACH(listener, self->listeners)
		listener->ended(listener->self, pair);
}

void slices_listen(struct slices *slices, void (*ended)(void *self, const struct pair *slice),
		   void *self)
{
	ARRAY_PUSH(slices->listeners, (struct slice_listener){ended, self});
}

size_t slices_open(struct slices *slices, const struct task *task, const struct pair_start **out)
{
	return pair_matcher_nested(slices->matcher, task, PAIR_MARKER, out);
}

// When the outermost of the chosen slices that are open began, or INT64_MAX.
static int64_t open_since_ns(struct slices *self, const struct task *task, enum pair_kind kind)
{
	const struct pair_start *starts;
	size_t count = pair_matcher_nested(self->matcher, task, kind, &starts);

	for (size_t i = 0; i < count; i++)
		if (slices_is_chosen(self, starts[i].name))
			return starts[i].at.time_ns;
	return INT64_MAX;
}

int64_t slices_clip(struct slices *slices, const struct task *task, int64_t start_ns,
		    int64_t end_ns)
{
	struct task_spans *own = &ARRAY_AT(slices->by_task, task->index);
	int64_t marker_ns = open_since_ns(slices, task, PAIR_MARKER);
	int64_t call_ns = open_since_ns(slices, task, PAIR_FUNCTION);
	int64_t open_ns = MIN(MAX(MIN(marker_ns, call_ns), start_ns), end_ns),
		ns = end_ns - open_ns;

	while (own->first < own->all.count && own->all.items[own->first].end_ns <= start_ns)
		own->first++;
	for (size_t i = own->first; i < own->all.count && own->all.items[i].start_ns < open_ns;
	     i++) {
		int64_t from_ns = MAX(own->all.items[i].start_ns, start_ns);
		int64_t to_ns = MIN(own->all.items[i].end_ns, open_ns);

		ns += MAX(to_ns - from_ns, 0);
		start_ns = MAX(start_ns, to_ns);
	}
	return ns;
}

static void deinit(void *state)
{
	struct slices *self = state;

	pair_matcher_destroy(self->matcher);
	pattern_destroy(self->owns_pattern ? self->pattern : NULL);
	ARRAY_EACH(own, self->by_task)
		free(own->all.items);
	free(self->by_task.items);
	free(self->listeners.items);
	free(self->verdicts.items);
}

static void init(void *state, struct facts *facts);

static const struct fact fact = {.size = sizeof(struct slices), .init = init, .deinit = deinit};

static void init(void *state, struct facts *facts)
{
	struct slices *self = state;
	const struct slices *first = facts_find(facts->earlier, &fact);

	self->pattern = first ? first->pattern : NULL;
	self->matcher = pair_matcher_create(
		facts->model,
		&(struct pair_request){.kinds = PAIR_KIND(PAIR_MARKER) | PAIR_KIND(PAIR_FUNCTION),
				       .pair = on_pair,
				       .self = self});
}

struct slices *slices_of(struct facts *facts)
{
	return facts_get(facts, &fact);
}

struct error *slices_choose(struct slices *slices, const char *expression, const char *option)
{
	slices->owns_pattern = true;
	return pattern_create(str_from(expression), option, &slices->pattern);
}

struct slices *slices_for_clipping(struct facts *facts)
{
	const struct slices *first = facts_find(facts->earlier ? facts->earlier : facts, &fact);
	struct slices *own = first && first->pattern ? slices_of(facts) : NULL;

	if (own)
		own->keeps_spans = true;
	return own;
}
