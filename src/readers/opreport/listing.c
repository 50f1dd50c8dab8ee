#include "readers/opreport/listing.h"

#include <inttypes.h>

#include "base/limits.h"

// The widths to which opreport pads a name and a source location.
enum { NAME_WIDTH = 25, LOCATION_WIDTH = 28 };

// A report that was copied from a web page or a mail is padded with no-break spaces.
static struct str with_plain_spaces(struct str text, struct buffer *scratch)
{
	scratch->length = 0;
	for (struct str before; str_cut(text, "\xc2\xa0", &before, &text);) {
		buffer_str(scratch, before);
		buffer_char(scratch, ' ');
	}
	if (!scratch->length)
		return text;
	buffer_str(scratch, text);
	return buffer_view(scratch);
}

static struct error *next_line(struct opreport *report, struct str *line)
{
	TRY(error_in_file(lines_next(&report->lines, line), input_name(report->lines.input)));
	*line = with_plain_spaces(*line, &report->line);
	return NULL;
}

// Takes these words off the text, if they come next in any letter case.
static bool eat_words(struct str *text, const char *words)
{
	struct str rest = *text, wanted = str_from(words);

	for (struct str word; (word = str_next_word(&wanted)).length;) {
		struct str found = str_next_word(&rest);

		if (found.length != word.length ||
		    strncasecmp(found.data, word.data, word.length) != 0)
			return false;
	}
	*text = rest;
	return true;
}

// Returns how many "samples %" pairs it has, or 0 if it is no header.
static size_t parse_header(struct opreport *report, struct str line)
{
	size_t pairs = 0;

	report->has_vma = eat_words(&line, "vma");
	while (eat_words(&line, "samples %"))
		pairs++;
	// --accumulated adds running sums.
	for (; eat_words(&line, "samples cum. samples % cum. %"); pairs++)
		report->is_accumulated = true;
	report->has_location = eat_words(&line, "linenr info");
	report->has_image = eat_words(&line, "image name");
	report->has_application = eat_words(&line, "app name");
	return eat_words(&line, "symbol name") && !str_trim(line).length ? pairs : 0;
}

bool opreport_detect(struct str head)
{
	SCOPED_BUFFER struct buffer text = {0}, plain = {0};
	struct opreport layout = {0};

	lines_normalize_head(head, &text);
	head = with_plain_spaces(buffer_view(&text), &plain);
	for (struct str line; str_split(&head, '\n', &line);)
		if (parse_header(&layout, line) || eat_words(&line, "Samples on CPU") ||
		    eat_words(&line, "Profiling through timer") ||
		    (eat_words(&line, "Counted") && str_contains(line, " events (")))
			return true;
	return false;
}

// What the lines above the header say.
struct preamble {
	ARRAY(struct opreport_column) events;
	ARRAY(int32_t) cpus;
};

static void preamble_deinit(struct preamble *preamble)
{
	free(preamble->events.items);
	free(preamble->cpus.items);
}

// "CPU_CLK_UNHALTED events (...) with a unit mask of 0x00 (No unit mask) count 100000"
static struct opreport_column parse_counted(struct opreport *report, struct str text)
{
	struct opreport_column column = {.event = arena_copy(&report->arena, str_next_word(&text)),
					 .period = UNKNOWN};
	int64_t period;

	while (text.length) {
		if (!eat_words(&text, "count"))
			str_next_word(&text);
		else if (str_to_int(str_trim(text), &period) && period > 0)
			column.period = period;
	}
	return column;
}

static struct error *note_preamble(struct opreport *report, struct preamble *preamble,
				   struct str line)
{
	uint64_t cpu;

	if (preamble->events.count + preamble->cpus.count > LIMIT_CPUS)
		return error_at_line(report->lines.number,
				     "it has over %d columns, which is the limit", LIMIT_CPUS);
	if (eat_words(&line, "Counted")) {
		ARRAY_PUSH(preamble->events, parse_counted(report, str_trim(line)));
	} else if (eat_words(&line, "Profiling through timer")) {
		ARRAY_PUSH(preamble->events,
			   (struct opreport_column){.event = STR("timer"), .period = UNKNOWN});
	} else if (eat_words(&line, "Samples on CPU")) {
		if (eat_words(&line, "all"))
			ARRAY_PUSH(preamble->cpus, NO_ID);
		else if (str_to_uint(str_trim(line), &cpu) && cpu < LIMIT_CPUS)
			ARRAY_PUSH(preamble->cpus, (int32_t)cpu);
		else
			return error_at_line(report->lines.number, "'%.*s' is no CPU's number",
					     STR_ARGS(str_head(str_trim(line), NAME_WIDTH)));
	} else if (eat_words(&line, "Processes with a") || eat_words(&line, "Samples matching a")) {
		report->has_other_columns = true;
	}
	return NULL;
}

