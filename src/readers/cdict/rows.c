#include "readers/cdict/rows.h"

#include <endian.h>
#include <inttypes.h>

#include "base/limits.h"
#include "base/spool.h"
#include "readers/cdict/tokens.h"

struct column {
	struct spool spool;
	struct str left; // of the spool's current block
	int64_t count;
	bool is_present;
};

// In the old format: the run time since a CPU's last switch.
struct cpu_sum {
	int64_t usecs;
	bool has_switched;
};

struct cdict_rows {
	struct column columns[CDICT_COLUMNS];
	struct intern texts; // the event names come first, so that their ids are their numbers
	int64_t count, taken;
	bool is_old, is_cut;
	ARRAY(struct cpu_sum) sums;
	struct cdict_row row;
};

bool cdict_detect(struct str head)
{
	enum { DEFLATE = 8, ENOUGH = 64 };
	char start[ENOUGH];
	size_t length;

	if (head.length < 2 || (head.data[0] & 0x0f) != DEFLATE ||
	    ((uint8_t)head.data[0] << 8 | (uint8_t)head.data[1]) % 31)
		return false;

	SCOPED(inflater) struct inflater *inflater = inflater_create(COMPRESSION_ZLIB);

	error_destroy(inflater_run(inflater, &head, start, sizeof(start), &length));
	// A marshal dict or a small msgpack map, and soon one of the keys.
	if (!length || (start[0] != '{' && (start[0] & 0xf0) != 0x80))
		return false;
	for (size_t i = 0; i < CDICT_COLUMNS; i++)
		if (str_contains((struct str){start, length}, cdict_column_names[i]))
			return true;
	return false;
}

// In a spool a cell is one byte, with its type and the size of its value, and then the value's
// bytes from the lowest up. The sign is the value's lowest bit.
static struct error *spool_cell(struct spool *spool, struct token token)
{
	char *start = buffer_reserve(&spool->pending, 1 + sizeof(uint64_t));
	uint64_t bits = (uint64_t)llabs(token.value) << 1 | (token.value < 0);
	unsigned size = 8 - (unsigned)__builtin_clzll(bits | 1) / 8;

	bits = htole64(bits);
	start[0] = (char)(token.type << 4 | size);
	memcpy(start + 1, &bits, sizeof(bits));
	spool->pending.length += 1 + size;
	return spool_end_record(spool);
}

static struct token unspool_cell(struct str *left)
{
	unsigned first = (uint8_t)left->data[0], size = first & 0x0f;
	uint64_t bits = le64toh(load_u64(left->data + 1, false)) & UINT64_MAX >> (64 - 8 * size);

	left->data += 1 + size;
	left->length -= 1 + size;
	return (struct token){first >> 4, bits & 1 ? -(int64_t)(bits >> 1) : (int64_t)(bits >> 1)};
}

// Times differ from row to row, so a real row takes several bytes even when it is compressed.
static bool is_too_dense(int64_t rows, const struct input *input)
{
	enum { ALWAYS_ALLOWED = 1 << 20, MOST_ROWS_IN_A_BYTE = 8 };

	return rows > ALWAYS_ALLOWED && input_is_seekable(input) &&
	       (uint64_t)rows / MOST_ROWS_IN_A_BYTE > input_size(input);
}

// `column` is NULL for a key that we do not know.
static struct error *read_column(struct cdict_rows *rows, struct tokens *tokens,
				 struct column *column)
{
	struct token list, item;

	TRY(tokens_next(tokens, &list));
	rows->is_cut = list.type == TOKEN_CUT;
	if (rows->is_cut || (!column && list.type <= TOKEN_TEXT))
		return NULL;
	if (list.type != TOKEN_LIST)
		return error_create(ERR_BAD_DATA, "a column is not a list");
	if (is_too_dense(list.value, tokens->input))
		return error_create(ERR_BAD_DATA,
				    "it claims %" PRId64
				    " rows, which a file of its size cannot hold",
				    list.value);
	for (int64_t i = 0; i < list.value; i++) {
		if (!tokens_next_common(tokens, &item))
			TRY(tokens_next(tokens, &item));
		if (UNLIKELY(item.type > TOKEN_TEXT)) {
			rows->is_cut = item.type == TOKEN_CUT;
			return rows->is_cut ? NULL
					    : error_create(ERR_BAD_DATA, "a cell holds a list");
		}
		if (column) {
			column->count++;
			TRY(spool_cell(&column->spool, item));
		}
	}
	return NULL;
}

static struct error *read_entry(struct cdict_rows *rows, struct tokens *tokens, struct str key)
{
	struct column *column = NULL;

	for (size_t i = 0; i < CDICT_COLUMNS; i++)
		if (str_is(key, cdict_column_names[i]))
			column = &rows->columns[i];
	if (column && column->is_present)
		return error_create(ERR_BAD_DATA, "it has two columns named %s", key.data);
	if (column)
		column->is_present = true;
	return read_column(rows, tokens, column);
}

static struct error *read_columns(struct cdict_rows *rows, struct tokens *tokens)
{
	struct token map, key;
	bool is_whole;

