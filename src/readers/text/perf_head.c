// A line of `perf script`, where each column is optional:
//	comm pid/tid [cpu] misc date time-of-day time: period event: payload
#include "readers/text/frames.h"
#include "readers/text/head_templates.h"

// perf pads a period to 10 characters and a tid to 5 or 7, which tells them apart.
enum { PERIOD_WIDTH = 10, SHORTEST_TIME = sizeof("0.0") - 1 };

static bool starts_word(const char *start, const char *at)
{
	return at && (at == start || is_blank(at[-1]));
}

static const char *word_before(const char *start, const char *at)
{
	while (at > start && !is_blank(at[-1]))
		at--;
	return at;
}

// An exiting thread has the id -1.
static const char *signed_id_before(const char *start, const char *end, int32_t *id)
{
	const char *at = head_id_before(start, end, id);

	if (!at || at == start || at[-1] != '-')
		return at;
	*id = NO_ID;
	return at - 1;
}

static const char *ids_before(const char *start, const char *end, struct head *head)
{
	int32_t tid = NO_ID, pid = NO_ID;
	const char *at = signed_id_before(start, end, &tid);

	if (at && at > start && at[-1] == '/')
		at = signed_id_before(start, at - 1, &pid);
	if (!starts_word(start, at))
		return end;
	head->tid = tid;
	head->pid = pid;
	return scan_back_blanks(start, at);
}

// Passes over "K", "Sp" or "2026-01-31 12:00:00.000001", if an id or a CPU stands before them.
static const char *skip_extras_before(const char *start, const char *end)
{
	const char *at = end, *word = word_before(start, at);

	if (at - word > 8 && word[2] == ':' && word[5] == ':' && word[8] == '.' &&
	    is_digit(*word)) {
		at = scan_back_blanks(start, word_before(start, scan_back_blanks(start, word)));
		end = at;
		word = word_before(start, at);
	}
	for (const char *letter = word; letter < at; letter++)
		if (!*letter || !strchr("KUHGgMESp", *letter))
			return end;
	at = scan_back_blanks(start, word);
	return at > start && (at[-1] == ']' || is_digit(at[-1])) ? at : end;
}

// perf calls a thread ":1234" when it does not know its name.
static bool is_placeholder(struct str task)
{
	int64_t id;

	return !task.length || (str_eat(&task, ":") && str_to_int(task, &id));
}

// The columns up to the CPU. False if the CPU's number is beyond the limit.
static bool parse_task(const char *start, const char *end, struct perf_columns columns,
		       struct head *head)
{
	const char *at = scan_back_blanks(start, end);

	if (at > start && at[-1] != ']')
		at = skip_extras_before(start, at);

	const char *cpu = columns.lacks_cpu ? NULL : head_cpu_before(start, at, &head->cpu);

	if (cpu)
		at = scan_back_blanks(start, cpu);
	if (!columns.lacks_tid) {
		const char *ids = ids_before(start, at, head);

		if (ids == at && at > start && at[-1] == ']')
			return false;
		at = ids;
	}
	if (!is_placeholder(scan_span(start, at)))
		head->task = scan_span(start, at);
	return true;
}

// The period and the event's name, which follow the time.
void perf_event_parse(struct str text, struct head *head)
{
	const char *at = text.data, *end = at + text.length;
	const char *word = scan_skip_blanks(at, end), *after;
	uint64_t period;

	// Without an event column, a number that is as wide as an address is one.
	if (word < end && is_digit(*word) && (after = scan_decimal(word, end, &period)) &&
	    (after == end || is_blank(*after)) && period <= INT64_MAX &&
	    !location_starts(scan_span(at + (at < end), end))) {
		head->period = (int64_t)period;
		at = after;
		word = scan_skip_blanks(at, end);
	}
	after = scan_find(word, end, ' ');
	if (UNLIKELY(after == word || after[-1] != ':'))
		after = scan_find(word, after, '\t');
	if (after - word > 1 && after[-1] == ':') {
		head->name = scan_span(word, after - 1);
		at = after;
	}
	head->payload = scan_span(at, end);
}

// The next colon that follows a digit and ends a word, or `end`.
static const char *find_time_colon(const char *at, const char *end)
{
	for (const char *colon = at; (colon = scan_find(colon, end, ':')) < end; colon++)
		if (colon > at && is_digit(colon[-1]) && (colon + 1 == end || is_blank(colon[1])))
			return colon;
	return end;
}

static bool parse_at_time(const char *start, const char *colon, struct perf_columns columns,
			  struct head *head)
{
	*head = HEAD_UNKNOWN;

	const char *time = head_time_before(start, colon, &head->time_ns);

	return starts_word(start, time) && parse_task(start, time, columns, head);
}

