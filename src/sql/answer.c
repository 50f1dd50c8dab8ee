#include "sql/answer.h"

#include "base/escape.h"
#include "sql/schema.h"

struct answer_column {
	struct str name;
	enum column_type type; // by its declaration or its name, if all its values are numbers
	bool has_integers, has_reals, has_texts, exceeds_one;
	size_t longest;
};

// In the spool, a text's bytes follow it.
struct value {
	int type;
	union {
		int64_t number;
		double real;
		size_t length;
	};
};

void answer_deinit(struct answer *answer)
{
	free(answer->columns.items);
	spool_deinit(&answer->spool);
	arena_deinit(&answer->arena);
}

// The column within "max(wait_ns)" or "percentile(wait_ns, 99)", which keep its unit.
static struct str unit_source(struct str name, bool *is_sum)
{
	struct str function, rest;

	if (!str_cut(name, "(", &function, &rest) || !str_ends(rest, ")"))
		return name;
	rest.length--;
	*is_sum = str_is_any_case(function, "sum") || str_is_any_case(function, "total");
	if (str_is_any_case(function, "percentile"))
		str_cut(rest, ",", &rest, NULL);
	else if (!*is_sum && !str_is_any_case(function, "min") &&
		 !str_is_any_case(function, "max") && !str_is_any_case(function, "avg") &&
		 !str_is_any_case(function, "median"))
		return STR("");
	return rest;
}

static enum column_type type_by_name(struct str name)
{
	bool is_sum = false;

	// Only a field, as in fields ->> 'pid', ends in a quote.
	if (str_ends(name, "'"))
		return COL_ID;
	name = unit_source(name, &is_sum);
	for (size_t i = 0; i < name.length; i++)
		if (!is_word(name.data[i]) && name.data[i] != '.')
			return COL_COUNT;
	str_cut(name, ".", NULL, &name);
	if (!is_sum &&
	    (str_ends(name, "at_ns") ||
	     str_is_among(name,
			  "time_ns|start_ns|end_ns|first_ns|last_ns|from_ns|to_ns|release_ns")))
		return COL_TIME;
	if (str_ends(name, "_ns"))
		return COL_DURATION;
	if (str_ends(name, "share"))
		return COL_SHARE;
	return str_ends(name, "id") || str_ends(name, "cpu") ? COL_ID : COL_COUNT;
}

static bool has_column(const struct answer *answer, struct str name)
{
	ARRAY_EACH(column, answer->columns)
		if (str_equal(column->name, name))
			return true;
	return false;
}

// Renderers take a column's name for harmless, and this one may be any piece of a query.
static struct str plain_name(struct arena *arena, struct str name)
{
	SCOPED_BUFFER struct buffer words = {0}, plain = {0};

	for (struct str word; (word = str_next_word(&name)).length; escape_utf8(&words, word))
		buffer_text(&words, words.length ? " " : "");
	escape_terminal(&plain, buffer_view(&words));
	for (size_t i = 0; i < plain.length; i++)
		if (plain.data[i] == '"' || plain.data[i] == '\\')
			plain.data[i] = '_';
	return arena_copy(arena, buffer_view(&plain));
}

void answer_start(struct answer *answer, sqlite3_stmt *statement)
{
	for (int i = 0; i < sqlite3_column_count(statement); i++) {
		const char *name = sqlite3_column_name(statement, i);
		struct str plain = plain_name(&answer->arena, str_from(name));
		struct answer_column column = {plain};

		for (int twin = 2; has_column(answer, column.name); twin++)
			column.name = arena_format(&answer->arena, "%s_%d", plain.data, twin);
		if (!column_type_declared(sqlite3_column_decltype(statement, i), &column.type) ||
		    column.type > COL_SHARE)
			column.type = type_by_name(plain);
		ARRAY_PUSH(answer->columns, column);
	}
}

static void spool_text(struct buffer *out, struct answer_column *column, sqlite3_value *value)
{
	bool is_blob = sqlite3_value_type(value) == SQLITE_BLOB;
	const uint8_t *bytes = is_blob ? sqlite3_value_blob(value) : sqlite3_value_text(value);
	size_t count = (size_t)sqlite3_value_bytes(value);
	struct value head = {SQLITE_TEXT, .length = is_blob ? 2 * count : count};

	if (!bytes && count)
		out_of_memory();

	column->has_texts = true;
	column->longest = MAX(column->longest, head.length);
	buffer_write(out, &head, sizeof(head));
	for (size_t i = 0; is_blob && i < count; i++)
		buffer_format(out, "%02x", bytes[i]);
	if (!is_blob)
		buffer_write(out, bytes, count);
}

