// What every command that reads samples shares: its options for symbols, and its warnings.
#pragma once

#include "analyses/analysis.h"
#include "facts/samples.h"

// Adds --symfs, --kallsyms and --debuginfod to a request.
void sampling_add_sources(const struct context *context, struct symbol_request *request);

// Adds those, and asks the reader for samples.
struct error *sampling_create(struct context *context, struct samples_request request,
			      struct samples **out) MUST_USE;

struct coverage sampling_coverage(const struct trace *trace);

// Warns of impossible periods, and of stacks that are not whole.
void sampling_warn_of_gaps(const struct sample_facts *facts, struct result *result);

// Warns of the binaries whose symbols are lacking, if `is_wanted` is NULL or says so of them.
void sampling_warn_of_symbols(const struct sample_facts *facts,
			      bool (*is_wanted)(const void *context, const struct binary *binary),
			      const void *context, struct result *result);