static struct error *make_columns(struct opreport *report, const struct preamble *preamble,
				  size_t count)
{
	if (count > LIMIT_CPUS || (preamble->cpus.count && preamble->cpus.count != count))
		return error_remedy(
			error_at_line(report->lines.number,
				      "the header has %zu columns of samples, for %zu CPUs", count,
				      preamble->cpus.count),
			"Keep all that `opreport -l` prints, as it prints it.");
	report->has_event_columns = count > 1 && preamble->events.count == count;
	report->counts = xcalloc(count, sizeof(*report->counts));
	for (size_t i = 0; i < count; i++) {
		struct opreport_column column = {.period = UNKNOWN};

		if (preamble->events.count)
			column = preamble->events.items[report->has_event_columns ? i : 0];
		column.is_labelled = preamble->cpus.count > 0;
		column.cpu = column.is_labelled ? preamble->cpus.items[i] : NO_ID;
		ARRAY_PUSH(report->columns, column);
	}
	return NULL;
}

static struct error *read_preamble(struct opreport *report)
{
	CLEANUP(preamble_deinit) struct preamble preamble = {0};

	for (;;) {
		struct str line;

		TRY(next_line(report, &line));
		if (!line.data)
			return error_remedy(
				error_create(ERR_BAD_DATA,
					     "it has no header line 'samples %% ... symbol name'"),
				"List the symbols with: opreport -l > FILE");

		size_t count = parse_header(report, line);

		if (count)
			return make_columns(report, &preamble, count);
		TRY(note_preamble(report, &preamble, line));
	}
}

struct error *opreport_init(struct opreport *report, struct input *input, struct trace *trace)
{
	*report = (struct opreport){.trace = trace};
	lines_init(&report->lines, input);
	return error_in_file(read_preamble(report), input_name(input));
}

void opreport_deinit(struct opreport *report)
{
	lines_deinit(&report->lines);
	buffer_deinit(&report->line);
	free(report->columns.items);
	free(report->counts);
	arena_deinit(&report->arena);
}

// A name may overflow its width, and then ends at a space. One that holds spaces itself is told by
// its parentheses, or by the padding after it.
static struct str take_name(struct str *rest, size_t width)
{
	struct str text = str_trim(*rest), after = text, name = str_next_word(&after), inside;
	struct str field = str_head(text, width);

	if ((str_starts(after, " (tgid:") || str_starts(text, "(no location")) &&
	    str_cut(after, ")", &inside, NULL))
		name.length += inside.length + 1;
	else if (str_starts(after, " (deleted) "))
		name.length += strlen(" (deleted)");
	else if (field.length == width && str_ends(field, "  ") &&
		 !str_contains(str_trim(field), "  "))
		name = str_trim(field);
	*rest = str_skip(text, name.length);
	return name;
}

// Such as "17.2175" or "9.9e-04", or with a decimal comma.
static bool is_percentage(struct str word)
{
	for (size_t i = 0; i < word.length; i++)
		if (!word.data[i] || !strchr("0123456789.,eE+-", word.data[i]))
			return false;
	return word.length > 0;
}

static bool parse_row(struct opreport *report, struct str line, struct opreport_row *row)
{
	uint64_t address;

	if (report->has_vma && !str_to_hex(str_next_word(&line), &address))
		return false;
	for (size_t i = 0; i < report->columns.count; i++) {
		if (!str_to_int(str_next_word(&line), &report->counts[i]) || report->counts[i] < 0)
			return false;
		for (int others = report->is_accumulated ? 3 : 1; others; others--)
			if (!is_percentage(str_next_word(&line)))
				return false;
	}
	if (report->has_location)
		take_name(&line, LOCATION_WIDTH);
	row->image = report->has_image ? take_name(&line, NAME_WIDTH) : STR_UNKNOWN;
	row->application = report->has_application ? take_name(&line, NAME_WIDTH) : STR_UNKNOWN;
	row->symbol = str_trim(line);
	return row->symbol.length > 0;
}

static void skip_line(struct opreport *report, struct str line)
{
	enum { QUOTED_BYTES = 60 };

	report->bad_lines++;
	if (report->trace)
		trace_note(report->trace,
			   report->lines.unterminated ? ANOMALY_TRUNCATED : ANOMALY_BAD_LINE, 1,
			   "line %" PRIu64 ": '%.*s'", report->lines.number,
			   STR_ARGS(str_head(line, QUOTED_BYTES)));
}

struct error *opreport_next(struct opreport *report, struct opreport_row *row)
{
	for (row->counts = NULL;;) {
		struct str line;

		TRY(next_line(report, &line));
		if (!line.data || (report->lines.unterminated && input_damage(report->lines.input)))
			return NULL;
		report->is_call_graph |= str_starts(line, "---");
		if (str_starts(line, "---") || !str_trim(line).length)
			continue;
		// Indented rows are callers and callees, or with --details a symbol's instructions.
		if (is_space(line.data[0]) && (report->is_call_graph || report->has_vma))
			continue;
		if (parse_row(report, line, row)) {
			row->counts = report->counts;
			return NULL;
		}
		skip_line(report, line);
	}
}
