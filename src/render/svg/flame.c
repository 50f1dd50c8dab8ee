// A flame graph: callers below their callees, and the callees of a frame in the order of their
// names. In a differential one each stack is as wide as the larger of its two amounts, so that code
// which is gone still shows.
#include "render/svg/figure.h"

#define PITCH 17.0
#define NARROWEST 0.25 // a narrower frame could not be seen, and is left out

struct stack {
	struct str frames;
	double base, amount;
};

struct frame {
	struct str name;
	size_t depth;
	double start, end; // amounts
	double base, amount; // while it is open, those of all stacks before it
};

typedef ARRAY(struct frame) frame_list;

struct layout {
	frame_list open; // from the root up
	frame_list done;
	double at, least, base, amount, largest_change; // amounts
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
		frame.base = layout->base - frame.base;
		frame.amount = layout->amount - frame.amount;
		if (frame.end - frame.start < layout->least)
			continue;
		layout->deepest = MAX(layout->deepest, frame.depth);
		layout->largest_change =
			fmax(layout->largest_change, fabs(frame.amount - frame.base));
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
		ARRAY_PUSH(layout->open, (struct frame){.name = name,
							.depth = depth,
							.start = layout->at,
							.base = layout->base,
							.amount = layout->amount});
	}
	close_frames(layout, depth);
	layout->at += fmax(stack->base, stack->amount);
	layout->base += stack->base;
	layout->amount += stack->amount;
}

// A function has one colour everywhere. Hues mean nothing; they only part neighbours.
static uint32_t colour_of_frame(const struct frame *frame)
{
	double part = (double)(str_hash(frame->name) >> 8 & 255) / 255;

	return frame->depth ? colour_blend(0xf4875a, 0xfbdc7a, part) : 0xdcdcdc;
}

// The root keeps a small change visible beside a large one.
static uint32_t colour_of_change(const struct layout *layout, const struct frame *frame)
{
	double change = frame->amount - frame->base;

	return colour_blend(0xe6e6e6, change > 0 ? 0xf2664f : 0x5b9be8,
			    sqrt(fabs(change) / fmax(layout->largest_change, 1)));
}

static void describe_change(const struct figure *figure, double base, double amount,
			    struct buffer *out)
{
	buffer_format(out, "%s → %s ", format_amount(figure->amounts, base).text,
		      format_amount(figure->amounts, amount).text);
	if (amount == base)
		buffer_text(out, "(no change)");
	else
		buffer_format(out, "(%c%s)", amount > base ? '+' : '-',
			      format_amount(figure->amounts, fabs(amount - base)).text);
}

static void draw_frame(struct figure *figure, struct canvas *canvas, const struct layout *layout,
		       const struct frame *frame)
{
	double scale = (canvas->width - 2 * MARGIN) / layout->at;
	size_t row = figure->spec->is_inverted ? frame->depth : layout->deepest - frame->depth;
	struct box box = {MARGIN + frame->start * scale, canvas->y + 4 + (double)row * PITCH,
			  (frame->end - frame->start) * scale, PITCH - 1};
	struct buffer *tooltip = &figure->tooltip;

	tooltip->length = 0;
	buffer_str(tooltip, frame->name);
	buffer_text(tooltip, ": ");
	if (figure->spec->baseline)
		describe_change(figure, frame->base, frame->amount, tooltip);
	else
		buffer_format(tooltip, "%s (%.2f%%)",
			      format_amount(figure->amounts, frame->amount).text,
			      100 * frame->amount / layout->at);
	box.width -= box.width > 2 ? 0.75 : 0;
	canvas_box(canvas, box,
		   figure->spec->baseline ? colour_of_change(layout, frame)
					  : colour_of_frame(frame),
		   buffer_view(tooltip));
	if (box.width >= 3 * CHAR_WIDTH + 6)
		canvas_text(canvas, box.x + 3, box.y + box.height / 2, "inside", frame->name,
			    (size_t)((box.width - 6) / CHAR_WIDTH));
}

static void write_key(const struct figure *figure, const struct layout *layout,
		      struct canvas *canvas)
{
	const struct chart_spec *spec = figure->spec;
	const char *axis = spec->axis ? spec->axis : chart_heading(figure->amounts);
	SCOPED_BUFFER struct buffer key = {0};

	if (spec->baseline) {
		buffer_format(&key, "Red frames gained %s and blue ones lost it: ", axis);
		describe_change(figure, layout->base, layout->amount, &key);
		buffer_text(&key, " in all.");
		canvas_paragraph(canvas, "note", buffer_view(&key));
		key.length = 0;
		buffer_text(&key, "A stack is as wide as the larger of its two amounts.");
	} else {
		buffer_format(&key, "Width is %s, %s in all.", axis,
			      format_amount(figure->amounts, layout->amount).text);
	}
	buffer_text(&key, " Callers lie below their callees.");
	canvas_paragraph(canvas, "note", buffer_view(&key));
}

void draw_flame(struct figure *figure, struct canvas *canvas)
{
	SCOPED_FREE struct stack *stacks = xcalloc(figure->points.count, sizeof(*stacks));
	struct layout layout = {0};
	double total = 0;
	size_t count = 0;

	ARRAY_EACH(point, figure->points) {
		if (!count || point->line != point[-1].line)
			stacks[count++].frames = figure->lines.items[point->line];
		if (figure->spec->baseline && !point->series)
			stacks[count - 1].base = point->amount;
		else
			stacks[count - 1].amount = point->amount;
	}
	for (size_t i = 0; i < count; i++)
		total += fmax(stacks[i].base, stacks[i].amount);
	sort_items(stacks, count, sizeof(*stacks), compare_stacks);
	layout.least = total * NARROWEST / (canvas->width - 2 * MARGIN);
	ARRAY_PUSH(layout.open, (struct frame){STR("all")});
	for (size_t i = 0; total > 0 && i < count; i++)
		add_stack(&layout, &stacks[i]);
	close_frames(&layout, 0);
	write_key(figure, &layout, canvas);
	if (total > 0) {
		ARRAY_EACH(frame, layout.done)
			draw_frame(figure, canvas, &layout, frame);
		canvas->y += 16 + (double)(layout.deepest + 1) * PITCH;
	}
	free(layout.open.items);
	free(layout.done.items);
}
