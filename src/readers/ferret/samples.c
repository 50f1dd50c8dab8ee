#include "readers/ferret/samples.h"

#include <inttypes.h>

#include "base/limits.h"
#include "readers/ferret/records.h"

// Version 1 does not store its tick rate.
enum { VERSION_1_TICKS_PER_S = 100 };

// What is remembered of the latest thread with some tid.
struct ferret_tid {
	struct ferret_poll last;
	int64_t last_ns; // UNKNOWN until a sample that lists it has ended
	uint64_t sample; // the latest that lists it, and its place there
	size_t place;
};

void ferret_deinit(struct ferret *ferret)
{
	lines_deinit(&ferret->lines);
	free(ferret->cpu_list.items);
	free(ferret->polls.items);
	free(ferret->clocked.items);
	free(ferret->cpus.items);
	map_deinit(&ferret->tids);
	intern_deinit(&ferret->names);
	arena_deinit(&ferret->arena);
	buffer_deinit(&ferret->converted);
}

int ferret_detect(struct str head)
{
	enum { LINES_TO_TRY = 50 };
	SCOPED_BUFFER struct buffer text = {0};

	lines_normalize_head(head, &text);

	struct str rest = buffer_view(&text), line;

	for (int tried = 0; tried < LINES_TO_TRY && str_split(&rest, '\n', &line);) {
		if (ferret_is_version_1(line))
			return 1;

		struct str type = str_next_word(&line), key = str_next_word(&line);

		if (str_is(type, "I") && (str_is(key, "_SC_CLK_TCK") || str_is(key, "CPUList")))
			return 2;
		tried += type.length && type.data[0] != '#';
	}
	return 0;
}

// Each of the readers of a record returns what is wrong with it, or NULL.
static const char *read_cpu_list(struct ferret *ferret, struct str rest)
{
	if (ferret->cpu_list.count)
		return "there is a second CPUList";
	for (int64_t cpu; rest.length;) {
		if (!ferret_take_int(&rest, &cpu) || cpu < 0 || cpu >= LIMIT_CPUS)
			return "CPUList needs numbers from 0 to 65535";
		if (ferret_lists_cpu(ferret, (int32_t)cpu))
			return "CPUList names a CPU twice";
		ARRAY_AT(ferret->cpus, cpu).is_listed = true;
	}
	for (size_t cpu = 0; cpu < ferret->cpus.count; cpu++)
		if (ferret->cpus.items[cpu].is_listed)
			ARRAY_PUSH(ferret->cpu_list, (int32_t)cpu);
	return NULL;
}

static const char *read_information(struct ferret *ferret, struct str rest)
{
	struct str key = str_next_word(&rest), expected = STR(FERRET_STATUS_COLUMNS);
	int64_t rate;

	if (ferret->header_is_over)
		return "an I record comes after the first sample";
	if (str_is(key, "CPUList"))
		return read_cpu_list(ferret, rest);
	if (str_is(key, "_SC_CLK_TCK")) {
		if (!ferret_take_int(&rest, &rate) || rest.length || rate < 1 || rate > NS_PER_S)
			return "_SC_CLK_TCK needs a number of ticks per second";
		ferret->ticks_per_s = rate;
	}
	while (str_is(key, "Status") && (rest.length || expected.length))
		if (!str_equal(str_next_word(&rest), str_next_word(&expected)))
			return "the Status columns are not: " FERRET_STATUS_COLUMNS;
	return NULL;
}

static const char *read_time(struct ferret *ferret, struct str rest)
{
	int64_t time_us;

	// The records after a bad time belong to no sample.
	ferret->is_skipping = !ferret_take_int(&rest, &time_us) || rest.length || time_us < 0 ||
			      time_us > LATEST_TIME_NS / NS_PER_US;
	if (ferret->is_skipping)
		return "T needs a time in microseconds";
	ferret->next_time_ns = time_us * NS_PER_US;
	ferret->has_next = true;
	return NULL;
}

static const char *read_frequencies(struct ferret *ferret, struct str rest)
{
	for (int64_t number, khz; rest.length;) {
		if (!ferret_take_int(&rest, &number) || !ferret_take_int(&rest, &khz) ||
		    number < 0 || number >= LIMIT_CPUS || khz > UINT32_MAX)
			return "F needs pairs of a CPU and its frequency in kHz";

		struct ferret_cpu *cpu = &ARRAY_AT(ferret->cpus, number);

		if (cpu->sample != ferret->number)
			ARRAY_PUSH(ferret->clocked, (int32_t)number);
		cpu->sample = ferret->number;
		cpu->khz = khz;
	}
	return NULL;
}

static const char *read_status(struct ferret *ferret, struct str rest)
{
	struct ferret_status status;

	if (!ferret_parse_status(rest, &status))
		return "a thread's record needs a tid, a name in parentheses and eight numbers";

	struct ferret_tid *history = map_get(&ferret->tids, (uint32_t)status.tid);

	if (UNLIKELY(!history)) {
		history = ARENA_NEW(&ferret->arena, struct ferret_tid);
		history->last_ns = UNKNOWN;
		map_put(&ferret->tids, (uint32_t)status.tid, history);
	}
	if (history->sample != ferret->number) {
		history->sample = ferret->number;
		history->place = ferret->polls.count;
		ARRAY_RESERVE(ferret->polls, history->place + 1);
		ferret->polls.count++;
	}

	bool same_name = history->last.name.data && str_equal(history->last.name, status.name);

	ferret->polls.items[history->place] = (struct ferret_poll){
		.tid = status.tid,
		.cpu = status.cpu,
		.name = same_name ? history->last.name : intern_copy(&ferret->names, status.name),
		.start = status.start,
		.total_ticks = status.ticks,
		.is_renamed = !same_name,
		.history = history,
	};
	return NULL;
}

