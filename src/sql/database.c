#include "sql/database.h"

#include "base/mount.h"
#include "sql/complaint.h"
#include "sql/functions.h"
#include "sql/virtual.h"

struct database {
	struct virtual_tables streamed; // first, so that it leads back here
	struct database_setting setting;
	struct options options; // for the analyses
	sqlite3 *db;
	stored_tables tables;
	struct mount *piped; // a copy of a trace that can be read only once
	char *trace_path; // NULL until the trace is first needed
};

static struct error *copy_pipe(struct database *self, struct input *input)
{
	enum { CHUNK_BYTES = 1 << 20 };
	SCOPED_FREE char *chunk = xrealloc(NULL, CHUNK_BYTES, 1);

	// The input has applied the limit on expansion already.
	TRY(mount_create(input_name(input), UINT64_MAX, &self->piped));
	TRY(mount_add_file(self->piped, STR("trace")));
	for (size_t got = CHUNK_BYTES; got == CHUNK_BYTES;) {
		TRY(input_read(input, chunk, CHUNK_BYTES, &got));
		TRY(mount_write(self->piped, chunk, got));
	}
	mount_publish(self->piped);
	if (input_damage(input))
		result_warn(self->streamed.result, "%s", input_damage(input));
	self->trace_path = xformat("%s/trace", input_name(input));
	return NULL;
}

static struct error *find_trace(struct database *self)
{
	const char *path = self->setting.job.path;
	SCOPED(input) struct input *input = NULL;

	if (!path)
		return error_remedy(
			error_create(ERR_SYSTEM, "the query needs a trace, and none was named"),
			"Name one: coresift sql QUERY TRACE");
	if (!path_is_pipe(path)) {
		self->trace_path = xstrdup(path);
		return NULL;
	}
	TRY(input_open(path, &input));
	return copy_pipe(self, input);
}

static struct error *get_job(struct virtual_tables *streamed, struct job *out)
{
	struct database *self = (struct database *)streamed;

	TRY(self->trace_path ? NULL : find_trace(self));
	*out = (struct job){.path = self->trace_path, .options = &self->options};
	return NULL;
}

struct error *database_create(const struct database_setting *setting, struct database **out)
{
	SCOPED(database) struct database *self = NEW(struct database);

	self->setting = *setting;
	self->streamed.get_job = get_job;
	// These are about the answer, and must not cut or shape the tables that it is made from.
	ARRAY_EACH(option, setting->job.options->given)
		if (!str_is_among(str_from(option->spec->name),
				  "top|table|sort|format|output|file"))
			options_set(&self->options, option->spec, option->value);
	TRY(scratch_database_open(&self->db));
	// A misspelt "column" would otherwise be taken for text, and give a wrong answer.
	sqlite3_db_config(self->db, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
	TRY(schema_create(self->db, &self->tables));
	TRY(virtual_tables_add(&self->streamed, self->db));
	TRY(functions_add(self->db));
	*out = TAKE(self);
	return NULL;
}

void database_destroy(struct database *database)
{
	if (!database)
		return;
	virtual_tables_reset(&database->streamed);
	sqlite3_close(database->db);
	schema_deinit(&database->tables);
	options_deinit(&database->options);
	mount_destroy(database->piped);
	free(database->trace_path);
	free(database);
}

struct filling {
	struct row_sink sink; // first, so that it leads back here
	const struct stored_table *table;
	sqlite3_stmt *insertion;
	struct error *failure;
	ARRAY(int) places; // of the analysis's columns among ours, or -1
};

static void filling_deinit(struct filling *filling)
{
	sqlite3_finalize(filling->insertion);
	error_destroy(filling->failure);
	free(filling->places.items);
}

// Options take columns away, and those stay null.
static bool insert_row(struct row_sink *sink, const struct table *from, const union cell *row)
{
	struct filling *self = (struct filling *)sink;
	const struct table ours = {.spec = *self->table->spec};

	for (size_t i = 0; i < from->spec.column_count; i++) {
		if (i == self->places.count)
			ARRAY_PUSH(self->places,
				   table_find_column(&ours, str_from(from->spec.columns[i].name)));
		if (self->places.items[i] >= 0)
			cell_bind(self->insertion, (size_t)self->places.items[i],
				  &from->spec.columns[i], row[i]);
	}
	self->failure = statement_run(self->insertion);
	return !self->failure;
}

static struct error *start_filling(struct database *self, struct stored_table *table,
				   struct filling *out)
{
	SCOPED_FREE char *deletion = xformat("DELETE FROM \"%s\"", table->name);

	*out = (struct filling){{insert_row}, table};
	TRY(sql_execute(self->db, deletion));
	return insertion_prepare(self->db, table->name, table->spec->column_count, &out->insertion);
}

static struct error *copy_table(struct database *self, struct stored_table *table,
				const struct table *from)
{
	CLEANUP(filling_deinit) struct filling filling = {0};

	TRY(start_filling(self, table, &filling));
	for (size_t row = 0; row < from->row_count; row++)
		if (!insert_row(&filling.sink, from, table_row(from, row)))
			return TAKE(filling.failure);
	return NULL;
}

// Runs the table's analysis, and keeps whichever of its other tables come with it.
static struct error *fill(struct database *self, struct stored_table *wanted)
{
	CLEANUP(filling_deinit) struct filling filling = {0};
	CLEANUP(options_deinit) struct options options = {0};
	CLEANUP(result_deinit)
	struct result result = {
		.sink = &filling.sink, .sink_table = wanted->spec->name, .keeps_lesser_rows = true};
	struct job job;

