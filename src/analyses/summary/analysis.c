#include "analyses/info/info.h"
#include "analyses/sampling.h"
#include "analyses/summary/health.h"
#include "analyses/summary/kinds.h"
#include "analyses/why/culprits.h"
#include "model/groups.h"
#include "model/syscall_names.h"

enum { CULPRITS_SHOWN = 5 };

static const struct column finding_columns[] = {
	{"kind", COL_TEXT, ROLE_KEY, 1, .origin = TEXT_PUBLIC, .words = finding_kind},
	{"tid", COL_ID, ROLE_KEY, 2},
	{"name", COL_TEXT, ROLE_KEY, 2, .meaning = MEANS_TASK},
	{"culprit_tid", COL_ID},
	{"culprit", COL_TEXT, ROLE_DETAIL, 3, .origin = TEXT_EITHER},
	{"cost_ns", COL_DURATION, ROLE_DETAIL, 2, "cost"},
	{"text", COL_TEXT, ROLE_DETAIL, 1, .origin = TEXT_SENTENCE},
	{"command", COL_TEXT, .origin = TEXT_VERBATIM},
	{"cpu", COL_ID},
	{"start_ns", COL_TIME},
	{"duration_ns", COL_DURATION},
};
static const struct table_spec findings_table = {"findings",
						 "Findings",
						 TABLE_COLUMNS(finding_columns),
						 .least_row_ns = NS_PER_MS,
						 .when_empty = "None: nothing stands out.",
						 .view = VIEW_PROSE};

static const struct column contention_columns[] = {
	{"tid", COL_ID, ROLE_KEY, 1},
	{"name", COL_TEXT, ROLE_KEY, 1, .meaning = MEANS_TASK},
	{"culprit_tid", COL_ID, ROLE_KEY, 1, "behind"},
	{"culprit", COL_TEXT, ROLE_KEY, 1, .origin = TEXT_EITHER, .meaning = MEANS_CULPRIT},
	{"duration_ns", COL_DURATION, ROLE_TOTAL, 1, "duration", STARTS_AT_WAKE},
};
static const struct table_spec contention_table = {
	"contention", "Who held the CPU while each task waited", TABLE_COLUMNS(contention_columns),
	.comparison = COMPARED_AS_ANTAGONISTS, .view = VIEW_ON_REQUEST};

static struct error *summary_create(struct context *context, void **self)
{
	struct summary *summary = *self = NEW(struct summary);

	summary->context = context;
	summary->tasks = task_totals_of(context->facts);
	stall_finder_init(&summary->stalls, context);
	summary->contention = contention_create(context->model, context->filter, NULL);
	return watch_samples(summary);
}

static void summary_destroy(void *self)
{
	struct summary *summary = self;

	stall_finder_deinit(&summary->stalls);
	contention_destroy(summary->contention);
	buffer_deinit(&summary->text);
	samples_destroy(summary->samples);
	free(summary->findings.items);
	free(summary->explained.items);
	free(summary);
}

static union cell tid_cell(const struct task *task)
{
	return CELL_INT(task ? task->tid : UNKNOWN);
}

static union cell name_cell(const struct summary *summary, const struct task *task)
{
	return CELL_TEXT(task ? naming_label(summary->context->naming, task) : STR_UNKNOWN);
}

static void add_findings(struct summary *summary, struct result *result)
{
	struct table *table = result_add_table(result, &findings_table);
	size_t left_out = findings_rank(summary);

	ARRAY_EACH(each, summary->findings)
		TABLE_ADD(table, CELL_CSTR(each->kind), tid_cell(each->task),
			  name_cell(summary, each->task), tid_cell(each->culprit),
			  name_cell(summary, each->culprit), CELL_INT(each->cost_ns),
			  CELL_TEXT(each->text), CELL_TEXT(each->command),
			  CELL_INT(id_or_unknown(each->cpu)), CELL_INT(each->start_ns),
			  CELL_INT(each->duration_ns));
	if (left_out)
		result_remark(result,
			      "Left out: %zu lesser finding%s of the same kinds. Narrow the "
			      "summary with --task, --cpu, --from or --to.",
			      left_out, plural((int64_t)left_out));
}

static bool has_waited(void *self, const struct task *task)
{
	return contention_of(((struct summary *)self)->contention, task) != NULL;
}

