#include "sql/schema.h"

#include "sql/glossary.h"
#include "sql/sources.h"

// SQLite takes a column's affinity from the INT, REAL or TEXT in these.
static const struct {
	const char *declaration, *word;
} types[] = {
	[COL_ID] = {"ID_INT", "id"},
	[COL_COUNT] = {"COUNT_INT", "count"},
	[COL_DURATION] = {"DURATION_INT", "nanoseconds"},
	[COL_TIME] = {"TIME_INT", "time in ns"},
	[COL_BOOL] = {"BOOL_INT", "0 or 1"},
	[COL_SHARE] = {"SHARE_REAL", "share of 1"},
	[COL_REAL] = {"REAL", "real"},
	[COL_TEXT] = {"TEXT", "text"},
	[COL_JSON] = {"JSON_TEXT", "JSON"},
	[COL_VALUE] = {"NUMERIC", "number"},
};

bool column_type_declared(const char *declaration, enum column_type *out)
{
	for (*out = 0; declaration && *out < COUNT_OF(types); ++*out)
		if (!strcmp(declaration, types[*out].declaration))
			return true;
	return false;
}

void schema_write_columns(struct buffer *sql, const struct table_spec *spec)
{
	for (size_t i = 0; i < spec->column_count; i++)
		buffer_format(sql, "%s\"%s\" %s", i ? ", " : "(", spec->columns[i].name,
			      types[spec->columns[i].type].declaration);
	buffer_char(sql, ')');
}

struct error *sql_failure(sqlite3 *db)
{
	if (!db || sqlite3_errcode(db) == SQLITE_NOMEM)
		out_of_memory();
	return error_remedy(error_create(ERR_SYSTEM, "SQLite: %s", sqlite3_errmsg(db)),
			    "Large tables and sorts need room in $TMPDIR.");
}

struct error *sql_execute(sqlite3 *db, const char *sql)
{
	return sqlite3_exec(db, sql, NULL, NULL, NULL) ? sql_failure(db) : NULL;
}

struct error *statement_run(sqlite3_stmt *statement)
{
	sqlite3_step(statement);
	return sqlite3_reset(statement) ? sql_failure(sqlite3_db_handle(statement)) : NULL;
}

// Its one transaction is never committed: that would only write what is about to be thrown away.
struct error *scratch_database_open(sqlite3 **out)
{
	if (sqlite3_open_v2("", out, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL))
		return sql_failure(*out);
	return sql_execute(*out, "PRAGMA journal_mode = OFF; PRAGMA cache_size = -16000; BEGIN");
}

struct error *insertion_prepare(sqlite3 *db, const char *name, size_t columns, sqlite3_stmt **out)
{
	SCOPED_BUFFER struct buffer sql = {0};

	buffer_format(&sql, "INSERT INTO \"%s\" VALUES (?", name);
	buffer_repeat(&sql, ", ?", columns - 1);
	buffer_char(&sql, ')');
	return sqlite3_prepare_v2(db, buffer_view(&sql).data, -1, out, NULL) ? sql_failure(db)
									     : NULL;
}

void cell_bind(sqlite3_stmt *statement, size_t index, const struct column *column, union cell cell)
{
	int at = (int)index + 1;

	if (cell_is_null(column, cell))
		sqlite3_bind_null(statement, at);
	else if (column_is_text(column))
		sqlite3_bind_text(statement, at, cell.text.data, (int)cell.text.length,
				  SQLITE_STATIC);
	else if (column_is_real(column_of_cell(column, cell)))
		sqlite3_bind_double(statement, at, cell.real);
	else
		sqlite3_bind_int64(statement, at, cell.number);
}

static struct error *insert_texts(sqlite3 *db, const char *table, const char *const *texts,
				  size_t count)
{
	SCOPED_STATEMENT sqlite3_stmt *insertion = NULL;

	TRY(insertion_prepare(db, table, count, &insertion));
	for (size_t i = 0; i < count; i++)
		sqlite3_bind_text(insertion, (int)i + 1, texts[i], -1, SQLITE_STATIC);
	return statement_run(insertion);
}

static struct error *describe(sqlite3 *db, const char *name, const struct table_spec *spec,
			      const char *command, const char *needs)
{
	const char *meaning = table_meaning(name) ?: spec->title;

	TRY(insert_texts(db, "tables", (const char *[]){name, command, meaning, needs}, 4));
	for (const struct column *column = spec->columns;
	     column < spec->columns + spec->column_count; column++)
		TRY(insert_texts(
			db, "columns",
			(const char *[]){name, column->name, types[column->type].word,
					 column_meaning(name, column->name) ?: column->heading},
			4));
	return NULL;
}

// The tables that an analysis makes for one of its flags, such as --each, need no more than that.
static const struct option_spec *flag_for(const struct analysis *analysis,
					  const struct table_spec *spec)
{
	struct str needs = str_from(spec->needs);
	const struct option_spec *option =
		str_eat(&needs, "--") && analysis->manual.options
			? option_spec_find(analysis->manual.options, needs)
			: NULL;

	return option && !option->value ? option : NULL;
}

static bool is_taken(const stored_tables *tables, const char *name)
{
	ARRAY_EACH(table, *tables)
		if (!strcmp(table->name, name))
			return true;
	return source_find(name) != NULL;
}

static bool is_listed(const stored_tables *tables, const struct table_spec *spec)
{
	ARRAY_EACH(table, *tables)
		if (table->spec == spec)
			return true;
	return false;
}

static struct error *add_table(sqlite3 *db, stored_tables *tables, const struct analysis *analysis,
			       const struct table_spec *spec)
{
	const char *command = analysis->manual.name;
	SCOPED_BUFFER struct buffer sql = {0};

	if (is_listed(tables, spec) || (source_find(spec->name) && !strcmp(spec->name, command)))
		return NULL;

	struct stored_table table = {is_taken(tables, spec->name)
					     ? xformat("%s_%s", command, spec->name)
					     : xstrdup(spec->name),
				     spec, analysis, flag_for(analysis, spec)};

	ARRAY_PUSH(*tables, table);
	buffer_format(&sql, "CREATE TABLE \"%s\" ", table.name);
	schema_write_columns(&sql, spec);
	TRY(sql_execute(db, buffer_view(&sql).data));
	return describe(db, table.name, spec, command, table.flag ? NULL : spec->needs);
}

struct error *schema_create(sqlite3 *db, stored_tables *out)
{
	TRY(sql_execute(
		db, "CREATE TABLE tables (name TEXT, command TEXT, meaning TEXT, needs TEXT);"
		    "CREATE TABLE columns (table_name TEXT, name TEXT, type TEXT, meaning TEXT)"));
	for (const struct source *source = sources; source->spec; source++)
		TRY(describe(db, source->spec->name, source->spec, NULL, NULL));
	// A command's main table has the first claim to its name.
	for (const struct analysis *const *analysis = analyses; *analysis; analysis++)
		TRY(add_table(db, out, *analysis, (*analysis)->tables[0]));
	for (const struct analysis *const *analysis = analyses; *analysis; analysis++)
		for (const struct table_spec *const *spec = (*analysis)->tables; *spec; spec++)
			TRY(add_table(db, out, *analysis, *spec));
	return NULL;
}

void schema_deinit(stored_tables *tables)
{
	ARRAY_EACH(table, *tables)
		free(table->name);
	free(tables->items);
}
