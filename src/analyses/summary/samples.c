// The finding in the samples: one symbol that dominates.
#include "analyses/sampling.h"
#include "analyses/summary/findings.h"

enum { LEAST_SAMPLES = 30 };

struct error *watch_samples(struct summary *summary)
{
	const struct samples_request request = {
		.mode = SAMPLES_SELF, .by = {.binary = true, .module = true, .symbol = true}};

	return sampling_create(summary->context, request, &summary->samples);
}

// Returns whether the event has one.
static bool find_hot_symbol(struct summary *summary, const struct sample_facts *facts,
			    const struct sampled_event *event)
{
	const struct sample_row *row = samples_hottest(facts, event);
	int64_t weight = row ? sampled_weight(event, row->busy_self) : 0;
	int64_t busy = sampled_weight(event, event->busy);

	if (!row || row->busy_self.samples < LEAST_SAMPLES || weight <= busy / 3)
		return false;

	struct str binary = row->place->binary->name;
	struct finding finding =
		finding_of("hot_symbol", NULL, sampled_time_ns(event, row->busy_self), 0.2);

	if (finding.cost_ns == UNKNOWN)
		finding.rank =
			0.2 * (double)MAX(summary->window_ns, 0) * (double)weight / (double)busy;
	SAY(summary, "%.*s%s%.*s took %s of the %s %.*s samples%s", STR_ARGS(row->place->symbol),
	    binary.length ? " in " : "", STR_ARGS(binary), phrase_percent(weight, busy).text,
	    format_count(event->busy.samples).text, STR_ARGS(event->name),
	    event->busy.samples < event->all.samples ? " that were not idle" : "");
	if (finding.cost_ns != UNKNOWN)
		SAY(summary, ", about %s of CPU time", format_duration(finding.cost_ns).text);
	SAY(summary, ".");
	finding_add(summary, finding, "profile", "");
	return true;
}

void find_in_samples(struct summary *summary)
{
	enum { MOST_EVENTS = 16 };
	const struct sample_facts *facts =
		samples_finish(summary->samples, summary->context->filter);

	for (size_t i = 0; i < MIN(facts->events.count, MOST_EVENTS); i++)
		if (facts->events.items[i]->unit != UNIT_OFF_CPU_NS &&
		    find_hot_symbol(summary, facts, facts->events.items[i]))
			break;
	sampling_warn_of_gaps(facts, summary->result);
	// Without its symbols, a profile may hide a hot one.
	sampling_warn_of_symbols(facts, NULL, NULL, summary->result);
}
