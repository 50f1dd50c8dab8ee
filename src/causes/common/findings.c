#include "causes/common/findings.h"

#include "base/escape.h"
#include "model/holes.h"
#include "model/subject.h"

enum { MOST_OF_A_KIND = 3 };

#define FINDING(name) extern const struct finding_rule name##_rule;
#include "findings.inc"
#undef FINDING

static const struct finding_rule *const rules[] = {
#define FINDING(name) &name##_rule,
#include "findings.inc"
#undef FINDING
};

const struct finding_kind *finding_kind_at(size_t index)
{
	for (size_t i = 0; i < COUNT_OF(rules); i++)
		for (size_t k = 0; k < COUNT_OF(rules[i]->kinds); k++)
			if (rules[i]->kinds[k].name && !index--)
				return &rules[i]->kinds[k];
	return NULL;
}

void findings_prepare(struct facts *facts)
{
	task_totals_of(facts);
	cause_totals_of(facts);
	stalls_of(facts);
	for (size_t i = 0; i < COUNT_OF(rules); i++)
		if (rules[i]->prepare)
			rules[i]->prepare(facts);
}

void findings_deinit(struct findings *findings)
{
	buffer_deinit(&findings->prose.text);
	free(findings->all.items);
	free(findings->marks.items);
	free(findings->cpu_explained_by.items);
	arena_deinit(&findings->arena);
}

const struct task *findings_next_victim(struct findings *findings, const struct task *after)
{
	const struct task_set *tasks = &findings->model->tasks;

	for (size_t i = after ? after->index + 1 : 1; i < tasks->all.count; i++) {
		const struct task *task = tasks->all.items[i];
		struct task_marks *marks = marks_of(findings, task);

		if (!marks->is_judged)
			marks->can_be_victim = filter_has_task(findings->facts->filter, task) &&
					       !task_is_recorder(findings->model, task);
		marks->is_judged = true;
		if (marks->can_be_victim)
			return task;
	}
	return NULL;
}

const char *findings_quote(struct findings *findings, struct str text)
{
	SCOPED_BUFFER struct buffer word = {0};

	escape_shell(&word, text);
	return arena_copy(&findings->arena, buffer_view(&word)).data;
}

static void tell_of_holes(struct findings *findings, const struct finding *finding)
{
	const struct filter *filter = findings->facts->filter;
	struct unknown_time holes =
		holes_of_task(findings->model, finding->task, filter->from_ns, filter->to_ns);

	if (holes.holes && holes.total_ns > finding->cost_ns / 4)
		TELL(findings,
		     " The trace does not show %s of that task's time, which could change this.",
		     format_duration(holes.total_ns).text);
}

// Whoever delays a real-time task delays the normal tasks on that CPU too, and a kernel thread that
// is bound to a CPU waits along with any victim there.
static const char *problem_beside(struct findings *findings, const struct finding *finding)
{
	const struct task_marks *culprit =
		finding->culprit ? marks_of(findings, finding->culprit) : NULL;

	if (!task_is_kernel_thread(finding->task))
		return culprit && !prio_is_realtime(finding->task->prio) &&
				       (finding->is_aside || !culprit->delays_realtime_aside)
			       ? culprit->delays_realtime
			       : NULL;
	if (culprit && culprit->named_by)
		return culprit->named_by;
	return finding->cpu != NO_ID ? ARRAY_AT(findings->cpu_explained_by, finding->cpu) : NULL;
}

static void mark_named(struct findings *findings, const struct finding *finding)
{
	if (finding->symptom_of || !finding->task || task_is_kernel_thread(finding->task))
		return;

	struct task_marks *victim = marks_of(findings, finding->task);

	victim->named_by = victim->named_by ? victim->named_by : finding->kind;
	if (!finding->culprit)
		return;

	struct task_marks *culprit = marks_of(findings, finding->culprit);

	culprit->named_by = culprit->named_by ? culprit->named_by : finding->kind;
	if (!culprit->delays_realtime && prio_is_realtime(finding->task->prio)) {
		culprit->delays_realtime = finding->kind;
		culprit->delays_realtime_aside = finding->is_aside;
	}
}

void findings_add(struct findings *findings, struct finding finding, const char *command,
		  const char *arguments)
{
	const struct model *model = findings->model;

	finding.task = finding.task ? finding.task->original : NULL;
	finding.culprit = finding.culprit ? finding.culprit->original : NULL;
	if (finding.task)
		finding.is_aside = model->subject && !task_is_subject(model, finding.task);
	if (finding.task && !finding.symptom_of && finding.aspect < ASPECT_COUNT)
		finding.symptom_of = marks_of(findings, finding.task)->explained_by[finding.aspect];
	if (finding.task && !finding.symptom_of && finding.aspect == ABOUT_WAITS)
		finding.symptom_of = problem_beside(findings, &finding);
	if (finding.symptom_of && !strcmp(finding.symptom_of, finding.kind))
		finding.symptom_of = NULL;
	if (finding.task)
		tell_of_holes(findings, &finding);
	finding.command = command;
	finding.arguments = arena_copy(&findings->arena, str_from(arguments));
	finding.text = arena_copy(&findings->arena, buffer_view(&findings->prose.text));
	finding.order = findings->all.count;
	findings->prose.text.length = 0;
	mark_named(findings, &finding);
	ARRAY_PUSH(findings->all, finding);
}

void findings_add_at(struct findings *findings, struct finding finding, int64_t at_ns,
		     int64_t duration_ns)
{
	finding.start_ns = at_ns;
	finding.duration_ns = duration_ns;
	findings_add(findings, finding, "why", phrase_why_arguments(finding.task, at_ns).text);
}

