#include "sql/virtual.h"

#include "sql/stream.h"

// A comparison of a column with a value, which comes as an argument of each scan.
struct term {
	size_t column;
	unsigned char op;
	bool is_constant, is_list;
};

// One way to scan one mention of a table.
struct plan {
	const struct source *source;
	column_set columns;
	struct ordering ordering;
	ARRAY(struct term) terms;
	bool was_scanned;

	sqlite3 *copy;
	char *look_up;
	sqlite3_stmt *spare; // that, prepared
};

struct virtual_table {
	sqlite3_vtab base;
	struct virtual_tables *all;
	const struct source *source;
};

struct table_cursor {
	sqlite3_vtab_cursor base;
	struct virtual_tables *all;
	struct plan *plan;
	struct stream *stream; // one of these two
	sqlite3_stmt *look_up;
	const union cell *row;
	int64_t times;
	bool has_ended;
};

void virtual_tables_reset(struct virtual_tables *self)
{
	ARRAY_EACH(plan, self->plans) {
		sqlite3_finalize((*plan)->spare);
		sqlite3_close((*plan)->copy);
		free((*plan)->look_up);
		free((*plan)->terms.items);
		free(*plan);
	}
	free(TAKE(self->plans.items));
	self->plans.count = self->plans.capacity = 0;
	error_destroy(TAKE(self->failure));
}

static int connect_table(sqlite3 *db, void *all, UNUSED int count, const char *const *names,
			 sqlite3_vtab **out, UNUSED char **complaint)
{
	const struct source *source = source_find(names[0]);
	SCOPED_BUFFER struct buffer sql = {0};

	buffer_text(&sql, "CREATE TABLE x");
	schema_write_columns(&sql, source->spec);

	int status = sqlite3_declare_vtab(db, buffer_view(&sql).data);
	struct virtual_table *table = status ? NULL : NEW(struct virtual_table);

	if (table)
		*table = (struct virtual_table){.all = all, .source = source};
	*out = (sqlite3_vtab *)table;
	return status;
}

static int disconnect_table(sqlite3_vtab *table)
{
	free(table);
	return SQLITE_OK;
}

static const char *operator_of(unsigned char op)
{
	switch (op) {
	case SQLITE_INDEX_CONSTRAINT_EQ:
		return "=";
	case SQLITE_INDEX_CONSTRAINT_GT:
		return ">";
	case SQLITE_INDEX_CONSTRAINT_GE:
		return ">=";
	case SQLITE_INDEX_CONSTRAINT_LT:
		return "<";
	case SQLITE_INDEX_CONSTRAINT_LE:
		return "<=";
	default:
		return NULL;
	}
}

static bool can_use(const struct table_spec *spec, sqlite3_index_info *info, int index)
{
	const struct sqlite3_index_constraint *constraint = &info->aConstraint[index];

	if (!constraint->usable || constraint->iColumn < 0 || !operator_of(constraint->op))
		return false;
	return !column_is_text(&spec->columns[constraint->iColumn]) ||
	       (constraint->op == SQLITE_INDEX_CONSTRAINT_EQ &&
		!sqlite3_stricmp(sqlite3_vtab_collation(info, index), "BINARY"));
}

// The GROUP BY or ORDER BY, if the stream can do it. Rows that are only to be adjacent are sorted
// all the same: SQLite 3.40 says that also where it relies on their order.
static struct ordering ordering_of(const struct plan *plan, const sqlite3_index_info *info)
{
	struct ordering ordering = {.count = (size_t)info->nOrderBy};

	if (plan->columns & ~plan->source->few_values || ordering.count > MOST_COLUMNS)
		return (struct ordering){0};
	for (size_t i = 0; i < ordering.count; i++) {
		int column = info->aOrderBy[i].iColumn;

		if (column < 0 || !(plan->columns >> column & 1))
			return (struct ordering){0};
		ordering.keys[i].column = (uint8_t)column;
		ordering.keys[i].is_falling = info->aOrderBy[i].desc;
	}
	return ordering;
}