static const char *read_record(struct ferret *ferret, struct str line)
{
	line = str_trim(line);
	if (!line.length || line.data[0] == '#')
		return NULL;

	char type = line.length == 1 || is_space(line.data[1]) ? line.data[0] : '\0';

	line = str_skip(line, 1);
	switch (type) {
	case 'S':
	case 'F':
		if (ferret->is_skipping)
			return NULL;
		if (!ferret->number)
			return "this record comes before the first T record";
		return type == 'S' ? read_status(ferret, line) : read_frequencies(ferret, line);
	case 'T':
		return read_time(ferret, line);
	case 'I':
		return read_information(ferret, line);
	case 'E':
		return NULL;
	default:
		return "the record's type is none of I, T, F, S and E";
	}
}

static void start_sample(struct ferret *ferret)
{
	ferret->number++;
	ferret->time_ns = ferret->next_time_ns;
	ferret->has_next = false;
}

// A line of version 1 is a whole sample.
static const char *read_old_line(struct ferret *ferret, struct str line, bool *found)
{
	ferret->converted.length = 0;

	const char *fault = ferret_upgrade_line(line, !ferret->header_is_over, &ferret->converted);
	struct str records = buffer_view(&ferret->converted);

	// The converter passes over any short line in silence, as the original does.
	if (!fault && !records.length && ferret->trace && str_trim(line).length &&
	    !str_starts(line, "#") && !ferret_is_version_1(line))
		return "the line is not a sample";
	if (ferret->upgraded)
		buffer_str(ferret->upgraded, records);
	for (struct str record; str_split(&records, '\n', &record);) {
		const char *own_fault = read_record(ferret, record);

		fault = fault ? fault : own_fault;
		if (ferret->has_next) {
			start_sample(ferret);
			*found = true;
		}
	}
	return fault;
}

static struct error *complain(struct ferret *ferret, const char *fault)
{
	if (!ferret->trace)
		return error_at_line(ferret->lines.number, "%s", fault);
	trace_note(ferret->trace, ANOMALY_BAD_LINE, 1, "line %" PRIu64 ": %s", ferret->lines.number,
		   fault);
	return NULL;
}

static struct error *read_sample(struct ferret *ferret, bool *found)
{
	for (;;) {
		struct str line;

		if (ferret->has_next && !*found) {
			start_sample(ferret);
			*found = true;
		}
		if (*found && (ferret->has_next || ferret->version == 1))
			return NULL;
		TRY(lines_next(&ferret->lines, &line));
		if (!line.data)
			return NULL;
		if (UNLIKELY(ferret->lines.unterminated)) {
			ferret->cut_line = str_trim(line).length ? ferret->lines.number : 0;
			continue;
		}

		const char *fault = ferret->version == 1 ? read_old_line(ferret, line, found)
							 : read_record(ferret, line);

		if (UNLIKELY(fault))
			TRY(complain(ferret, fault));
	}
}

// Done once a sample has ended, since a later record of a tid replaces an earlier one.
static void compare_with_history(struct ferret *ferret, struct ferret_poll *poll)
{
	struct ferret_tid *history = poll->history;

	if (history->last_ns != UNKNOWN && history->last.start == poll->start) {
		poll->thread = history->last.thread;
		poll->previous_ns = history->last_ns;
		poll->gained_ticks = MAX(poll->total_ticks - history->last.total_ticks, 0);
		ferret->backward_polls += poll->total_ticks < history->last.total_ticks;
	} else {
		poll->thread = ferret->thread_count++;
		poll->previous_ns = UNKNOWN;
		poll->reuses_tid = history->last_ns != UNKNOWN;
		poll->is_renamed = true;
	}
	history->last = *poll;
	history->last_ns = ferret->time_ns;
}

static struct error *check_header(const struct ferret *ferret)
{
	const char *missing = !ferret->ticks_per_s                        ? "_SC_CLK_TCK"
			      : !ferret->cpu_list.count && !ferret->trace ? "CPUList"
									  : NULL;

	if (!missing || ferret->version == 1)
		return NULL;
	return error_remedy(error_create(ERR_BAD_DATA, "it has no \"I %s\" record", missing),
			    "Check that the start of the trace was copied with the rest.");
}

struct error *ferret_next(struct ferret *ferret, bool *found)
{
	bool has_sample = false;

	if (ferret->version == 1 && !ferret->ticks_per_s) {
		ferret->ticks_per_s = VERSION_1_TICKS_PER_S;
		if (ferret->upgraded)
			buffer_format(ferret->upgraded,
				      "I _SC_CLK_TCK %d\nI Status " FERRET_STATUS_COLUMNS "\n",
				      VERSION_1_TICKS_PER_S);
	}
	ferret->polls.count = ferret->clocked.count = 0;
	TRY(read_sample(ferret, &has_sample));
	TRY(check_header(ferret));
	ferret->header_is_over = true;
	ARRAY_EACH(poll, ferret->polls)
		compare_with_history(ferret, poll);
	*found = has_sample;
	return NULL;
}
