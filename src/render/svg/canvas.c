#include "render/svg/canvas.h"

#include <math.h>

#include "base/escape.h"
#include "base/utf8.h"

static const char style_sheet[] =
	"text{font:12px 'DejaVu Sans Mono',Menlo,Consolas,monospace;fill:#1a1a1a;white-space:pre}"
	".title,.section{font-family:'DejaVu Sans',Helvetica,Arial,sans-serif;font-weight:bold}"
	".title{font-size:17px}.section{font-size:13px}.note{fill:#595959}.light{fill:#fff}"
	".end{text-anchor:end}.middle{text-anchor:middle}.inside{pointer-events:none}"
	".tip:hover{stroke:#000;stroke-width:1}";

void canvas_deinit(struct canvas *canvas)
{
	buffer_deinit(&canvas->body);
	buffer_deinit(&canvas->scratch);
}

// Control characters and direction overrides would hide or reorder their neighbours.
static struct str visible(struct canvas *canvas, struct str text)
{
	canvas->scratch.length = 0;
	escape_terminal(&canvas->scratch, text);
	return buffer_view(&canvas->scratch);
}

static void write_tooltip(struct canvas *canvas, struct buffer *out, struct str text)
{
	buffer_text(out, "<title>");
	escape_xml(out, visible(canvas, text));
	buffer_text(out, "</title>");
}

void canvas_finish(struct canvas *canvas, struct str title, struct buffer *out)
{
	double width = ceil(canvas->width), height = ceil(canvas->y + MARGIN / 2);

	buffer_format(out,
		      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%.0f\" height=\"%.0f\" "
		      "viewBox=\"0 0 %.0f %.0f\" role=\"img\" xml:space=\"preserve\">\n",
		      width, height, width, height);
	write_tooltip(canvas, out, title);
	buffer_format(out, "\n<style>%s</style>\n", style_sheet);
	buffer_text(out, "<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n");
	buffer_str(out, buffer_view(&canvas->body));
	buffer_text(out, "</svg>\n");
}

void canvas_paragraph(struct canvas *canvas, const char *style, struct str text)
{
	bool is_title = !strcmp(style, "title");
	double letter_width = is_title ? 11 : !strcmp(style, "section") ? 9 : CHAR_WIDTH;

	canvas_text(canvas, MARGIN, canvas->y + 10, style, text,
		    (size_t)((canvas->width - 2 * MARGIN) / letter_width));
	canvas->y += is_title ? 26 : 22;
}

void canvas_text(struct canvas *canvas, double x, double y, const char *style, struct str text,
		 size_t columns)
{
	struct buffer *out = &canvas->body;
	struct str whole = visible(canvas, text);
	bool is_cut = utf8_width(whole) > columns;

	buffer_format(out, "<text x=\"%.1f\" y=\"%.1f\"", x, y + 4);
	if (*style)
		buffer_format(out, " class=\"%s\"", style);
	buffer_char(out, '>');
	escape_xml(out, is_cut ? utf8_fit(whole, MAX(columns, 1) - 1) : whole);
	if (is_cut)
		buffer_text(out, "…");
	if (is_cut && !strstr(style, "inside"))
		write_tooltip(canvas, out, text);
	buffer_text(out, "</text>\n");
}

double canvas_text_width(struct canvas *canvas, struct str text)
{
	return (double)utf8_width(visible(canvas, text)) * CHAR_WIDTH;
}

void canvas_caption(struct canvas *canvas, struct box box, uint32_t ground, const char *text)
{
	unsigned luma = 299 * (ground >> 16) + 587 * (ground >> 8 & 255) + 114 * (ground & 255);

	if (canvas_text_width(canvas, str_from(text)) + 6 <= box.width && box.height >= 12)
		canvas_text(canvas, box.x + box.width / 2, box.y + box.height / 2,
			    luma < 125000 ? "inside middle light" : "inside middle", str_from(text),
			    SIZE_MAX);
}

