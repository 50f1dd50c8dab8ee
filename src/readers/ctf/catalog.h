// Finds the traces in a folder, reads their metadata, and lists their stream files.
#pragma once

#include "readers/ctf/schema.h"
#include "trace/trace.h"

struct ctf_file {
	const char *path;
	const char *name; // for messages: the path below the folder that was given
	struct ctf_schema *schema;
	uint32_t folder; // numbers the trace's folder
	uint32_t rank; // in the order of names

	uint64_t size;

	// From its first packet.
	uint64_t stream_class, instance;
	bool is_readable, has_instance;
	bool is_identified; // it can be told which other files are of its stream
	int32_t cpu;
	int64_t begin_ns;
};

// Starts zeroed.
struct ctf_catalog {
	ARRAY(struct ctf_file) files;

	// The chunks of a rotated session repeat their metadata, which is parsed and held once.
	struct intern texts;
	ARRAY(struct ctf_schema *) schemas; // by text; NULL where it could not be parsed
	size_t text_bytes;
	struct ctf_budget budget;
	uint32_t traces;
	struct error *failure; // of the first trace that could not be read
};

void ctf_catalog_deinit(struct ctf_catalog *catalog);

// Whether there is a trace in the folder or below it.
bool ctf_folder_has_trace(const char *path);

// The trace's input is a folder or a metadata file. A trace with bad metadata is noted and left
// out, unless there is no other.
struct error *ctf_catalog_fill(struct ctf_catalog *catalog, struct trace *trace) MUST_USE;