	TRY(tokens_next(tokens, &map));
	if (map.type != TOKEN_MAP)
		return error_create(ERR_BAD_DATA, "it holds no columns");
	rows->is_old = tokens->is_marshal;
	for (int64_t i = 0; i != map.value && !rows->is_cut; i++) {
		TRY(tokens_next(tokens, &key));
		if (key.type == TOKEN_MAP_END)
			break;
		if (key.type == TOKEN_CUT)
			rows->is_cut = true;
		else if (key.type == TOKEN_TEXT)
			TRY(read_entry(rows, tokens,
				       intern_text(&rows->texts, (uint32_t)key.value)));
		else
			return error_create(ERR_BAD_DATA, "a column has no name");
	}
	if (rows->is_cut)
		return NULL;
	TRY(tokens_finish(tokens, &is_whole));
	rows->is_cut = !is_whole;
	return NULL;
}

static struct error *count_rows(struct cdict_rows *rows)
{
	rows->count = rows->columns[0].count;
	for (size_t i = 0; i < CDICT_COLUMNS; i++) {
		const struct column *column = &rows->columns[i];

		if (rows->is_cut && !column->count)
			return error_create(ERR_BAD_DATA,
					    "it is cut short before its column %s, so no "
					    "row is whole",
					    cdict_column_names[i]);
		if (!column->is_present)
			return error_create(ERR_BAD_DATA, "it has no column %s",
					    cdict_column_names[i]);
		if (!rows->is_cut && column->count != rows->count)
			return error_create(ERR_BAD_DATA,
					    "its column %s has %" PRId64
					    " rows, and %s has %" PRId64,
					    cdict_column_names[i], column->count,
					    cdict_column_names[0], rows->count);
		rows->count = MIN(rows->count, column->count);
	}
	return NULL;
}

struct error *cdict_rows_create(struct input *input, struct cdict_rows **out)
{
	SCOPED(cdict_rows) struct cdict_rows *rows = NEW(struct cdict_rows);
	CLEANUP(tokens_deinit) struct tokens tokens;

	tokens_init(&tokens, input, &rows->texts);
	for (size_t i = 0; i < CDICT_OTHER; i++)
		intern_id(&rows->texts, str_from(cdict_event_names[i]));

	struct error *err = read_columns(rows, &tokens);

	if (err || (err = count_rows(rows)))
		return error_remedy(error_in_file(err, input_name(input)),
				    "Copy the cdict again, or make it anew from its recording.");
	*out = TAKE(rows);
	return NULL;
}

void cdict_rows_destroy(struct cdict_rows *rows)
{
	if (!rows)
		return;
	for (size_t i = 0; i < CDICT_COLUMNS; i++)
		spool_deinit(&rows->columns[i].spool);
	intern_deinit(&rows->texts);
	free(rows->sums.items);
	free(rows);
}

static struct error *take_row(struct cdict_rows *rows)
{
	for (size_t i = 0; i < CDICT_COLUMNS; i++) {
		struct column *column = &rows->columns[i];

		if (UNLIKELY(!column->left.length))
			TRY(spool_next(&column->spool, &column->left));

		struct token token = unspool_cell(&column->left);
		bool is_text = token.type == TOKEN_TEXT;

		// The nil of the old format becomes its token's value, 0.
		rows->row.cells[i] =
			is_text ? cdict_text(intern_text(&rows->texts, (uint32_t)token.value))
				: cdict_int(known_if(token.type == TOKEN_INT || rows->is_old,
						     token.value));
		if (i == CDICT_EVENT)
			rows->row.event = is_text && token.value < CDICT_OTHER
						  ? (enum cdict_event)token.value
						  : CDICT_OTHER;
	}
	rows->taken++;
	return NULL;
}

// The old format has rows of run time, which belong to the CPU's next switch.
static void move_run_time(struct cdict_rows *rows, struct cdict_row *row)
{
	int64_t cpu = row->cells[CDICT_CPU].number;

	if (cpu < 0 || cpu >= LIMIT_CPUS)
		return;

	struct cpu_sum *sum = &ARRAY_AT(rows->sums, cpu);
	struct cdict_cell *duration = &row->cells[CDICT_DURATION];

	if (row->event == CDICT_RUNTIME && duration->number != UNKNOWN) {
		accumulate(&sum->usecs, duration->number);
	} else if (row->event == CDICT_SWITCH) {
		if (sum->has_switched && row->cells[CDICT_PID].number)
			*duration = cdict_int(sum->usecs);
		*sum = (struct cpu_sum){.has_switched = true};
	}
}

struct error *cdict_rows_next(struct cdict_rows *rows, struct cdict_row **row)
{
	for (*row = NULL; !*row && rows->taken < rows->count;) {
		TRY(take_row(rows));
		if (rows->is_old)
			move_run_time(rows, &rows->row);
		if (!rows->is_old || rows->row.event != CDICT_RUNTIME)
			*row = &rows->row;
	}
	return NULL;
}

bool cdict_rows_are_cut(const struct cdict_rows *rows)
{
	return rows->is_cut;
}

double cdict_rows_progress(const struct cdict_rows *rows)
{
	return rows->count ? (double)rows->taken / (double)rows->count : 1;
}
