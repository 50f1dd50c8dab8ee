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

static void note_table(struct names *names, const struct table *table, size_t run, enum side side)
{
	for (size_t column = 0; column < table->spec.column_count; column++)
		for (size_t row = 0;
		     may_vary(&table->spec.columns[column]) && row < table->row_count; row++)
			if (table_row(table, row)[column].text.data)
				note_name(names, table_row(table, row)[column].text, run, side);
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

struct str names_match(const struct names *names, struct str name, enum name_detail detail)
{
	const struct known_name *known = find_name(names, name);

	if (!known)
		return name;
	if (known->renamed.data)
		return known->renamed;

	const struct name_pool *pool = &names->pools.items[known->pool];

	return pool->varies || (detail == BY_POOL && pool->members > 1)
		       ? intern_text(&names->pool_texts, known->pool)
		       : name;
}

void names_key_row(const struct names *names, const struct table *table, size_t row,
		   enum name_detail detail, struct buffer *key)
{
	SCOPED_FREE union cell *cells = xcalloc(table->spec.column_count, sizeof(*cells));
	const struct table matched = {.spec = table->spec, .row_count = 1, .cells.items = cells};

	for (size_t i = 0; i < table->spec.column_count; i++) {
		const struct column *column = &table->spec.columns[i];
		bool is_left_out = column->meaning == MEANS_TRANSIENT ||
				   (column->meaning == MEANS_CULPRIT && detail == BY_POOL);

		cells[i] = is_left_out ? cell_null(column) : table_row(table, row)[i];
		if (may_vary(column))
			cells[i].text = names_match(names, cells[i].text, detail);
	}
	buffer_str(key, table_row_family(table, row));
	buffer_char(key, '\0');
	table_name_row(&matched, 0, key);
}

bool names_came_or_went(const struct names *names, struct str name)
{
	const struct known_name *known = find_name(names, name);

	if (!known || !is_one_sided(&known->seen) || known->renamed.data)
		return false;
	return !names->pools.items[known->pool].has_only[known->seen.on_side[BASE]];
}