static int plan_scan(sqlite3_vtab *base, sqlite3_index_info *info)
{
	// So dear that such a table is the outer one of a join with any other. Conditions take off
	// less than half, so that an OR is never done as two scans, which SQLite would join by
	// rowid.
	const double whole_cost = 1e12;
	struct virtual_table *table = (struct virtual_table *)base;
	const struct table_spec *spec = table->source->spec;
	struct plan *plan = NEW(struct plan);

	plan->source = table->source;
	plan->columns = info->colUsed & (((column_set)1 << spec->column_count) - 1);
	for (int i = 0; i < info->nConstraint; i++) {
		sqlite3_value *value;

		if (!can_use(spec, info, i))
			continue;

		bool is_list = sqlite3_vtab_in(info, i, true);

		ARRAY_PUSH(plan->terms,
			   (struct term){
				   (size_t)info->aConstraint[i].iColumn, info->aConstraint[i].op,
				   !is_list && !sqlite3_vtab_rhs_value(info, i, &value), is_list});
		plan->columns |= (column_set)1 << info->aConstraint[i].iColumn;
		info->aConstraintUsage[i].argvIndex = (int)plan->terms.count;
	}
	plan->ordering = ordering_of(plan, info);
	info->orderByConsumed = plan->ordering.count != 0;
	info->estimatedCost = whole_cost * (0.6 + 0.4 / (double)(1 + plan->terms.count));
	info->estimatedRows = 1000000 / (1 + (sqlite3_int64)plan->terms.count);
	info->idxNum = (int)table->all->plans.count;
	ARRAY_PUSH(table->all->plans, plan);
	return SQLITE_OK;
}

// False if SQLite would convert the value to compare it, which is left to SQLite.
static bool admit(struct scan *scan, struct condition *condition, unsigned char op,
		  sqlite3_value *value)
{
	if (column_is_text(&scan->source->spec->columns[condition->column])) {
		if (sqlite3_value_type(value) != SQLITE_TEXT)
			return false;

		struct str text = {(const char *)sqlite3_value_text(value)};

		text.length = (size_t)sqlite3_value_bytes(value);
		ARRAY_PUSH(condition->texts, arena_copy(&scan->arena, text));
		return true;
	}

	bool has_least = op != SQLITE_INDEX_CONSTRAINT_LT && op != SQLITE_INDEX_CONSTRAINT_LE;
	bool has_most = op != SQLITE_INDEX_CONSTRAINT_GT && op != SQLITE_INDEX_CONSTRAINT_GE;
	int type = sqlite3_value_type(value);
	int64_t number = sqlite3_value_int64(value), slack = type == SQLITE_FLOAT;

	condition->least =
		MIN(condition->least, has_least ? add_saturating(number, -slack) : -INT64_MAX);
	condition->most =
		MAX(condition->most, has_most ? add_saturating(number, slack) : INT64_MAX);
	return type == SQLITE_INTEGER || type == SQLITE_FLOAT;
}

static void add_condition(struct scan *scan, const struct term *term, sqlite3_value *argument)
{
	enum { MOST_TEXTS = 32 };
	struct condition condition = {term->column, INT64_MAX, -INT64_MAX};
	bool is_usable = term->is_list || admit(scan, &condition, term->op, argument);
	sqlite3_value *item;

	for (int status = term->is_list ? sqlite3_vtab_in_first(argument, &item) : SQLITE_DONE;
	     status != SQLITE_DONE && is_usable; status = sqlite3_vtab_in_next(argument, &item))
		is_usable = !status && admit(scan, &condition, term->op, item) &&
			    condition.texts.count <= MOST_TEXTS;
	if (is_usable)
		ARRAY_PUSH(scan->conditions, condition);
	else
		free(condition.texts.items);
}

