#include "sql/functions.h"

#include "base/units.h"

// Integers stay exact, and times are too large for a double.
struct values {
	ARRAY(long double) all;
	double percent;
	bool has_reals;
};

static void add_value(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	struct values *values = sqlite3_aggregate_context(context, sizeof(*values));
	int type = sqlite3_value_numeric_type(arguments[0]);

	if (!values)
		out_of_memory();
	values->percent = count == 1 ? 50 : sqlite3_value_double(arguments[1]);
	values->has_reals |= type == SQLITE_FLOAT;
	if (values->percent < 0 || values->percent > 100 ||
	    (count > 1 && sqlite3_value_numeric_type(arguments[1]) > SQLITE_FLOAT))
		sqlite3_result_error(context, "percentile() needs a percentage from 0 to 100", -1);
	else if (type == SQLITE_INTEGER)
		ARRAY_PUSH(values->all, (long double)sqlite3_value_int64(arguments[0]));
	else if (type == SQLITE_FLOAT)
		ARRAY_PUSH(values->all, sqlite3_value_double(arguments[0]));
	else if (type != SQLITE_NULL)
		sqlite3_result_error(context, "a percentile needs numbers", -1);
}

static int compare_values(const void *a, const void *b)
{
	return COMPARE(*(const long double *)a, *(const long double *)b);
}

// By nearest rank, like the commands' own.
static void give_percentile(sqlite3_context *context)
{
	const double rounding = 1e-9;
	struct values *values = sqlite3_aggregate_context(context, 0);

	if (!values || !values->all.count)
		return;
	sort_items(values->all.items, values->all.count, sizeof(long double), compare_values);

	double rank = ceil(values->percent * (double)values->all.count / 100 - rounding);
	long double value =
		values->all.items[(size_t)MIN(MAX(rank, 1), (double)values->all.count) - 1];

	if (values->has_reals)
		sqlite3_result_double(context, (double)value);
	else
		sqlite3_result_int64(context, (int64_t)value);
	free(values->all.items);
}

static void give_text(sqlite3_context *context, sqlite3_value *ns,
		      struct short_text (*format)(int64_t))
{
	if (sqlite3_value_numeric_type(ns) <= SQLITE_FLOAT)
		sqlite3_result_text(context, format(sqlite3_value_int64(ns)).text, -1,
				    SQLITE_TRANSIENT);
}

static void give_duration(sqlite3_context *context, UNUSED int count, sqlite3_value **arguments)
{
	give_text(context, arguments[0], format_duration);
}

static void give_seconds(sqlite3_context *context, UNUSED int count, sqlite3_value **arguments)
{
	give_text(context, arguments[0], format_time);
}

static void give_ns(sqlite3_context *context, UNUSED int count, sqlite3_value **arguments)
{
	enum { NS_DIGITS = 9 };
	struct str text = str_from((const char *)sqlite3_value_text(arguments[0]));
	int64_t ns;

	if (!text.data)
		return;
	if (str_eat(&text, "@") ? decimal_parse(text, NS_DIGITS, &ns) : duration_parse(text, &ns))
		sqlite3_result_int64(context, ns);
	else
		sqlite3_result_error(
			context, "ns() needs a duration such as '1.5ms', or a time such as '@31.8'",
			-1);
}

struct error *functions_add(sqlite3 *db)
{
	enum { PURE = SQLITE_UTF8 | SQLITE_DETERMINISTIC };

	if (sqlite3_create_function(db, "percentile", 2, PURE, NULL, NULL, add_value,
				    give_percentile) ||
	    sqlite3_create_function(db, "median", 1, PURE, NULL, NULL, add_value,
				    give_percentile) ||
	    sqlite3_create_function(db, "duration", 1, PURE, NULL, give_duration, NULL, NULL) ||
	    sqlite3_create_function(db, "seconds", 1, PURE, NULL, give_seconds, NULL, NULL) ||
	    sqlite3_create_function(db, "ns", 1, PURE, NULL, give_ns, NULL, NULL))
		return sql_failure(db);
	return NULL;
}
