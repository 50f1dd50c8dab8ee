#include "analyses/why/explain.h"

#include "analyses/why/culprits.h"
#include "analyses/why/watch.h"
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
};
const struct table_spec stall_table = {"stall", "Stall", TABLE_COLUMNS(stall_columns),
				       .view = VIEW_ON_REQUEST};

static const struct column explanation_columns[] = {
	{"text", COL_TEXT, ROLE_DETAIL, 1, .origin = TEXT_SENTENCE}};
const struct table_spec stall_explanation_table = {
	"explanation", NULL, TABLE_COLUMNS(explanation_columns), .view = VIEW_PROSE};

static const struct column cause_columns[] = {
	{"kind", COL_TEXT, ROLE_KEY, 1, .origin = TEXT_PUBLIC},
	{"tid", COL_ID, ROLE_KEY, 1},
	{"name", COL_TEXT, ROLE_KEY, 1, .origin = TEXT_EITHER},
	{"cpu", COL_ID, ROLE_KEY, 1, "CPU"},
	{"prio", COL_ID, ROLE_DETAIL, 3, "priority"},
	{"duration_ns", COL_DURATION, ROLE_DETAIL, 1, "duration"},
	{"share", COL_SHARE, ROLE_DETAIL, 2, .bar = true},
};
const struct table_spec stall_causes_table = {"causes", "Who had the CPU",
					      TABLE_COLUMNS(cause_columns)};

static const struct column chain_columns[] = {
	{"depth", COL_ID, ROLE_KEY, 1},
	{"tid", COL_ID, ROLE_DETAIL, 1},
	{"name", COL_TEXT, ROLE_DETAIL, 1, .origin = TEXT_EITHER},
	{"state", COL_TEXT, ROLE_DETAIL, 1, .origin = TEXT_PUBLIC},
	{"detail", COL_TEXT, ROLE_DETAIL, 2, "in", .origin = TEXT_SENTENCE},
	{"start_ns", COL_TIME, ROLE_DETAIL, 3, "from"},
	{"duration_ns", COL_DURATION, ROLE_DETAIL, 1, "duration"},
};
const struct table_spec stall_chain_table = {"chain", "Who woke whom",
					     TABLE_COLUMNS(chain_columns)};

static const struct column antagonist_columns[] = {
	{"tid", COL_ID, ROLE_KEY, 1},
	{"name", COL_TEXT, ROLE_KEY, 1},
	{"duration_ns", COL_DURATION, ROLE_TOTAL, 1, "duration"},
	{"share", COL_SHARE, ROLE_DETAIL, 2, .bar = true},
};
const struct table_spec stall_antagonists_table = {
	"antagonists", "Who had the CPU, over all of this task's waits",
	TABLE_COLUMNS(antagonist_columns), .view = VIEW_ON_REQUEST};

static union cell tid_cell(const struct task *task)
{
	return CELL_INT(task ? task->tid : UNKNOWN);
}

static union cell name_cell(const struct second_pass *pass, const struct task *task,
			    const struct pair_name *interrupt)
{
	if (task)
		return CELL_TEXT(
			naming_label(pass->context->naming, second_pass_original(pass, task)));
	return CELL_TEXT(interrupt ? interrupt->text : STR_UNKNOWN);
}

static void add_stall(const struct second_pass *pass, const struct watch *watch,
		      struct result *result)
{
	const struct interval *stall = watch->stall;
	const struct trace *trace = pass->context->model->trace;
	bool knows_idle =
		stall->state == TASK_WAITING && trace->scope != SCOPE_TASKS && trace->names_cpus;

	TABLE_ADD(result_add_table(result, &stall_table), tid_cell(stall->task),
		  name_cell(pass, stall->task, NULL), CELL_CSTR(task_state_name(stall->state)),
		  CELL_INT(id_or_unknown(stall->cpu)), CELL_INT(stall->start_ns),
		  CELL_INT(interval_ns(stall)),
		  CELL_INT(known_if(knows_idle, causes_idle_ns(&watch->causes))),
		  CELL_INT(watch->prio), CELL_INT(stall->open));
}

static void add_causes(const struct second_pass *pass, const struct watch *watch,
		       struct result *result)
{
	static const char *const kinds[] = {"task", "irq", "softirq", "wakeup", "unknown"};
	struct table *table = result_add_table(result, &stall_causes_table);

