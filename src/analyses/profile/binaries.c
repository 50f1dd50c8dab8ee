// Where each binary's symbols came from, and what the user can do about those that are lacking.
#include "analyses/profile/report.h"
#include "base/units.h"

static const struct column binary_columns[] = {
	{"path", COL_TEXT, ROLE_KEY, 1},
	{"status", COL_TEXT, ROLE_DETAIL, 1, .origin = TEXT_PUBLIC},
	{"samples", COL_COUNT, ROLE_TOTAL, 1},
	{"unnamed_samples", COL_COUNT, ROLE_TOTAL, 2, "unnamed"},
	{"build_id", COL_TEXT, ROLE_DETAIL, 3, "build id", .origin = TEXT_VERBATIM},
	{"source", COL_TEXT, ROLE_DETAIL, 4, "symbols from", .origin = TEXT_VERBATIM},
};
const struct table_spec binaries_table = {"binaries", "Binaries", TABLE_COLUMNS(binary_columns),
					  .when_empty = "The trace names its symbols itself.",
					  .view = VIEW_ON_REQUEST};

struct usage {
	const struct binary *binary;
	bool is_wanted; // its symbols would show in the output
	int64_t samples, unnamed;
};

typedef ARRAY(struct usage) usage_list;

static int compare_usages(const void *left, const void *right)
{
	const struct usage *a = left, *b = right;

	return a->samples != b->samples ? COMPARE(b->samples, a->samples)
					: COMPARE(a->binary->id, b->binary->id);
}

static void collect_usages(const struct profile_tally *tally, usage_list *usages)
{
	const struct choices *choices = tally->choices;
	bool uses_symbols = choices->by_symbol || choices->symbols.count || choices->has_list;

	ARRAY_EACH(binary, tally->catalog->binaries)
		ARRAY_PUSH(
			*usages,
			(struct usage){*binary, choices->wants_stacks ||
							(uses_symbols &&
							 choices_have_binary(choices, *binary))});
	for (size_t i = 0; usages->items && i < tally->sites.count; i++) {
		const struct place *place = &tally->catalog->places.items[i];
		struct usage *usage = &usages->items[place->binary->id];

		accumulate(&usage->samples, tally->sites.items[i].samples);
		accumulate(&usage->unnamed, place->symbol.data ? 0 : tally->sites.items[i].samples);
	}
	sort_items(usages->items, usages->count, sizeof(struct usage), compare_usages);
}

static bool is_lacking(const struct usage *usage)
{
	enum binary_status status = usage->binary->status;

	return usage->is_wanted &&
	       (status >= SYMBOLS_MISSING || (status == SYMBOLS_STRIPPED && usage->unnamed));
}

static void describe_lack(struct buffer *text, const struct usage *usage)
{
	static const char *const reasons[] = {
		[SYMBOLS_STRIPPED] = "stripped",
		[SYMBOLS_MISSING] = "not found",
		[SYMBOLS_MISMATCHED] = "another build was found",
		[SYMBOLS_UNVERIFIED] = "recorded elsewhere without a build id",
		[SYMBOLS_OVER_LIMIT] = "past the limit on symbols",
	};
	const struct binary *binary = usage->binary;

	buffer_format(text, "%s%.*s (%s; ", text->length ? ", " : "",
		      STR_ARGS(binary->kind == BINARY_KERNEL   ? STR("the kernel")
			       : binary->kind == BINARY_MODULE ? binary->name
							       : binary->path),
		      reasons[binary->status]);
	if (usage->unnamed)
		buffer_format(text, "%s sample%s)", format_count(usage->unnamed).text,
			      plural(usage->unnamed));
	else
		buffer_text(text, "callers only)");
}

static void warn_of_lack(const usage_list *usages, unsigned kinds, const char *remedy,
			 struct result *result)
{
	enum { MOST_NAMED = 4 };
	SCOPED_BUFFER struct buffer text = {0};
	size_t count = 0;

	ARRAY_EACH(usage, *usages)
		if (kinds >> usage->binary->kind & 1 && is_lacking(usage) && count++ < MOST_NAMED)
			describe_lack(&text, usage);
	if (count > MOST_NAMED)
		buffer_format(&text, " and %zu more, which `profile --table binaries` lists",
			      count - MOST_NAMED);
	if (count)
		result_warn(result, "symbols are lacking for %s; %s", buffer_view(&text).data,
			    remedy);
}

void report_add_binaries(const struct profile_report *report)
{
	struct table *table = result_add_table(report->result, &binaries_table);
	SCOPED_BUFFER struct buffer id = {0};
	usage_list usages = {0};

	collect_usages(report->tally, &usages);
	ARRAY_EACH(usage, usages) {
		const struct binary *binary = usage->binary;

		if (binary->status == SYMBOLS_UNSOUGHT)
			continue;
		id.length = 0;
		build_id_write(&id, binary->build_id);
		TABLE_ADD(table,
			  CELL_TEXT(binary->kind == BINARY_KERNEL ? binary->name : binary->path),
			  CELL_CSTR(binary_status_name(binary->status)), CELL_INT(usage->samples),
			  CELL_INT(usage->unnamed),
			  CELL_TEXT(id.length ? buffer_view(&id) : STR_UNKNOWN),
			  CELL_CSTR(binary->source));
	}
	warn_of_lack(
		&usages, 1 << BINARY_KERNEL | 1 << BINARY_MODULE,
		"copy /proc/kallsyms as root on the recorded machine, and give it with --kallsyms",
		report->result);
	warn_of_lack(&usages, 1 << BINARY_FILE,
		     "put the recorded builds or their debug files in a folder, and give it with "
		     "--symfs",
		     report->result);
	warn_of_lack(&usages, 1 << BINARY_JIT,
		     "have the runtime write its perf map, and give the map's folder with --symfs",
		     report->result);
	free(usages.items);
}
