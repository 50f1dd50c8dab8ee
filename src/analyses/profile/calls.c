// The callers or callees of one function, as a tree in depth-first order, heaviest branch first.
#include "analyses/profile/report.h"
#include "base/units.h"

enum { TEXT_FRAMES = 20 };

static const struct column call_columns[] = {
	{"event", COL_TEXT, ROLE_KEY, 1, .origin = TEXT_EITHER},
	{"id", COL_ID, ROLE_KEY},
	{"parent", COL_ID},
	{"depth", COL_COUNT},
	{"samples", COL_COUNT, ROLE_TOTAL, 3},
	{"period", COL_COUNT, ROLE_TOTAL},
	{"time_ns", COL_DURATION, ROLE_TOTAL, 4, "time"},
	{"share", COL_SHARE, ROLE_DETAIL, 2, "of all"},
	{"root_share", COL_SHARE, ROLE_DETAIL, 1, "share", .bar = true},
	{"self_samples", COL_COUNT, ROLE_TOTAL, 3, "self"},
	{"symbol", COL_TEXT, ROLE_DETAIL, 1},
};
const struct table_spec calls_table = {"calls", "Calls", TABLE_COLUMNS(call_columns),
				       .needs = "--callers or --callees"};

// One frame of the tree.
struct call {
	const struct sampled_event *event;
	uint32_t label, depth;
	uint32_t parent; // an index among the calls, or NO_NODE
	struct sample_sum total, self;

	bool is_shown;
	uint32_t first_child, next_sibling; // of those shown; or NO_NODE
};

typedef ARRAY(struct call) call_list;

// Spells the runs of frames out. The calls of a node end at `ends[node]`.
static void list_calls(const struct profile_report *report, call_list *calls)
{
	const struct stack_tree *tree = &report->stacks.tree;
	SCOPED_FREE struct sample_sum *totals = stack_tree_totals(tree);
	SCOPED_FREE uint32_t *ends = xcalloc(tree->nodes.count, sizeof(*ends));
	frame_list path = {0};

	ARRAY_EACH(stack, tree->stacks) {
		struct call call = {.event = report->facts->events.items[stack->root_frame],
				    .first_child = NO_NODE,
				    .next_sibling = NO_NODE};
		uint32_t id = stack->leaf;

		for (; id != NO_NODE && !ends[id]; id = tree->nodes.items[id].parent)
			ARRAY_PUSH(path, id);
		for (call.parent = id == NO_NODE ? NO_NODE : ends[id] - 1; path.count;) {
			const struct stack_node *node =
				&tree->nodes.items[id = path.items[--path.count]];

			call.total = totals[id];
			// The very first frame is the event.
			for (uint32_t i = node->parent == NO_NODE; i < node->length; i++) {
				call.label = stack_node_frame(tree, node, i);
				call.depth = call.parent == NO_NODE
						     ? 0
						     : calls->items[call.parent].depth + 1;
				ARRAY_PUSH(*calls, call);
				call.parent = (uint32_t)calls->count - 1;
			}
			ends[id] = call.parent + 1;
		}
		ARRAY_AT(*calls, call.parent).self = stack->sum;
	}
	free(path.items);
}

// A caller is at least as heavy as its callee, and so comes before it.
static int compare_calls(const void *left, const void *right)
{
	const struct call *a = *(struct call *const *)left, *b = *(struct call *const *)right;
	int64_t a_weight = sampled_weight(a->event, a->total);
	int64_t b_weight = sampled_weight(b->event, b->total);

	if (a->event != b->event)
		return sampled_event_compare(a->event, b->event);
	if (a_weight != b_weight)
		return COMPARE(b_weight, a_weight);
	return a->depth != b->depth ? COMPARE(a->depth, b->depth) : COMPARE(a, b);
}

// Links the heaviest calls of each event into a tree. Returns the first root; the others are its
// siblings.
static uint32_t link_heaviest(call_list *calls, size_t most, size_t *left_out)
{
	SCOPED_FREE struct call **order = xcalloc(calls->count, sizeof(struct call *));
	uint32_t first_root = NO_NODE;
	size_t shown = 0;

	for (size_t i = 0; i < calls->count; i++)
		order[i] = &calls->items[i];
	sort_items(order, calls->count, sizeof(struct call *), compare_calls);
	for (size_t i = 0; i < calls->count; i++) {
		shown = i && order[i]->event == order[i - 1]->event ? shown + 1 : 1;
		order[i]->is_shown = shown <= most;
		*left_out += !order[i]->is_shown;
	}
	for (size_t i = calls->count; i--;) {
		struct call *call = order[i];
		uint32_t *first = call->parent == NO_NODE ? &first_root
							  : &calls->items[call->parent].first_child;

		if (!call->is_shown)
			continue;
		call->next_sibling = *first;
		*first = (uint32_t)(call - calls->items);
	}
	return first_root;
}

