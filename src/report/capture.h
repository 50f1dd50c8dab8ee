// The analyses that gather what only the page needs. A second thread draws the pictures in two
// steps, each while other analyses finish:
//
//	first thread   |overview|findings, path|capture: stalls|the other analyses|
//	second thread           |all tasks' heat map, CPU bins |details, lanes    |
#pragma once

#include "analyses/analysis.h"
#include "report/redact.h"
#include "report/tables.h"

// The job's argument.
struct capture_request {
	struct buffer *series; // receives a JSON object: `Series` in web/src/data/page.ts
	struct page_tables *tables; // may receive drafts
	struct str *operands; // receives what stands for the trace in a command line
	struct redactor *redactor; // learns the trace's names; may be NULL
	struct capture *capture; // the two analyses' own
};

extern const struct analysis overview_analysis, capture_analysis;
