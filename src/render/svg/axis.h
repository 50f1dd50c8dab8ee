// An axis of amounts, and amounts as text.
#pragma once

#include "base/units.h"
#include "render/svg/canvas.h"
#include "table/table.h"

struct axis {
	const struct column *column; // says what the amounts are
	bool is_log;
	double low, high, step; // on a log scale, powers of ten
};

// In the column's unit: "52.1 ms", "41.7%", "13,181".
struct short_text format_amount(const struct column *column, double amount);

// From zero to `most`; or over whole powers of ten around `least` and `most`, which are positive.
struct axis axis_linear(const struct column *column, double most);
struct axis axis_log(const struct column *column, double least, double most);

// Where an amount lies, from 0 to 1.
double axis_place(const struct axis *axis, double amount);

enum { AXIS_TALL = 800 };

// Grid lines through `plot`, with their amounts below it, and above it too if it is tall.
void axis_draw(const struct axis *axis, struct canvas *canvas, struct box plot);

// The same for a linear axis that rises, with its amounts to the left of `plot`.
void axis_draw_upright(const struct axis *axis, struct canvas *canvas, struct box plot);