	ARRAY_EACH(cause, watch->causes.rows)
		TABLE_ADD(table, CELL_CSTR(kinds[cause->kind]), tid_cell(cause->task),
			  name_cell(pass, cause->task, cause->interrupt),
			  CELL_INT(id_or_unknown(cause->cpu)), CELL_INT(cause->prio),
			  CELL_INT(cause->ns), cell_share(cause->ns, interval_ns(watch->stall)));
}

static struct str detail_of(const struct link *link, struct arena *arena)
{
	const struct pair_name *call = link->episode.call ? link->episode.call : link->call;
	const struct pair_name *lock = link->episode.lock;

	if (call && lock)
		return arena_format(arena, "%s, %s", call->text.data, lock->text.data);
	return call ? call->text : lock ? lock->text : STR_UNKNOWN;
}

static void add_chain(const struct second_pass *pass, const struct watch *watch,
		      struct result *result)
{
	struct table *table = result_add_table(result, &stall_chain_table);

	ARRAY_EACH(link, watch->links) {
		const struct episode *episode = &link->episode;
		union cell depth = CELL_INT(link - watch->links.items);

		if (link->kind == LINK_INTERRUPT)
			TABLE_ADD(table, depth, tid_cell(NULL),
				  name_cell(pass, NULL, episode->interrupt),
				  CELL_CSTR(episode->waker.interrupt == EVENT_SOFTIRQ ? "softirq"
										      : "irq"),
				  CELL_TEXT(STR_UNKNOWN), CELL_INT(episode->end_ns),
				  CELL_INT(UNKNOWN));
		else
			TABLE_ADD(table, depth, tid_cell(episode->task),
				  name_cell(pass, episode->task, NULL),
				  CELL_CSTR(task_state_name(episode->state)),
				  CELL_TEXT(detail_of(link, &result->arena)),
				  CELL_INT(link->first_ns), CELL_INT(link->state_ns));
	}
	if (table->row_count == 1)
		table->spec.view = VIEW_ON_REQUEST;
}

static void add_antagonists(struct second_pass *pass, const struct watch *watch,
			    struct result *result)
{
	struct table *table = result_add_table(result, &stall_antagonists_table);
	CLEANUP(culprits_deinit) struct culprits culprits = {0};

	ARRAY_EACH(task, pass->model->tasks.all) {
		const struct waiter *waiter = task_is_same(*task, watch->stall->task)
						      ? contention_of(pass->contention, *task)
						      : NULL;

		if (!waiter)
			continue;
		ARRAY_EACH(charge, waiter->charges)
			culprits_add(&culprits, pass->context->naming, 0,
				     second_pass_original(
					     pass, pass->model->tasks.all.items[charge->culprit]),
				     charge->ns);
		culprits_rank(&culprits);
		ARRAY_EACH(culprit, culprits.rows)
			TABLE_ADD(table, CELL_INT(culprit->tid), CELL_TEXT(culprit->name),
				  CELL_INT(culprit->ns), cell_share(culprit->ns, waiter->wait_ns));
	}
}

struct error *stalls_explain(struct context *context, const struct explain_request *request,
			     struct result *results)
{
	if (!request->count)
		return NULL;

	CLEANUP(second_pass_deinit) struct second_pass pass = {0};

	second_pass_init(&pass, context, request->stalls, request->count, request->timelines);
	if (request->antagonists_until_ns) {
		pass.contention =
			contention_create(pass.model, context->filter, request->stalls->task);
		pass.read_until_ns = MAX(pass.read_until_ns, request->antagonists_until_ns);
	}
	TRY(second_pass_run(&pass));
	for (size_t i = 0; i < request->count; i++) {
		const struct watch *watch = &pass.watches.items[i];

		add_stall(&pass, watch, &results[i]);
		story_tell(&pass, watch, result_add_table(&results[i], &stall_explanation_table));
		if (request->timelines)
			timeline_add(&pass, watch, &results[i]);
		add_causes(&pass, watch, &results[i]);
		add_chain(&pass, watch, &results[i]);
	}
	if (pass.contention)
		add_antagonists(&pass, pass.watches.items, results);
	return NULL;
}
