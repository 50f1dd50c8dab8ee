#include "facts/slow_pairs.h"

#include "facts/calls.h"

static void on_pair(void *collector, const struct pair *pair)
{
	if (pair->fate == PAIR_COMPLETE && pair->name->kind != PAIR_KVM &&
	    !pair->name->deliberate && latency_collector_wants(collector, pair))
		latency_collector_add(collector, pair, false);
}

static void init(void *context, struct facts *facts)
{
	struct slow_pairs *self = context;
	const struct pair_request request = {
		.kinds = PAIR_KIND(PAIR_IRQ) | PAIR_KIND(PAIR_SOFTIRQ) | PAIR_KIND(PAIR_BLOCK),
		.pair = on_pair,
		.self = &self->collectors[0],
	};

	self->facts = facts;
	for (size_t i = 0; i < COUNT_OF(self->collectors); i++)
		self->collectors[i] = (struct latency_collector){
			.filter = facts->filter, .by_task = filter_chooses_tasks(facts->filter)};
	self->matcher = pair_matcher_create(facts->model, &request);
	calls_listen(calls_of(facts), on_pair, &self->collectors[1]);
}

static void add_up(struct slow_pairs *self, const struct latency_collector *collector)
{
	ARRAY(size_t) places = {0}; // by the name's index; one more than that in `by_name`

	ARRAY_EACH(stats, collector->all) {
		size_t *place = &ARRAY_AT(places, (*stats)->name->index);

		if (!filter_has_task(self->facts->filter, (*stats)->task))
			continue;
		if (!*place) {
			ARRAY_PUSH(self->by_name, (struct latency_stats){.name = (*stats)->name});
			*place = self->by_name.count;
		}
		latency_stats_merge(&self->by_name.items[*place - 1], *stats);
	}
	free(places.items);
}

static void finish(void *context)
{
	struct slow_pairs *self = context;

	for (size_t i = 0; i < COUNT_OF(self->collectors); i++)
		add_up(self, &self->collectors[i]);
}

static void deinit(void *context)
{
	struct slow_pairs *self = context;

	ARRAY_EACH(stats, self->by_name)
		histogram_deinit(&stats->durations);
	free(self->by_name.items);
	for (size_t i = 0; i < COUNT_OF(self->collectors); i++)
		latency_collector_deinit(&self->collectors[i]);
	pair_matcher_destroy(self->matcher);
}

struct slow_pairs *slow_pairs_of(struct facts *facts)
{
	static const struct fact fact = {.size = sizeof(struct slow_pairs),
					 .init = init,
					 .finish = finish,
					 .deinit = deinit};

	return facts_get(facts, &fact);
}
