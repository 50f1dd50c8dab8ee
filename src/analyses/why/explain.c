#include "analyses/why/explain.h"

#include "analyses/diagnosis.h"
#include "analyses/why/watch.h"
#include "causes/common/culprits.h"
#include "model/groups.h"

static const struct column stall_columns[] = {
	{"tid", COL_ID, ROLE_KEY, 1},
	{"name", COL_TEXT, ROLE_KEY, 1},
	{"state", COL_TEXT, ROLE_DETAIL, 1, .origin = TEXT_PUBLIC},
	{"cpu", COL_ID, ROLE_DETAIL, 1, "CPU"},
	{"start_ns", COL_TIME, ROLE_DETAIL, 1, "start"},
	{"duration_ns", COL_DURATION, ROLE_DETAIL, 1, "duration"},
	{"idle_cpu_ns", COL_DURATION, ROLE_DETAIL, 2, "another CPU idle"},
	{"prio", COL_ID, ROLE_DETAIL, 3, "priority"},
	{"open", COL_BOOL},
	TASK_ID_COLUMN,
};
const struct table_spec stall_table = {"stall", "Stall", TABLE_COLUMNS(stall_columns),
				       .view = VIEW_ON_REQUEST};

static const struct column explanation_columns[] = {
	{"text", COL_TEXT, ROLE_DETAIL, 1, .origin = TEXT_SENTENCE}};
const struct table_spec stall_explanation_table = {
	"explanation", NULL, TABLE_COLUMNS(explanation_columns), .view = VIEW_PROSE};

static const struct column cause_columns[] = {
	CAUSE_COLUMN("kind", ROLE_KEY),
	{"tid", COL_ID, ROLE_KEY, 1},
	{"name", COL_TEXT, ROLE_KEY, 1, .origin = TEXT_EITHER},
	{"cpu", COL_ID, ROLE_KEY, 1, "CPU"},
	{"prio", COL_ID, ROLE_DETAIL, 3, "priority"},
	{"duration_ns", COL_DURATION, ROLE_DETAIL, 1, "duration"},
	{"share", COL_SHARE, ROLE_DETAIL, 2, .bar = true},
	TASK_ID_COLUMN,
	{"detail", COL_TEXT, ROLE_KEY, 2, .origin = TEXT_EITHER},
	CERTAINTY_COLUMN,
};
const struct table_spec stall_causes_table = {"causes", "Where the time went",
					      TABLE_COLUMNS(cause_columns)};

static const struct column chain_columns[] = {
	{"depth", COL_ID, ROLE_KEY, 1},
	{"tid", COL_ID, ROLE_DETAIL, 1},
	{"name", COL_TEXT, ROLE_DETAIL, 1, .origin = TEXT_EITHER},
	{"state", COL_TEXT, ROLE_DETAIL, 1, .origin = TEXT_PUBLIC},
	{"detail", COL_TEXT, ROLE_DETAIL, 2, "in", .origin = TEXT_SENTENCE},
	{"start_ns", COL_TIME, ROLE_DETAIL, 3, "from"},
	{"duration_ns", COL_DURATION, ROLE_DETAIL, 1, "duration"},
	TASK_ID_COLUMN,
};
const struct table_spec stall_chain_table = {"chain", "Who woke whom",
					     TABLE_COLUMNS(chain_columns)};

static const struct column antagonist_columns[] = {
	{"tid", COL_ID, ROLE_KEY, 1},
	{"name", COL_TEXT, ROLE_KEY, 1},
	{"duration_ns", COL_DURATION, ROLE_TOTAL, 1, "duration"},
	{"share", COL_SHARE, ROLE_DETAIL, 2, .bar = true},
	TASK_ID_COLUMN,
};
const struct table_spec stall_antagonists_table = {
	"antagonists", "Who had the CPU, over all of this task's waits",
	TABLE_COLUMNS(antagonist_columns), .view = VIEW_ON_REQUEST};

static union cell name_cell(const struct watching *watching, const struct task *task)
{
	return CELL_TEXT(task_label(watching->context->facts, task));
}

