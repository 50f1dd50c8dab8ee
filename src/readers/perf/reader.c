// perf.data: a file, a pipe, or the folder that `perf record --threads` writes.
#include <libgen.h>

#include "base/folder.h"
#include "readers/common/vocabulary.h"
#include "readers/perf/decode.h"
#include "readers/perf/read_ahead.h"

struct perf {
	struct header header;
	struct read_ahead ahead;
	struct decoder decoder;
	ARRAY(struct input *) inputs; // the files of a folder
	bool at_end;
};

extern const struct reader perf_reader;

static struct error *open_in_folder(const char *folder, const char *name, struct input **out)
{
	SCOPED_FREE char *path = xformat("%s/%s", folder, name);

	return input_open_regular(path, true, out);
}

static int perf_probe(const struct input *input, struct str head)
{
	SCOPED(input) struct input *first = NULL;
	SCOPED(error) struct error *err = NULL;

	if (input_is_folder(input) && !(err = open_in_folder(input_path(input), "data", &first)))
		err = input_head(first, &head);
	return !err && header_has_magic(head) ? 100 : 0;
}

static void add_section(struct perf *perf, struct data_section section)
{
	ARRAY_PUSH(perf->ahead.order.scanner.sections, section);
}

static struct error *add_thread_files(struct perf *perf, const char *path)
{
	CLEANUP(folder_deinit) struct folder folder = {0};
	size_t before = perf->inputs.count;

	TRY(folder_list(path, &folder));
	ARRAY_EACH(entry, folder.entries) {
		struct str name = str_from(entry->name), number = STR_UNKNOWN;
		struct input *input;
		uint64_t index;

		// "data.3", or "data.3.zst" if it has been compressed since.
		if (entry->is_folder || !str_eat(&name, "data.") ||
		    !str_split(&name, '.', &number) || !str_to_uint(number, &index))
			continue;
		TRY(input_open_regular(entry->path, true, &input));
		ARRAY_PUSH(perf->inputs, input);
		add_section(perf, (struct data_section){.input = input});
	}
	trace_note(
		perf->header.trace, ANOMALY_TRUNCATED,
		perf->header.is_in_folder && perf->inputs.count == before,
		"its events are in files named data.0, data.1 and so on, and none lies beside it");
	return NULL;
}

static void add_formats(struct format_set *formats, const struct format_set *more)
{
	MAP_EACH(entry, &more->by_id) {
		const struct format_text *format = entry->value;

		format_set_add(formats, format->system, format->text);
	}
}

// Another recording is opened as a trace, since in a pipe the formats are among the records.
static struct error *borrow_formats(struct format_set *formats, struct input *input)
{
	SCOPED(trace) struct trace *other = NULL;
	SCOPED_FREE struct batch *batch = NEW(struct batch);

	TRY(trace_create(&perf_reader, input, &(struct trace_request){0}, &other));
	TRY(trace_next(other, batch));
	add_formats(formats, &((struct perf *)other->state)->header.formats);
	return NULL;
}

static struct error *supply_formats(struct format_set *formats, const char *path)
{
	CLEANUP(format_set_deinit) struct format_set supplied = {0};
	SCOPED(input) struct input *input = NULL;
	struct str head;

	TRY(input_open(path, &input));
	TRY(input_head(input, &head));
	TRY(perf_probe(input, head) ? borrow_formats(&supplied, input)
				    : format_set_load(&supplied, path));
	if (!supplied.by_id.count)
		return error_remedy(
			error_in_file(error_create(ERR_BAD_DATA, "it holds no tracepoint format"),
				      path),
			"Give --formats a folder of `format` files, a mounted tracefs, or a whole "
			"perf.data from the same boot.");
	add_formats(formats, &supplied);
	return NULL;
}

static struct error *perf_open(struct trace *trace)
{
	struct perf *perf = trace->state = NEW(struct perf);
	struct input *input = trace->input;
	SCOPED_FREE char *folder = xstrdup(input_path(input));
	bool is_folder = input_is_folder(input);

	perf->decoder.header = &perf->header;
	read_ahead_init(&perf->ahead, &perf->header.attrs, trace->request.offload);
	if (is_folder) {
		TRY(open_in_folder(folder, "data", &input));
		ARRAY_PUSH(perf->inputs, input);
	}
	TRY(header_read(&perf->header, trace, input));
	add_section(perf, perf->header.data);
	if (is_folder || perf->header.is_in_folder)
		TRY(add_thread_files(perf, is_folder ? folder : dirname(folder)));
	if (trace->request.formats_path)
		TRY(supply_formats(&perf->header.formats, trace->request.formats_path));
	return NULL;
}

static void note_damage(struct trace *trace, const struct damage_note *note)
{
	bool own_file = note->input != trace->input;

	trace->is_broken |= note->kind == ANOMALY_TRUNCATED || note->kind == ANOMALY_BAD_RECORD;
	// The header has already told of a file that it knows to be cut.
	if (note->kind != ANOMALY_TRUNCATED || !trace->anomalies[ANOMALY_TRUNCATED].count)
		trace_note(trace, note->kind, note->count, "%s%s%s",
			   own_file ? input_name(note->input) : "", own_file ? ", " : "",
			   note->text);
}

static void note_enabled_kinds(struct trace *trace, const struct attr_set *attrs)
{
	struct str name;

	ARRAY_EACH(attr, attrs->all)
		if ((*attr)->type == ATTR_TRACEPOINT && str_cut((*attr)->name, ":", NULL, &name))
			trace->kinds_enabled |= KIND(vocabulary_lookup(name).kind);
}

static struct error *perf_next(struct trace *trace, struct batch *batch)
{
	struct perf *perf = trace->state;

	while (!batch->count && !perf->at_end) {
		struct merged_batch *merged;
		const struct merged_batch *upcoming;

		TRY(read_ahead_next(&perf->ahead, &merged, &upcoming));
		batch->events = merged->events;
		batch->count = merged->count;
		batch->is_regular = !merged->is_irregular;
		if (merged->is_irregular)
			TRY(decoder_run(&perf->decoder, batch));
		ARRAY_EACH(note, merged->notes)
			note_damage(trace, note);
		if (merged->description)
			TRY(header_apply_record(&perf->header, merged->description));
		if (upcoming)
			batch->upcoming = upcoming->events;
		if (merged->is_last && !trace->anomalies[ANOMALY_MISSING_FORMAT].count)
			note_enabled_kinds(trace, &perf->header.attrs);
		trace->progress = merged->progress;
		perf->at_end = batch->is_last = merged->is_last;
	}
	return NULL;
}

static void perf_close(struct trace *trace)
{
	struct perf *perf = trace->state;

	read_ahead_deinit(&perf->ahead);
	decoder_deinit(&perf->decoder);
	header_deinit(&perf->header);
	ARRAY_EACH(input, perf->inputs)
		input_destroy(*input);
	free(perf->inputs.items);
	free(perf);
}

const struct reader perf_reader = {
	.name = "perf-data",
	.description = "perf.data, from perf record or simpleperf: a file, a pipe or a folder",
	.probe = perf_probe,
	.open = perf_open,
	.next = perf_next,
	.close = perf_close,
};
