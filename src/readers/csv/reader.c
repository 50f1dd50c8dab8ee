// The `tstamp,entry` CSV of delta_processor: a time in seconds and an event's name in each row.
#include <inttypes.h>

#include "base/csv.h"
#include "base/intern.h"
#include "base/units.h"
#include "readers/common/vocabulary.h"
#include "trace/trace.h"

// Titles and notes may stand above the header.
enum { MOST_ROWS_ABOVE_HEADER = 50 };

struct csv_trace {
	struct csv csv;
	size_t time_column, name_column;
	struct intern names;
	ARRAY(struct event_type *) types; // by id in `names`
	union arg_value no_args[1];
};

static bool has_word(struct str line, const char *word)
{
	for (size_t at = 0, end; at < line.length; at = end + 1) {
		for (end = at; end < line.length && is_word(line.data[end]);)
			end++;
		if (str_is_any_case((struct str){line.data + at, end - at}, word))
			return true;
	}
	return false;
}

static int probe(UNUSED const struct input *input, struct str head)
{
	enum { SURE = 60, LONGEST_HEADER = 1000 };
	SCOPED_BUFFER struct buffer text = {0};

	lines_normalize_head(head, &text);

	struct str rest = buffer_view(&text), line;

	for (int rows = 0; rows < MOST_ROWS_ABOVE_HEADER && str_split(&rest, '\n', &line); rows++)
		if (line.length < LONGEST_HEADER && has_word(line, "tstamp") &&
		    has_word(line, "entry"))
			return SURE;
	return 0;
}

static bool find_column(const struct csv_row *row, const char *name, size_t *column)
{
	for (*column = 0; *column < row->count; ++*column)
		if (str_is_any_case(row->cells[*column], name))
			return true;
	return false;
}

static struct error *open_trace(struct trace *trace)
{
	struct csv_trace *self = trace->state = NEW(struct csv_trace);
	struct csv_row row;

	csv_init(&self->csv, trace->input);
	for (int rows = 0; rows < MOST_ROWS_ABOVE_HEADER; rows++) {
		TRY(csv_next(&self->csv, &row));
		if (find_column(&row, "tstamp", &self->time_column) &&
		    find_column(&row, "entry", &self->name_column))
			return NULL;
	}
	return error_remedy(
		error_create(ERR_BAD_DATA, "no row has the cells tstamp and entry"),
		"Start it with the line tstamp,entry and separate its cells with commas, "
		"semicolons or tabs.");
}

static void close_trace(struct trace *trace)
{
	struct csv_trace *self = trace->state;

	csv_deinit(&self->csv);
	intern_deinit(&self->names);
	free(self->types.items);
	free(self);
}

// Spreadsheets may write a decimal comma, group the thousands, or use an exponent. The last mark is
// the decimal one, since times have fractions, and so it must not be repeated.
static bool parse_seconds(struct str text, int64_t *out_ns)
{
	enum { DIGITS = 9, LONGEST = 64, LARGEST_EXPONENT = 30 };
	char plain[LONGEST];
	size_t length = 0, end = 0, mark = SIZE_MAX, group = 0;
	int64_t exponent = 0;

	if (LIKELY(decimal_parse(text, DIGITS, out_ns)))
		return true;
	str_eat(&text, "'");
	str_eat(&text, "+");
	for (; end < text.length && (text.data[end] | 0x20) != 'e'; end++)
		if (text.data[end] == '.' || text.data[end] == ',')
			mark = end;
	if (end >= LONGEST ||
	    (end < text.length && !str_to_int(str_skip(text, end + 1), &exponent)) ||
	    exponent < -DIGITS || exponent > LARGEST_EXPONENT ||
	    (mark < end && memchr(text.data, text.data[mark], mark)))
		return false;
	// From the right, so that a group can be seen to have three digits.
	for (size_t at = end; at-- > 0;) {
		if (at == mark || is_digit(text.data[at])) {
			plain[LONGEST - ++length] = at == mark ? (char)'.' : text.data[at];
			group += at < mark;
			continue;
		}
		if (at > mark || !group || group % 3 ||
		    (!strchr("., '", text.data[at]) && (unsigned char)text.data[at] < 0x80))
			return false;
	}
	return decimal_parse((struct str){plain + LONGEST - length, length},
			     (unsigned)(DIGITS + exponent), out_ns);
}

