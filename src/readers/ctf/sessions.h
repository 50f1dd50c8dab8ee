// A folder may hold kernel traces that are not one recording: of several hosts, of one host at
// several times, or of the same events in several channels.
#pragma once

#include "readers/ctf/queue.h"
#include "trace/copies.h"

// Starts zeroed.
struct ctf_sessions {
	bool are_several; // some CPU has more than one kernel stream; otherwise nothing is to do
	struct copies copies;
	size_t live_streams;
	const struct ctf_file *latest; // of the stream that began last
};

// Refuses the traces of several hosts, whose CPUs and tasks would be mixed up.
struct error *ctf_sessions_check_hosts(const struct ctf_catalog *catalog) MUST_USE;

void ctf_sessions_survey(struct ctf_sessions *sessions, const struct ctf_queue *queues,
			 size_t count);

// Before a queue's turn. True if it begins a recording, after another has ended.
bool ctf_sessions_begin(struct ctf_sessions *sessions, struct ctf_queue *queue);
void ctf_sessions_end(struct ctf_sessions *sessions, const struct ctf_queue *queue);

// Makes EV_OTHER of a queue's event that another has delivered.
void ctf_sessions_mute_copy(struct ctf_sessions *sessions, const struct ctf_queue *queue,
			    struct event *ev);
