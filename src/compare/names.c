#include "compare/names.h"

struct presence {
	size_t runs, last_run; // the last is counted from 1
	bool on_side[2];
};

struct known_name {
	struct presence seen;
	uint32_t pool;
	struct str renamed; // or unknown
	bool has_process; // it is listed among the unmatched threads of one
};

struct name_pool {
	struct presence seen;
	size_t members;
	bool varies; // its members are not the same in each run that has it
	bool has_only[2]; // by side: a member that the other side lacks
};

static bool may_vary(const struct column *column)
{
	return column->meaning == MEANS_TASK || column->meaning == MEANS_CULPRIT ||
	       column->meaning == MEANS_BINARY;
}

static bool is_one_sided(const struct presence *seen)
{
	return seen->on_side[BASE] != seen->on_side[NEW];
}

static void note_presence(struct presence *seen, size_t run, enum side side)
{
	seen->runs += seen->last_run != run + 1;
	seen->last_run = run + 1;
	seen->on_side[side] = true;
}

static uint32_t pool_of(struct names *names, struct str name)
{
	SCOPED_BUFFER struct buffer text = {0};

	for (size_t at = 0; at < name.length; at++)
		if (!is_digit(name.data[at]))
			buffer_char(&text, name.data[at]);
		else if (!at || !is_digit(name.data[at - 1]))
			buffer_char(&text, '*');
	return intern_id(&names->pool_texts, buffer_view(&text));
}

static void note_name(struct names *names, struct str name, size_t run, enum side side)
{
	struct known_name *known = &ARRAY_AT(names->known, intern_id(&names->texts, name));

	if (!known->seen.runs) {
		known->pool = pool_of(names, name);
		ARRAY_AT(names->pools, known->pool).members++;
	}
	note_presence(&known->seen, run, side);
	note_presence(&names->pools.items[known->pool].seen, run, side);
}

static bool is_same_copy(struct str a, struct str b)
{
	return a.data == b.data && a.length == b.length;
}

static void note_column(struct names *names, const struct table *table, size_t column, size_t run,
			enum side side)
{
	struct str before = STR_UNKNOWN;

	for (size_t row = 0; row < table->row_count; row++) {
		struct str name = table_row(table, row)[column].text;

		if (name.data && !is_same_copy(name, before))
			note_name(names, before = name, run, side);
	}
}

static void note_table(struct names *names, const struct table *table, size_t run, enum side side)
{
	for (size_t column = 0; column < table->spec.column_count; column++)
		if (may_vary(&table->spec.columns[column]))
			note_column(names, table, column, run, side);
}

static struct known_name *find_name(const struct names *names, struct str name)
{
	uint32_t id;

	return name.data && intern_find(&names->texts, name, &id) ? &names->known.items[id] : NULL;
}

// A thread that only one side has.
struct stray {
	struct str process, name;
	enum side side;
};

typedef ARRAY(struct stray) stray_list;

static int compare_strays(const void *left, const void *right)
{
	const struct stray *a = left, *b = right;
	int order = str_compare(a->process, b->process);

	if (!order)
		order = COMPARE(a->side, b->side);
	return order ? order : str_compare(a->name, b->name);
}

// A process goes by the name of its first thread.
static void list_strays(struct names *names, const struct table *tasks, enum side side,
			stray_list *strays)
{
	int column = table_find_meaning(tasks, MEANS_TASK);
	CLEANUP(intern_deinit) struct intern pids = {0};
	ARRAY(struct str) leaders = {0};

	for (int pass = 0; pass < 2; pass++) {
		for (size_t row = 0; column >= 0 && row < tasks->row_count; row++) {
			int64_t pid = table_row_pid(tasks, row);
			struct str name = table_row(tasks, row)[column].text;
			struct known_name *known = find_name(names, name);
			struct str *leader = &ARRAY_AT(
				leaders,
				intern_id(&pids, (struct str){(const char *)&pid, sizeof(pid)}));

			if (pid == UNKNOWN || !known)
				continue;
			if (table_row_tid(tasks, row) == pid) {
				*leader = names_match(names, name, BY_MEMBER);
			} else if (pass && leader->data && !known->has_process &&
				   is_one_sided(&names->pools.items[known->pool].seen)) {
				known->has_process = true;
				ARRAY_PUSH(*strays, (struct stray){.process = *leader,
								   .name = name,
								   .side = side});
			}
		}
	}
	free(leaders.items);
}

static void say_side(const struct stray *strays, size_t count, struct buffer *text)
{
	buffer_str(text, strays[0].name);
	if (count > 1)
		buffer_format(text, " and %zu more", count - 1);
}

// `strays` are those of one process, the base's first.
static void match_strays(struct names *names, const struct stray *strays, size_t count)
{
	SCOPED_BUFFER struct buffer text = {0};
	size_t went = 0;

	while (went < count && strays[went].side == BASE)
		went++;
	if (!went || went == count)
		return;
	say_side(strays, went, &text);
	buffer_text(&text, " → ");
	say_side(strays + went, count - went, &text);

	struct str both = arena_copy(&names->arena, buffer_view(&text));

	for (size_t i = 0; i < count; i++)
		find_name(names, strays[i].name)->renamed = both;
}

