// Tables are all that analyses produce. A table describes itself well enough for every renderer,
// and for `diff` and `check`, to work on it without knowing the analysis.
#pragma once

#include <math.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/number.h"
#include "table/chart.h"
#include "table/evidence.h"

enum column_type {
	COL_ID, // an integer that is a label: a tid, a CPU
	COL_COUNT,
	COL_DURATION, // nanoseconds
	COL_TIME, // nanoseconds on the trace's clock
	COL_BOOL,
	COL_SHARE, // a real, 0 to 1
	COL_REAL,
	COL_TEXT,
	COL_JSON, // text that is itself JSON, and is nested as such in JSON output
	COL_VALUE, // a number whose type differs from row to row: see `cell_typed`
};

enum column_role {
	ROLE_DETAIL, // neither adds up nor identifies: a maximum, a percentile, a time, a share
	ROLE_KEY, // with the other keys, identifies the row
	ROLE_TOTAL, // grows with the trace's length
	ROLE_COST, // a total whose rise is a regression
};

// Where a column's text comes from, which decides what `report --redact` does with it.
enum text_origin {
	TEXT_PRIVATE, // from an input: each value becomes an alias
	TEXT_PUBLIC, // always coresift's or the kernel's own, such as a state or a kind: kept
	TEXT_EITHER, // the kernel's or a program's: kept only if all its words are known to be
		     // public
	TEXT_SENTENCE, // our words around names: those and all unknown words become aliases
	TEXT_STACK, // private frames, joined by ';'
	TEXT_VERBATIM, // a command to type, or a quotation from an input: left out
};

// What `diff` and `check` must know of a column, beyond its type and role.
enum column_meaning {
	MEANS_NOTHING_MORE,
	MEANS_TASK, // the name of the row's task
	MEANS_CULPRIT, // the name of the task that was in its way
	MEANS_BINARY, // like those two, a name whose digits may differ from run to run
	MEANS_TRANSIENT, // a key that is left out of comparisons, such as an address or a CPU
	MEANS_DELIBERATE, // true where the row's time is spent on purpose
	MEANS_UNKNOWN_TIME, // by which each of the row's other durations may be short
	MEANS_SAMPLES, // from which the row's other amounts are estimated
	MEANS_RUN_TIME_AGAIN, // a cost only where no table is compared as tasks
	MEANS_FALLBACK_COST, // a part of a cost, to be ranked where that cost cannot be compared
};

// One of the few values that a text column can hold.
struct word {
	const char *text;
	unsigned needs; // the evidence without which its rows may be missing
	unsigned ruled_out_by; // the evidence with which no hole can hide one
	int64_t least_row_ns; // where that is more than its table's

	// For `diff`.
	bool is_deliberate; // more time in its rows is no regression
	bool overlaps; // many of its instances run at once, so that their sum is nobody's time
	bool is_repeated; // another compared table has the same amounts
	const char *activity; // as in `struct column`
	const char *activity_with_culprit; // the same, with a %s for the culprit's name
};

struct column {
	const char *name;
	enum column_type type;
	enum column_role role;

	// For text output. Rank 1 is always shown, higher ranks as the width allows, and 0 never.
	unsigned rank;
	const char *heading; // if not the name
	bool bar; // a share is drawn as a bar too
	unsigned width; // in a streamed table, which cannot look ahead

	enum text_origin origin;
	const char *public_kinds; // the text is public in rows whose `kind` is one of these words

	enum column_meaning meaning;
	unsigned low_without, high_without; // the evidence without which a value is only a bound
	const char *activity; // of a cost; it completes "audio spent 5 ms more ..."

	// Lists a closed set of values. It is called from 0 upwards, until the text is NULL.
	struct word (*words)(size_t index);
};

// Goes after the released columns of every table that has a `tid`.
#define TASK_ID_COLUMN                                                                             \
	{                                                                                          \
		"task_id", COL_ID                                                                  \
	}

// For durations that a wake event divides: without it, a wait is counted as sleep. A recording of
// chosen tasks lacks the wakes by all others.
#define STARTS_AT_WAKE .low_without = (EVIDENCE_WAKES | EVIDENCE_ALL_TASKS)
#define ENDS_AT_WAKE .high_without = (EVIDENCE_WAKES | EVIDENCE_ALL_TASKS)

// Which member holds depends on the column's type. Null is UNKNOWN, NaN, or unknown text.
union cell {
	int64_t number;
	double real;
	struct str text;
	struct {
		int64_t number_or_real;
		enum column_type type;
	} value;
};

#define CELL_INT(value) ((union cell){.number = (value)})
#define CELL_REAL(value) ((union cell){.real = (value)})
#define CELL_TEXT(value) ((union cell){.text = (value)})
#define CELL_CSTR(value) CELL_TEXT(str_from(value))

// `part / whole`; null if either is unknown or the whole is nothing.
static inline union cell cell_share(int64_t part, int64_t whole)
{
	return CELL_REAL(part == UNKNOWN || whole <= 0 ? NAN : (double)part / (double)whole);
}

// How text output lays a table out.
enum text_view {
	VIEW_ROWS,
	VIEW_RECORD, // its one row as a list of headings and values
	VIEW_GRID, // a shaded map; see `grid`. In a terminal, its `rows_left_out` are lines
	VIEW_PROSE, // each row's `text` as a paragraph; numbered, if a `command` goes with it
	VIEW_TIMELINE, // a strip for each `lane`; see render/text/timeline.c
	VIEW_HISTOGRAM, // bars of `count` by `low_ns`, for each value of the columns before that
	VIEW_TREE, // as rows, of which those at `depth` 0 are roots
	VIEW_ON_REQUEST, // as rows, but only when --table names it
};

