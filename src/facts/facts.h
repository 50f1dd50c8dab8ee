// A fact is a typed collector that observes the model. Each is made once for a pass, and only if
// someone asks for it. Facts know no options, tables or sentences.
#pragma once

#include "model/filter.h"
#include "model/model.h"

struct facts;

// A kind of fact. Its file offers a typed function around `facts_get`.
struct fact {
	size_t size;

	// `self` starts zeroed, and never moves. This adds observers, and asks for other facts.
	void (*init)(void *self, struct facts *facts);
	void (*finish)(void *self); // after the last event; may be NULL
	void (*deinit)(void *self); // may be NULL
};

struct made_fact {
	const struct fact *kind;
	void *self;
};

// The facts of one pass over a trace. The caller fills in what comes before `made`, and lends it.
struct facts {
	struct model *model;
	struct filter *filter;
	struct trace_request *request; // what the facts need of the reader
	const char *arch, *symfs, *kallsyms; // as the user gave them, or NULL

	// Reads the trace again into a model to which the caller has added its observers. NULL in
	// a later pass. Whoever may call it sets `rereads` before the first event.
	struct error *(*replay)(void *engine, struct model *model);
	void *engine;
	bool rereads;

	const struct facts *earlier; // in a later pass, the first; otherwise NULL

	ARRAY(struct made_fact) made;
};

void facts_deinit(struct facts *facts);

// Before the first event.
void *facts_get(struct facts *facts, const struct fact *kind);

// NULL if nobody has asked for it. `facts` may be NULL.
void *facts_find(const struct facts *facts, const struct fact *kind);

void facts_finish(struct facts *facts);

// The part of the trace that the filter leaves, or UNKNOWN for a trace without times.
int64_t facts_window_ns(const struct facts *facts);

// Another pass over the same trace, with a model of its own in which each task has the index that
// it had in the first. Ask `facts` for what it should collect, and then run it.
struct later_pass {
	struct facts facts;
	struct facts *first;
};

void later_pass_init(struct later_pass *pass, struct facts *first);
void later_pass_deinit(struct later_pass *pass);
struct error *later_pass_run(struct later_pass *pass) MUST_USE;
