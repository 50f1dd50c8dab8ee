// --key: what the events of one pair or sequence have in common.
#pragma once

#include "model/moment.h"
#include "model/naming.h"

enum { MOST_KEY_PARTS = 8 };

// What an event's context can give in place of a field.
enum key_source { KEY_FIELD, KEY_THREAD, KEY_PROCESS, KEY_CPU, KEY_NONE };

struct key {
	struct key_part {
		struct str names; // alternatives, separated by '='
		enum key_source fallback;
		bool took_field, took_context; // from some event
	} parts[MOST_KEY_PARTS];
	size_t count;
	bool reads_fields;

	const struct naming *naming;
	bool lacked_pid; // some thread's process was unknown
	struct error *missing; // the first event that had no value for a part
};

// `text` is borrowed. Without it, the key is `fallback` alone.
struct error *key_init(struct key *key, const char *text, enum key_source fallback,
		       const struct naming *naming) MUST_USE;
void key_deinit(struct key *key);

// False if the event cannot be given a key, and must match nothing.
bool key_of_event(struct key *key, const struct event *ev, const struct moment *now, uint64_t *out);

// A name such as "pid" that was a field of some events and the context of others, or unknown.
struct str key_ambiguous_name(const struct key *key);

// Whether lost events may have had the key that the events at `from` and `to` share.
bool key_is_touched(const struct key *key, struct losses *losses, const struct moment *from,
		    const struct moment *to);
