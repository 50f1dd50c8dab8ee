#include "base/csv.h"

#include "base/limits.h"

void csv_init(struct csv *csv, struct input *input)
{
	*csv = (struct csv){0};
	lines_init(&csv->lines, input);
}

void csv_deinit(struct csv *csv)
{
	lines_deinit(&csv->lines);
	free(csv->cells.items);
	buffer_deinit(&csv->unquoted);
}

// Excel's "sep=;" line, or 0. Saved again by another program, it may be quoted or padded.
static char declared_separator(struct str line)
{
	str_eat(&line, "\"");
	if (line.length < 5 || !str_is_any_case(str_head(line, 4), "sep=") || is_word(line.data[4]))
		return 0;
	return line.data[4] == '"' ? 0 : line.data[4];
}

// A separator is in nearly every line, while a title or a decimal comma is not. So the lines that
// have one count first, and how many they have decides a tie.
static uint64_t separator_score(struct str text, char separator)
{
	uint64_t lines = 0, uses = 0;
	bool quoted = false; // a quoted cell may span lines

	for (struct str line; str_split(&text, '\n', &line);) {
		uint64_t before = uses;

		line = str_trim(line);
		for (size_t i = 0; i < line.length; i++) {
			// Only a cell's first character opens a quote, so an inch sign in a title
			// does not.
			bool may_open = !i || strchr("\t;,| \"", line.data[i - 1]);

			quoted ^= line.data[i] == '"' && (quoted || may_open);
			uses += !quoted && line.data[i] == separator;
		}
		lines += uses > before;
	}
	return lines << 32 | uses;
}

char csv_guess_separator(struct str text)
{
	// The comma is late because the others leave it free for decimals.
	static const char candidates[] = {'\t', ';', ',', '|'};
	char best = declared_separator(text);
	uint64_t best_score = 0;

	if (best)
		return best;
	best = ',';
	for (size_t i = 0; i < COUNT_OF(candidates); i++) {
		uint64_t score = separator_score(text, candidates[i]);

		if (score > best_score) {
			best_score = score;
			best = candidates[i];
		}
	}
	return best;
}

static struct error *choose_separator(struct csv *csv)
{
	SCOPED_BUFFER struct buffer text = {0};
	struct str head;

	TRY(input_head(csv->lines.input, &head));
	lines_normalize_head(head, &text);
	csv->separator = csv_guess_separator(buffer_view(&text));
	return NULL;
}

// Without spaces, nor the no-break spaces that come with text pasted from a page.
static struct str without_padding(struct str cell)
{
	for (;;) {
		cell = str_trim(cell);
		if (str_ends(cell, "\xc2\xa0"))
			cell.length -= 2;
		else if (!str_eat(&cell, "\xc2\xa0"))
			return cell;
	}
}

// Copies what follows an opening quote up to the closing one, which may be on a later line.
static struct error *take_quoted(struct csv *csv, struct str *rest, uint64_t first_line)
{
	while (rest->data && csv->unquoted.length <= LIMIT_LINE_BYTES) {
		struct str piece;

		if (str_cut(*rest, "\"", &piece, rest)) {
			buffer_str(&csv->unquoted, piece);
			if (!str_eat(rest, "\""))
				return NULL;
			buffer_char(&csv->unquoted, '"');
		} else {
			buffer_str(&csv->unquoted, *rest);
			buffer_char(&csv->unquoted, '\n');
			TRY(lines_next(&csv->lines, rest));
		}
	}
	return error_remedy(error_in_file(error_at_line(first_line, "a quote is never closed"),
					  input_name(csv->lines.input)),
			    "Close it, and double any quote inside the cell.");
}

static struct error *split_quoted(struct csv *csv, struct str rest, uint64_t first_line)
{
	csv->unquoted.length = 0;
	while (rest.data) {
		size_t start = csv->unquoted.length;
		struct str plain;

		while (rest.length && is_space(rest.data[0]) && rest.data[0] != csv->separator)
			rest = str_skip(rest, 1);
		if (str_eat(&rest, "\""))
			TRY(take_quoted(csv, &rest, first_line));
		if (str_split(&rest, csv->separator, &plain))
			buffer_str(&csv->unquoted, plain);
		ARRAY_PUSH(csv->cells, (struct str){NULL, csv->unquoted.length - start});
		buffer_char(&csv->unquoted, '\0'); // so that empty cells count against the limit
	}

	// Only now has the buffer stopped moving.
	const char *at = csv->unquoted.data;

	ARRAY_EACH(cell, csv->cells) {
		cell->data = at;
		at += cell->length + 1;
	}
	return NULL;
}

static struct error *split_row(struct csv *csv, struct str line, struct csv_row *row)
{
	csv->cells.count = 0;
	row->line = csv->lines.number;
	if (memchr(line.data, '"', line.length))
		TRY(split_quoted(csv, line, row->line));
	else
		for (struct str cell; str_split(&line, csv->separator, &cell);)
			ARRAY_PUSH(csv->cells, cell);
	row->cells = csv->cells.items;
	for (size_t i = 0; i < csv->cells.count; i++) {
		csv->cells.items[i] = without_padding(csv->cells.items[i]);
		if (csv->cells.items[i].length)
			row->count = i + 1;
	}
	return NULL;
}

struct error *csv_next(struct csv *csv, struct csv_row *row)
{
	if (!csv->separator)
		TRY(choose_separator(csv));
	for (*row = (struct csv_row){0}; !row->count;) {
		struct str line;

		TRY(lines_next(&csv->lines, &line));
		// DOS programs end a file with Ctrl-Z.
		if (!line.data || str_is(line, "\x1a"))
			break;
		if (csv->lines.number > 1 || !declared_separator(line))
			TRY(split_row(csv, line, row));
	}
	return NULL;
}
