#include "report/tables.h"

#include "base/escape.h"
#include "render/json.h"

// JavaScript's numbers are exact up to here. Larger integers are written as strings.
#define EXACT_IN_PAGE ((INT64_C(1) << 53) - 1)

// A table's rows as text, as far as they could possibly fit.
struct draft {
	const struct table *table;
	struct buffer rows;
	ARRAY(size_t) ends;
	size_t shares; // of the room
};

typedef ARRAY(struct draft) draft_list;

static const char *const types[] = {
	[COL_ID] = "id",       [COL_COUNT] = "count", [COL_DURATION] = "duration",
	[COL_TIME] = "time",   [COL_BOOL] = "bool",   [COL_SHARE] = "share",
	[COL_REAL] = "real",   [COL_TEXT] = "text",   [COL_JSON] = "text",
	[COL_VALUE] = "value",
};

static void write_text(struct buffer *out, struct str text)
{
	if (text.data)
		escape_json(out, text);
	else
		buffer_text(out, "null");
}

static void write_plain_cell(struct buffer *out, const struct column *column, union cell cell)
{
	bool quoted = !column_is_text(column) && !column_is_real(column) &&
		      !cell_is_null(column, cell) && llabs(cell.number) > EXACT_IN_PAGE;

	if (column_is_text(column)) {
		write_text(out, cell.text);
		return;
	}
	buffer_text(out, quoted ? "\"" : "");
	json_write_cell(out, column, cell);
	buffer_text(out, quoted ? "\"" : "");
}

static void write_cell(struct buffer *out, const struct column *column, union cell cell)
{
	const struct column *own = column_of_cell(column, cell);

	if (own != column)
		buffer_format(out, "[\"%s\",", types[own->type]);
	write_plain_cell(out, own, cell);
	buffer_text(out, own != column ? "]" : "");
}

// The pictures cannot do without the cast, and `tasks` is searched more than any other.
static size_t shares_of(const struct table *table)
{
	return !strcmp(table->spec.name, "cast") || !strcmp(table->spec.name, "tasks") ? 6 : 1;
}

static struct draft draft_table(const struct table *table, size_t room)
{
	struct draft draft = {table, .shares = shares_of(table)};

	for (size_t row = 0; row < table->row_count && draft.rows.length < room; row++) {
		buffer_text(&draft.rows, row ? ",[" : "[");
		for (size_t i = 0; i < table->spec.column_count; i++) {
			buffer_text(&draft.rows, i ? "," : "");
			write_cell(&draft.rows, &table->spec.columns[i], table_row(table, row)[i]);
		}
		buffer_char(&draft.rows, ']');
		ARRAY_PUSH(draft.ends, draft.rows.length);
	}
	return draft;
}

// The largest share with which all the tables fit.
static size_t fair_share(const draft_list *drafts, size_t room)
{
	size_t low = 0, high = room;

	while (low < high) {
		size_t share = low + (high - low + 1) / 2, total = 0;

		ARRAY_EACH(draft, *drafts)
			total += MIN(draft->rows.length, share * draft->shares);
		if (total <= room)
			low = share;
		else
			high = share - 1;
	}
	return low;
}

static void write_column(struct buffer *out, const struct column *column)
{
	buffer_format(out,
		      "{\"name\":\"%s\",\"type\":\"%s\",\"rank\":%u,\"heading\":", column->name,
		      types[column->type], column->rank);
	write_text(out, str_from(column->heading));
	buffer_char(out, '}');
}

static void write_draft(struct buffer *out, const struct draft *draft, size_t room)
{
	const struct table_spec *spec = &draft->table->spec;
	size_t rows = draft->ends.count;

	while (rows && draft->ends.items[rows - 1] > room)
		rows--;
	buffer_format(out, "{\"name\":\"%s\",\"title\":", spec->name);
	write_text(out, str_from(spec->title ? spec->title : spec->name));
	buffer_format(out, ",\"total\":%zu,\"columns\":[", draft->table->row_count);
	for (size_t i = 0; i < spec->column_count; i++) {
		buffer_text(out, i ? "," : "");
		write_column(out, &spec->columns[i]);
	}
	buffer_text(out, "],\"rows\":[");
	buffer_write(out, draft->rows.data, rows ? draft->ends.items[rows - 1] : 0);
	buffer_text(out, "]}");
}

void page_tables_write(struct buffer *out, const struct result *result, size_t room)
{
	draft_list drafts = {0};

	ARRAY_EACH(table, result->tables)
		if (result_find_table(result, (*table)->spec.name) == *table)
			ARRAY_PUSH(drafts, draft_table(*table, room));

	size_t share = fair_share(&drafts, room);

	buffer_char(out, '[');
	ARRAY_EACH(draft, drafts) {
		buffer_text(out, draft > drafts.items ? ",\n" : "");
		write_draft(out, draft, share * draft->shares);
		buffer_deinit(&draft->rows);
		free(draft->ends.items);
	}
	buffer_char(out, ']');
	free(drafts.items);
}
