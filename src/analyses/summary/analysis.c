#include "analyses/diagnosis.h"
#include "analyses/sampling.h"
#include "analyses/summary/health.h"
#include "analyses/trace_table.h"
#include "base/escape.h"
#include "base/key_sort.h"
#include "causes/common/culprits.h"
#include "facts/hot_symbols.h"
#include "model/groups.h"

enum { CULPRITS_SHOWN = 5 };

static struct word finding_word(size_t index)
{
	const struct finding_kind *kind = finding_kind_at(index);

	if (!kind)
		return (struct word){0};
	return (struct word){.text = kind->name,
			     .needs = kind->needs,
			     .ruled_out_by = kind->ruled_out_by,
			     .least_row_ns = kind->least_ns};
}

static const struct column finding_columns[] = {
	{"kind", COL_TEXT, ROLE_KEY, 1, .origin = TEXT_PUBLIC, .words = finding_word},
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
	TASK_ID_COLUMN,
	{"culprit_task_id", COL_ID},
	CERTAINTY_COLUMN,
	{"remedy", COL_TEXT, .origin = TEXT_SENTENCE},
	{"symptom_of", COL_TEXT, .origin = TEXT_PUBLIC, .words = finding_word},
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
	TASK_ID_COLUMN,
	{"culprit_task_id", COL_ID},
};
static const struct table_spec contention_table = {
	"contention", "Who held the CPU while each task waited", TABLE_COLUMNS(contention_columns),
	.comparison = COMPARED_AS_ANTAGONISTS, .view = VIEW_ON_REQUEST};

struct summary {
	struct context *context;
	struct table *contention; // NULL unless it is wanted
};

static struct error *summary_create(struct context *context, void **self)
{
	struct summary *summary = *self = NEW(struct summary);

	summary->context = context;
	findings_prepare(context->facts);
	health_prepare(context->facts);
	return NULL;
}

static void carry_option(const struct context *context, struct buffer *line, const char *name)
{
	const char *value;

	for (size_t i = 0; (value = options_nth(context->options, name, i)); i++) {
		buffer_format(line, "%s--%s ", line->length ? " " : "", name);
		escape_shell(line, str_from(value));
	}
}

// With those of the summary's options that it takes too.
static struct str command_of(struct context *context, const struct finding *finding,
			     struct result *result)
{
	const struct analysis *analysis = analysis_find(finding->command);
	SCOPED_BUFFER struct buffer line = {0};

	buffer_str(&line, finding->arguments);
	for (const struct option_spec *spec = analysis->manual.options; spec && spec->name; spec++)
		if (str_is_among(str_from(spec->name), "arch|kallsyms|symfs"))
			carry_option(context, &line, spec->name);
	return context_command(context, result, finding->command, buffer_view(&line).data);
}

static void add_findings(struct context *context, const struct findings *findings,
			 struct result *result)
{
	struct table *table = result_add_table(result, &findings_table);

	ARRAY_EACH(each, findings->all)
		TABLE_ADD(table, CELL_CSTR(each->kind), cell_tid(each->task),
			  CELL_TEXT(task_label(context->facts, each->task)),
			  cell_tid(each->culprit),
			  CELL_TEXT(task_label(context->facts, each->culprit)),
			  CELL_INT(each->cost_ns), CELL_TEXT(each->text),
			  CELL_TEXT(command_of(context, each, result)),
			  CELL_INT(id_or_unknown(each->cpu)), CELL_INT(each->start_ns),
			  CELL_INT(each->duration_ns), CELL_INT(task_id_of(each->task)),
			  CELL_INT(task_id_of(each->culprit)), cell_certainty(each->is_inferred),
			  CELL_TEXT(each->remedy), CELL_CSTR(each->symptom_of));
	if (!trace_has(context->model->trace,
		       SWITCH_KINDS | INTERRUPT_KINDS | BLOCK_KINDS | KIND(EV_SAMPLE)) &&
	    !trace_has_calls(context->model->trace))
		table->spec.when_empty =
			"None: this trace has none of the events that findings are made from.";
}

static bool has_waited(void *totals, const struct task *task)
{
	ARRAY_EACH(row, task_causes_of(totals, task)->rows)
		if (row->cause == CAUSE_TASK)
			return true;
	return false;
}

