#include "compare/amount.h"

#include "base/units.h"

amount amount_of_cell(const struct column *column, union cell cell)
{
	if (cell_is_null(column, cell))
		return NAN;
	return column_is_real(column_of_cell(column, cell)) ? (amount)cell.real
							    : (amount)cell.number;
}

union cell amount_to_cell(enum column_type type, amount value)
{
	if (type == COL_SHARE || type == COL_REAL || !(fabsl(value) < 9e18L))
		return cell_value(type, (double)value);
	return cell_typed(type, CELL_INT(llroundl(value)));
}

static bool parse_whole(struct str text, int64_t *out)
{
	unsigned digits = str_ends(text, "k") ? 3 : str_ends(text, "M") ? 6 : 0;

	return digits ? decimal_parse(str_trim(str_head(text, text.length - 1)), digits, out)
		      : str_to_int(text, out);
}

// The quotient is a double, as the cells are, so that 0.9 equals a share of 0.9.
static bool parse_real(struct str text, double divisor, amount *out)
{
	int64_t billionths;

	if (!decimal_parse(str_trim(text), 9, &billionths))
		return false;
	*out = (double)billionths / (divisor * 1e9);
	return true;
}

bool amount_parse_percent(struct str text, amount *out)
{
	return str_ends(text, "%") && parse_real(str_head(text, text.length - 1), 100, out);
}

static const char *parse_integer(struct str text, enum column_type type, bool in_ns, int64_t *out)
{
	if (type == COL_BOOL) {
		*out = str_is_any_case(text, "true");
		return *out || str_is_any_case(text, "false") ? NULL : "true or false";
	}
	if (type != COL_TIME && type != COL_DURATION)
		return parse_whole(text, out) ? NULL : "a whole number, such as 0, 250 or 10k,";
	if (type == COL_TIME && str_eat(&text, "@") && decimal_parse(text, 9, out))
		return NULL;
	// In a count, M is a million. Read as minutes, it would let any wait pass.
	if (str_ends(text, "M"))
		return "a unit of time, such as ms or min, and not M,";
	return duration_parse(text, out) || (in_ns && str_to_int(text, out))
		       ? NULL
		       : "a number with a unit, such as 5ms, 1.5s or 200us,";
}

const char *amount_parse(struct str text, const struct column *column, bool in_ns, amount *out)
{
	if (column->type == COL_REAL)
		return parse_real(text, 1, out) ? NULL : "a number";
	// "share < 50" is surely a percentage without its sign, and would always pass.
	if (column->type == COL_SHARE)
		return amount_parse_percent(text, out) || (parse_real(text, 1, out) && *out <= 1)
			       ? NULL
			       : "a share, such as 0.25 or 25%,";

	int64_t number = 0;
	const char *wanted = parse_integer(text, column->type, in_ns, &number);

	*out = (amount)number;
	return wanted;
}
