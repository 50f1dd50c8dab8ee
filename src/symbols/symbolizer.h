// Turns a sample into the places on its stack. It follows what each process has mapped as the trace
// goes by, and opens a binary only when a frame falls in it.
#pragma once

#include "symbols/catalog.h"
#include "trace/sample.h"

// The kinds that `symbolizer_follow` must see.
#define SYMBOLIZER_KINDS (KIND(EV_MAPPING) | KIND(EV_FORK) | KIND(EV_NAME))

// Ids of the catalog's places, leaf first.
struct place_list {
	const uint32_t *ids;
	size_t count;
};

struct symbolizer;

struct error *symbolizer_create_for(const struct symbol_request *request, struct symbolizer **out)
	MUST_USE;

// The same for one folder and a list of the kernel's symbols. Each may be NULL.
struct error *symbolizer_create(const char *symfs, const char *kallsyms, struct symbolizer **out)
	MUST_USE;
void symbolizer_destroy(struct symbolizer *self);
DEFINE_SCOPED(symbolizer)

void symbolizer_follow(struct symbolizer *self, const struct event *ev);

// At least one place. The list is valid until the next call.
struct place_list symbolizer_resolve(struct symbolizer *self, const struct trace *trace,
				     const struct event *ev, const struct sample *sample);

// While this stays the same, so does the place of every address in that process and in the kernel.
uint64_t symbolizer_mappings_version(const struct symbolizer *self, int32_t pid);

// The place of a frame that is no code, and has only a name.
uint32_t symbolizer_name_place(struct symbolizer *self, struct str name);

const struct catalog *symbolizer_catalog(const struct symbolizer *self);

// How many samples had a copy of a stack that we cannot unwind on their architecture.
int64_t symbolizer_not_unwound(const struct symbolizer *self);

// Whether unwinding the last sample's copy of its stack stopped before the outermost frame.
bool symbolizer_stopped_early(const struct symbolizer *self);