struct error *answer_add_row(struct answer *answer, sqlite3_stmt *statement)
{
	ARRAY_EACH(column, answer->columns) {
		sqlite3_value *given =
			sqlite3_column_value(statement, (int)(column - answer->columns.items));
		struct value value = {sqlite3_value_type(given)};

		if (value.type == SQLITE_TEXT || value.type == SQLITE_BLOB) {
			spool_text(&answer->spool.pending, column, given);
			continue;
		}
		if (value.type == SQLITE_INTEGER)
			value.number = sqlite3_value_int64(given);
		else
			value.real = sqlite3_value_double(given);
		column->has_integers |= value.type == SQLITE_INTEGER;
		column->has_reals |= value.type == SQLITE_FLOAT;
		column->exceeds_one |= value.type == SQLITE_INTEGER && (uint64_t)value.number > 1;
		buffer_write(&answer->spool.pending, &value, sizeof(value));
	}
	answer->rows++;
	return spool_end_record(&answer->spool);
}

static enum column_type final_type(const struct answer_column *column, bool for_people)
{
	bool is_ns = column->type == COL_DURATION || column->type == COL_TIME;

	if (column->has_texts)
		return COL_TEXT;
	if (column->has_reals && !(is_ns && for_people))
		return column->has_integers        ? COL_VALUE
		       : column->type == COL_SHARE ? COL_SHARE
						   : COL_REAL;
	if (column->has_integers &&
	    (column->type == COL_SHARE || (column->type == COL_BOOL && column->exceeds_one)))
		return COL_COUNT;
	return column->type;
}

static union cell cell_of(const struct column *column, struct value value, struct arena *arena)
{
	const double largest = 9e18;
	bool is_real = value.type == SQLITE_FLOAT;

	if (value.type == SQLITE_NULL)
		return cell_null(column);
	if (column->type == COL_TEXT) {
		SCOPED_BUFFER struct buffer text = {0};

		if (!is_real)
			buffer_int(&text, value.number);
		else if (isfinite(value.real))
			buffer_real(&text, value.real);
		return CELL_TEXT(arena_copy(arena, buffer_view(&text)));
	}
	if (column->type == COL_VALUE)
		return is_real ? cell_typed(COL_REAL, CELL_REAL(value.real))
			       : cell_typed(COL_COUNT, CELL_INT(value.number));
	if (column_is_real(column))
		return CELL_REAL(value.real);
	return CELL_INT(!is_real                     ? value.number
			: fabs(value.real) < largest ? llround(value.real)
						     : UNKNOWN);
}

static void add_rows(struct table *table, struct str records, union cell *row)
{
	CLEANUP(arena_deinit) struct arena numerals = {0};

	while (records.length && !table->sink_is_full) {
		for (size_t i = 0; i < table->spec.column_count; i++) {
			struct value value;

			memcpy(&value, records.data, sizeof(value));
			records = str_skip(records, sizeof(value));
			row[i] = value.type == SQLITE_TEXT
					 ? CELL_TEXT(str_head(records, value.length))
					 : cell_of(&table->spec.columns[i], value, &numerals);
			records = str_skip(records, value.type == SQLITE_TEXT ? value.length : 0);
		}
		table_add_row(table, row, table->spec.column_count);
	}
}

struct error *answer_add_to(struct answer *answer, const char *name, bool for_people,
			    struct result *result)
{
	enum { NUMBER_WIDTH = 9, TIME_WIDTH = 16, WIDEST = 32 };
	SCOPED_FREE struct column *columns = xcalloc(answer->columns.count, sizeof(*columns));
	SCOPED_FREE union cell *row = xcalloc(answer->columns.count, sizeof(*row));
	struct str records;

	for (size_t i = 0; i < answer->columns.count; i++) {
		const struct answer_column *column = &answer->columns.items[i];
		enum column_type type = final_type(column, for_people);
		size_t width = type == COL_TEXT   ? column->longest
			       : type == COL_TIME ? TIME_WIDTH
						  : NUMBER_WIDTH;

		columns[i] = (struct column){
			arena_copy(&result->arena, column->name).data, type, .rank = 1,
			.width = (unsigned)MIN(MAX(width, column->name.length), WIDEST)};
	}

	struct table *table = result_stream_table(
		result, &(struct table_spec){
				arena_copy(&result->arena, str_from(name)).data, .columns = columns,
				.column_count = answer->columns.count, .when_empty = "No rows."});

	do {
		TRY(spool_next(&answer->spool, &records));
		add_rows(table, records, row);
	} while (records.length && !table->sink_is_full);
	return NULL;
}
