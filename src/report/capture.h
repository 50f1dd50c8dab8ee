// The analysis that gathers what only the page needs. It finishes after those that the pictures
// wait for, and a second thread then draws the pictures while the others finish.
#pragma once

#include "analyses/analysis.h"
#include "report/redact.h"

// The job's argument.
struct capture_request {
	struct buffer *series; // receives a JSON object: `Series` in web/src/data/page.ts
	struct str *operands; // receives what stands for the trace in a command line
	struct redactor *redactor; // learns the trace's names; may be NULL
};

extern const struct analysis capture_analysis;