static void add_contention(const struct context *context, struct table *table,
			   const struct group *victim, struct culprits *culprits)
{
	size_t most = context->result->keeps_lesser_rows ? SIZE_MAX : CULPRITS_SHOWN;

	culprits_rank(culprits);
	for (size_t i = 0; i < MIN(culprits->rows.count, most); i++) {
		const struct culprit *row = &culprits->rows.items[i];

		TABLE_ADD(table, CELL_INT(victim->tid), CELL_TEXT(victim->name),
			  cell_tid(row->task), CELL_TEXT(row->name), CELL_INT(row->ns),
			  CELL_INT(victim->task_id), CELL_INT(task_id_of(row->task)));
	}
	culprits->rows.count = 0;
}

static void fill_contention(struct context *context, struct table *table)
{
	struct cause_totals *totals = cause_totals_of(context->facts);
	const struct task_set *tasks = &context->model->tasks;
	CLEANUP(groups_deinit) struct groups groups = {0};
	CLEANUP(culprits_deinit) struct culprits culprits = {0};
	SCOPED_FREE struct sort_key *victims = xcalloc(tasks->all.count, sizeof(*victims));
	size_t count = 0;

	groups_init(&groups, tasks, context->filter, has_waited, totals);
	for (size_t i = 0; i < groups.of_task.count; i++)
		if (groups.of_task.items[i])
			victims[count++] =
				(struct sort_key){group_index(&groups, groups.of_task.items[i]), i};
	sort_keys(victims, count);
	for (const struct sort_key *victim = victims; victim < victims + count; victim++) {
		ARRAY_EACH(row, task_causes_of(totals, tasks->all.items[victim->index])->rows)
			if (row->cause == CAUSE_TASK && row->culprit)
				culprits_add(&culprits, context->naming, row->culprit->original,
					     row->ns);
		if (victim + 1 == victims + count || victim[1].key != victim->key)
			add_contention(context, table, &groups.rows.items[victim->key], &culprits);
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
	CLEANUP(findings_deinit) struct findings findings = {0};
	size_t left_out = findings_find(&findings, context->facts, result->keeps_lesser_rows);
	const struct sample_facts *samples = hot_symbols_of(context->facts)->found;

	sampling_warn_of_gaps(samples, result);
	// Without its symbols, a profile may hide a hot one.
	sampling_warn_of_symbols(samples, NULL, NULL, result);
	diagnosis_warn_of_arch(context, result);
	health_describe(context, result);
	add_findings(context, &findings, result);
	if (left_out)
		result_remark(result,
			      "Left out: %zu lesser finding%s of the same kinds. Narrow the "
			      "summary with --task, --cpu, --from or --to.",
			      left_out, plural((int64_t)left_out));
	trace_table_add(context, result)->spec.view = VIEW_ON_REQUEST;
	if (!context->for_people || options_has(context->options, "table"))
		summary->contention = result_add_table(result, &contention_table);
	health_tell_of_blind_spots(context, result);
	if (!findings.all.count)
		suggest_overview(context, result);
	return NULL;
}

// The page's pictures wait for the findings, but are drawn during this.
static struct error *summary_conclude(void *self, struct result *result UNUSED)
{
	const struct summary *summary = self;

	if (summary->contention)
		fill_contention(summary->context, summary->contention);
	return NULL;
}

static const struct option_spec summary_options[] = {
	DIAGNOSIS_OPTIONS,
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
			.description = "Gives the trace's health, and then its findings: who was "
				       "held back, by what "
				       "cause and culprit, and what to do about it. The subject's "
				       "come first, and a cause before its "
				       "symptoms. Each says whether it was measured or inferred, "
				       "and has a command that shows the evidence.\n"
				       "It looks for CPU quotas, locks, priority inversions, "
				       "memory pressure, disks, interrupt load, missed "
				       "deadlines, confined and starved tasks, busy stretches, "
				       "storms of switches and KVM exits, slow "
				       "syscalls, hot symbols and lost events. Sleeping on purpose "
				       "is no finding.",
			.options = summary_options,
			.examples = summary_examples,
			.order = 10,
		},
	.tables = (const struct table_spec *const[]){&findings_table, &trace_table,
						     &contention_table, NULL},
	.create = summary_create,
	.finish = summary_finish,
	.conclude = summary_conclude,
	.destroy = free,
	.page.precedes_pictures = true,
};