static void add_stall(const struct watching *watching, const struct watch *watch,
		      struct result *result)
{
	const struct interval *stall = watch->stall;
	const struct trace *trace = watching->context->model->trace;
	bool knows_idle =
		stall->state == TASK_WAITING && trace->scope != SCOPE_TASKS && trace->names_cpus;

	TABLE_ADD(result_add_table(result, &stall_table), cell_tid(stall->task),
		  name_cell(watching, stall->task), CELL_CSTR(task_state_name(stall->state)),
		  CELL_INT(id_or_unknown(stall->cpu)), CELL_INT(stall->start_ns),
		  CELL_INT(interval_ns(stall)),
		  CELL_INT(known_if(knows_idle, idle_time_of_any(&watch->idle))),
		  CELL_INT(stall->prio), CELL_INT(stall->open), CELL_INT(stall->task->id));
}

// An interrupt's row has its name, and not that of the task that raised it.
static void add_causes(const struct watching *watching, const struct watch *watch,
		       struct result *result)
{
	struct table *table = result_add_table(result, &stall_causes_table);

	ARRAY_EACH(part, watch->parts) {
		const struct segment *like = &part->like;
		bool is_interrupt = like->cause == CAUSE_IRQ || like->cause == CAUSE_SOFTIRQ;
		const struct task *culprit = is_interrupt ? NULL : like->culprit;

		TABLE_ADD(table, CELL_CSTR(causes[like->cause]->name), cell_tid(culprit),
			  is_interrupt ? CELL_CSTR(like->detail) : name_cell(watching, culprit),
			  CELL_INT(id_or_unknown(like->cpu)),
			  CELL_INT(known_if(culprit && like->culprit_prio != NO_TAG,
					    like->culprit_prio)),
			  CELL_INT(part->ns), cell_share(part->ns, interval_ns(watch->stall)),
			  CELL_INT(task_id_of(culprit)),
			  CELL_CSTR(is_interrupt ? NULL : like->detail),
			  cell_certainty(like->is_inferred));
	}
	if (state_is_sleep(watch->stall->state) && table->row_count == 1)
		table->spec.view = VIEW_ON_REQUEST;
}

static struct str detail_of(const struct link *link, struct arena *arena)
{
	const struct pair_name *call = link->context.call ? link->context.call : link->call;
	const struct pair_name *lock = link->context.lock;

	if (call && lock)
		return arena_format(arena, "%s, %s", call->text.data, lock->text.data);
	return call ? call->text : lock ? lock->text : str_from(link->context.function);
}

static void add_chain(const struct watching *watching, const struct watch *watch,
		      struct result *result)
{
	struct table *table = result_add_table(result, &stall_chain_table);

	ARRAY_EACH(link, watch->links) {
		const struct interval *interval = &link->interval;
		const struct pair_name *interrupt = link->context.interrupt;
		union cell depth = CELL_INT(link - watch->links.items);

		if (link->kind == LINK_INTERRUPT)
			TABLE_ADD(table, depth, cell_tid(NULL),
				  CELL_TEXT(interrupt ? interrupt->text : STR_UNKNOWN),
				  CELL_CSTR(interval->waker.interrupt == EVENT_SOFTIRQ ? "softirq"
										       : "irq"),
				  CELL_TEXT(STR_UNKNOWN), CELL_INT(interval->end_ns),
				  CELL_INT(UNKNOWN), CELL_INT(UNKNOWN));
		else
			TABLE_ADD(table, depth, cell_tid(interval->task),
				  name_cell(watching, interval->task),
				  CELL_CSTR(task_state_name(interval->state)),
				  CELL_TEXT(detail_of(link, &result->arena)),
				  CELL_INT(link->first_ns), CELL_INT(link->state_ns),
				  CELL_INT(interval->task->id));
	}
	if (table->row_count == 1)
		table->spec.view = VIEW_ON_REQUEST;
}

static void tell_of_antagonists(const struct watching *watching, const struct culprits *culprits,
				struct result *result)
{
	enum { MOST_NAMED = 3 };
	struct prose prose = {watching->context->facts};
	size_t count = 0;

