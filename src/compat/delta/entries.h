// The events that delta_processor works on: a time and a name each, in their file's order. Headers
// list every metric, so all are collected first, in a spool, and then read back once.
#pragma once

#include "base/intern.h"
#include "base/output.h"
#include "base/spool.h"
#include "trace/event.h"

// How many decimals make a nanosecond in that unit.
enum delta_unit { IN_MICROSECONDS = 3, IN_SECONDS = 9 };

struct metric {
	struct str name;
	uint32_t place; // in byte order
	int64_t last_ns; // of its latest row that was read back, or UNKNOWN
	struct spool rows; // of its own file
};

struct entry_kind {
	struct str cell; // its name, for a CSV file
	uint32_t metric;
};

// Starts zeroed.
struct entries {
	struct intern names, metric_names;
	ARRAY(struct entry_kind) kinds; // by id in `names`
	ARRAY(struct metric) metrics; // by id in `metric_names`
	ARRAY(struct metric *) sorted; // after `entries_close`
	ARRAY(uint32_t) ids_of_types; // one more than the id; 0 until the type is met
	struct arena arena;
	int64_t count;
	bool has_nanoseconds; // some time is not a whole microsecond
	struct spool spool;
	struct str unread;
};

struct entry {
	int64_t time_ns;
	int64_t difference_ns; // from the metric's previous row, or UNKNOWN
	uint32_t id;
	struct str cell;
	struct metric *metric; // NULL after the last entry
};

void entries_deinit(struct entries *entries);

struct error *entries_add(struct entries *entries, const struct event_type *type, int64_t time_ns)
	MUST_USE;

// Ends the adding.
void entries_close(struct entries *entries);

// Adds every event of a file, and closes. It is an error if there is none.
struct error *entries_read(struct entries *entries, const char *path) MUST_USE;

struct error *entries_next(struct entries *entries, struct entry *entry) MUST_USE;

void entries_list_metrics(const struct entries *entries, struct buffer *out);

// Keeps an entry for its metric's file, which `entries_write_metric_files` puts into a folder.
struct error *entry_keep(const struct entry *entry, enum delta_unit unit) MUST_USE;
struct error *entries_write_metric_files(struct entries *entries, const char *folder,
					 const char *input) MUST_USE;

// The exact decimal, with at least one digit after the point. UNKNOWN writes nothing.
void write_decimal(struct buffer *out, int64_t ns, enum delta_unit unit);

// Opens a result; an empty folder means that the user chose the name. It is an error if that would
// replace the input.
struct error *delta_create(const char *folder, const char *name, const char *input,
			   struct output **out) MUST_USE;
