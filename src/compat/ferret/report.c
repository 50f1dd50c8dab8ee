// ferret.py, whose output is spelt as Python spells it.
#include <math.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/output.h"
#include "base/utf8.h"
#include "cli/command.h"
#include "cli/overwrite.h"
#include "compat/ferret/family.h"
#include "compat/ferret/tally.h"

enum measure { MCYC, ACTIVE, MHZ, MEASURE_COUNT };
static const char *const measure_names[] = {"MCyc", "active", "MHz"};

struct report {
	struct tally *tallies;
	size_t count;
};

static void report_deinit(struct report *report)
{
	for (size_t i = 0; i < report->count; i++)
		tally_deinit(&report->tallies[i]);
	free(report->tallies);
}

static void write_float(struct buffer *out, double value)
{
	if (value == floor(value) && fabs(value) < 1e16)
		buffer_format(out, "%.1f", value);
	else
		buffer_real(out, value);
}

static void write_duration(struct buffer *out, const struct tally_thread *thread)
{
	write_float(out, (double)(thread->last_ns - thread->first_ns) / 1e9);
}

static void write_measure(struct buffer *out, const struct tally *tally,
			  const struct tally_thread *thread, int32_t cpu, enum measure measure)
{
	const struct usage *usage = usage_find(&tally->usages, thread->index, cpu);
	double rate = (double)tally->ferret.ticks_per_s;

	if (!usage || (measure != ACTIVE && !usage->polls))
		buffer_text(out, measure == ACTIVE ? "0.0" : "0");
	else if (measure == ACTIVE)
		write_float(out, (double)usage->active / rate);
	else
		write_float(out, measure == MCYC ? usage->weighted / (rate * 1000)
						 : usage_polled_mhz(usage));
}

static void write_csv_text(struct buffer *out, struct str text)
{
	bool is_quoted = str_contains(text, ",") || str_contains(text, "\"") ||
			 str_contains(text, "\r") || str_contains(text, "\n");
	bool is_terminal = isatty(out->fd);

	buffer_text(out, is_quoted ? "\"" : "");
	for (struct str piece; str_split(&text, '"', &piece);) {
		(is_terminal ? escape_terminal : escape_utf8)(out, piece);
		buffer_text(out, text.data ? "\"\"" : "");
	}
	buffer_text(out, is_quoted ? "\"" : "");
}

static void write_csv_row(struct buffer *out, const struct tally *tally,
			  const struct tally_thread *thread)
{
	write_csv_text(out, str_from(tally->path));
	buffer_text(out, ", ");
	write_csv_text(out, thread->name);
	buffer_format(out, ", %d, ", thread->tid);
	write_duration(out, thread);
	for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
		ARRAY_EACH(cpu, tally->ferret.cpu_list) {
			buffer_text(out, ", ");
			write_measure(out, tally, thread, *cpu, measure);
		}
	}
	buffer_char(out, '\n');
}

static void write_csv(struct buffer *out, const struct report *report)
{
	buffer_text(out, "file, name, pid, duration");
	for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
		ARRAY_EACH(cpu, report->tallies[0].ferret.cpu_list)
			buffer_format(out, ", %s %d", measure_names[measure], *cpu);
	buffer_char(out, '\n');
	for (size_t i = 0; i < report->count; i++)
		ARRAY_EACH(thread, report->tallies[i].threads)
			write_csv_row(out, &report->tallies[i], thread);
}

// In ASCII alone.
static void write_json_text(struct buffer *out, struct str text)
{
	static const char special[] = "\"\\\b\f\n\r\t", spelt[] = "\"\\bfnrt";

	buffer_char(out, '"');
	while (text.length) {
		uint32_t point = utf8_next(&text);
		const char *found = point && point < 0x80 ? strchr(special, (int)point) : NULL;

		if (point == UTF8_INVALID)
			point = 0xfffd;
		if (found)
			buffer_format(out, "\\%c", spelt[found - special]);
		else if (point >= ' ' && point <= '~')
			buffer_char(out, (char)point);
		else if (point < 0x10000)
			buffer_format(out, "\\u%04x", point);
		else
			buffer_format(out, "\\u%04x\\u%04x", 0xd7c0 + (point >> 10),
				      0xdc00 + (point & 0x3ff));
	}
	buffer_char(out, '"');
}