	while (count < MIN(culprits->rows.count, MOST_NAMED) &&
	       culprits->rows.items[count].ns >= watching->waited_ns / 20)
		count++;
	for (size_t i = 0; i < count; i++) {
		const struct culprit *culprit = &culprits->rows.items[i];

		SAY(&prose, "%s%s %sfor %s (%s)", list_separator(i, count),
		    culprit->task ? phrase_name(&prose, culprit->task).text
				  : phrase_format("%.*s", STR_ARGS(culprit->name)).text,
		    i ? "" : "held the CPU ", format_duration(culprit->ns).text,
		    format_share((double)culprit->ns / (double)watching->waited_ns).text);
	}
	if (count)
		result_remark(result, "Over all of %s's waits, %s.",
			      phrase_name(&prose, watching->watches.items->stall->task).text,
			      buffer_view(&prose.text).data);
	buffer_deinit(&prose.text);
}

static void add_antagonists(const struct watching *watching, struct result *result)
{
	struct table *table = result_add_table(result, &stall_antagonists_table);
	const struct task_set *tasks = &watching->pass.facts.model->tasks;
	CLEANUP(culprits_deinit) struct culprits culprits = {0};

	for (size_t i = 0; i < watching->behind_ns.count; i++)
		if (watching->behind_ns.items[i])
			culprits_add(&culprits, watching->context->naming,
				     tasks->all.items[i]->original, watching->behind_ns.items[i]);
	culprits_rank(&culprits);
	ARRAY_EACH(culprit, culprits.rows)
		TABLE_ADD(table, cell_tid(culprit->task), CELL_TEXT(culprit->name),
			  CELL_INT(culprit->ns), cell_share(culprit->ns, watching->waited_ns),
			  CELL_INT(task_id_of(culprit->task)));
	if (watching->watches.items->stall->state == TASK_WAITING)
		tell_of_antagonists(watching, &culprits, result);
}

// The longest delay inside a stretch of work, or else who shares the CPU.
static void suggest_next(const struct watching *watching, const struct watch *watch,
			 struct result *result)
{
	const struct interval *stall = watch->stall;

	ARRAY_EACH(part, watch->parts) {
		const struct segment *like = &part->like;

		if (stall->state == TASK_RUNNING && like->cause != CAUSE_RUNNING &&
		    segment_ns(like) >= interval_ns(stall) / 10 && like->cause != CAUSE_IRQ &&
		    like->cause != CAUSE_SOFTIRQ) {
			context_suggest(watching->context, result, "why",
					phrase_why_arguments(stall->task,
							     like->start_ns + segment_ns(like) / 2)
						.text,
					"Its longest delay");
			return;
		}
	}
	if (watch->parts.count && watch->parts.items->like.cause == CAUSE_TASK)
		context_suggest(watching->context, result, "tasks",
				phrase_format("--cpu %d", watch->parts.items->like.cpu).text,
				"Who else uses that CPU");
	else
		context_suggest(watching->context, result, "breakdown",
				phrase_format("--task %d", stall->task->tid).text,
				"How it spent the whole trace");
}

struct error *stalls_explain(struct context *context, const struct explain_request *request,
			     struct result *results)
{
	if (!request->count)
		return NULL;

	CLEANUP(watching_deinit) struct watching watching = {0};

	watching_init(&watching, context, request->stalls, request->count);
	watching.draws = request->timelines;
	watching.antagonists_until_ns =
		request->antagonists ? request->antagonists_until_ns : UNKNOWN;
	TRY(watching_run(&watching));
	for (size_t i = 0; i < request->count; i++) {
		const struct watch *watch = &watching.watches.items[i];

		add_stall(&watching, watch, &results[i]);
		story_tell(&watching, watch,
			   result_add_table(&results[i], &stall_explanation_table));
		if (request->timelines)
			timeline_add(&watching, watch, &results[i]);
		add_causes(&watching, watch, &results[i]);
		add_chain(&watching, watch, &results[i]);
		suggest_next(&watching, watch, &results[i]);
	}
	if (request->antagonists)
		add_antagonists(&watching, results);
	return NULL;
}