static void match_renamed_threads(struct names *names, const struct compared_run *runs,
				  size_t count)
{
	stray_list strays = {0};

	for (size_t run = 0; run < count; run++)
		ARRAY_EACH(table, runs[run].result->tables)
			if ((*table)->spec.comparison == COMPARED_AS_TASKS)
				list_strays(names, *table, runs[run].side, &strays);
	sort_items(strays.items, strays.count, sizeof(struct stray), compare_strays);
	for (size_t first = 0, end; first < strays.count; first = end) {
		for (end = first; end < strays.count && str_equal(strays.items[end].process,
								  strays.items[first].process);)
			end++;
		match_strays(names, strays.items + first, end - first);
	}
	free(strays.items);
}

// A job may be built under another name for each version.
static void match_subjects(struct names *names, struct str base, struct str new)
{
	const struct stray strays[] = {{.name = base, .side = BASE}, {.name = new, .side = NEW}};

	for (size_t i = 0; i < COUNT_OF(strays); i++) {
		const struct known_name *known = find_name(names, strays[i].name);

		if (!known || !is_one_sided(&names->pools.items[known->pool].seen))
			return;
	}
	match_strays(names, strays, COUNT_OF(strays));
}

void names_init(struct names *names, const struct compared_run *runs, size_t count)
{
	*names = (struct names){0};
	for (size_t run = 0; run < count; run++)
		ARRAY_EACH(table, runs[run].result->tables)
			note_table(names, *table, run, runs[run].side);
	ARRAY_EACH(known, names->known) {
		struct name_pool *pool = &names->pools.items[known->pool];

		pool->varies |= known->seen.runs < pool->seen.runs;
		pool->has_only[known->seen.on_side[NEW]] |= is_one_sided(&known->seen);
	}
	match_subjects(names, runs[0].result->subject.name, runs[count - 1].result->subject.name);
	match_renamed_threads(names, runs, count);
}

void names_deinit(struct names *names)
{
	intern_deinit(&names->texts);
	intern_deinit(&names->pool_texts);
	free(names->known.items);
	free(names->pools.items);
	arena_deinit(&names->arena);
}

struct found_name {
	struct str name;
	const struct known_name *known; // or NULL
};

static struct str match_found(const struct names *names, struct found_name found,
			      enum name_detail detail)
{
	const struct known_name *known = found.known;

	if (!known)
		return found.name;
	if (known->renamed.data)
		return known->renamed;

	const struct name_pool *pool = &names->pools.items[known->pool];

	return pool->varies || (detail == BY_POOL && pool->members > 1)
		       ? intern_text(&names->pool_texts, known->pool)
		       : found.name;
}

struct str names_match(const struct names *names, struct str name, enum name_detail detail)
{
	return match_found(names, (struct found_name){name, find_name(names, name)}, detail);
}

struct row_matcher row_matcher_of(const struct names *names, const struct table *table)
{
	size_t width = table->spec.column_count;

	return (struct row_matcher){names, table, row_keys_of(table),
				    xcalloc(width, sizeof(union cell)),
				    xcalloc(width, sizeof(struct found_name))};
}

void row_matcher_deinit(struct row_matcher *matcher)
{
	row_keys_deinit(&matcher->keys);
	free(matcher->cells);
	free(matcher->latest);
}

static struct str match_cell(struct row_matcher *matcher, size_t row, size_t column,
			     enum name_detail detail)
{
	struct str name = table_row(matcher->table, row)[column].text;
	struct found_name *latest = &matcher->latest[column];

	if (!is_same_copy(name, latest->name))
		*latest = (struct found_name){name, find_name(matcher->names, name)};
	return match_found(matcher->names, *latest, detail);
}

struct str row_matcher_name(struct row_matcher *matcher, size_t row, enum column_meaning meaning,
			    enum name_detail detail)
{
	int column = table_find_meaning(matcher->table, meaning);

	return column < 0 ? STR_UNKNOWN : match_cell(matcher, row, (size_t)column, detail);
}

void row_matcher_key(struct row_matcher *matcher, size_t row, enum name_detail detail,
		     struct buffer *key)
{
	const union cell *cells = table_row(matcher->table, row);

	ARRAY_EACH(index, matcher->keys.names) {
		const struct column *column = &matcher->keys.columns[*index];
		bool is_left_out = column->meaning == MEANS_TRANSIENT ||
				   (column->meaning == MEANS_CULPRIT && detail == BY_POOL);

		matcher->cells[*index] = is_left_out ? cell_null(column) : cells[*index];
		if (!is_left_out && may_vary(column))
			matcher->cells[*index].text = match_cell(matcher, row, *index, detail);
	}
	key->length = 0;
	buffer_str(key, row_family(&matcher->keys, cells));
	buffer_char(key, '\0');
	row_name(&matcher->keys, matcher->cells, key);
}

bool names_came_or_went(const struct names *names, struct str name)
{
	const struct known_name *known = find_name(names, name);

	if (!known || !is_one_sided(&known->seen) || known->renamed.data)
		return false;
	return !names->pools.items[known->pool].has_only[known->seen.on_side[BASE]];
}