// A row has no fields, so an event that needs some to mean anything has only its name.
static enum event_kind kind_without_fields(const struct meaning *meaning)
{
	for (size_t i = 0; i < EVENT_MAX_ARGS; i++)
		if (meaning->args[i].traits & ARG_IS_REQUIRED)
			return EV_OTHER;
	return meaning->kind == EV_NAME ? EV_OTHER : meaning->kind;
}

static struct error *find_type(struct trace *trace, struct str spelt, const struct event_type **out)
{
	struct csv_trace *self = trace->state;
	uint32_t id = intern_id(&self->names, spelt);

	if (UNLIKELY(id == self->types.count)) {
		struct str name = spelt, system = STR_UNKNOWN;
		struct event_type *type;

		// A file made by hand from `perf script` may keep the subsystem, and the colon
		// after.
		name.length -= str_ends(name, ":");
		str_cut(name, ":", &system, &name);
		TRY(trace_add_type(trace, name, EV_OTHER, &type));

		struct meaning meaning = vocabulary_lookup(type->name);

		type->kind = kind_without_fields(&meaning);
		type->subject = meaning.subject;
		type->system = arena_copy(&trace->arena, system);
		ARRAY_PUSH(self->types, type);
	}
	*out = self->types.items[id];
	return NULL;
}

static struct error *add_row(struct trace *trace, const struct csv_row *row, struct batch *batch)
{
	enum { LONGEST_NAME = 256 };
	struct csv_trace *self = trace->state;
	struct str time = csv_cell(row, self->time_column), name = csv_cell(row, self->name_column);
	struct event ev = {.args = self->no_args, .tid = NO_ID, .pid = NO_ID, .cpu = NO_ID};

	// Files that were joined repeat their header.
	if (UNLIKELY(str_is_any_case(time, "tstamp")))
		return NULL;
	// A name that starts with a digit is the fraction of a time with an unquoted decimal comma.
	if (!parse_seconds(time, &ev.time_ns) || !name.length || name.length > LONGEST_NAME ||
	    is_digit(name.data[0])) {
		trace_note(trace, ANOMALY_BAD_LINE, 1,
			   "line %" PRIu64
			   ": '%.*s' and '%.*s' are not seconds and an event's name",
			   row->line, STR_ARGS(str_head(time, 40)), STR_ARGS(str_head(name, 40)));
		return NULL;
	}
	TRY(find_type(trace, name, &ev.type));
	ev.time_ns = event_time((uint64_t)ev.time_ns);
	ev.kind = (uint8_t)ev.type->kind;
	batch->events[batch->count++] = ev;
	return NULL;
}

static struct error *next_batch(struct trace *trace, struct batch *batch)
{
	struct csv_trace *self = trace->state;
	const struct anomaly *bad = &trace->anomalies[ANOMALY_BAD_LINE];

	while (batch->count < BATCH_EVENTS) {
		struct csv_row row;

		TRY(csv_next(&self->csv, &row));
		if ((batch->is_last = !row.count))
			break;
		TRY(add_row(trace, &row, batch));
	}
	if (!batch->count && !trace->events && bad->count)
		return error_remedy(error_create(ERR_BAD_DATA, "%.*s", STR_ARGS(bad->first)),
				    "Write rows such as 1523.000125,kvm_exit.");
	return NULL;
}

const struct reader csv_reader = {
	.name = "csv",
	.description = "CSV with the columns tstamp and entry",
	.omits_losses = true,
	.keeps_file_order = true,
	.probe = probe,
	.open = open_trace,
	.next = next_batch,
	.close = close_trace,
};
