#include "analyses/latency/chain.h"

#include "base/suggest.h"

static void report_alone(const struct chain *chain, size_t step, const struct moment *at,
			 enum pair_fate fate)
{
	struct pair pair = pair_alone(chain->steps[step], at, fate);

	chain->observer.pair(chain->observer.self, &pair);
}

// A run counts in every step or in none, so that the steps can be compared.
static void give_up(const struct chain *chain, const struct moment *first, enum pair_fate fate)
{
	for (size_t step = 0; step < chain->step_count; step++)
		report_alone(chain, step, first, fate);
}

static void leave_open(void *self, void *record)
{
	struct chain *chain = self;
	const struct sequence *run = record;
	const struct moment *firsts[] = {run->ready ? sequence_marks(run) : NULL,
					 run->filled ? (const void *)run->marks : NULL};

	for (size_t i = 0; i < COUNT_OF(firsts); i++)
		if (firsts[i])
			give_up(chain, firsts[i],
				losses_anywhere(&chain->losses, firsts[i]) ? PAIR_BROKEN
									   : PAIR_UNFINISHED);
}

static void complete(struct chain *chain, const struct moment *marks)
{
	const struct moment *last = &marks[chain->length - 1];

	if (UNLIKELY(chain->losses.count) &&
	    key_is_touched(&chain->key, &chain->losses, marks, last)) {
		give_up(chain, marks, PAIR_BROKEN);
		return;
	}
	for (size_t step = 0; step < chain->step_count; step++) {
		bool is_whole = step == chain->length - 1;
		struct pair pair;

		pair_set_between(&pair, chain->steps[step], is_whole ? marks : &marks[step],
				 is_whole ? last : &marks[step + 1]);
		chain->observer.pair(chain->observer.self, &pair);
	}
}

static void report_overlap(const struct chain *chain, const struct moment *at)
{
	for (size_t step = 0; step < chain->step_count; step++) {
		struct pair start = pair_alone(chain->steps[step], at, PAIR_BROKEN);

		chain->observer.overlap(chain->observer.self, &start);
	}
}

static void feed(struct chain *chain, struct sequence *run, uint64_t places,
		 const struct moment *now)
{
	const struct moment *marks = sequence_marks(run);
	struct moment waiting = run->ready ? *marks : *now;

	switch (sequence_feed(run, places, now)) {
	case SEQUENCE_COMPLETE:
		complete(chain, marks);
		// A list that ends as it begins measures from each such event to the next.
		if (places & 1)
			sequence_feed(run, 1, now);
		break;
	case SEQUENCE_OVERLAPPED:
		report_overlap(chain, now);
		break;
	case SEQUENCE_OVERTOOK:
		give_up(chain, &waiting, PAIR_BROKEN);
		break;
	case SEQUENCE_UNMATCHED:
		for (size_t step = chain->length - 2; step < chain->step_count; step++)
			report_alone(chain, step, now, PAIR_NO_START);
		break;
	default:
		break;
	}
}

// The event's name, without any "=NAME".
static struct str event_of(const struct chain *chain, size_t place)
{
	struct str event = chain->events[place];

	str_cut(event, "=", &event, NULL);
	return event;
}

// What `latency` would call the pair that an event starts or ends, or NULL.
static const struct pair_name *name_of(struct chain *chain, const struct event *ev)
{
	switch (ev->kind) {
	case EV_KVM_EXIT:
		return pair_name_of_exit(&chain->names, ev);
	case EV_SYSCALL_ENTER:
	case EV_SYSCALL_EXIT:
		return pair_name_of_syscall(&chain->names, chain->model->trace,
					    event_int(ev, SYSCALL_NUMBER));
	case EV_IRQ_ENTRY:
	case EV_IRQ_EXIT:
		return pair_name_of_irq(&chain->names, ev);
	case EV_SOFTIRQ_ENTRY:
	case EV_SOFTIRQ_EXIT:
		return pair_name_of_softirq(&chain->names, ev);
	default:
		return NULL;
	}
}

// Drops the places, such as "kvm_exit=io", that ask for another name than this event's.
static uint64_t narrow(struct chain *chain, const struct event *ev, uint64_t places)
{
	const struct pair_name *name = name_of(chain, ev);

	for (uint64_t rest = places & chain->narrowed; rest; rest &= rest - 1) {
		size_t place = (size_t)__builtin_ctzll(rest);
		struct str wanted =
			str_skip(chain->events[place], event_of(chain, place).length + 1);

		if (!name || !str_equal(name->text, wanted))
			places &= ~(UINT64_C(1) << place);
	}
	return places;
}

static uint64_t places_of(struct chain *chain, const struct event_type *type)
{
	while (UNLIKELY(chain->places.count <= type->id)) {
		const struct event_type *next =
			chain->model->trace->types.items[chain->places.count];
		uint64_t places = 0;

		for (size_t i = 0; i < chain->length; i++)
			places |= (uint64_t)event_type_is_named(next, event_of(chain, i)) << i;
		ARRAY_PUSH(chain->places, places);
	}
	return chain->places.items[type->id];
}

