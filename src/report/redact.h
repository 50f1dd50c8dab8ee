// --redact: text is replaced unless it is known to be coresift's or the kernel's. Each replaced
// text gets one alias, such as "task-7", in all the tables and sentences of all the traces. An
// alias is a serial number, so it gives nothing away.
//
// A column says where its text comes from (`enum text_origin`), and one that says nothing is
// private. In a sentence the known secrets are replaced first, and then every word that is not
// public: in none of the program's own string literals, and in no public cell. So a name that no
// table holds is replaced too. With a task `audio`, and `acme` known nowhere:
//
//	audio (250) waited 12 ms behind acme  ->  task-1 (250) waited 12 ms behind word-1
#pragma once

#include "base/intern.h"
#include "table/result.h"
#include "trace/trace.h"

// Starts zeroed.
struct redactor {
	struct intern secrets;
	ARRAY(struct str) aliases; // by id in `secrets`
	struct intern heads; // the first bytes of the long ones
	size_t longest;
	struct intern prefixes;
	ARRAY(size_t) issued; // by id in `prefixes`
	struct intern public_words; // in lower case
	struct buffer folded;
	struct arena arena;
};

void redactor_deinit(struct redactor *redactor);

// The alias of `text`, which lives as long as the redactor, and starts with `prefix` if it is new.
// Unknown and empty text stay as they are.
struct str redactor_learn(struct redactor *redactor, const char *prefix, struct str text);

// Tells the kernel's events from those that a program or a probe defined, which may be called
// anything, even like an ordinary word.
void redactor_learn_events(struct redactor *redactor, const struct trace *trace);

// Rewrites the tables and the sentences in place; their text then lives as long as the redactor.
void redactor_apply(struct redactor *redactor, struct result *result);
