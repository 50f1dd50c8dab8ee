// A row of perfwhiz's cdict: eight cells, each nil, an integer or text. docs/formats/cdict.md says
// what they hold for each event.
#pragma once

#include "base/number.h"
#include "base/str.h"

enum cdict_column {
	CDICT_EVENT,
	CDICT_CPU,
	CDICT_USECS,
	CDICT_PID,
	CDICT_TASK_NAME,
	CDICT_DURATION,
	CDICT_NEXT_PID,
	CDICT_NEXT_COMM,
	CDICT_COLUMNS
};

enum cdict_event {
	CDICT_SWITCH,
	CDICT_SLEEP,
	CDICT_IOWAIT,
	CDICT_KVM_ENTRY,
	CDICT_KVM_EXIT,
	CDICT_RUNTIME, // only in the old format
	CDICT_OTHER,
};

// As the file spells them.
extern const char *const cdict_column_names[CDICT_COLUMNS];
extern const char *const cdict_event_names[CDICT_OTHER];

// Nil has neither.
struct cdict_cell {
	int64_t number; // UNKNOWN unless it is an integer
	struct str text; // unknown unless it is text
};

#define CDICT_NIL ((struct cdict_cell){UNKNOWN, STR_UNKNOWN})

// What is unknown becomes nil.
static inline struct cdict_cell cdict_int(int64_t number)
{
	return (struct cdict_cell){number, STR_UNKNOWN};
}

static inline struct cdict_cell cdict_text(struct str text)
{
	return (struct cdict_cell){UNKNOWN, text};
}

struct cdict_row {
	struct cdict_cell cells[CDICT_COLUMNS];
	enum cdict_event event; // what the first cell says; the writer does not look at it
};
