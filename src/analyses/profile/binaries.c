// Where each binary's symbols came from.
#include "analyses/profile/report.h"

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

// Whether its symbols would show in the output.
static bool is_wanted(const void *context, const struct binary *binary)
{
	const struct choices *choices = context;
	bool uses_symbols = choices->by.symbol || choices->by.line || choices->symbols.count ||
			    choices->has_list;

	return choices_keep_stacks(choices) ||
	       (uses_symbols && choices_have_binary(choices, binary));
}

// Few have debug information for the kernel and for every library, so a minor binary is passed
// over.
static void note_lack_of_dwarf(const struct profile_report *report)
{
	enum { LEAST_PART = 20 };
	SCOPED_BUFFER struct buffer names = {0};
	int64_t samples = 0;

	ARRAY_EACH(usage, report->facts->binaries)
		accumulate(&samples, usage->samples);
	ARRAY_EACH(usage, report->facts->binaries)
		if (usage->binary->kind == BINARY_FILE && usage->binary->symbols &&
		    !usage->binary->debug_info && usage->samples > samples / LEAST_PART &&
		    choices_have_binary(report->choices, usage->binary))
			buffer_format(&names, "%s%.*s", names.length ? ", " : "",
				      STR_ARGS(usage->binary->name));
	if (names.length)
		result_warn(report->result,
			    "lines and inlined functions are unknown in %s, for want of debug "
			    "information; build with -g, or give the debug files with --symfs",
			    buffer_view(&names).data);
}

void report_add_binaries(const struct profile_report *report)
{
	struct table *table = result_add_table(report->result, &binaries_table);
	SCOPED_BUFFER struct buffer id = {0};

	ARRAY_EACH(usage, report->facts->binaries) {
		const struct binary *binary = usage->binary;

		if (binary->status == SYMBOLS_UNSOUGHT)
			continue;
		id.length = 0;
		build_id_write(&id, binary->build_id);
		TABLE_ADD(table,
			  CELL_TEXT(binary->kind == BINARY_KERNEL ? binary->name : binary->path),
			  CELL_CSTR(binary_status_name(binary->status)), CELL_INT(usage->samples),
			  CELL_INT(usage->unnamed_samples),
			  CELL_TEXT(id.length ? buffer_view(&id) : STR_UNKNOWN),
			  CELL_CSTR(binary->source));
	}
	sampling_warn_of_symbols(report->facts, is_wanted, report->choices, report->result);
	if (report->choices->inlines || report->choices->by.line)
		note_lack_of_dwarf(report);
}
