// The text of `breakdown`: each owner, its causes, and the largest parts of each cause.
#include <inttypes.h>

#include "analyses/breakdown/rows.h"

enum { MOST_PARTS = 3, CANDIDATES = 16, LEAST_PER_MILLE = 1 };

static const struct column columns[] = {
	{"cause", COL_TEXT, ROLE_KEY, 1, "", .origin = TEXT_SENTENCE},
	{"duration_ns", COL_DURATION, ROLE_TOTAL, 1, "time"},
	{"share", COL_SHARE, ROLE_DETAIL, 1, .bar = true},
	{"count", COL_COUNT, ROLE_TOTAL, 3, "times"},
	{"max_ns", COL_DURATION, ROLE_DETAIL, 2, "longest"},
	{"certainty", COL_TEXT, ROLE_DETAIL, 4, "", .origin = TEXT_PUBLIC},
	{"depth", COL_ID},
};
static const struct table_spec tree_table = {"tree", "Where the time went, delays first",
					     TABLE_COLUMNS(columns), .view = VIEW_TREE,
					     .when_empty = "No task passes the filters."};

struct tree {
	struct table *table;
	const struct owner *owner;
	struct buffer label;
};

static void add_line(struct tree *tree, int depth, const struct cause_row *sum)
{
	TABLE_ADD(tree->table, CELL_TEXT(buffer_view(&tree->label)), CELL_INT(sum->ns),
		  cell_share(sum->ns, tree->owner->ns), CELL_INT(sum->count), CELL_INT(sum->max_ns),
		  CELL_CSTR(sum->is_inferred && causes[sum->cause]->is_delay ? "inferred" : ""),
		  CELL_INT(depth));
	tree->label.length = 0;
}

static bool is_worth_a_line(const struct tree *tree, int64_t ns)
{
	return ns >= tree->owner->ns / 1000 * LEAST_PER_MILLE;
}

static bool has_label(const struct breakdown_row *row)
{
	return row->culprit_name.data || row->sum.culprit || row->sum.detail;
}

static void write_part(struct tree *tree, const struct breakdown_row *row)
{
	buffer_str(&tree->label, row->culprit_name);
	if (row->sum.culprit)
		buffer_format(&tree->label, " (%d)", row->sum.culprit->tid);
	if (row->sum.detail)
		buffer_format(&tree->label, "%s%s",
			      row->culprit_name.data || row->sum.culprit ? ", " : "",
			      row->sum.detail);
}

static bool has_same_label(const struct breakdown_row *a, const struct breakdown_row *b)
{
	return a->sum.culprit == b->sum.culprit && str_equal(a->culprit_name, b->culprit_name) &&
	       str_equal(str_from(a->sum.detail), str_from(b->sum.detail));
}

static int compare_parts(const void *left, const void *right)
{
	const struct breakdown_row *a = left, *b = right;

	return a->sum.ns != b->sum.ns ? COMPARE(b->sum.ns, a->sum.ns)
				      : COMPARE(a->sum.max_at_ns, b->sum.max_at_ns);
}

// The tree does not show states, so the rows that differ in nothing else are one part.
static size_t largest_parts(const struct breakdown_row *rows, size_t count,
			    struct breakdown_row parts[CANDIDATES])
{
	size_t found = 0;

	for (size_t i = 0; i < count; i++) {
		size_t same = 0;

		while (same < found && !has_same_label(&parts[same], &rows[i]))
			same++;
		if (same < found)
			cause_row_merge(&parts[same].sum, &rows[i].sum);
		else if (found < CANDIDATES)
			parts[found++] = rows[i];
	}
	sort_items(parts, found, sizeof(*parts), compare_parts);
	return found;
}

// A cause that is nearly all one part takes one line.
static void add_cause(struct tree *tree, const struct breakdown_row *all, size_t all_count,
		      bool is_last)
{
	struct breakdown_row rows[CANDIDATES];
	struct cause_row sum = all[0].sum;
	size_t count = largest_parts(all, all_count, rows), parts = 0;

	for (size_t i = 1; i < all_count; i++)
		cause_row_merge(&sum, &all[i].sum);
	while (parts < MIN(count, MOST_PARTS) && rows[parts].sum.ns >= sum.ns / 20 &&
	       is_worth_a_line(tree, rows[parts].sum.ns))
		parts++;

	bool is_one = rows[0].sum.ns >= sum.ns - sum.ns / 100;

	buffer_format(&tree->label, "%s %s", is_last ? "└" : "├", causes[sum.cause]->name);
	if (is_one && has_label(rows)) {
		buffer_text(&tree->label, ": ");
		write_part(tree, rows);
	}
	add_line(tree, 1, &sum);
	for (size_t i = 0; !is_one && i < parts; i++) {
		if (!has_label(&rows[i]))
			continue;
		buffer_text(&tree->label, is_last ? "    " : "│   ");
		write_part(tree, &rows[i]);
		add_line(tree, 2, &rows[i].sum);
	}
}

static void add_owner(struct tree *tree, const struct breakdown *breakdown)
{
	const struct owner *owner = tree->owner;
	const struct breakdown_row *rows = breakdown->rows.items;
	int64_t id = breakdown->by == BY_PROCESS ? owner->group.pid : owner->group.tid;
	size_t shown = breakdown->rows.count;

	buffer_str(&tree->label, owner->group.name.length ? owner->group.name : STR("unknown"));
	if (id != UNKNOWN)
		buffer_format(&tree->label, " (%" PRId64 ")", id);
	TABLE_ADD(tree->table, CELL_TEXT(buffer_view(&tree->label)), CELL_INT(owner->ns),
		  CELL_REAL(NAN), CELL_INT(UNKNOWN), CELL_INT(UNKNOWN), CELL_CSTR(""), CELL_INT(0));
	tree->label.length = 0;
	while (shown && !is_worth_a_line(tree, rows[shown - 1].cause_ns))
		shown--;
	for (size_t first = 0, next; first < shown; first = next) {
		for (next = first; next < shown && rows[next].sum.cause == rows[first].sum.cause;)
			next++;
		if (is_worth_a_line(tree, rows[first].cause_ns))
			add_cause(tree, &rows[first], next - first, next == shown);
	}
}

void breakdown_add_tree(struct breakdown *breakdown, struct result *result)
{
	struct tree tree = {.table = result_add_table(result, &tree_table)};

	ARRAY_EACH(owner, breakdown->owners) {
		tree.owner = owner;
		breakdown_select(breakdown, owner);
		add_owner(&tree, breakdown);
	}
	buffer_deinit(&tree.label);
}