static void on_event(void *self, const struct event *ev)
{
	struct chain *chain = self;
	uint64_t places = places_of(chain, ev->type), key;
	struct moment now;

	if (UNLIKELY(places & chain->narrowed))
		places = narrow(chain, ev, places);
	if (!places || ev->flags & (EVENT_SIDEBAND | EVENT_UNTIMED))
		return;
	chain->seen |= places;
	moment_take(&now, &chain->losses, model_current(chain->model, ev), ev->cpu);
	if (!key_of_event(&chain->key, ev, &now, &key)) {
		chain->keyless++;
		return;
	}
	chain->keyed |= places;

	struct sequence *run = pending_find(&chain->runs, key);

	if (!run)
		sequence_init(run = pending_add(&chain->runs, key), chain->length, sizeof(now));
	// What lost events have spoilt must not stand in the way of a new run.
	if (UNLIKELY(chain->losses.count) && run->filled &&
	    key_is_touched(&chain->key, &chain->losses, (const void *)run->marks, &now)) {
		give_up(chain, (const void *)run->marks, PAIR_BROKEN);
		run->filled = 0;
	}
	feed(chain, run, places, &now);
	if (!run->filled && !run->ready)
		pending_remove(&chain->runs, key);
}

static struct error *read_events(struct chain *chain, const char *option, const char *text)
{
	bool is_pair = !strcmp(option, "pair");
	struct str rest = str_from(text), event;
	bool has_empty = false;

	// The config of delta_processor separates them with bars.
	while (chain->length < SEQUENCE_MAX_EVENTS &&
	       str_split(&rest, strchr(text, ',') ? ',' : '|', &event)) {
		chain->narrowed |= (uint64_t)str_contains(event, "=") << chain->length;
		chain->events[chain->length++] = str_trim(event);
		has_empty |= !str_trim(event).length;
	}
	if (!rest.data && !has_empty && chain->length >= 2 && (!is_pair || chain->length == 2))
		return NULL;
	if (is_pair)
		return error_remedy(error_create(ERR_USAGE, "--pair: '%s' is not two events", text),
				    "Write START,END. For more events, use --sequence.");
	return error_remedy(error_create(ERR_USAGE,
					 "--sequence: '%s' is not a list of 2 to %d events", text,
					 SEQUENCE_MAX_EVENTS),
			    "Write their names in order, with commas between them.");
}

static void add_step(struct chain *chain, enum pair_kind kind, size_t from, size_t to)
{
	SCOPED_FREE char *text =
		xformat("%.*s -> %.*s", STR_ARGS(chain->events[from]), STR_ARGS(chain->events[to]));
	size_t before = chain->names.all.count;
	const struct pair_name *name = pair_name_get(&chain->names, kind, str_from(text));

	// A step that the list has twice gets its number.
	if (chain->names.all.count == before) {
		SCOPED_FREE char *numbered = xformat("%zu: %s", to, text);

		name = pair_name_get(&chain->names, kind, str_from(numbered));
	}
	chain->steps[chain->step_count++] = name;
}

struct error *chain_init(struct chain *chain, struct context *context,
			 const struct chain_observer *observer)
{
	bool is_pair = options_has(context->options, "pair");
	const char *option = is_pair ? "pair" : "sequence";

	*chain = (struct chain){context->model, *observer};
	chain->names.arch = str_from(options_text(context->options, "arch"));
	if (is_pair && options_has(context->options, "sequence"))
		return error_create(ERR_USAGE, "give --pair or --sequence, not both");
	if (options_nth(context->options, option, 1))
		return error_create(ERR_USAGE, "--%s can be given only once", option);
	TRY(read_events(chain, option, options_text(context->options, option)));
	TRY(key_init(&chain->key, options_text(context->options, "key"),
		     is_pair ? KEY_THREAD : KEY_PROCESS, context->naming));
	context->request.fields |= chain->key.reads_fields;
	for (size_t i = 1; i < chain->length; i++)
		add_step(chain, is_pair ? PAIR_OTHER : PAIR_STEP, i - 1, i);
	if (chain->length > 2)
		add_step(chain, PAIR_OTHER, 0, chain->length - 1);
	losses_init(&chain->losses, chain->model);
	pending_init(&chain->runs, sequence_size(chain->length, sizeof(struct moment)), leave_open,
		     chain);
	model_observe(chain->model, &(struct observer){chain, ALL_KINDS, on_event,
						       .ignores_args = !chain->narrowed});
	return NULL;
}

void chain_deinit(struct chain *chain)
{
	key_deinit(&chain->key);
	pair_names_deinit(&chain->names);
	losses_deinit(&chain->losses);
	pending_deinit(&chain->runs);
	free(chain->places.items);
}

static struct error *lacks_event(const struct trace *trace, struct str event)
{
	struct suggestion guess = {.typed = event};
	struct error *err =
		error_create(ERR_NO_ANSWER, "it has no timed event called '%.*s'", STR_ARGS(event));

	if (str_contains(event, "="))
		return error_remedy(
			err, "EVENT=NAME takes a KVM exit, a raw syscall or an interrupt, by "
			     "the name that `coresift latency` gives it.");
	ARRAY_EACH(type, trace->types)
		if ((*type)->count && !event_type_is_named(*type, event))
			suggestion_offer(&guess, (*type)->name.data);
	if (guess.nearest)
		return error_remedy(err, "Did you mean %s? `coresift info` lists its events.",
				    guess.nearest);
	return error_remedy(err, "`coresift info` lists its events.");
}

struct error *chain_finish(struct chain *chain)
{
	for (size_t i = 0; i < chain->length; i++)
		if (!(chain->seen >> i & 1))
			return lacks_event(chain->model->trace, chain->events[i]);
	if (chain->key.missing && chain->keyed != chain->seen)
		return TAKE(chain->key.missing);
	pending_give_up_all(&chain->runs);
	return NULL;
}
