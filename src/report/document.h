// A report's content, and the HTML file that holds it.
#pragma once

#include "report/report.h"
#include "report/tables.h"

struct report_run {
	struct str name;
	struct str operands; // what stands for it in a command line; unknown if that is secret
	struct result result;
	struct page_tables tables; // of that
	struct buffer series; // JSON; see capture.h
	struct result comparison; // of the first run with this one
	bool is_whole; // its tables are not cut to fit
};

typedef ARRAY(struct report_run) report_run_list;

void document_write(struct buffer *out, const struct report_request *request,
		    const report_run_list *runs);

// A page of tables that the caller has made and bounded, which the views know by their names.
void document_write_tables(struct buffer *out, const char *title, const struct result *result);
