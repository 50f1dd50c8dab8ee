#include "report/document.h"

#include "base/escape.h"
#include "report/assets.h"

// How much of a run's room its tables get whatever else it has, and what a comparison adds.
enum { LEAST_TABLE_BYTES = 1000000, COMPARISON_BYTES = 500000 };

static void write_sentences(struct buffer *out, const sentence_list *sentences)
{
	buffer_char(out, '[');
	ARRAY_EACH(sentence, *sentences) {
		buffer_text(out, sentence > sentences->items ? "," : "");
		escape_json(out, *sentence);
	}
	buffer_char(out, ']');
}

static void write_run(struct buffer *out, struct report_run *run)
{
	size_t room = RUN_BYTES - MIN(run->series.length, RUN_BYTES - LEAST_TABLE_BYTES);

	buffer_text(out, "{\"name\":");
	escape_json(out, run->name);
	buffer_text(out, ",\"operands\":");
	escape_json(out, run->operands.data ? run->operands : STR("TRACE"));
	buffer_text(out, ",\"warnings\":");
	write_sentences(out, &run->result.warnings);
	buffer_text(out, ",\"tables\":");
	page_tables_write(out, &run->tables, &run->result, run->is_whole ? UINT32_MAX : room);
	buffer_text(out, ",\n\"series\":");
	buffer_write(out, run->series.data, run->series.length);
	buffer_text(out, ",\n\"comparison\":{\"opening\":");
	escape_json(out, run->comparison.opening);
	buffer_text(out, ",\"remarks\":");
	write_sentences(out, &run->comparison.warnings);
	buffer_text(out, ",\"tables\":");
	page_tables_write(out, &(struct page_tables){0}, &run->comparison, COMPARISON_BYTES);
	buffer_text(out, "}}");
}

// As the user would write them. Only times and CPUs are sure to hold no name.
static void write_filters(struct buffer *out, const struct report_request *request)
{
	SCOPED_BUFFER struct buffer line = {0};

	for (size_t i = 0; request->options && i < request->options->given.count; i++) {
		const struct option_value *option = &request->options->given.items[i];
		const char *name = option->spec->name;
		bool hidden = request->redact && strcmp(name, "from") != 0 &&
			      strcmp(name, "to") != 0 && strcmp(name, "cpu") != 0;

		if (!option_spec_find(filter_options, str_from(name)))
			continue;
		buffer_format(&line, "%s--%s ", line.length ? " " : "", name);
		escape_shell(&line, str_from(hidden ? "..." : option->value));
	}
	escape_json(out, buffer_view(&line));
}

static void write_data(struct buffer *out, const struct report_request *request,
		       const report_run_list *runs, struct str title)
{
	buffer_text(out, "{\"title\":");
	escape_json(out, title);
	buffer_text(out, ",\"view\":");
	escape_json(out, str_from(request->view     ? request->view
				  : runs->count > 1 ? "compare"
						    : "overview"));
	buffer_format(out, ",\"redacted\":%s,\"filters\":", request->redact ? "true" : "false");
	write_filters(out, request);
	buffer_text(out, ",\"runs\":[\n");
	ARRAY_EACH(run, *runs) {
		buffer_text(out, run > runs->items ? ",\n" : "");
		write_run(out, run);
	}
	buffer_text(out, "]}");
}

static void write_title(struct buffer *out, const struct report_request *request,
			const report_run_list *runs)
{
	if (request->title) {
		buffer_text(out, request->title);
		return;
	}
	buffer_str(out, runs->items[0].name);
	if (runs->count == 2)
		buffer_format(out, " and %.*s", STR_ARGS(runs->items[1].name));
	else if (runs->count > 2)
		buffer_format(out, " and %zu other runs", runs->count - 1);
}

void document_write(struct buffer *out, const struct report_request *request,
		    const report_run_list *runs)
{
	SCOPED_BUFFER struct buffer title = {0};

	write_title(&title, request, runs);
	// The policy keeps the page off the network even if a name were to get through as markup.
	buffer_text(out,
		    "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
		    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
		    "script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:\">\n"
		    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		    "<link rel=\"icon\" href=\"data:,\">\n<title>");
	escape_xml(out, buffer_view(&title));
	buffer_text(out, " - coresift</title>\n<style>");
	buffer_text(out, (const char *)page_style);
	buffer_text(out,
		    "</style>\n</head>\n<body>\n<noscript>This page needs JavaScript.</noscript>\n"
		    "<script id=\"data\" type=\"application/json\">");
	write_data(out, request, runs, buffer_view(&title));
	buffer_text(out, "</script>\n<script>");
	buffer_text(out, (const char *)page_script);
	buffer_text(out, "</script>\n</body>\n</html>\n");
}

void document_write_tables(struct buffer *out, const char *title, const struct result *result)
{
	struct report_run run = {.name = str_from(title), .result = *result, .is_whole = true};

	buffer_text(&run.series, "null");
	document_write(out, &(struct report_request){.title = title},
		       &(report_run_list){&run, 1, 1});
	buffer_deinit(&run.series);
}
