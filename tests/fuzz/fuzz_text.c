// seeds: tests/fixtures/reported/*.txt tests/fuzz/seeds/text/* tests/fixtures/profile/faults/*.txt
#include "readers/readers.h"
#include "support/fuzz.h"
#include "trace/sample.h"

extern const struct reader text_reader;

// Reads every byte, so that AddressSanitizer sees text that points astray.
static void touch(struct str text)
{
	volatile uint64_t hash = str_hash(text);

	(void)hash;
}

static void touch_field(struct field_sink *sink UNUSED, const struct field *field)
{
	touch(field->name);
	if (field->form == FIELD_TEXT)
		touch(field->text);
}

static void touch_event(const struct event *ev)
{
	struct sample sample;

	event_fields(ev, &(struct field_sink){touch_field});
	event_sample(ev, &sample);
	for (size_t i = 0; i < sample.frame_count; i++) {
		touch(sample.frames[i].symbol);
		touch(sample.frames[i].binary);
	}
	for (unsigned arg = 0; arg < EVENT_MAX_ARGS; arg++)
		touch(event_label(ev, arg));
}

// Any bytes are given to the reader, whatever its probe says of them.
static struct error *read_as_text(const char *path)
{
	struct trace_request request = {.kinds = ALL_KINDS, .fields = true, .samples = true};
	SCOPED_FREE struct batch *batch = xrealloc(NULL, 1, sizeof(*batch));
	SCOPED(input) struct input *input = NULL;
	SCOPED(trace) struct trace *trace = NULL;

	TRY(input_open(path, &input));
	TRY(trace_create(&text_reader, input, &request, &trace));
	do {
		TRY(trace_next(trace, batch));
		for (size_t i = 0; i < batch->count; i++)
			touch_event(&batch->events[i]);
	} while (batch->count);
	return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct fuzz_file file = fuzz_file_open(data, size);

	error_destroy(read_as_text(file.path));
	fuzz_analyse_path(file.path, NULL);
	fuzz_file_close(&file);
	return 0;
}
