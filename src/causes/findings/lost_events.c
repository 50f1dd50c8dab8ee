// The recorder lost events.
#include "causes/common/findings.h"

static void find(struct findings *findings)
{
	const struct trace *trace = findings->model->trace;
	int64_t lost = trace_lost_events(trace), uncertain = 0;
	double share = lost > 0 ? (double)lost / ((double)lost + (double)trace->events) : 0.1;
	struct finding finding = finding_of("lost_events", NULL, ABOUT_NO_TASK, UNKNOWN, 0);

	if (!trace_has_losses(trace))
		return;
	ARRAY_EACH(stats, findings->tasks->by_task)
		uncertain += stats->uncertain_waits;
	// The more that is missing, the less any other finding can be trusted.
	finding.rank = 20 * share * (double)MAX(findings->window_ns, 1);
	if (lost > 0)
		TELL(findings, "The recorder lost %s event%s (%s of all)", format_count(lost).text,
		     plural(lost), format_share(share).text);
	else
		TELL(findings, "The recorder lost events, and does not say how many");
	if (uncertain)
		TELL(findings, ", so %s wait%s could not be measured", format_count(uncertain).text,
		     plural(uncertain));
	TELL(findings, ".");
	finding.remedy = REMEDY(findings, "Record with larger buffers (`coresift record --buffer`, "
					  "or perf's -m), or fewer events.");
	findings_add(findings, finding, "info", "");
}

const struct finding_rule lost_events_rule = {
	.kinds = {{"lost_events", EVIDENCE_LOSSES}},
	.order = 150,
	.find = find,
};