static struct error *start_stream(struct table_cursor *cursor, sqlite3_value **arguments,
				  bool is_for_copy)
{
	const struct plan *plan = cursor->plan;
	struct scan scan = {.source = plan->source, .columns = plan->columns};
	struct job job;

	TRY(cursor->all->get_job(cursor->all, &job));
	for (size_t i = 0; i < plan->terms.count; i++)
		if (plan->terms.items[i].is_constant || !is_for_copy)
			add_condition(&scan, &plan->terms.items[i], arguments[i]);
	return stream_create(job, &scan, is_for_copy ? &(struct ordering){0} : &plan->ordering,
			     &cursor->stream);
}

static void stop_scan(struct table_cursor *cursor)
{
	if (cursor->stream)
		stream_end(TAKE(cursor->stream), cursor->all->result);
	if (!cursor->look_up)
		return;
	sqlite3_reset(cursor->look_up);
	sqlite3_finalize(cursor->plan->spare);
	cursor->plan->spare = TAKE(cursor->look_up);
}

static bool is_looked_up(const struct term *term)
{
	return !term->is_constant && !term->is_list;
}

// Equalities come first in the index, since it can serve only one range.
static struct error *index_copy(struct plan *plan)
{
	const struct column *columns = plan->source->spec->columns;
	SCOPED_BUFFER struct buffer index = {0}, query = {0};

	buffer_text(&query, "SELECT * FROM rows WHERE 1");
	for (int is_range = 0; is_range <= 1; is_range++) {
		ARRAY_EACH(term, plan->terms) {
			if (!is_looked_up(term) ||
			    (term->op != SQLITE_INDEX_CONSTRAINT_EQ) != is_range)
				continue;
			buffer_format(&index, "%s\"%s\"",
				      index.length ? ", " : "CREATE INDEX i ON rows (",
				      columns[term->column].name);
			buffer_format(&query, " AND \"%s\" %s ?%td", columns[term->column].name,
				      operator_of(term->op), term - plan->terms.items + 1);
		}
	}
	for (size_t i = 0; i < plan->ordering.count; i++)
		buffer_format(&query, "%s%d%s", i ? ", " : " ORDER BY ",
			      plan->ordering.keys[i].column + 1,
			      plan->ordering.keys[i].is_falling ? " DESC" : "");
	plan->look_up = str_dup(buffer_view(&query));
	buffer_text(&index, index.length ? ")" : "");
	return sql_execute(plan->copy, buffer_view(&index).data);
}

static struct error *make_copy(struct table_cursor *cursor, sqlite3_value **arguments)
{
	struct plan *plan = cursor->plan;
	const struct table_spec *spec = plan->source->spec;
	SCOPED_STATEMENT sqlite3_stmt *insertion = NULL;
	SCOPED_BUFFER struct buffer sql = {0};
	const union cell *row;
	int64_t times;

	buffer_text(&sql, "CREATE TABLE rows ");
	schema_write_columns(&sql, spec);
	TRY(scratch_database_open(&plan->copy));
	TRY(sql_execute(plan->copy, buffer_view(&sql).data));
	TRY(insertion_prepare(plan->copy, "rows", spec->column_count, &insertion));
	TRY(start_stream(cursor, arguments, true));
	for (;;) {
		TRY(stream_next(cursor->stream, &row, &times));
		if (!row)
			break;
		for (size_t i = 0; i < spec->column_count; i++)
			if (plan->columns >> i & 1)
				cell_bind(insertion, i, &spec->columns[i], row[i]);
		TRY(statement_run(insertion));
	}
	stop_scan(cursor);
	return index_copy(plan);
}

static struct error *start_look_up(struct table_cursor *cursor, sqlite3_value **arguments)
{
	struct plan *plan = cursor->plan;

	TRY(plan->copy ? NULL : make_copy(cursor, arguments));
	cursor->look_up = TAKE(plan->spare);
	if (!cursor->look_up &&
	    sqlite3_prepare_v2(plan->copy, plan->look_up, -1, &cursor->look_up, NULL))
		return sql_failure(plan->copy);
	for (size_t i = 0; i < plan->terms.count; i++)
		if (is_looked_up(&plan->terms.items[i]))
			sqlite3_bind_value(cursor->look_up, (int)i + 1, arguments[i]);
	return NULL;
}

