#include "render/svg/axis.h"

#include <stdio.h>

struct short_text format_amount(const struct column *column, double amount)
{
	struct short_text out;

	if (column->type == COL_SHARE)
		return format_share(amount);
	if (fabs(amount) < 9e18 && column->type == COL_DURATION)
		return format_duration(llround(amount));
	if (fabs(amount) < 1e15 && (amount == round(amount) || fabs(amount) >= 100))
		return format_count(llround(amount));
	snprintf(out.text, sizeof(out.text), "%.3g", amount);
	return out;
}

// "2.50 ms" becomes "2.5 ms", since a tick is exact.
static struct short_text format_tick(const struct column *column, double amount)
{
	struct short_text out = format_amount(column, amount);
	char *point = strchr(out.text, '.');

	if (column->type == COL_SHARE) {
		snprintf(out.text, sizeof(out.text), "%g%%", amount * 100);
	} else if (point) {
		char *unit = point + 1 + strspn(point + 1, "0123456789"), *end = unit;

		while (end[-1] == '0')
			end--;
		memmove(end - (end - 1 == point), unit, strlen(unit) + 1);
	}
	return out;
}

struct axis axis_linear(const struct column *column, double most)
{
	double high = most > 0 ? fmax(most, 1e-12) : 1;
	double power = pow(10, floor(log10(high / 7))), ratio = high / 7 / power;
	double step = power * (ratio <= 1 ? 1 : ratio <= 2 ? 2 : ratio <= 5 ? 5 : 10);

	return (struct axis){column, false, 0, high, column_is_real(column) ? step : fmax(step, 1)};
}

struct axis axis_log(const struct column *column, double least, double most)
{
	// Strictly below the least, so that its bar has a length.
	double low = ceil(log10(least)) - 1, high = ceil(log10(most));

	return (struct axis){column, true, low, high, ceil((high - low) / 9)};
}

double axis_place(const struct axis *axis, double amount)
{
	return ((axis->is_log ? log10(amount) : amount) - axis->low) / (axis->high - axis->low);
}

void axis_draw(const struct axis *axis, struct canvas *canvas, struct box plot)
{
	int last = (int)((axis->high - axis->low) / axis->step + 1e-9);

	for (int i = 0; i <= last; i++) {
		double at = axis->low + i * axis->step, amount = axis->is_log ? pow(10, at) : at;
		double x = floor(plot.x + axis_place(axis, amount) * plot.width) + 0.5;
		struct short_text label = format_tick(axis->column, amount);

		canvas_line(canvas, (struct box){x, plot.y, 0, plot.height + 4},
			    i ? COLOUR_GRID : COLOUR_RULE, 1);
		if (amount && amount < 1 && !column_is_real(axis->column))
			continue;
		canvas_text(canvas, x, plot.y + plot.height + 14, "middle note",
			    str_from(label.text), SIZE_MAX);
		if (plot.height > AXIS_TALL)
			canvas_text(canvas, x, plot.y - 9, "middle note", str_from(label.text),
				    SIZE_MAX);
	}
}

void axis_draw_upright(const struct axis *axis, struct canvas *canvas, struct box plot)
{
	for (int i = 0; i <= (int)(axis->high / axis->step + 1e-9); i++) {
		double amount = i * axis->step;
		double y = floor(plot.y + (1 - axis_place(axis, amount)) * plot.height) + 0.5;

		canvas_line(canvas, (struct box){plot.x - 4, y, plot.width + 4},
			    i ? COLOUR_GRID : COLOUR_RULE, 1);
		canvas_text(canvas, plot.x - 8, y, "end note",
			    str_from(format_tick(axis->column, amount).text), SIZE_MAX);
	}
}
