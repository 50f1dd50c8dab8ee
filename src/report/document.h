// A report's content, and the HTML file that holds it.
#pragma once

#include "report/report.h"

struct report_run {
	struct str name;
	struct result result;
	struct buffer series; // JSON; see capture.h
	struct result comparison; // of the first run with this one
};

typedef ARRAY(struct report_run) report_run_list;

void document_write(struct buffer *out, const struct report_request *request,
		    const report_run_list *runs);
