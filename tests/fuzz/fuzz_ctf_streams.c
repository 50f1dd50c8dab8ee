// A whole CTF trace: its metadata and up to three streams, with "<FILE>" between them. It is read
// with and without fields, which take different paths and must give the same events.
// seeds: tests/fuzz/seeds/ctf/*
#include <assert.h>
#include <stdio.h>
#include <unistd.h>

#include "support/fuzz.h"
#include "trace/sample.h"
#include "trace/trace.h"

extern const struct reader ctf_reader;

static const char *const names[] = {"metadata", "a", "b", "c"};
static char *folder;

static void remove_folder(void)
{
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		SCOPED_FREE char *path = xformat("%s/%s", folder, names[i]);

		unlink(path);
	}
	rmdir(folder);
}

static void write_files(struct str rest)
{
	if (!folder) {
		folder = xformat("%s/ctf-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
		if (!mkdtemp(folder) || atexit(remove_folder))
			abort();
	}
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		SCOPED_FREE char *path = xformat("%s/%s", folder, names[i]);
		struct str content = rest;

		if (!str_cut(rest, "<FILE>", &content, &rest))
			rest = STR("");
		unlink(path);

		FILE *file = fopen(path, "wb");

		if (!file || fwrite(content.data, 1, content.length, file) != content.length ||
		    fclose(file))
			abort();
	}
}

struct checker {
	struct field_sink sink;
	int depth;
	uint64_t hash;
};

static void check_field(struct field_sink *sink, const struct field *field)
{
	struct checker *checker = (struct checker *)sink;

	checker->depth += (field->form == FIELD_LIST || field->form == FIELD_RECORD) -
			  (field->form == FIELD_END);
	if (field->form == FIELD_TEXT)
		checker->hash ^= str_hash(field->text);
}

static uint64_t digest(const struct event *ev, bool fields)
{
	struct checker checker = {.sink.put = check_field};
	uint64_t sum = (uint64_t)ev->time_ns ^ (uint64_t)ev->cpu << 8 ^ (uint64_t)ev->tid << 24;
	struct sample sample;

	if (fields)
		event_fields(ev, &checker.sink);
	assert(!checker.depth && ev->time_ns >= 0);
	if (event_sample(ev, &sample))
		while (cursor_left(&sample.chain) >= sizeof(uint64_t))
			sum += cursor_u64(&sample.chain);
	if (ev->kind == EV_SWITCH)
		sum += (uint64_t)event_int(ev, SWITCH_NEXT_TID) + event_leave_state(ev) +
		       str_hash(event_text(ev, SWITCH_NEXT_NAME)) +
		       event_label(ev, SWITCH_NEXT_TID).length;
	return sum;
}

static struct error *read_trace(bool fields, uint64_t *sum)
{
	static struct batch batch;
	struct trace_request request = {.kinds = ALL_KINDS, .fields = fields, .samples = true};
	SCOPED(input) struct input *input = NULL;
	SCOPED(trace) struct trace *trace = NULL;

	TRY(input_open(folder, &input));
	TRY(trace_create(&ctf_reader, input, &request, &trace));
	do {
		TRY(trace_next(trace, &batch));
		for (size_t i = 0; i < batch.count; i++)
			*sum = *sum * 31 + digest(&batch.events[i], fields);
	} while (batch.count);
	return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint64_t quick_sum = 0, full_sum = 0;

	write_files((struct str){size ? (const char *)data : "", size});

	SCOPED(error) struct error *quick = read_trace(false, &quick_sum);
	SCOPED(error) struct error *full = read_trace(true, &full_sum);

	assert(quick || full || quick_sum == full_sum);
	fuzz_analyse_path(folder, NULL);
	return 0;
}
