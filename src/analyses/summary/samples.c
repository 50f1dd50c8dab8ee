// The finding in the tables of `profile`: one symbol that dominates.
#include "analyses/summary/findings.h"

enum { LEAST_SAMPLES = 30 };

// Where a kernel waits for work: default_idle, intel_idle, native_safe_halt, cpu_do_idle and so on.
static bool is_idle_loop(struct str binary, struct str symbol)
{
	return (!binary.length || str_contains(binary, "kernel") ||
		str_contains(binary, "vmlinux")) &&
	       (str_contains(symbol, "idle") || str_contains(symbol, "halt") ||
		str_contains(symbol, "mwait"));
}

// The samples of an event that the idle task took, or -1 if the event is no counter or timer.
static int64_t idle_samples_of(struct summary *summary, struct str event)
{
	int64_t samples = -1;

	ARRAY_EACH(type, summary->context->model->trace->types)
		if ((*type)->kind == EV_SAMPLE && str_equal((*type)->name, event))
			samples = MAX(samples, 0) + ARRAY_AT(summary->idle_samples, (*type)->id);
	return samples;
}

// Returns whether the event has one.
static bool find_hot_symbol(struct summary *summary, const struct table *profile, struct str event,
			    int64_t all)
{
	int64_t idle = idle_samples_of(summary, event), in_idle_loop = 0, samples = 0;
	size_t hottest = 0;

	for (size_t row = 0; idle >= 0 && row < profile->row_count; row++) {
		struct str symbol = table_cell(profile, row, "symbol").text;
		int64_t count = table_cell(profile, row, "samples").number;

		if (!symbol.length || count <= 0 ||
		    !str_equal(table_cell(profile, row, "event").text, event))
			continue;
		if (is_idle_loop(table_cell(profile, row, "binary").text, symbol)) {
			accumulate(&in_idle_loop, count);
		} else if (count > samples) {
			samples = count;
			hottest = row;
		}
	}

	int64_t busy = samples ? MAX(all - MAX(idle, in_idle_loop), samples) : 0;

	if (samples < LEAST_SAMPLES || samples <= busy / 3)
		return false;

	struct str binary = table_cell(profile, hottest, "binary").text;
	struct finding finding =
		finding_of("hot_symbol", NULL, table_cell(profile, hottest, "time_ns").number, 0.2);

	if (finding.cost_ns == UNKNOWN)
		finding.rank =
			0.2 * (double)MAX(summary->window_ns, 0) * (double)samples / (double)busy;
	SAY(summary, "%.*s%s%.*s took %s of the %s %.*s samples%s",
	    STR_ARGS(table_cell(profile, hottest, "symbol").text), binary.length ? " in " : "",
	    STR_ARGS(binary), phrase_percent(samples, busy).text, format_count(busy).text,
	    STR_ARGS(event), busy < all ? " that were not idle" : "");
	if (finding.cost_ns != UNKNOWN)
		SAY(summary, ", about %s of CPU time", format_duration(finding.cost_ns).text);
	SAY(summary, ".");
	finding_add(summary, finding, "profile", "");
	return true;
}

void find_in_profile(struct summary *summary, const struct result *result)
{
	enum { MOST_EVENTS = 16 };
	const struct table *profile = result_find_table(result, "profile");
	const struct table *totals = result_find_table(result, "totals");

	if (!profile || !totals || table_find_column(profile, STR("symbol")) < 0 ||
	    table_find_column(profile, STR("binary")) < 0)
		return;
	for (size_t row = 0; row < MIN(totals->row_count, MOST_EVENTS); row++)
		if (find_hot_symbol(summary, profile, table_cell(totals, row, "event").text,
				    table_cell(totals, row, "samples").number))
			break;
	// Without its symbols, a profile may hide a hot one.
	if (trace_has(summary->context->model->trace, KIND(EV_SAMPLE))) {
		ARRAY_EACH(warning, result->warnings)
			result_add_warning(summary->result,
					   arena_copy(&summary->result->arena, *warning));
	}
}
