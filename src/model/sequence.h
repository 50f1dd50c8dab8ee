// The rule by which a list of events is found in a stream, one run at a time. The latest repeat of
// a step wins until the next step happens. Once all but the last have happened the run is ready,
// and another may begin while it waits for the last.
//
// The caller keeps a mark of its own with each event: a time, or more.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SEQUENCE_MAX_EVENTS = 64 };

struct sequence {
	uint32_t length, mark_size;
	uint32_t filled; // events of the run that is not yet ready
	bool ready;
	uint64_t marks[]; // that run's, then the ready one's
};

// For 2 to SEQUENCE_MAX_EVENTS events. `sequence_init` needs `sequence_size` bytes.
size_t sequence_size(size_t length, size_t mark_size);
void sequence_init(struct sequence *sequence, size_t length, size_t mark_size);

enum sequence_outcome {
	SEQUENCE_IGNORED, // a middle event out of its turn
	SEQUENCE_STORED,
	SEQUENCE_OVERLAPPED, // a first event, when the run is past its second
	SEQUENCE_OVERTOOK, // it made a run ready in place of one that never got its last event
	SEQUENCE_UNMATCHED, // a last event without a ready run
	SEQUENCE_COMPLETE, // see `sequence_marks`
};

// `places` has bit N set if the event is the list's Nth, from 0; a list may name an event twice.
enum sequence_outcome sequence_feed(struct sequence *sequence, uint64_t places, const void *mark);

// The marks of the run that was just completed, one for each event.
const void *sequence_marks(const struct sequence *sequence);
