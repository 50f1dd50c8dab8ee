#include "sql/complaint.h"

#include "base/suggest.h"

// The line, and a mark under the place. A long line is shown from a little before that.
static void quote_line(struct buffer *out, const char *line, const char *at)
{
	enum { MOST_BEFORE = 50, MOST_AFTER = 30 };
	const char *start = at - line > MOST_BEFORE ? at - MOST_BEFORE : line;
	const char *end = at + MIN(strcspn(at, "\r\n"), MOST_AFTER);
	size_t before = 0;

	for (const char *c = start; c < end; c++) {
		buffer_char(out, is_space(*c) ? (char)' ' : *c);
		before += c < at && (*c & 0xc0) != 0x80;
	}
	buffer_char(out, '\n');
	buffer_repeat(out, " ", before);
	buffer_char(out, '^');
}

struct error *complaint_at(const struct script *script, const char *at, struct error *err)
{
	SCOPED_BUFFER struct buffer remedy = {0};
	const char *line = script->text;
	size_t number = 1;

	err = error_in_file(err, script->name ? script->name : "query");
	if (!at)
		return err;
	for (const char *c = script->text; c < at; c++) {
		number += *c == '\n';
		line = *c == '\n' ? c + 1 : line;
	}
	err->place = xformat("line %zu, column %td", number, at - line + 1);
	quote_line(&remedy, line, at);
	if (err->remedy)
		buffer_format(&remedy, "\n%s", err->remedy);
	free(TAKE(err->remedy));
	return error_remedy(err, "%s", buffer_view(&remedy).data);
}

// Where a whole word is, in any letter case; or NULL.
static const char *find_word(const char *text, const char *word)
{
	for (const char *at = text; *word && (at = strcasestr(at, word)); at++)
		if ((at == text || !is_word(at[-1])) && !is_word(at[strlen(word)]))
			return at;
	return NULL;
}

// Each row of the listing is a name, and a word that the statement must have for it to be meant.
static struct error *suggest(sqlite3 *db, const char *listing, const char *statement,
			     struct str typed, struct error *err)
{
	SCOPED_STATEMENT sqlite3_stmt *rows = NULL;
	CLEANUP(arena_deinit) struct arena names = {0};
	struct suggestion guess = {.typed = typed};

	if (sqlite3_prepare_v2(db, listing, -1, &rows, NULL))
		return err;
	while (sqlite3_step(rows) == SQLITE_ROW) {
		const char *word = (const char *)sqlite3_column_text(rows, 1);
		struct str name =
			arena_copy(&names, str_from((const char *)sqlite3_column_text(rows, 0)));

		if ((!word || find_word(statement, word)) && !str_equal(name, typed))
			suggestion_offer(&guess, name.data);
	}
	return guess.nearest ? error_remedy(err, "Did you mean '%s'?", guess.nearest) : err;
}

static bool has_typography(struct str text)
{
	return str_contains(text, "\u00a0") || str_contains(text, "\u2018") ||
	       str_contains(text, "\u2019") || str_contains(text, "\u201c");
}

struct error *complaint_of(sqlite3 *db, const struct script *script)
{
	int code = sqlite3_errcode(db), offset = sqlite3_error_offset(db);

	if (code != SQLITE_ERROR && code != SQLITE_TOOBIG && code != SQLITE_MISMATCH)
		return sql_failure(db);

	struct error *err = error_create(ERR_USAGE, "%s", sqlite3_errmsg(db));
	const char *at = offset >= 0 && (size_t)offset <= strlen(script->rest)
				 ? script->rest + offset
				 : NULL;
	struct str name = str_from(err->cause);

	// A no-break space joins two words, and the error is then at the next.
	struct str before = {script->rest, at ? (size_t)(at - script->rest) : 0};

	if (has_typography(name) ||
	    (str_ends(name, "syntax error") && str_contains(before, "\u00a0"))) {
		err = error_remedy(err, "It has a no-break space or a curly quote, as pasted text "
					"may. Retype that.");
	} else if (str_eat(&name, "no such table: ")) {
		at = at ? at : find_word(script->rest, name.data);
		err = error_remedy(
			suggest(db, "SELECT name, NULL FROM tables", script->rest, name, err),
			"The query .tables lists them.");
	} else if (str_eat(&name, "no such column: ")) {
		at = at ? at : find_word(script->rest, name.data);
		str_cut(name, ".", NULL, &name);
		err = error_remedy(
			suggest(db, "SELECT name, table_name FROM columns", script->rest, name,
				err),
			"The query '.columns TABLE' lists them. Text goes in single quotes.");
	} else if (str_is(name, "incomplete input")) {
		struct str statement = str_trim(str_from(script->rest));

		at = statement.data + statement.length;
	}
	return complaint_at(script, at, err);
}
