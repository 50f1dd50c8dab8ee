// The shapes, text and colours that every kind of chart is made of. Lengths are pixels, and a chart
// grows downwards from `y`.
#pragma once

#include "base/buffer.h"

#define MARGIN 20.0
#define PAGE_WIDTH 1000.0

// Labels are monospaced, so that their width is known whichever font the viewer has.
#define CHAR_WIDTH 7.25

struct canvas {
	struct buffer body;
	double width, y;
	struct buffer scratch;
};

struct box {
	double x, y, width, height;
};

void canvas_deinit(struct canvas *canvas);

// Writes the whole document.
void canvas_finish(struct canvas *canvas, struct str title, struct buffer *out);

// Takes a line of the page for a "title", a "section" or a "note".
void canvas_paragraph(struct canvas *canvas, const char *style, struct str text);

// Text whose middle is at height `y`, cut to `columns`. `style` holds classes: "end" or "middle" to
// align it, "note" to dim it, "inside" to let the pointer through, "light" for a dark ground.
void canvas_text(struct canvas *canvas, double x, double y, const char *style, struct str text,
		 size_t columns);
double canvas_text_width(struct canvas *canvas, struct str text);

// Text in the middle of a box of that colour, if it fits.
void canvas_caption(struct canvas *canvas, struct box box, uint32_t ground, const char *text);

// Colours are 0xRRGGBB. A tooltip may be unknown.
void canvas_box(struct canvas *canvas, struct box box, uint32_t colour, struct str tooltip);
void canvas_line(struct canvas *canvas, struct box from_and_by, uint32_t colour, double thickness);

// Each `shape` differs from its neighbours, so that marks do not depend on colour.
void canvas_mark(struct canvas *canvas, double x, double y, size_t shape, uint32_t colour,
		 struct str tooltip);

// A strip of `colour_of_level` from `low` to `high`, which takes a line of the page.
void canvas_colour_scale(struct canvas *canvas, const char *name, struct str low, struct str high);

enum { COLOUR_GRID = 0xe3e3e3, COLOUR_RULE = 0x999999, COLOUR_OTHERS = 0xb0b0b0 };

// Both scales stay apart under the common kinds of colour blindness. Categories repeat after 16.
uint32_t colour_of_category(size_t index);
uint32_t colour_of_level(double level); // 0 to 1, from light to dark
uint32_t colour_blend(uint32_t from, uint32_t to, double part);