static void write_json_thread(struct buffer *out, const struct tally *tally,
			      const struct tally_thread *thread)
{
	static const enum measure order[] = {ACTIVE, MCYC, MHZ};

	buffer_format(out, "{\"pid\": %d, \"name\": ", thread->tid);
	write_json_text(out, thread->name);
	buffer_text(out, ", \"duration\": ");
	write_duration(out, thread);
	for (size_t i = 0; i < COUNT_OF(order); i++) {
		buffer_format(out, ", \"%s\": {", measure_names[order[i]]);
		ARRAY_EACH(cpu, tally->ferret.cpu_list) {
			buffer_format(out,
				      "%s\"%d\": ", cpu > tally->ferret.cpu_list.items ? ", " : "",
				      *cpu);
			write_measure(out, tally, thread, *cpu, order[i]);
		}
		buffer_char(out, '}');
	}
	buffer_char(out, '}');
}

static void write_json(struct buffer *out, const struct report *report)
{
	for (size_t i = 0; i < report->count; i++) {
		const struct tally *tally = &report->tallies[i];

		buffer_text(out, i ? ", " : "{");
		write_json_text(out, str_from(tally->path));
		buffer_text(out, ": [");
		ARRAY_EACH(thread, tally->threads) {
			buffer_text(out, thread > tally->threads.items ? ", " : "");
			write_json_thread(out, tally, thread);
		}
		buffer_char(out, ']');
	}
	buffer_text(out, "}\n");
}

static struct error *parse_seconds(const struct options *flags, const char *name, double *out)
{
	const char *text = options_text(flags, name);
	char *end = NULL;

	*out = text ? strtod(text, &end) : -1;
	if (text && (end == text || *end))
		return error_create(ERR_USAGE, "--%s needs a number of seconds, not '%s'", name,
				    text);
	return NULL;
}

static bool same_cpus(const struct ferret *a, const struct ferret *b)
{
	return a->cpu_list.count == b->cpu_list.count &&
	       !memcmp(a->cpu_list.items, b->cpu_list.items, a->cpu_list.count * sizeof(int32_t));
}

static struct error *read_traces(const struct drop_in_call *call, struct report *report)
{
	CLEANUP(intern_deinit) struct intern paths = {0};
	double start_s, end_s;

	TRY(parse_seconds(&call->flags, "start", &start_s));
	TRY(parse_seconds(&call->flags, "end", &end_s));
	report->tallies = xcalloc(call->operands.count, sizeof(struct tally));
	ARRAY_EACH(path, call->operands) {
		if (intern_id(&paths, str_from(*path)) != report->count)
			return error_in_file(error_create(ERR_BAD_DATA, "it is named twice"),
					     *path);

		struct tally *tally = &report->tallies[report->count++];

		tally->path = *path;
		TRY(error_in_file(tally_read(tally, start_s, end_s), *path));
		if (!same_cpus(&tally->ferret, &report->tallies[0].ferret))
			return error_remedy(
				error_create(ERR_BAD_DATA, "%s and %s have different CPUs",
					     report->tallies[0].path, *path),
				"Report them one at a time, or together with coresift load.");
	}
	return NULL;
}

struct error *ferret_report_run(struct drop_in_call *call)
{
	const char *path = options_text(&call->flags, "output");
	CLEANUP(report_deinit) struct report report = {0};
	SCOPED(output) struct output *output = NULL;

	if (!call->operands.count)
		return drop_in_misuse(call, EXIT_USAGE, "name a trace");
	ARRAY_EACH(trace, call->operands)
		TRY(output_spare_input(path, *trace));
	TRY(overwrite_check(path, NULL));
	TRY(read_traces(call, &report));

	call->status = EXIT_USAGE; // as the original, for an output that cannot be opened
	TRY(output_create(path, &output));
	call->status = EXIT_DONE;
	(options_has(&call->flags, "json") ? write_json : write_csv)(&output->buffer, &report);
	return output_commit(output);
}
