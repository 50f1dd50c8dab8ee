#include "readers/ferret/records.h"

#include "base/units.h"

bool ferret_parse_status(struct str text, struct ferret_status *out)
{
	enum { PPID, UTIME, STIME, CUTIME, CSTIME, THREADS, START, CPU, COLUMNS };
	int64_t tid, values[COLUMNS];

	if (!ferret_take_int(&text, &tid) || tid <= 0 || tid > INT32_MAX)
		return false;
	text = str_trim(text);

	const char *close = memrchr(text.data, ')', text.length);

	if (!close || text.data[0] != '(')
		return false;

	struct str name = {text.data + 1, (size_t)(close - text.data) - 1};

	text = str_skip(text, name.length + 2);
	for (size_t i = 0; i < COLUMNS; i++)
		if (!ferret_take_int(&text, &values[i]))
			return false;
	if (text.length || values[UTIME] < 0 || values[STIME] < 0 || values[CPU] < INT32_MIN ||
	    values[CPU] > INT32_MAX)
		return false;
	*out = (struct ferret_status){(int32_t)tid, (int32_t)values[CPU], name,
				      values[UTIME] + values[STIME], values[START]};
	return true;
}

bool ferret_is_version_1(struct str line)
{
	struct str time, rest;
	int64_t time_us;

	return str_cut(line, ",", &time, &rest) && decimal_parse(str_trim(time), 6, &time_us) &&
	       (str_starts(str_trim(rest), "f cpu") || str_starts(str_trim(rest), "s "));
}

// Where the name of an `s` record ends: before the state letter and the parent's pid.
static size_t name_end(struct str record)
{
	for (size_t at = 0; at + 4 < record.length; at++)
		if (record.data[at] == ')' && is_space(record.data[at + 1]) &&
		    is_letter(record.data[at + 2]) && is_space(record.data[at + 3]) &&
		    is_digit(record.data[at + 4]))
			return at + 1;
	return record.length;
}

// Takes the next record off a line. A comma in a thread's name does not end one.
static bool take_record(struct str *rest, struct str *record)
{
	if (!rest->data)
		return false;

	struct str text = str_trim(*rest), tail;
	size_t head = str_starts(text, "s ") ? name_end(text) : 0;

	*rest = str_skip(text, head);
	str_split(rest, ',', &tail);
	*record = str_trim(str_head(text, head + tail.length));
	return true;
}

static void write_frequencies(struct str pairs, bool only_cpus, struct buffer *out)
{
	struct str word;

	buffer_text(out, only_cpus ? "I CPUList" : "F");
	for (size_t i = 0; (word = str_next_word(&pairs)).length; i++) {
		if (i % 2 && only_cpus)
			continue;
		str_eat(&word, "cpu");
		buffer_char(out, ' ');
		buffer_str(out, word);
	}
	buffer_char(out, '\n');
}

static void write_thread(struct str fields, struct buffer *out)
{
	size_t end = name_end(fields);

	buffer_text(out, "S ");
	buffer_str(out, str_head(fields, end));
	buffer_str(out, str_skip(fields, end + 2));
	buffer_char(out, '\n');
}

const char *ferret_upgrade_line(struct str line, bool lists_cpus, struct buffer *out)
{
	struct str time = {0}, record, pairs = {0};
	size_t records = 0, frequencies = 0;
	bool has_stranger = false;
	int64_t time_us;

	str_split(&line, ',', &time);
	for (struct str rest = line; take_record(&rest, &record); records++) {
		struct str type = str_next_word(&record);

		if (str_is(type, "f")) {
			pairs = record;
			frequencies++;
		} else {
			has_stranger |= !str_is(type, "s");
		}
	}
	if (records < 2)
		return NULL;
	if (!decimal_parse(str_trim(time), 6, &time_us))
		return "the line does not start with a time in seconds";
	if (has_stranger)
		return "a record is neither f nor s";
	if (frequencies != 1)
		return "a sample needs exactly one f record";
	if (lists_cpus)
		write_frequencies(pairs, true, out);
	buffer_text(out, "T ");
	buffer_int(out, time_us);
	buffer_char(out, '\n');
	write_frequencies(pairs, false, out);
	while (take_record(&line, &record))
		if (str_is(str_next_word(&record), "s"))
			write_thread(str_trim(record), out);
	return NULL;
}