void findings_add_stall(struct findings *findings, struct finding finding,
			const struct interval *stall)
{
	if (!stall) {
		findings_add(findings, finding, "tasks",
			     phrase_format("--task %d", finding.task->tid).text);
		return;
	}
	finding.cpu = stall->cpu;
	findings_add_at(findings, finding, stall->start_ns, interval_ns(stall));
}

void findings_explain(struct findings *findings, const struct task *task, enum aspect aspect,
		      const char *kind)
{
	const char **mark = &marks_of(findings, task)->explained_by[aspect];

	*mark = *mark ? *mark : kind;
}

void findings_explain_causes(struct findings *findings, const struct task *task, unsigned chosen,
			     const char *kind)
{
	int64_t all_ns[ASPECT_COUNT] = {0}, chosen_ns[ASPECT_COUNT] = {0};

	ARRAY_EACH(row, task_causes_of(findings->totals, task)->rows) {
		enum aspect aspect = row->state == TASK_WAITING   ? ABOUT_WAITS
				     : row->state == TASK_RUNNING ? ABOUT_RUNS
								  : ABOUT_SLEEPS;

		if (aspect != ABOUT_SLEEPS || causes[row->cause]->is_delay)
			accumulate(&all_ns[aspect], row->ns);
		if (chosen & CAUSE_BIT(row->cause))
			accumulate(&chosen_ns[aspect], row->ns);
	}
	for (enum aspect aspect = 0; aspect < ASPECT_COUNT; aspect++)
		if (chosen_ns[aspect] && chosen_ns[aspect] >= all_ns[aspect] / 3)
			findings_explain(findings, task, aspect, kind);
}

static int compare_findings(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;

	if (!a->symptom_of != !b->symptom_of)
		return a->symptom_of ? 1 : -1;
	if (a->is_aside != b->is_aside)
		return a->is_aside ? 1 : -1;
	return a->rank != b->rank ? COMPARE(b->rank, a->rank) : COMPARE(a->order, b->order);
}

static int compare_rules(const void *left, const void *right)
{
	return COMPARE((*(const struct finding_rule *const *)left)->order,
		       (*(const struct finding_rule *const *)right)->order);
}

// A symptom of a symptom belongs to the cause of both.
static void follow_to_cause(const struct findings *findings, struct finding *symptom)
{
	for (size_t step = 0; symptom->symptom_of && step < COUNT_OF(rules); step++) {
		const struct finding *cause = NULL;

		ARRAY_EACH(other, findings->all)
			if (!strcmp(other->kind, symptom->symptom_of) &&
			    (!cause || !other->symptom_of))
				cause = other;
		if (cause && !cause->symptom_of)
			return;
		symptom->symptom_of = cause && strcmp(cause->symptom_of, symptom->kind) != 0
					      ? cause->symptom_of
					      : NULL;
	}
}

static size_t keep_first_few(struct findings *findings)
{
	struct finding *all = findings->all.items;
	size_t kept = 0, left_out = 0;

	ARRAY_EACH(finding, findings->all) {
		size_t alike = 0;

		for (size_t before = 0; before < kept; before++)
			alike += !strcmp(all[before].kind, finding->kind);
		if (alike < (finding->shows_only_first ? 1 : MOST_OF_A_KIND))
			all[kept++] = *finding;
		else
			left_out += !finding->symptom_of;
	}
	findings->all.count = kept;
	return left_out;
}

static void add_up_machine(struct findings *findings)
{
	for (int32_t cpu = 0; (size_t)cpu < findings->model->cpus.count; cpu++) {
		struct cpu_use use = run_queues_use(findings->queues, cpu);

		accumulate(&findings->machine.busy_ns, use.busy_ns);
		accumulate(&findings->machine.idle_ns, use.idle_ns);
	}
	ARRAY_EACH(task, findings->model->tasks.all)
		if (task_is_subject(findings->model, *task))
			accumulate(&findings->subject_run_ns, run_ns_of(findings, *task));
}

size_t findings_find(struct findings *findings, struct facts *facts, bool keeps_all)
{
	const struct finding_rule *ordered[COUNT_OF(rules)];
	const struct trace *trace = facts->model->trace;

	*findings = (struct findings){.prose.facts = facts,
				      .facts = facts,
				      .model = facts->model,
				      .tasks = task_totals_of(facts),
				      .totals = cause_totals_of(facts),
				      .stalls = stalls_of(facts),
				      .queues = run_queues_of(facts),
				      .window_ns = facts_window_ns(facts)};
	// So that what is kept by task does not move while a rule looks at it.
	size_t last = facts->model->tasks.all.count - 1;

	(void)ARRAY_AT(findings->marks, last);
	(void)ARRAY_AT(findings->totals->by_task, last);
	(void)ARRAY_AT(findings->tasks->by_task, last);
	(void)ARRAY_AT(findings->stalls->by_task, last);
	add_up_machine(findings);
	memcpy(ordered, rules, sizeof(rules));
	sort_items(ordered, COUNT_OF(rules), sizeof(ordered) / COUNT_OF(rules), compare_rules);
	for (size_t i = 0; i < COUNT_OF(rules); i++)
		if (!ordered[i]->needs_switches ||
		    (trace_has(trace, SWITCH_KINDS) && trace->first_ns != UNKNOWN))
			ordered[i]->find(findings);
	ARRAY_EACH(finding, findings->all)
		follow_to_cause(findings, finding);
	sort_items(findings->all.items, findings->all.count, sizeof(struct finding),
		   compare_findings);
	return keeps_all ? 0 : keep_first_few(findings);
}