// Parses up to the time, and returns the colon after it, or NULL.
static NEVER_INLINE const char *find_time(struct str line, struct perf_columns columns,
					  struct head *head)
{
	enum { MOST_TRIES = 16, NEARBY = 64 };
	const char *end = line.data + line.length, *start = scan_skip_blanks(line.data, end);
	const char *colon = find_time_colon(start, end);

	for (int tries = 0; colon < end && !parse_at_time(start, colon, columns, head); tries++)
		colon = tries < MOST_TRIES ? find_time_colon(colon + 1, end) : end;
	if (colon == end)
		return NULL;

	// A time that would fit in a task's name is part of one if the real columns follow.
	for (const char *later = colon; later - start < LONGEST_COMM && later < end;) {
		struct head other;

		later = find_time_colon(later + 1, end);
		if (later < end && later - start < NEARBY &&
		    parse_at_time(start, later, columns, &other) && other.tid != NO_ID) {
			*head = other;
			colon = later;
		}
	}
	return colon;
}

// Whether `find_time` would choose that colon whatever the time before it.
static bool has_no_choice(struct str line, const char *colon)
{
	const char *start = scan_skip_blanks(line.data, colon);

	return word_before(start, colon) - start + SHORTEST_TIME >= LONGEST_COMM &&
	       find_time_colon(start, colon + 1) == colon;
}

const char *perf_columns_parse(struct str line, struct perf_columns columns,
			       struct head_templates *templates, struct head *head)
{
	const char *colon = find_time(line, columns, head);

	if (colon && head_is_worth_learning(templates, line, colon) && has_no_choice(line, colon))
		head_learn(templates, line, colon, head, PID_THEN_TID);
	return colon;
}

static bool parse_timed(struct str line, struct perf_columns columns,
			struct head_templates *templates, struct head *head)
{
	const char *colon = head_recall(templates, line, head)
				    ?: perf_columns_parse(line, columns, templates, head);

	if (colon)
		perf_event_parse(scan_span(colon + 1, line.data + line.length), head);
	return colon;
}

// The columns up to the period, in a line without a time.
static bool parse_untimed_task(struct str line, const char *end, struct perf_columns columns,
			       struct head *head)
{
	const char *start = scan_skip_blanks(line.data, end);

	end = scan_back_blanks(start, end);

	const char *digits = scan_back_digits(start, end);
	const char *before = scan_back_blanks(line.data, digits);
	uint64_t period;
	int32_t cpu;

	*head = HEAD_UNKNOWN;
	if (starts_word(start, digits) && scan_decimal(digits, end, &period) &&
	    period <= INT64_MAX &&
	    (end - before >= PERIOD_WIDTH ||
	     (!columns.lacks_cpu && head_cpu_before(line.data, before, &cpu)))) {
		head->period = (int64_t)period;
		end = MAX(before, start);
	}
	return parse_task(start, end, columns, head);
}

// The event is the first word that ends in a colon and, if there is one, that follows an id.
static NEVER_INLINE bool parse_untimed(struct str line, struct perf_columns columns,
				       struct head *head)
{
	enum { MOST_WORDS = 16 };
	const char *end = line.data + line.length;
	struct str rest = line;
	bool found = false;

	for (int i = 0; i < MOST_WORDS && rest.length; i++) {
		struct str word = str_next_word(&rest);
		struct head other;

		if (!str_ends(word, ":") || !is_word(word.data[0]) ||
		    !parse_untimed_task(line, word.data, columns, &other))
			continue;

		bool is_sure = other.tid != NO_ID || other.cpu != NO_ID || other.period != UNKNOWN;

		if (is_sure || !found) {
			*head = other;
			head->name = str_head(word, word.length - 1);
			head->payload = scan_span(word.data + word.length, end);
			found = true;
		}
		if (is_sure)
			break;
	}
	return found && (columns.lacks_tid || head->tid != NO_ID || !head->task.data);
}

// Neither time nor event: the line ends with the sample's address, or its stack follows.
static NEVER_INLINE bool parse_bare(struct str line, struct perf_columns columns, struct head *head)
{
	struct str location = location_find(line);

	if (!parse_untimed_task(line, location.data, columns, head))
		return false;
	head->payload = location;
	return true;
}

bool perf_head_parse(struct str line, struct perf_columns columns, struct head_templates *templates,
		     struct head *head)
{
	if (LIKELY(columns.anchor == ANCHOR_TIME))
		return parse_timed(line, columns, templates, head);
	return columns.anchor == ANCHOR_EVENT ? parse_untimed(line, columns, head)
					      : parse_bare(line, columns, head);
}

bool perf_line_is_comment(struct str line)
{
	struct head head;

	return str_starts(line, "#") &&
	       !(find_time(line, (struct perf_columns){0}, &head) && head.tid != NO_ID &&
		 head.task.length <= LONGEST_COMM && !str_contains(head.task, " :"));
}
