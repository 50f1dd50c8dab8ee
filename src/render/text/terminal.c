#include "render/text/terminal.h"

#include "base/escape.h"
#include "base/units.h"
#include "base/utf8.h"

void terminal_style(const struct renderer *renderer, enum style style)
{
	static const char *const codes[] = {"\033[0m", "\033[1m", "\033[2m", "\033[36m"};

	if (renderer->how.colour)
		buffer_text(renderer->out, codes[style]);
}

void terminal_pad(struct buffer *out, struct str text, size_t width, enum alignment alignment)
{
	size_t used = utf8_width(text);
	bool cut = used > width && width > 0;

	if (used > width) {
		text = utf8_fit(text, width - cut);
		used = utf8_width(text) + cut;
	}
	if (alignment == ALIGN_RIGHT)
		buffer_repeat(out, " ", width - used);
	buffer_str(out, text);
	if (cut)
		buffer_text(out, "…");
	if (alignment == ALIGN_LEFT)
		buffer_repeat(out, " ", width - used);
}

void terminal_end_line(struct buffer *out)
{
	while (out->length && out->data[out->length - 1] == ' ')
		out->length--;
	buffer_char(out, '\n');
}

// Whether a line would read badly if it broke between these: "52.1 ms", "CPU 2", "audio (250)".
static bool belong_together(struct str word, struct str rest)
{
	static const char *const units[] = {"ns", "us", "ms", "s"};
	size_t letters = 0;

	if (!word.length || !rest.length)
		return false;
	if (rest.data[0] == '(')
		return rest.length > 1 && is_digit(rest.data[1]);
	if (str_ends(word, "CPU"))
		return is_digit(rest.data[0]);
	while (letters < rest.length && is_word(rest.data[letters]))
		letters++;
	for (size_t i = 0; is_digit(word.data[word.length - 1]) && i < COUNT_OF(units); i++)
		if (str_is(str_head(rest, letters), units[i]))
			return true;
	return false;
}

void terminal_wrap(struct buffer *out, struct str text, size_t at, size_t indent, size_t width)
{
	SCOPED_BUFFER struct buffer printable = {0};
	bool first = true;

	escape_terminal(&printable, text);
	text = buffer_view(&printable);
	for (struct str word; str_split(&text, ' ', &word); first = false) {
		for (struct str next; belong_together(word, text) && str_split(&text, ' ', &next);)
			word.length += 1 + next.length;

		size_t length = utf8_width(word);

		if (!first && at + 1 + length > width) {
			terminal_end_line(out);
			buffer_repeat(out, " ", at = indent);
		} else if (!first) {
			buffer_char(out, ' ');
			at++;
		}
		buffer_str(out, word);
		at += length;
	}
	terminal_end_line(out);
}

void terminal_bar(const struct renderer *renderer, double share, size_t width)
{
	static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
	size_t filled = share > 0 ? (size_t)lround(MIN(share, 1) * 8 * (double)width) : 0;

	if (filled) {
		terminal_style(renderer, STYLE_ACCENT);
		buffer_repeat(renderer->out, "█", filled / 8);
		buffer_text(renderer->out, eighths[filled % 8]);
		terminal_style(renderer, STYLE_PLAIN);
	}
	buffer_repeat(renderer->out, " ", width - (filled + 7) / 8);
}

static void write_real(struct buffer *out, double value)
{
	if (fabs(value) >= 1000 && fabs(value) < 1e18)
		buffer_text(out, format_count(llround(value)).text);
	else
		buffer_format(out, "%.3g", value);
}

void terminal_cell(struct buffer *out, const struct column *column, union cell cell)
{
	if (cell_is_null(column, cell)) {
		buffer_char(out, '-');
		return;
	}
	switch (column_of_cell(column, cell)->type) {
	case COL_VALUE: // never, once resolved
	case COL_ID:
		buffer_int(out, cell.number);
		break;
	case COL_COUNT:
		buffer_text(out, format_count(cell.number).text);
		break;
	case COL_DURATION:
		buffer_text(out, format_duration(cell.number).text);
		break;
	case COL_TIME:
		buffer_text(out, format_time(cell.number).text);
		break;
	case COL_BOOL:
		buffer_text(out, cell.number ? "yes" : "no");
		break;
	case COL_SHARE:
		buffer_text(out, format_share(cell.real).text);
		break;
	case COL_REAL:
		write_real(out, cell.real);
		break;
	case COL_TEXT:
	case COL_JSON:
		escape_terminal(out, cell.text);
		break;
	}
}

void terminal_more(const struct renderer *renderer, size_t hidden, size_t total, const char *noun)
{
	if (!hidden)
		return;
	terminal_style(renderer, STYLE_DIM);
	buffer_format(renderer->out, "… and %s more %s%s (--top %zu shows all)",
		      format_count((int64_t)hidden).text, noun, plural((int64_t)hidden), total);
	terminal_style(renderer, STYLE_PLAIN);
	buffer_char(renderer->out, '\n');
}
