// --redact: every task, VM, host, path and symbol gets one alias, such as "task-7", in all the
// tables and sentences of all the traces. An alias is a serial number, so it gives nothing away.
#pragma once

#include "base/intern.h"
#include "table/result.h"

enum secret_kind {
	SECRET_TASK,
	SECRET_VM,
	SECRET_HOST,
	SECRET_TRACE,
	SECRET_PATH,
	SECRET_SYMBOL,
	SECRET_NAME, // of anything else
	SECRET_KINDS
};

// Starts zeroed.
struct redactor {
	struct intern secrets;
	ARRAY(struct str) aliases; // by id in `secrets`
	struct intern heads; // the first bytes of the long ones
	size_t longest;
	size_t issued[SECRET_KINDS];
	struct arena arena;
};

void redactor_deinit(struct redactor *redactor);

// The alias of `text`, which lives as long as the redactor. Unknown and empty text stay as they
// are.
struct str redactor_learn(struct redactor *redactor, enum secret_kind kind, struct str text);

// Rewrites the tables and the warnings in place; their text then lives as long as the redactor.
// A text column that this does not know is taken for a secret.
void redactor_apply(struct redactor *redactor, struct result *result);
