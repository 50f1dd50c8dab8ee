#include "readers/text/detect.h"

#include "base/lines.h"
#include "readers/text/frames.h"
#include "readers/text/graph.h"

// Below a magic number, since a binary trace may hold lines of text.
enum { SURE = 80, LIKELY_SO = 40, PERHAPS = 10 };

struct votes {
	size_t lines; // but for comments, frames and empty ones
	size_t ftrace, frames, locations, tracepoints;
	struct {
		size_t lines, tids, cpus;
	} perf[ANCHOR_NONE + 1];
	bool has_ftrace_header, has_perf_header;
};

// A table's right-aligned numbers are not addresses.
static bool has_location(struct str text)
{
	enum { FEWEST_DIGITS = 6 };
	struct str location = location_find(text);

	return str_next_word(&location).length >= FEWEST_DIGITS;
}

// "sched:sched_switch", and not "12:30" or "http://host".
static bool is_tracepoint_name(struct str name)
{
	struct str system, event;

	return str_cut(name, ":", &system, &event) && system.length > 1 && event.length > 1 &&
	       is_letter(system.data[0]) && is_letter(event.data[0]) && str_contains(event, "_");
}

static bool is_frame(struct str line)
{
	struct named_frame frame;

	return (line.data[0] == '\t' && location_starts(str_skip(line, 1))) ||
	       (!str_contains(line, ": ") && frame_parse_perf(line, &frame) &&
		(str_starts(frame.binary, "/") || str_starts(frame.binary, "[")));
}

static void vote_perf(struct votes *votes, struct str line)
{
	for (unsigned anchor = ANCHOR_TIME; anchor <= ANCHOR_NONE; anchor++) {
		struct perf_columns columns = {.anchor = anchor};
		struct head head;

		if (!perf_head_parse(line, columns, NULL, &head)) {
			columns.lacks_tid = true;
			if (!perf_head_parse(line, columns, NULL, &head))
				continue;
		}

		bool is_located = has_location(head.payload);
		bool has_tid = head.tid != NO_ID || str_contains(str_head(line, 40), " -1");

		// Prose, and a kernel's log, have words and numbers that end in a colon too.
		if (anchor == ANCHOR_TIME && !has_tid && head.cpu == NO_ID && !head.name.length &&
		    head.payload.length && !is_located)
			continue;
		if (anchor == ANCHOR_EVENT && head.payload.length && !is_located &&
		    !is_tracepoint_name(head.name))
			continue;
		votes->perf[anchor].lines++;
		votes->perf[anchor].tids += has_tid;
		votes->perf[anchor].cpus += head.cpu != NO_ID;
		votes->locations += is_located;
		votes->tracepoints += is_tracepoint_name(head.name);
		return;
	}
}

// perf's ":-1 -1 [000]" has the same shape, but perf names events with their subsystem.
static bool is_ftrace_line(struct str line)
{
	struct head head;

	if (graph_head_parse(line, &head) && head.cpu != NO_ID && str_contains(line, "|"))
		return true;
	return ftrace_head_parse(line, NULL, &head) && !str_contains(head.name, ":") &&
	       !str_starts(head.task, ":-1 ");
}

static void vote(struct votes *votes, struct str line)
{
	if (!line.length || str_starts(str_trim(line), "=>"))
		return;
	if (perf_line_is_comment(line) || str_starts(line, "cpus=")) {
		votes->has_ftrace_header |= str_starts(line, "# tracer: ") || line.data[0] == 'c';
		votes->has_perf_header |= str_starts(line, "# captured on");
	} else if (is_ftrace_line(line)) {
		votes->lines++;
		votes->ftrace++;
	} else if (is_frame(line)) {
		votes->frames++;
	} else {
		votes->lines++;
		vote_perf(votes, line);
	}
}

static int judge_perf(const struct votes *votes, struct layout *out)
{
	size_t timed = votes->perf[ANCHOR_TIME].lines, named = votes->perf[ANCHOR_EVENT].lines;
	bool has_code = votes->frames > votes->lines / 2 || votes->locations > votes->lines / 2;
	unsigned anchor = timed && timed >= named ? ANCHOR_TIME
			  : named                 ? ANCHOR_EVENT
						  : ANCHOR_NONE;
	size_t lines = votes->perf[anchor].lines;

	// The events may start beyond a long header.
	if (!votes->lines && !votes->frames)
		return votes->has_perf_header ? SURE : 0;
	out->columns.anchor = anchor;
	out->columns.lacks_tid = votes->perf[anchor].tids * 2 < lines;
	if (anchor == ANCHOR_TIME)
		return lines * 2 >= votes->lines ? SURE : PERHAPS;
	// Without a time, one line cannot tell a CPU from the end of a name.
	out->columns.lacks_cpu = votes->perf[anchor].cpus * 2 < lines;
	if (anchor == ANCHOR_EVENT)
		return lines * 2 > votes->lines && (has_code || votes->tracepoints * 2 > lines)
			       ? LIKELY_SO
			       : 0;
	return has_code ? PERHAPS : 0;
}

static bool is_systrace_page(struct str text)
{
	struct str start = str_trim(text);

	return (str_is_any_case(str_head(start, 14), "<!doctype html") ||
		str_starts(start, "<html")) &&
	       (str_contains(text, "System Trace</title>") ||
		str_contains(text, "\"trace-data\"") || str_contains(text, "linuxPerfData"));
}

int layout_detect(struct str head, struct layout *out)
{
	SCOPED_BUFFER struct buffer text = {0};
	struct votes votes = {0};

	*out = (struct layout){.dialect = DIALECT_FTRACE};
	if (!head.length)
		return 0;
	lines_normalize_head(head, &text);
	memset(buffer_reserve(&text, LINE_SLACK), 0, LINE_SLACK);
	damage_strip_colours(&text);

	struct str rest = {text.data, text.length};

	if (is_systrace_page(rest)) {
		out->page = PAGE_OUTSIDE;
		return SURE;
	}
	for (struct str line; str_split(&rest, '\n', &line);) {
		while (line.length && is_space(line.data[line.length - 1]))
			line.length--;
		vote(&votes, line);
	}
	if (votes.ftrace && votes.ftrace >= votes.perf[ANCHOR_TIME].lines)
		return votes.ftrace * 2 >= votes.lines || votes.has_ftrace_header ? SURE : PERHAPS;

	int score = judge_perf(&votes, out);

	if (score < SURE && votes.has_ftrace_header)
		return LIKELY_SO;
	out->dialect = DIALECT_PERF;
	return score;
}