// An only child goes straight under its parent, so that a long chain does not run off the page.
static void draw_branches(const call_list *calls, const struct call *call, struct buffer *out)
{
	ARRAY(const char *) pieces = {0};

	for (const struct call *at = call; at->parent != NO_NODE; at = &calls->items[at->parent]) {
		const struct call *parent = &calls->items[at->parent];
		bool is_last = at->next_sibling == NO_NODE;
		bool is_only = is_last && &calls->items[parent->first_child] == at;

		if (is_only && parent->parent != NO_NODE)
			continue;
		if (at == call)
			ARRAY_PUSH(pieces, is_last ? "└ " : "├ ");
		else
			ARRAY_PUSH(pieces, is_last ? "  " : "│ ");
	}
	while (pieces.count)
		buffer_text(out, pieces.items[--pieces.count]);
	free(pieces.items);
}

static void add_rows(const struct profile_report *report, struct table *table,
		     const call_list *calls, uint32_t first)
{
	SCOPED_FREE int64_t *rows = xcalloc(calls->count, sizeof(*rows));
	SCOPED_FREE struct sample_sum *wholes =
		xcalloc(report->facts->events.count, sizeof(*wholes));
	SCOPED_BUFFER struct buffer label = {0};

	for (uint32_t id = first; id != NO_NODE; id = calls->items[id].next_sibling)
		sample_sum_add(&wholes[calls->items[id].event->index], calls->items[id].total);
	for (uint32_t id = first; id != NO_NODE;) {
		const struct call *call = &calls->items[id];
		const struct sampled_event *event = call->event;

		label.length = 0;
		if (report->context->for_people)
			draw_branches(calls, call, &label);
		buffer_str(&label, intern_text(&report->stacks.labels, call->label));
		rows[id] = (int64_t)table->row_count;
		TABLE_ADD(table, CELL_TEXT(event->name), CELL_INT(rows[id]),
			  CELL_INT(call->parent == NO_NODE ? UNKNOWN : rows[call->parent]),
			  CELL_INT(call->depth), CELL_INT(call->total.samples),
			  period_cell(event, call->total),
			  CELL_INT(sampled_time_ns(event, call->total)),
			  share_cell(event, call->total, event->all),
			  share_cell(event, call->total, wholes[event->index]),
			  CELL_INT(known_if(!report->choices->fold.wants_callers,
					    call->self.samples)),
			  CELL_TEXT(buffer_view(&label)));
		id = call->first_child;
		while (id == NO_NODE && (id = call->next_sibling) == NO_NODE &&
		       call->parent != NO_NODE)
			call = &calls->items[call->parent];
	}
}

static struct error *no_such_function(const struct profile_report *report)
{
	enum { MOST_OFFERED = 5 };
	struct str focus = report->choices->fold.focus;
	CLEANUP(intern_deinit) struct intern offered = {0};
	SCOPED_BUFFER struct buffer names = {0};
	struct error *err =
		error_create(ERR_NO_ANSWER, "no chosen stack has the function '%s'", focus.data);

	ARRAY_EACH(row, report->facts->rows)
		if (offered.texts.count < MOST_OFFERED && row->place->symbol.data &&
		    str_contains(row->place->symbol, focus.data))
			intern_id(&offered, row->place->symbol);
	ARRAY_EACH(name, offered.texts)
		buffer_format(&names, "%s%.*s", names.length ? ", " : "", STR_ARGS(*name));
	if (names.length)
		return error_remedy(err, "Give its whole name: %s", buffer_view(&names).data);
	return error_remedy(err, "Give its name as `profile` shows it%s.",
			    report->choices->inlines ? "" : ", and add --inline if it is inlined");
}

struct error *report_add_calls(const struct profile_report *report)
{
	const struct fold_request *fold = &report->choices->fold;
	int64_t most = report->context->for_people ? TEXT_FRAMES : INT64_MAX;
	call_list calls = {0};
	size_t left_out = 0;

	if (!report->stacks.tree.stacks.count)
		return no_such_function(report);
	TRY(options_int(report->context->options, "top", 1, &most));

	struct table *table = result_add_table(report->result, &calls_table);

	list_calls(report, &calls);
	add_rows(report, table, &calls, link_heaviest(&calls, (size_t)most, &left_out));
	free(calls.items);
	table->spec.title =
		arena_format(&table->arena, "%s of %s", fold->wants_callers ? "Callers" : "Callees",
			     fold->focus.data)
			.data;
	if (report->facts->events.count == 1)
		column_named(table, "event")->rank = 0;
	if (left_out)
		result_remark(report->result, "Left out: %s lighter frame%s; --top N shows N.",
			      format_count((int64_t)left_out).text, plural((int64_t)left_out));
	return NULL;
}
