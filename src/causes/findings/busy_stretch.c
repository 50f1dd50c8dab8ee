// A task that usually answers quickly, and once did not come back for long: because it was busy, or
// because another thread of its process had stopped it, as a garbage collector does.
#include "causes/common/victims.h"
#include "causes/common/work.h"
#include "model/subject.h"

enum { QUICK_BEFORE = 10, QUICK_AFTER = 3, TIMES_USUAL = 20 };

static const int64_t LONG_NS = 50 * NS_PER_MS, QUICK_NS = 10 * NS_PER_MS;

struct stretch {
	int64_t start_ns, ns, run_ns;
	const struct task *stopper; // or NULL
};

struct answers {
	int64_t quick, quick_ns, slow, after_peers;
	int64_t long_ones, long_ns;
	struct stretch longest; // that the task came back from
	struct stretch pending;
	int64_t quick_at_pending;
};

struct busy_stretches {
	const struct filter *filter;
	ARRAY(struct answers) by_task;
};

// A stage of a pipeline or of a build also sleeps between its steps, but nobody times its answers.
static bool is_answer(const struct work *work)
{
	return work->woken_by == CAUSE_TIMER || work->call_traits & CALL_POLLS ||
	       (work->woken_by == CAUSE_INPUT && !(work->call_traits & CALL_STREAMS));
}

static void add_long(struct answers *own, struct stretch stretch)
{
	if (own->quick < QUICK_BEFORE || stretch.ns / TIMES_USUAL < own->quick_ns / own->quick)
		return;
	own->long_ones++;
	accumulate(&own->long_ns, stretch.ns);
	if (stretch.ns > own->pending.ns) {
		own->pending = stretch;
		own->quick_at_pending = own->quick;
	}
}

static void on_work(void *context, const struct work *work)
{
	struct busy_stretches *self = context;
	struct answers *own = &ARRAY_AT(self->by_task, work->task->index);
	int64_t ns = work->end_ns - work->start_ns;

	if (work->is_cut || !filter_has_time(self->filter, work->end_ns))
		return;
	if (!is_answer(work)) {
		if (work->busy_sibling && work->sleep_ns >= LONG_NS &&
		    own->after_peers < own->quick / 2)
			add_long(own, (struct stretch){.start_ns = work->start_ns - work->sleep_ns,
						       .ns = work->sleep_ns,
						       .stopper = work->busy_sibling});
		own->after_peers++;
	}
	if (work->run_ns >= LONG_NS && work->run_ns > ns / 2 &&
	    (is_answer(work) || own->after_peers < own->quick)) {
		add_long(own, (struct stretch){work->first_run_ns,
					       work->end_ns - work->first_run_ns, work->run_ns});
	} else if (work->run_ns >= QUICK_NS) {
		own->slow++;
	} else if (is_answer(work)) {
		own->quick++;
		own->quick_ns += work->run_ns;
		if (own->quick - own->quick_at_pending == QUICK_AFTER)
			own->longest = own->pending;
	}
}

static void prefetch(void *context, struct coming_task task)
{
	const struct busy_stretches *self = context;

	if (!task.is_near && !task.is_leaving)
		ARRAY_PREFETCH(self->by_task, task.index);
}

static void init(void *self, struct facts *facts)
{
	((struct busy_stretches *)self)->filter = facts->filter;
	works_listen(works_of(facts), on_work, self);
	model_observe(facts->model, &(struct observer){self, .prefetch = prefetch});
}

static void deinit(void *self)
{
	free(((struct busy_stretches *)self)->by_task.items);
}

static const struct fact fact = {
	.size = sizeof(struct busy_stretches), .init = init, .deinit = deinit, .is_redone = true};

static void prepare(struct facts *facts)
{
	facts_get(facts, &fact);
}

static const struct answers *answers_of(struct findings *findings, const struct task *task)
{
	struct busy_stretches *self = facts_get(findings->facts, &fact);

	return &ARRAY_AT(self->by_task, task->index);
}

static void report(struct findings *findings, const struct problem *problem)
{
	const struct task *task = problem->worst;
	const struct answers *own = answers_of(findings, task);
	const struct stretch *longest = &own->longest;
	const struct task *busy = longest->stopper ? longest->stopper : task;
	struct finding finding = finding_of("busy_stretch", task, ABOUT_RUNS, problem->ns, 3);

	TELL(findings,
	     "%s usually works for %s and sleeps again, but once did not come back for %s: ",
	     TASK_TEXT(findings, task), format_duration(own->quick_ns / own->quick).text,
	     format_duration(longest->ns).text);
	if (longest->stopper)
		TELL(findings, "it stood still while %s of the same process worked",
		     TASK_TEXT(findings, busy));
	else
		TELL(findings, "it ran its own code for %s", format_duration(longest->run_ns).text);
	TELL(findings, ".");
	if (own->long_ones > 1)
		TELL(findings, " That happened %s times, for %s in all.",
		     format_count(own->long_ones).text, format_duration(own->long_ns).text);
	if (problem->victims > 1)
		TELL(findings, " So did %zu other thread%s.", problem->victims - 1,
		     plural((int64_t)problem->victims - 1));
	finding.is_inferred = true;
	finding.remedy =
		REMEDY(findings,
		       "Find that work with `coresift profile --task %d --from @%s --to @%s` on a "
		       "recording with samples, and %s.",
		       busy->tid, format_time(longest->start_ns).text,
		       format_time(longest->start_ns + longest->ns).text,
		       longest->stopper ? "shorten it. If it is garbage collection, choose a "
					  "concurrent collector, such as Java's -XX:+UseZGC"
					: "split it or move it to another thread");
	findings_add_at(findings, finding, longest->start_ns, longest->ns);
}

static void find(struct findings *findings)
{
	const struct model *model = findings->model;
	CLEANUP(problems_deinit) struct problems problems = {0};

	VICTIMS_EACH(task, findings) {
		const struct answers *own = answers_of(findings, task);
		const struct task *busy = own->longest.stopper ? own->longest.stopper : task;

		if (own->longest.ns && own->quick >= 5 * (own->slow + own->long_ones) &&
		    !task_is_kernel_thread(task) &&
		    (!model->subject || task_is_subject(model, task)))
			problems_add(&problems, findings, str_from(name_stem(busy).text), task,
				     own->long_ns);
	}
	ARRAY_EACH(problem, problems.all) {
		report(findings, problem);
		findings_explain(findings, problem->worst, ABOUT_RUNS, "busy_stretch");
	}
}

const struct finding_rule busy_stretch_rule = {
	.kinds = {{"busy_stretch", EVIDENCE_SWITCHES | EVIDENCE_PREEMPTIONS,
		   .least_ns = LONG_STALL_NS}},
	.order = 100,
	.needs_switches = true,
	.prepare = prepare,
	.find = find,
};
