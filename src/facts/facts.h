// A fact is a typed collector that observes the model. Each is made once for a pass, and only if
// someone asks for it. Facts know no options, tables or sentences.
#pragma once

#include "model/filter.h"
#include "model/model.h"
#include "symbols/finder.h"

struct facts;

// A kind of fact. Its file offers a typed function around `facts_get`.
struct fact {
	size_t size;

	// `self` starts zeroed, and never moves. This adds observers, and asks for other facts.
	void (*init)(void *self, struct facts *facts);
	void (*finish)(void *self); // after the last event; may be NULL
	void (*deinit)(void *self); // may be NULL
	bool is_redone; // in a second pass, if there is one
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
	const char *arch; // as the user gave it, or NULL
	struct symbol_request symbols;

	// Reads the trace again into a model to which the caller has added its observers. NULL in
	// a later pass. Whoever may call it sets `rereads` before the first event.
	struct error *(*replay)(void *engine, struct model *model);
	void *engine;
	bool rereads;

	const struct facts *earlier; // in a later pass, the first; otherwise NULL

	ARRAY(struct made_fact) made;
	struct error *error; // the first that a fact has met

	// A fact sets it in `finish` if it has learned something that changes earlier answers.
	bool wants_second_pass;
	struct later_pass *second;
};

void facts_deinit(struct facts *facts);

// Ask before the first event. Asked again after `facts_finish`, it gives the second pass's if there
// is one.
void *facts_get(struct facts *facts, const struct fact *kind);

// This very pass's; NULL if nobody has asked for it. `facts` may be NULL.
void *facts_find(const struct facts *facts, const struct fact *kind);

// Keeps the first error, for `facts_check`. It may be NULL.
void facts_fail(struct facts *facts, struct error *err);
struct error *facts_check(struct facts *facts) MUST_USE;

// After the last event. It reads the trace again if a fact wants that.
struct error *facts_finish(struct facts *facts) MUST_USE;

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
