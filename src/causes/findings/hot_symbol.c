// The finding in the samples: one symbol that dominates.
#include "causes/common/findings.h"
#include "facts/hot_symbols.h"

enum { LEAST_SAMPLES = 30 };

static void prepare(struct facts *facts)
{
	hot_symbols_of(facts);
}

// Returns whether the event has one.
static bool find_hot_symbol(struct findings *findings, const struct sample_facts *facts,
			    const struct sampled_event *event)
{
	const struct sample_row *row = samples_hottest(facts, event);
	int64_t weight = row ? sampled_weight(event, row->busy_self) : 0;
	int64_t busy = sampled_weight(event, event->busy);

	if (!row || row->busy_self.samples < LEAST_SAMPLES || weight <= busy / 3)
		return false;

	struct str binary = row->place->binary->name;
	struct finding finding = finding_of("hot_symbol", NULL, ABOUT_NO_TASK,
					    sampled_time_ns(event, row->busy_self), 0.2);

	if (finding.cost_ns == UNKNOWN)
		finding.rank =
			0.2 * (double)MAX(findings->window_ns, 0) * (double)weight / (double)busy;
	TELL(findings, "%.*s%s%.*s took %s of the %s %.*s samples%s", STR_ARGS(row->place->symbol),
	     binary.length ? " in " : "", STR_ARGS(binary), phrase_percent(weight, busy).text,
	     format_count(event->busy.samples).text, STR_ARGS(event->name),
	     event->busy.samples < event->all.samples ? " that were not idle" : "");
	if (finding.cost_ns != UNKNOWN)
		TELL(findings, ", about %s of CPU time", format_duration(finding.cost_ns).text);
	TELL(findings, ".");
	finding.remedy = REMEDY(
		findings,
		"Make it cheaper or call it less; `coresift profile --callers` shows who does.");
	findings_add(findings, finding, "profile", "");
	return true;
}

static void find(struct findings *findings)
{
	enum { MOST_EVENTS = 16 };
	const struct sample_facts *facts = hot_symbols_of(findings->facts)->found;

	for (size_t i = 0; i < MIN(facts->events.count, MOST_EVENTS); i++)
		if (facts->events.items[i]->unit != UNIT_OFF_CPU_NS &&
		    find_hot_symbol(findings, facts, facts->events.items[i]))
			break;
}

const struct finding_rule hot_symbol_rule = {
	.kinds = {{"hot_symbol", EVIDENCE_SAMPLES}},
	.order = 140,
	.prepare = prepare,
	.find = find,
};