// What `diff` does with a table.
enum table_comparison {
	NOT_COMPARED,
	COMPARED_AS_TASKS, // also tells who came or went; its first cost is the run time
	COMPARED_AS_CAUSES, // also explains a change in the opening sentence
	COMPARED,
	COMPARED_AS_ANTAGONISTS, // also tells who is newly in whose way, by its first total
};

struct table_spec {
	const char *name;
	const char *title; // for people
	const struct column *columns;
	size_t column_count;
	const char *needs; // the option without which there is no such table, if any
	const char *when_empty; // what text output says in place of no rows; NULL says nothing
	enum text_view view;

	// Rows that agree in the key columns before `across` make one line, labelled by those.
	struct {
		const char *across, *value;
	} grid;

	// Unless the user sorts, text output keeps the rows in which this boolean column is true
	// from burying the others: a few follow under the title, and without one none is shown.
	struct {
		const char *column, *title;
	} aside;

	struct chart_spec chart;

	enum table_comparison comparison;
	int64_t least_row_ns; // nothing so short gets a row, so no shorter hole can hide one
	bool describes_file; // and not the machine, so that it is exact even of a damaged trace
};

#define TABLE_COLUMNS(array) .columns = (array), .column_count = COUNT_OF(array)

struct table;

// Takes the rows of a streamed table as they are made. Returns false when it wants no more.
struct row_sink {
	bool (*put)(struct row_sink *sink, const struct table *table, const union cell *row);
};

struct table {
	struct table_spec spec; // a copy, whose columns the table owns
	size_t row_count;
	ARRAY(union cell) cells;
	struct arena arena;
	struct row_sink *sink; // if set, rows go there and are not kept
	bool sink_is_full;

	// For rows that come in their order of importance: those after so many are only counted.
	size_t most_rows, rows_left_out; // no limit if the first is 0
};

// The strings in the spec must outlive the table.
struct table *table_create(const struct table_spec *spec);
void table_destroy(struct table *table);
DEFINE_SCOPED(table)

// One cell for each column. Text is copied.
void table_add_row(struct table *table, const union cell *row, size_t count);

#define TABLE_ADD(table, ...)                                                                      \
	do {                                                                                       \
		const union cell row_[] = {__VA_ARGS__};                                           \
		table_add_row((table), row_, COUNT_OF(row_));                                      \
	} while (0)

static inline union cell *table_row(const struct table *table, size_t row)
{
	return table->cells.items + row * table->spec.column_count;
}

static inline bool column_is_text(const struct column *column)
{
	return column->type == COL_TEXT || column->type == COL_JSON;
}

static inline bool column_is_real(const struct column *column)
{
	return column->type == COL_SHARE || column->type == COL_REAL;
}

// The column that describes a cell, which for COL_VALUE depends on the cell.
static inline const struct column *column_of_cell(const struct column *column, union cell cell)
{
	extern const struct column columns_by_type[];

	return column->type == COL_VALUE ? &columns_by_type[cell.value.type] : column;
}

// For COL_VALUE: a numeric cell with its type; or an amount, rounded as the type needs.
static inline union cell cell_typed(enum column_type type, union cell cell)
{
	cell.value.type = type;
	return cell;
}

union cell cell_value(enum column_type type, double amount);
union cell cell_null(const struct column *column);

// A numeric cell's amount; NaN for null.
double cell_to_real(const struct column *column, union cell cell);

static inline bool cell_is_null(const struct column *column, union cell cell)
{
	column = column_of_cell(column, cell);
	if (column_is_text(column))
		return !cell.text.data;
	return column_is_real(column) ? !isfinite(cell.real) : cell.number == UNKNOWN;
}

// Rising order, for cells that are not null.
int cell_compare(const struct column *column, union cell a, union cell b);

// The index of the column called `name` or `name`_ns, or -1.
int table_find_column(const struct table *table, struct str name);

// The index of a column that the caller knows to exist.
size_t table_column(const struct table *table, const char *name);

// ERR_USAGE for a column that the table does not have, with the nearest that it has.
struct error *table_unknown_column(const struct table *table, struct str name) NEW_ERROR;

// A cell by its column's name, for code that reads another analysis's table.
static inline union cell table_cell(const struct table *table, size_t row, const char *name)
{
	return table_row(table, row)[table_column(table, name)];
}

// The index of the first column with a meaning, or -1.
int table_find_meaning(const struct table *table, enum column_meaning meaning);

// The row's `tid`, `task_id` or `pid`; UNKNOWN in a table without it.
int64_t table_row_tid(const struct table *table, size_t row);
int64_t table_row_task_id(const struct table *table, size_t row);
int64_t table_row_pid(const struct table *table, size_t row);

static inline bool column_is_total(const struct column *column)
{
	return column->role == ROLE_TOTAL || column->role == ROLE_COST;
}

// Whether further rows are only counted.
static inline bool table_is_full(const struct table *table)
{
	return table->most_rows && table->row_count == table->most_rows;
}

enum sort_order { RISING, FALLING };

// Stable, with nulls last; sort by the least important column first.
void table_sort(struct table *table, const char *name, enum sort_order order);

// Lets text output show one column and leave out another. Either may be NULL.
void table_show_column(struct table *table, const char *shown, const char *hidden);

// For a column that only some options give.
void table_remove_column(struct table *table, const char *name);
