// One trace as a database. Nothing is computed until a query uses it.
#pragma once

#include "engine/engine.h"
#include "sql/answer.h"

struct database;

// `job` gives the trace, which may be NULL, and the options. `run` runs the jobs that
// fill tables, and shows their warnings.
struct database_setting {
	struct job job;
	struct error *(*run)(struct job job, struct result *result);
};

struct error *database_create(const struct database_setting *setting, struct database **out)
	MUST_USE;
void database_destroy(struct database *database);
DEFINE_SCOPED(database)

// A text of statements, and how far it has been run.
struct script {
	const char *name; // for messages; may be NULL
	const char *text, *rest;
};

// Whether a statement follows, and not only blanks and comments.
bool script_has_more(const struct script *script);

// Whether a text that is being typed is ready to run.
bool script_is_complete(const char *text);

// Runs the next statement, until it ends or has given `most_rows`. Warnings are added to `result`.
struct error *database_run(struct database *database, struct script *script, int64_t most_rows,
			   struct answer *answer, struct result *result) MUST_USE;