static void add_contention(struct summary *summary, struct result *result)
{
	const struct context *context = summary->context;
	struct table *table = result_add_table(result, &contention_table);
	CLEANUP(groups_deinit) struct groups groups = {0};
	CLEANUP(culprits_deinit) struct culprits culprits = {0};
	size_t shown = 0;

	groups_init(&groups, &context->model->tasks, context->filter, has_waited, summary);
	ARRAY_EACH(task, context->model->tasks.all) {
		const struct group *group = groups.of_task.items[(*task)->index];
		const struct waiter *waiter = contention_of(summary->contention, *task);

		for (size_t i = 0; group && i < waiter->charges.count; i++)
			culprits_add(&culprits, context->naming, group_index(&groups, group),
				     task_at(summary, waiter->charges.items[i].culprit),
				     waiter->charges.items[i].ns);
	}
	culprits_rank(&culprits);
	ARRAY_EACH(row, culprits.rows) {
		const struct group *group = &groups.rows.items[row->victim];

		shown = row > culprits.rows.items && row[-1].victim == row->victim ? shown + 1 : 1;
		if (shown <= CULPRITS_SHOWN || result->keeps_lesser_rows)
			TABLE_ADD(table, CELL_INT(group->tid), CELL_TEXT(group->name),
				  CELL_INT(row->tid), CELL_TEXT(row->name), CELL_INT(row->ns));
	}
	table_sort(table, "duration_ns", FALLING);
}

// With nothing to follow up, the next command is the one that shows most of this trace.
static void suggest_overview(const struct context *context, struct result *result)
{
	static const char *const commands[] = {"kvm",     "tasks", "latency",
					       "profile", "load",  "info"};

	for (size_t i = 0; i < COUNT_OF(commands); i++) {
		const struct analysis *analysis = analysis_find(commands[i]);

		if (analysis && analysis_coverage(analysis, context->model->trace).available) {
			context_suggest(context, result, commands[i], "", analysis->manual.summary);
			return;
		}
	}
}

static struct error *summary_finish(void *self, struct result *result)
{
	struct summary *summary = self;
	struct context *context = summary->context;
	const struct trace *trace = context->model->trace;
	const struct result *kvm, *latency, *load = NULL;

	summary->result = result;
	summary->window_ns = context_window_ns(context);
	TRY(context->consult(context, "kvm", &kvm));
	TRY(context->consult(context, "latency", &latency));
	if (trace_has(trace, KIND(EV_POLL)))
		TRY(context->consult(context, "load", &load));
	if (latency)
		find_in_latency(summary, latency);
	summary->latency_findings = summary->findings.count;
	if (kvm)
		find_in_kvm(summary, kvm);
	if (scheduler_coverage(trace).available) {
		find_in_waits(summary);
		find_in_load(summary);
	}
	find_in_samples(summary);
	find_lost_events(summary);
	health_describe(summary, load);
	add_findings(summary, result);
	if (!kvm && !latency && !sampling_coverage(trace).available &&
	    !scheduler_coverage(trace).available)
		result_find_table(result, "findings")->spec.when_empty =
			"None: this trace has none of the events that findings are made from.";
	info_add_trace_table(context, result)->spec.view = VIEW_ON_REQUEST;
	add_contention(summary, result);
	health_tell_of_blind_spots(summary);
	if (!summary->findings.count)
		suggest_overview(context, result);
	return NULL;
}

static const struct option_spec summary_options[] = {
	{"kallsyms", "FILE", "Name kernel samples from this copy of /proc/kallsyms.",
	 .is_input = true},
	{"symfs", "DIR", "Look for the sampled binaries under this folder. May be repeated."},
	{"arch", "ARCH", "Name syscalls as this architecture does, if the trace does not tell.",
	 SYSCALL_ARCH_CHOICES},
	{0},
};

static const struct example summary_examples[] = {
	{"run.data", "Show what is wrong; summary is the default command."},
	{"summary run.data --task '^audio$'", "Show only what hurt one task."},
	{"summary run.data --from 1.5s --to 2s", "Judge one part of the trace."},
	{"summary run.data --table contention", "Show who waited behind whom."},
	{0},
};

const struct analysis summary_analysis = {
	.manual =
		{
			.name = "summary",
			.operands = "[TRACE]",
			.summary = "What is wrong, and the command that shows the evidence",
			.description = "Gives the trace's health, and then its findings, ranked by "
				       "the time that they "
				       "cost and by how unusual they are. Each is one sentence "
				       "with its numbers, and "
				       "the command that shows the evidence.\n"
				       "It looks for starved and blocked tasks, real-time hogs, "
				       "saturated CPUs, storms "
				       "of switches, migrations and KVM exits, preempted vCPUs, "
				       "long interrupts, lock "
				       "contention, slow syscalls and block requests, hot symbols "
				       "and lost events. "
				       "Sleeping on purpose is no finding.",
			.options = summary_options,
			.examples = summary_examples,
			.order = 10,
		},
	.tables = (const struct table_spec *const[]){&findings_table, &trace_table,
						     &contention_table, NULL},
	.uses = (const char *const[]){"kvm", "latency", "load", NULL},
	.create = summary_create,
	.finish = summary_finish,
	.destroy = summary_destroy,
};
