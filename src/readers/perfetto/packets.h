// Cuts a file into packets, opens the compressed ones, and finds its way back after damage.
#pragma once

#include "trace/trace.h"

struct packet {
	struct str framed, content; // with and without its tag and length
	int64_t offset; // or NOT_IN_FILE
	bool follows_damage;
};

typedef struct error *packet_handler(void *self, const struct packet *packet);

// Calls `handle` for each packet of the trace's input, which is seekable.
struct error *packets_read(struct trace *trace, packet_handler *handle, void *self) MUST_USE;

// Whether a file starts like a trace. The format has no magic number.
bool packets_start(struct str head);