static void end_shape(struct canvas *canvas, const char *element, uint32_t colour,
		      struct str tooltip)
{
	buffer_format(&canvas->body, " fill=\"#%06x\"%s", colour,
		      tooltip.data ? " class=\"tip\">" : "/>\n");
	if (!tooltip.data)
		return;
	write_tooltip(canvas, &canvas->body, tooltip);
	buffer_format(&canvas->body, "</%s>\n", element);
}

void canvas_box(struct canvas *canvas, struct box box, uint32_t colour, struct str tooltip)
{
	buffer_format(&canvas->body, "<rect x=\"%.2f\" y=\"%.2f\" width=\"%.2f\" height=\"%.2f\"",
		      box.x, box.y, box.width, box.height);
	end_shape(canvas, "rect", colour, tooltip);
}

void canvas_line(struct canvas *canvas, struct box from_and_by, uint32_t colour, double thickness)
{
	buffer_format(&canvas->body,
		      "<path d=\"M%.1f %.1fl%.1f %.1f\" stroke=\"#%06x\" stroke-width=\"%g\"/>\n",
		      from_and_by.x, from_and_by.y, from_and_by.width, from_and_by.height, colour,
		      thickness);
}

void canvas_mark(struct canvas *canvas, double x, double y, size_t shape, uint32_t colour,
		 struct str tooltip)
{
	static const char *const outlines[] = {
		"m-1.5 -7h3v14h-3z",     "m-5 0a5 5 0 1 0 10 0a5 5 0 1 0 -10 0",
		"m0 -6l6 6l-6 6l-6 -6z", "m0 -5.5l5.5 10h-11z",
		"m-4 -4h8v8h-8z",
	};

	buffer_format(&canvas->body, "<path d=\"M%.1f %.1f%s\"", x, y,
		      outlines[shape % COUNT_OF(outlines)]);
	end_shape(canvas, "path", colour, tooltip);
}

void canvas_colour_scale(struct canvas *canvas, const char *name, struct str low, struct str high)
{
	enum { STEPS = 40, STEP_WIDTH = 5, LABEL_COLUMNS = 24 };
	double y = canvas->y + 10, x = MARGIN + canvas_text_width(canvas, str_from(name)) + 16;

	canvas_text(canvas, MARGIN, y, "note", str_from(name), SIZE_MAX);
	canvas_text(canvas, x, y, "", low, LABEL_COLUMNS);
	x += fmin(canvas_text_width(canvas, low), LABEL_COLUMNS * CHAR_WIDTH) + 6;
	for (int i = 0; i < STEPS; i++)
		canvas_box(canvas, (struct box){round(x) + i * STEP_WIDTH, y - 6, STEP_WIDTH, 12},
			   colour_of_level(i / (STEPS - 1.0)), STR_UNKNOWN);
	canvas_text(canvas, x + STEPS * STEP_WIDTH + 6, y, "", high, LABEL_COLUMNS);
	canvas->y += 26;
}

uint32_t colour_blend(uint32_t from, uint32_t to, double part)
{
	uint32_t blend = 0;

	for (unsigned shift = 0; shift < 24; shift += 8)
		blend |= (uint32_t)lround((from >> shift & 255) * (1 - part) +
					  (to >> shift & 255) * part)
			 << shift;
	return blend;
}

uint32_t colour_of_category(size_t index)
{
	// Okabe and Ito's palette with an indigo for its black; then the same again, paler.
	static const uint32_t palette[] = {0x0072b2, 0xe69f00, 0x009e73, 0xd55e00,
					   0x56b4e9, 0xcc79a7, 0xf0e442, 0x332288};

	return colour_blend(palette[index % COUNT_OF(palette)], 0xffffff,
			    index / COUNT_OF(palette) % 2 ? 0.55 : 0);
}

uint32_t colour_of_level(double level)
{
	// Lightness falls all the way, so the order survives without any hue.
	static const uint32_t stops[] = {0xf3f0b4, 0xa5d9b0, 0x45b0c0, 0x2567ad, 0x16235f};
	const size_t last = COUNT_OF(stops) - 1;
	double at = fmin(fmax(level, 0), 1) * (double)last;
	size_t stop = MIN((size_t)at, last - 1);

	return colour_blend(stops[stop], stops[stop + 1], at - (double)stop);
}
