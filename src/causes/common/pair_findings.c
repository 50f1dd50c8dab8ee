#include "causes/common/pair_findings.h"

#include "base/escape.h"

void pair_findings_prepare(struct facts *facts)
{
	slow_pairs_of(facts);
}

const struct task *slowest_task(const struct latency_stats *stats)
{
	return stats->max.task && !task_is_idle(stats->max.task) ? stats->max.task : NULL;
}

struct finding finding_at_slowest(const char *kind, const struct task *task, enum aspect aspect,
				  const struct latency_stats *stats)
{
	struct finding finding = finding_of(kind, task, aspect, stats->durations.max, 1);

	finding.start_ns = stats->max.start_ns;
	finding.duration_ns = stats->durations.max;
	finding.cpu = stats->max.cpu;
	finding.is_of_pair = true;
	return finding;
}

void findings_add_with_latency(struct findings *findings, struct finding finding,
			       const struct pair_name *name)
{
	SCOPED_BUFFER struct buffer pattern = {0}, arguments = {0};

	buffer_char(&pattern, '^');
	escape_pattern(&pattern, name->text);
	buffer_char(&pattern, '$');
	buffer_format(&arguments, "--kind %s --name ", pair_kind_name(name->kind));
	escape_shell(&arguments, buffer_view(&pattern));
	findings_add(findings, finding, "latency", buffer_view(&arguments).data);
}

bool is_covered_by_pair(const struct findings *findings, const struct task *task,
			enum task_state state, int32_t cpu, int64_t start_ns, int64_t ns)
{
	ARRAY_EACH(finding, findings->all)
		if (finding->is_of_pair &&
		    (finding->task
			     ? finding->task == task
			     : state == TASK_WAITING && !strcmp(finding->kind, "long_interrupt") &&
				       (finding->cpu == cpu || finding->cpu == NO_ID)) &&
		    MIN(finding->start_ns + finding->duration_ns, start_ns + ns) -
				    MAX(finding->start_ns, start_ns) >
			    ns / 2)
			return true;
	return false;
}
