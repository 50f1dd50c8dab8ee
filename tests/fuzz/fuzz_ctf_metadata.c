// CTF metadata of either version, in packets or not, and the compiling of all that it declares.
// seeds: tests/fuzz/seeds/ctf/*
#include "readers/ctf/events.h"
#include "readers/ctf/metadata.h"
#include "support/fuzz.h"

static struct error *compile_all(struct ctf_schema *schema)
{
	SCOPED(trace) struct trace *trace = NEW(struct trace);
	CLEANUP(ctf_types_deinit) struct ctf_types types = {0};

	trace->request =
		(struct trace_request){.kinds = ALL_KINDS, .fields = true, .samples = true};
	ctf_tracer_describe(schema, trace);
	MAP_EACH(entry, &schema->streams) {
		struct ctf_stream_class *stream = entry->value;
		const struct ctf_framing *framing;
		const struct ctf_event *event;

		TRY(ctf_framing_get(schema, stream, &framing));
		MAP_EACH(declared, &stream->events)
			TRY(ctf_event_compile(declared->value, framing, &types, trace, &event));
	}
	return NULL;
}

static struct error *parse_and_compile(struct str file)
{
	SCOPED_BUFFER struct buffer text = {0};
	struct ctf_budget budget = CTF_FULL_BUDGET;
	CLEANUP(ctf_schema_deinit) struct ctf_schema schema = {.budget = &budget};

	ctf_metadata_detect(file);
	TRY(ctf_metadata_unwrap(file, &text));
	TRY(ctf_metadata_parse(buffer_view(&text), &schema));
	return compile_all(&schema);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct str file = {size ? (const char *)data : "", size};

	// The seeds are whole traces.
	str_cut(file, "<FILE>", &file, NULL);
	error_destroy(parse_and_compile(file));
	return 0;
}
