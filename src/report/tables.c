#include "report/tables.h"

#include "base/escape.h"
#include "base/intern.h"
#include "base/pack.h"
#include "render/json.h"

// JavaScript's numbers are exact up to here. Larger integers are written as strings.
#define EXACT_IN_PAGE ((INT64_C(1) << 53) - 1)

struct extent {
	size_t rows, frames;
};

// A table's first rows as text.
struct draft {
	const struct table *table;
	struct buffer rows;
	struct intern frame_ids;
	struct buffer frames; // the names in a column `stack`, whose cells hold their packed ids
	ARRAY(struct extent) ends; // by row
	size_t shares; // of the room
};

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
	// Nobody reads this text, so it need not be the shortest that gives the same number.
	if (column_is_real(column) && !cell_is_null(column, cell)) {
		buffer_format(out, "%.17g", cell.real);
		return;
	}
	if (quoted)
		buffer_char(out, '"');
	json_write_cell(out, column, cell);
	if (quoted)
		buffer_char(out, '"');
}

static void write_cell(struct buffer *out, const struct column *column, union cell cell)
{
	const struct column *own = column_of_cell(column, cell);

	if (own != column)
		buffer_format(out, "[\"%s\",", types[own->type]);
	write_plain_cell(out, own, cell);
	if (own != column)
		buffer_char(out, ']');
}

static void write_stack(struct draft *draft, struct str stack)
{
	buffer_char(&draft->rows, '"');
	for (struct str frame; str_split(&stack, ';', &frame);) {
		size_t known = draft->frame_ids.texts.count;
		uint32_t id = intern_id(&draft->frame_ids, frame);

		pack_uint(&draft->rows, id);
		if (id < known)
			continue;
		buffer_text(&draft->frames, id ? "," : "");
		escape_json(&draft->frames, frame);
	}
	buffer_char(&draft->rows, '"');
}

int page_table_stack_column(const struct table *table)
{
	for (size_t i = 0; i < table->spec.column_count; i++)
		if (table->spec.columns[i].origin == TEXT_STACK)
			return (int)i;
	return -1;
}

// A table without a title is one that pictures are drawn from, as is one of stacks. That of tasks
// is searched more than any other.
static size_t shares_of(const struct table *table)
{
	if (table->spec.comparison == COMPARED_AS_TASKS)
		return 40;
	if (table->spec.comparison == COMPARED_AS_CAUSES)
		return 2;
	return !table->spec.title || page_table_stack_column(table) >= 0 ? 8 : 1;
}

static size_t draft_bytes(const struct draft *draft)
{
	return draft->rows.length + draft->frames.length;
}

static void draft_extend(struct draft *draft, size_t bytes)
{
	const struct table *table = draft->table;
	int stack_column = page_table_stack_column(table);

	while (draft->ends.count < table->row_count && draft_bytes(draft) < bytes) {
		const union cell *cells = table_row(table, draft->ends.count);

		if (draft->ends.count)
			buffer_char(&draft->rows, ',');
		for (int i = 0; i < (int)table->spec.column_count; i++) {
			buffer_char(&draft->rows, i ? ',' : '[');
			if (i == stack_column)
				write_stack(draft, cells[i].text);
			else
				write_cell(&draft->rows, &table->spec.columns[i], cells[i]);
		}
		buffer_char(&draft->rows, ']');
		ARRAY_PUSH(draft->ends, (struct extent){draft->rows.length, draft->frames.length});
	}
}

// They grow together, so that little is written that will not fit.
static void drafts_fill(draft_list *drafts, size_t room)
{
	enum { STEPS = 1024 };

	for (size_t step = 1, total = 0; step <= STEPS && total <= room; step++) {
		size_t share = room * step / STEPS;

		total = 0;
		ARRAY_EACH(draft, *drafts) {
			draft_extend(draft, share * draft->shares);
			total += MIN(draft_bytes(draft), share * draft->shares);
		}
	}
}

void page_tables_deinit(struct page_tables *tables)
{
	ARRAY_EACH(draft, tables->drafts) {
		buffer_deinit(&draft->rows);
		buffer_deinit(&draft->frames);
		intern_deinit(&draft->frame_ids);
		free(draft->ends.items);
	}
	free(tables->drafts.items);
	*tables = (struct page_tables){0};
}

// The largest share with which all the tables fit.
static size_t fair_share(const draft_list *drafts, size_t room)
{
	size_t low = 0, high = room;

	while (low < high) {
		size_t share = low + (high - low + 1) / 2, total = 0;

		ARRAY_EACH(draft, *drafts)
			total += MIN(draft_bytes(draft), share * draft->shares);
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
	struct extent kept = {0};

	ARRAY_EACH(end, draft->ends)
		kept = end->rows + end->frames <= room ? *end : kept;
	buffer_format(out, "{\"name\":\"%s\",\"title\":", spec->name);
	write_text(out, str_from(spec->title ? spec->title : spec->name));
	buffer_text(out, ",\"whenEmpty\":");
	write_text(out, str_from(spec->when_empty));
	buffer_format(out, ",\"total\":%zu,\"columns\":[",
		      draft->table->row_count + draft->table->rows_left_out);
	for (size_t i = 0; i < spec->column_count; i++) {
		buffer_text(out, i ? "," : "");
		write_column(out, &spec->columns[i]);
	}
	buffer_text(out, "],\"rows\":[");
	buffer_write(out, draft->rows.data, kept.rows);
	buffer_text(out, "],\"frames\":[");
	buffer_write(out, draft->frames.data, kept.frames);
	buffer_text(out, "]}");
}

void page_tables_draft(struct page_tables *tables, const struct result *result, size_t room)
{
	for (; tables->seen < result->tables.count; tables->seen++) {
		const struct table *table = result->tables.items[tables->seen];

		if (result_find_table(result, table->spec.name) == table)
			ARRAY_PUSH(tables->drafts,
				   (struct draft){table, .shares = shares_of(table)});
	}
	drafts_fill(&tables->drafts, room);
}

void page_tables_write(struct buffer *out, struct page_tables *tables, const struct result *result,
		       size_t room)
{
	page_tables_draft(tables, result, room);

	size_t share = fair_share(&tables->drafts, room);

	buffer_char(out, '[');
	ARRAY_EACH(draft, tables->drafts) {
		buffer_text(out, draft > tables->drafts.items ? ",\n" : "");
		write_draft(out, draft, share * draft->shares);
	}
	buffer_char(out, ']');
	page_tables_deinit(tables);
}