	TRY(get_job(&self->streamed, &job));
	ARRAY_EACH(option, self->options.given)
		options_set(&options, option->spec, option->value);
	if (wanted->flag)
		options_set(&options, wanted->flag, "");
	job.options = &options;
	job.analyses = (const struct analysis *const[]){wanted->analysis, NULL};
	TRY(start_filling(self, wanted, &filling));
	TRY(self->setting.run(job, &result));
	TRY(TAKE(filling.failure));
	if (!result_find_table(&result, wanted->spec->name) &&
	    str_starts(str_from(wanted->spec->needs), "--"))
		return error_create(ERR_USAGE, "the table %s needs %s", wanted->name,
				    wanted->spec->needs);
	ARRAY_EACH(table, self->tables) {
		const struct table *made = result_find_table(&result, table->spec->name);

		if (table->analysis != wanted->analysis || table->flag != wanted->flag ||
		    table->is_filled || !made)
			continue;
		TRY(made->sink ? NULL : copy_table(self, table, made));
		table->is_filled = true;
	}
	wanted->is_filled = true;
	return NULL;
}

// Notes which tables a statement reads. `sqlite3_stmt_readonly` refuses writes, but not these.
static int authorize(void *database, int action, const char *name, UNUSED const char *column,
		     UNUSED const char *schema, UNUSED const char *view)
{
	struct database *self = database;

	ARRAY_EACH(table, self->tables)
		table->is_wanted |=
			action == SQLITE_READ && name && !sqlite3_stricmp(name, table->name);
	return action == SQLITE_ATTACH || action == SQLITE_DETACH || action == SQLITE_PRAGMA ||
			       action == SQLITE_TRANSACTION || action == SQLITE_SAVEPOINT
		       ? SQLITE_DENY
		       : SQLITE_OK;
}

static const char *skip_blanks(const char *at)
{
	for (;;) {
		at += strspn(at, " \t\r\n\f;");
		if (!strncmp(at, "--", 2))
			at += strcspn(at, "\n");
		else if (!strncmp(at, "/*", 2))
			at = strstr(at + 2, "*/") ? strstr(at + 2, "*/") + 2 : at + strlen(at);
		else
			return at;
	}
}

bool script_has_more(const struct script *script)
{
	return *skip_blanks(script->rest) != '\0';
}

bool script_is_complete(const char *text)
{
	return *skip_blanks(text) == '.' || sqlite3_complete(text);
}

// ".tables" and ".columns TABLE", each on a line of its own.
static struct error *prepare_listing(struct database *self, struct script *script,
				     sqlite3_stmt **out)
{
	const char *start = script->rest;
	struct str line = {start, strcspn(start, "\n;")};

	script->rest += line.length;

	struct str word = str_next_word(&line), table = str_next_word(&line);
	const char *sql =
		str_is(word, ".tables") || str_is(word, ".help")
			? "SELECT name, command, meaning FROM tables ORDER BY command, rowid"
		: !str_is(word, ".columns") && !str_is(word, ".schema") ? NULL
		: table.length
			? "SELECT name, type, meaning FROM columns WHERE table_name = lower(?)"
			: "SELECT * FROM columns";

	if (!sql)
		return complaint_at(script, start,
				    error_remedy(error_create(ERR_USAGE, "unknown listing '%.*s'",
							      STR_ARGS(word)),
						 "Write .tables, or .columns TABLE."));
	if (sqlite3_prepare_v2(self->db, sql, -1, out, NULL))
		return sql_failure(self->db);
	if (table.length)
		sqlite3_bind_text(*out, 1, table.data, (int)table.length, SQLITE_STATIC);
	return NULL;
}

static struct error *prepare(struct database *self, struct script *script, sqlite3_stmt **out)
{
	SCOPED_STATEMENT sqlite3_stmt *trial = NULL;

	script->rest = skip_blanks(script->rest);
	if (*script->rest == '.')
		return prepare_listing(self, script, out);
	ARRAY_EACH(table, self->tables)
		table->is_wanted = false;
	sqlite3_set_authorizer(self->db, authorize, self);

	int status = sqlite3_prepare_v2(self->db, script->rest, -1, &trial, NULL);
	struct error *err = status && status != SQLITE_AUTH ? complaint_of(self->db, script) : NULL;

	// This expires the statement, which is therefore only a trial.
	sqlite3_set_authorizer(self->db, NULL, NULL);
	TRY(err);
	if (!trial || !sqlite3_stmt_readonly(trial) || !sqlite3_column_count(trial))
		return complaint_at(script, script->rest,
				    error_remedy(error_create(ERR_USAGE, "only queries can be run"),
						 "Start with SELECT or WITH."));
	ARRAY_EACH(table, self->tables)
		if (table->is_wanted && !table->is_filled)
			TRY(fill(self, table));
	return sqlite3_prepare_v2(self->db, script->rest, -1, out, &script->rest)
		       ? sql_failure(self->db)
		       : NULL;
}

static struct error *run_statement(struct database *self, struct script *script, int64_t most_rows,
				   struct answer *answer)
{
	SCOPED_STATEMENT sqlite3_stmt *statement = NULL;
	const struct script before = *script;
	int status = SQLITE_DONE;

	TRY(prepare(self, script, &statement));
	answer_start(answer, statement);
	while (answer->rows < most_rows && (status = sqlite3_step(statement)) == SQLITE_ROW)
		TRY(answer_add_row(answer, statement));
	if (status == SQLITE_ROW || status == SQLITE_DONE)
		return NULL;
	return self->streamed.failure ? TAKE(self->streamed.failure)
				      : complaint_of(self->db, &before);
}

struct error *database_run(struct database *database, struct script *script, int64_t most_rows,
			   struct answer *answer, struct result *result)
{
	database->streamed.result = result;

	struct error *err = run_statement(database, script, most_rows, answer);

	virtual_tables_reset(&database->streamed);
	return err;
}
