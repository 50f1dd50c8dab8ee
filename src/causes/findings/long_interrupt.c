// One interrupt or softirq that held its CPU for long.
#include "causes/common/pair_findings.h"

static const int64_t LONG_IRQ_NS = NS_PER_MS, LONG_SOFTIRQ_NS = 2 * NS_PER_MS;

static void find_in(struct findings *findings, const struct latency_stats *stats)
{
	const struct histogram *times = &stats->durations;
	const struct task *host = slowest_task(stats);
	bool is_hard = stats->name->kind == PAIR_IRQ;
	int64_t long_ns = is_hard ? LONG_IRQ_NS : LONG_SOFTIRQ_NS;
	struct finding finding = finding_at_slowest("long_interrupt", NULL, ABOUT_NO_TASK, stats);

	if (times->max < long_ns)
		return;
	finding.shows_only_first = true;
	if (times->sum / times->count >= long_ns / 2)
		finding.cost_ns = times->sum;
	finding.rank = (double)finding.cost_ns * unusualness(times->max, long_ns);
	ARRAY_EACH(other, findings->all)
		if (!strcmp(other->kind, "interrupt_load") && host)
			finding.symptom_of = other->kind;
	TELL(findings, "The %s %s once held %s for %s", stats->name->text.data,
	     is_hard ? "interrupt" : "softirq", phrase_cpu(finding.cpu).text,
	     format_duration(times->max).text);
	if (times->count > 1)
		TELL(findings, "; its %s runs took %s in all, with a median of %s",
		     format_count(times->count).text, format_duration(times->sum).text,
		     format_duration(histogram_percentile(times, 500)).text);
	TELL(findings, ".");
	finding.remedy =
		REMEDY(findings,
		       "Steer it to another CPU with /proc/irq/*/smp_affinity_list, or boot "
		       "with threadirqs. In a virtual machine, the host may have paused that CPU.");
	findings_add_with_latency(findings, finding, stats->name);
}

static void find(struct findings *findings)
{
	ARRAY_EACH(stats, slow_pairs_of(findings->facts)->by_name)
		if (stats->name->kind == PAIR_IRQ || stats->name->kind == PAIR_SOFTIRQ)
			find_in(findings, stats);
}

const struct finding_rule long_interrupt_rule = {
	.kinds = {{"long_interrupt", EVIDENCE_INTERRUPTS}},
	.order = 110,
	.prepare = pair_findings_prepare,
	.find = find,
};