static int status_of(struct table_cursor *cursor, struct error *err)
{
	if (LIKELY(!err))
		return SQLITE_OK;
	error_destroy(cursor->all->failure);
	cursor->all->failure = err;
	return SQLITE_ERROR;
}

static int next_row(sqlite3_vtab_cursor *base)
{
	struct table_cursor *cursor = (struct table_cursor *)base;

	if (--cursor->times > 0)
		return SQLITE_OK;
	if (cursor->stream) {
		struct error *err = stream_next(cursor->stream, &cursor->row, &cursor->times);

		cursor->has_ended = !cursor->row;
		return status_of(cursor, err);
	}

	int status = sqlite3_step(cursor->look_up);

	cursor->has_ended = status != SQLITE_ROW;
	return status_of(cursor, status == SQLITE_ROW || status == SQLITE_DONE
					 ? NULL
					 : sql_failure(cursor->plan->copy));
}

static int start_scan(sqlite3_vtab_cursor *base, int number, UNUSED const char *text,
		      UNUSED int count, sqlite3_value **arguments)
{
	struct table_cursor *cursor = (struct table_cursor *)base;

	stop_scan(cursor);
	cursor->plan = cursor->all->plans.items[number];
	cursor->times = 0;

	struct error *err = cursor->plan->was_scanned ? start_look_up(cursor, arguments)
						      : start_stream(cursor, arguments, false);

	cursor->plan->was_scanned = true;
	return err ? status_of(cursor, err) : next_row(base);
}

static int get_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int index)
{
	const struct table_cursor *cursor = (const struct table_cursor *)base;
	const struct column *column = &cursor->plan->source->spec->columns[index];

	if (cursor->look_up)
		sqlite3_result_value(context, sqlite3_column_value(cursor->look_up, index));
	else if (!(cursor->plan->columns >> index & 1) || cell_is_null(column, cursor->row[index]))
		sqlite3_result_null(context);
	else if (column_is_text(column))
		sqlite3_result_text(context, cursor->row[index].text.data,
				    (int)cursor->row[index].text.length, SQLITE_TRANSIENT);
	else
		sqlite3_result_int64(context, cursor->row[index].number);
	return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *table, sqlite3_vtab_cursor **out)
{
	struct table_cursor *cursor = NEW(struct table_cursor);

	cursor->all = ((struct virtual_table *)table)->all;
	*out = &cursor->base;
	return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *cursor)
{
	stop_scan((struct table_cursor *)cursor);
	free(cursor);
	return SQLITE_OK;
}

static int has_ended(sqlite3_vtab_cursor *cursor)
{
	return ((struct table_cursor *)cursor)->has_ended;
}

// Which rows a scan sees depends on its conditions, so no number would be a row's own.
static int get_rowid(sqlite3_vtab_cursor *base, UNUSED sqlite3_int64 *out)
{
	return status_of(
		(struct table_cursor *)base,
		error_remedy(error_create(ERR_USAGE,
					  "the rows of `events` and `intervals` have no rowid"),
			     "For a RIGHT or FULL JOIN, copy them first: WITH e AS MATERIALIZED "
			     "(SELECT ...)"));
}

struct error *virtual_tables_add(struct virtual_tables *self, sqlite3 *db)
{
	static const sqlite3_module module = {
		.xConnect = connect_table,
		.xDisconnect = disconnect_table,
		.xBestIndex = plan_scan,
		.xOpen = open_cursor,
		.xClose = close_cursor,
		.xFilter = start_scan,
		.xNext = next_row,
		.xEof = has_ended,
		.xColumn = get_column,
		.xRowid = get_rowid,
	};

	for (const struct source *source = sources; source->spec; source++)
		if (sqlite3_create_module(db, source->spec->name, &module, self))
			return sql_failure(db);
	return NULL;
}
