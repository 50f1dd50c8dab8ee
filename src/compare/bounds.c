#include "compare/bounds.h"

#include "base/units.h"

// Damage without holes, such as samples that were lost, may have hidden anything.
static bool is_unbounded(const struct result *result)
{
	const struct health *health = &result->health;

	return result->lacks & EVIDENCE_END ||
	       (health->verdict == HEALTH_DAMAGED && !health->cpus.holes && !health->tasks.holes);
}

int64_t unknown_in_trace(const struct result *result)
{
	const struct health *health = &result->health;

	if (health->verdict == HEALTH_WHOLE)
		return 0;
	return result->tasks.is_wanted ? result->tasks.unknown_ns
				       : MAX(health->cpus.total_ns, health->tasks.total_ns);
}

static struct doubt doubt_of_damage(const struct result *result)
{
	return (struct doubt){.lacks = result->lacks & EVIDENCE_END, .has_holes = true};
}

static int64_t longest_hole_ns(const struct result *result, int64_t unknown_ns)
{
	return MIN(unknown_ns,
		   MAX(result->health.cpus.longest_ns, result->health.tasks.longest_ns));
}

// A word with a least time of its own takes that much at once, or in all and then also a hundredth
// of the window.
bool holes_can_hide_word(const struct result *result, struct word word, int64_t unknown_ns)
{
	if (word.ruled_out_by & ~result->lacks)
		return false;
	return longest_hole_ns(result, unknown_ns) >= word.least_row_ns ||
	       unknown_ns >= MAX(word.least_row_ns, result->window_ns / 100);
}

struct doubt doubt_of_rows(const struct result *result, const struct table *table,
			   int64_t unknown_ns)
{
	if (table->spec.describes_file)
		return (struct doubt){0};
	if (is_unbounded(result))
		return doubt_of_damage(result);
	return (struct doubt){.has_holes = unknown_ns > table->spec.least_row_ns,
			      .unknown_ns = unknown_ns};
}

static int compare_id_with_task(const void *id, const void *task)
{
	return COMPARE(*(const int64_t *)id, ((const struct listed_task *)task)->id);
}

// A row that is of no one task may own all that the trace leaves unknown.
static int64_t unknown_in_row(const struct result *result, const struct table *table, size_t row)
{
	if (result->health.verdict == HEALTH_WHOLE)
		return 0;

	int column = table_find_meaning(table, MEANS_UNKNOWN_TIME);
	int64_t id = table_row_task_id(table, row);
	const struct listed_task *task = NULL;

	if (column >= 0 && table_row(table, row)[column].number != UNKNOWN)
		return table_row(table, row)[column].number;
	if (result->tasks.all.count)
		task = bsearch(&id, result->tasks.all.items, result->tasks.all.count, sizeof(*task),
			       compare_id_with_task);
	return task ? task->unknown_ns : unknown_in_trace(result);
}

// How much more of a column's quantity fits into the holes.
static amount room_in_holes(const struct result *result, const struct column *column,
			    int64_t unknown_ns)
{
	if (column->type == COL_DURATION)
		return column_is_total(column) ? unknown_ns : longest_hole_ns(result, unknown_ns);
	if (column->type == COL_SHARE && result->window_ns > 0)
		return (amount)unknown_ns / result->window_ns;
	return INFINITY;
}

static bool is_measured(const struct column *column)
{
	return column->type != COL_ID && column->type != COL_TIME && column->type != COL_BOOL &&
	       column->role != ROLE_KEY && column->meaning != MEANS_UNKNOWN_TIME;
}

struct bounds bounds_of_cell(const struct result *result, const struct table *table, size_t row,
			     size_t index)
{
	const struct column *column = &table->spec.columns[index];
	struct bounds bounds = bounds_exact(amount_of_cell(column, table_row(table, row)[index]));

	if (table->spec.describes_file || !is_measured(column) || isnan(bounds.value))
		return bounds;

	int64_t unknown_ns = unknown_in_row(result, table, row);

	if (is_unbounded(result)) {
		bounds.high = INFINITY;
		bounds.doubt = doubt_of_damage(result);
	} else if (unknown_ns) {
		bounds.high += room_in_holes(result, column, unknown_ns);
		bounds.doubt = (struct doubt){.has_holes = true, .unknown_ns = unknown_ns};
	}
	if (column->low_without & result->lacks)
		bounds.high = INFINITY;
	if (column->high_without & result->lacks)
		bounds.low = 0;
	bounds.doubt.lacks |= (column->low_without | column->high_without) & result->lacks;
	return bounds;
}

void bounds_add(struct bounds *sum, struct bounds more)
{
	sum->value += more.value;
	sum->low += more.low;
	sum->high += more.high;
	sum->doubt.lacks |= more.doubt.lacks;
	sum->doubt.has_holes |= more.doubt.has_holes;
	accumulate(&sum->doubt.unknown_ns, more.doubt.unknown_ns);
	if (!sum->doubt.word)
		sum->doubt.word = more.doubt.word;
}

enum answer bounds_compare(struct bounds bounds, unsigned passing, amount limit)
{
	unsigned possible = (bounds.low < limit ? LESS : 0) | (bounds.high > limit ? GREATER : 0) |
			    (bounds.low <= limit && limit <= bounds.high ? EQUAL : 0);

	if (!(possible & passing))
		return NO;
	return possible & ~passing ? MAYBE : YES;
}

struct str doubt_describe(struct doubt doubt, struct arena *arena)
{
	SCOPED_BUFFER struct buffer text = {0};

	if (doubt.word)
		buffer_format(&text, "%s was not examined: ", doubt.word);
	else
		buffer_text(&text, doubt.lacks ? "the value is only a bound: " : "");
	if (doubt.lacks)
		evidence_describe_lack(doubt.lacks, &text);
	else if (doubt.unknown_ns)
		buffer_format(&text, "holes in the trace leave %s unknown, which could overturn it",
			      format_duration(doubt.unknown_ns).text);
	else
		buffer_text(&text, "the trace is damaged, and what is missing could overturn it");
	if (doubt.is_of_all_tasks)
		buffer_text(&text, "; to judge only some tasks, name them in the rule, or give "
				   "--task or --tree");
	return arena_copy(arena, buffer_view(&text));
}
