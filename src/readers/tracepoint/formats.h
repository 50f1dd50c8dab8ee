// The formats of a kernel's tracepoints, as perf.data and trace.dat embed them. A recording may
// hold thousands, so each is only indexed by its id until an event needs it.
#pragma once

#include "base/arena.h"
#include "base/cursor.h"
#include "base/error.h"
#include "base/map.h"
#include "readers/tracepoint/addresses.h"

struct format_text {
	struct str system; // unknown for a loose file
	struct str text; // the content of a `format` file
};

// Starts zeroed.
struct format_set {
	struct map by_id; // of struct format_text
	struct address_table strings; // that events point to, from a whole block of tracing data
	struct arena arena;
};

void format_set_deinit(struct format_set *set);

// Copies one format. The first of an id stays. False if the text has no id.
bool format_set_add(struct format_set *set, struct str system, struct str text);

static inline const struct format_text *format_set_find(const struct format_set *set, uint64_t id)
{
	return map_get(&set->by_id, id);
}

// The two lists of the tracing data that both formats share: ftrace's own events, and the
// subsystems. The caller checks the cursor for an overrun.
void format_set_read_ftrace(struct format_set *set, struct cursor *cur);
void format_set_read_systems(struct format_set *set, struct cursor *cur);

// A whole block of tracing data, from its magic number on. False if it is damaged; what came before
// the damage is kept.
bool format_set_read_tracing_data(struct format_set *set, struct str data);

// A `format` file, a folder of them, or a tracefs tree.
struct error *format_set_load(struct format_set *set, const char *path) MUST_USE;

// The value of a line such as "ID: 319" or "name: sched_switch", or unknown.
struct str format_header_value(struct str text, const char *label);
