// A flame graph: callers below their callees, and the callees of a frame in the order of their
// names.
#include "render/svg/figure.h"

#define PITCH 17.0
#define NARROWEST 0.25 // a narrower frame could not be seen, and is left out

struct stack {
	struct str frames;
	double amount;
};

struct frame {
	struct str name;
	size_t depth;
	double start, end; // amounts
};

typedef ARRAY(struct frame) frame_list;

struct layout {
	frame_list open; // from the root up
	frame_list done;
	double at, least; // amounts
	size_t deepest;
};

// Frame by frame, so that "a;b" stays next to "a" although "a.cold" lies between them in byte
// order.
static int compare_stacks(const void *left, const void *right)
{
	struct str a = ((const struct stack *)left)->frames;
	struct str b = ((const struct stack *)right)->frames;

	for (size_t i = 0; i < MIN(a.length, b.length); i++) {
		if (a.data[i] == b.data[i])
			continue;
		if (a.data[i] == ';' || b.data[i] == ';')
			return a.data[i] == ';' ? -1 : 1;
		return COMPARE((uint8_t)a.data[i], (uint8_t)b.data[i]);
	}
	return COMPARE(a.length, b.length);
}

static void close_frames(struct layout *layout, size_t depth)
{
	while (layout->open.count > depth) {
		struct frame frame = layout->open.items[--layout->open.count];

		frame.end = layout->at;
		if (frame.end - frame.start < layout->least)
			continue;
		layout->deepest = MAX(layout->deepest, frame.depth);
		ARRAY_PUSH(layout->done, frame);
	}
}

static void add_stack(struct layout *layout, const struct stack *stack)
{
	struct str rest = stack->frames;
	size_t depth = 1;

	for (struct str name; str_split(&rest, ';', &name); depth++) {
		if (depth < layout->open.count && str_equal(layout->open.items[depth].name, name))
			continue;
		close_frames(layout, depth);
		ARRAY_PUSH(layout->open, (struct frame){name, depth, layout->at});
	}
	close_frames(layout, depth);
	layout->at += stack->amount;
}

// A function has one colour everywhere. Hues mean nothing; they only part neighbours.
static uint32_t colour_of_frame(const struct frame *frame)
{
	double part = (double)(str_hash(frame->name) >> 8 & 255) / 255;

	return frame->depth ? colour_blend(0xf4875a, 0xfbdc7a, part) : 0xdcdcdc;
}

static void draw_frame(struct figure *figure, struct canvas *canvas, const struct frame *frame,
		       double total, double y)
{
	double scale = (canvas->width - 2 * MARGIN) / total, amount = frame->end - frame->start;
	struct box box = {MARGIN + frame->start * scale, y, amount * scale, PITCH - 1};
	struct buffer *tooltip = &figure->tooltip;

	tooltip->length = 0;
	buffer_str(tooltip, frame->name);
	buffer_format(tooltip, ": %s (%.2f%%)", format_amount(figure->amounts, amount).text,
		      100 * amount / total);
	box.width -= box.width > 2 ? 0.75 : 0;
	canvas_box(canvas, box, colour_of_frame(frame), buffer_view(tooltip));
	if (box.width >= 3 * CHAR_WIDTH + 6)
		canvas_text(canvas, box.x + 3, box.y + box.height / 2, "inside", frame->name,
			    (size_t)((box.width - 6) / CHAR_WIDTH));
}

void draw_flame(struct figure *figure, struct canvas *canvas)
{
	size_t count = figure->points.count;
	SCOPED_FREE struct stack *stacks = xcalloc(count, sizeof(*stacks));
	struct layout layout = {0};
	double total = 0;

	for (size_t i = 0; i < count; i++) {
		const struct point *point = &figure->points.items[i];

		stacks[i] = (struct stack){figure->lines.items[point->line], point->amount};
		total += point->amount;
	}

	SCOPED_FREE char *key =
		xformat("Width is %s, %s in all. Callers lie below their callees.",
			figure->spec->axis ? figure->spec->axis : chart_heading(figure->amounts),
			format_amount(figure->amounts, total).text);

	canvas_paragraph(canvas, "note", str_from(key));
	if (total <= 0)
		return;
	sort_items(stacks, count, sizeof(*stacks), compare_stacks);
	layout.least = total * NARROWEST / (canvas->width - 2 * MARGIN);
	ARRAY_PUSH(layout.open, (struct frame){STR("all")});
	for (size_t i = 0; i < count; i++)
		add_stack(&layout, &stacks[i]);
	close_frames(&layout, 0);
	ARRAY_EACH(frame, layout.done) {
		size_t row =
			figure->spec->is_inverted ? frame->depth : layout.deepest - frame->depth;

		draw_frame(figure, canvas, frame, total, canvas->y + 4 + (double)row * PITCH);
	}
	canvas->y += 16 + (double)(layout.deepest + 1) * PITCH;
	free(layout.open.items);
	free(layout.done.items);
}
