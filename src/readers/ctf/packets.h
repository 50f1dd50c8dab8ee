// The lower half of a stream: its files, its packets and what they say about loss.
#pragma once

#include "readers/ctf/stream.h"

// Starts on `stream->file`, before its first packet.
struct error *ctf_stream_open_file(struct ctf_stream *stream, struct ctf_pool *pool) MUST_USE;

// Leaves no packet open at the end of the last file.
struct error *ctf_stream_next_packet(struct ctf_stream *stream) MUST_USE;

// Points the decoder at what the window holds of the packet, from its position on.
void ctf_stream_aim(struct ctf_stream *stream);

// One thing to decode: a scope by its nodes, or an event's body by its plan.
struct ctf_item {
	const struct ctf_node *node;
	const struct ctf_run *plan;
	struct ctf_marks *marks;
};

// Decodes an item, loading more of the file for as long as that may help. `*failure` is NULL if it
// is whole; otherwise the decoder stays where it was.
struct error *ctf_stream_decode(struct ctf_stream *stream, struct ctf_item item,
				const char **failure) MUST_USE;
