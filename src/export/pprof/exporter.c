// A profile for pprof: the message Profile of its profile.proto, compressed with gzip. Each event
// has two values in every sample, its samples and its period, and the others' are zero.
#include <zlib.h>

#include "analyses/sampling.h"
#include "base/units.h"
#include "export/exporter.h"
#include "export/proto.h"

enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE,
	PROFILE_MAPPING,
	PROFILE_LOCATION,
	PROFILE_FUNCTION,
	PROFILE_STRING_TABLE,
	PROFILE_DURATION_NANOS = 10,
	PROFILE_DEFAULT_SAMPLE_TYPE = 14,
};
enum { VALUE_TYPE_TYPE = 1, VALUE_TYPE_UNIT };
enum { SAMPLE_LOCATION_ID = 1, SAMPLE_VALUE, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_STR, LABEL_NUM };
enum { MAPPING_ID = 1, MAPPING_FILENAME = 5, MAPPING_BUILD, MAPPING_HAS_FUNCTIONS };
enum { LOCATION_ID = 1, LOCATION_MAPPING_ID, LOCATION_LINE = 4 };
enum { LINE_FUNCTION_ID = 1, LINE_LINE };
enum { FUNCTION_ID = 1, FUNCTION_SYMBOL, FUNCTION_FILENAME = 4 };

enum { CHUNK_BYTES = 64 << 10 };

struct pprof {
	struct context *context;
	struct samples *samples;
	const struct sample_facts *facts;

	struct intern strings, functions;
	ARRAY(bool) is_location; // by place
	struct buffer message; // what is yet to be compressed
	z_stream gzip;
};

static void compress_message(struct pprof *self, int flush)
{
	struct buffer *out = self->context->argument;

	if (flush == Z_NO_FLUSH && self->message.length < CHUNK_BYTES)
		return;
	self->gzip.next_in = (Bytef *)self->message.data;
	self->gzip.avail_in = (uInt)self->message.length;
	do {
		self->gzip.next_out = (Bytef *)buffer_reserve(out, CHUNK_BYTES);
		self->gzip.avail_out = CHUNK_BYTES;
		deflate(&self->gzip, flush);
		out->length += CHUNK_BYTES - self->gzip.avail_out;
	} while (!self->gzip.avail_out);
	self->message.length = 0;
}

static void put_string(struct pprof *self, unsigned field, struct str text)
{
	proto_int(&self->message, field, intern_id(&self->strings, text));
}

static void put_sample_type(struct pprof *self, struct str type, const char *unit)
{
	size_t start = proto_begin(&self->message, PROFILE_SAMPLE_TYPE);

	put_string(self, VALUE_TYPE_TYPE, type);
	put_string(self, VALUE_TYPE_UNIT, str_from(unit));
	proto_end(&self->message, start);
}

static void put_sample_types(struct pprof *self)
{
	const struct sampled_event *first = NULL;
	SCOPED_BUFFER struct buffer name = {0};

	ARRAY_EACH(each, self->facts->events) {
		const struct sampled_event *event = *each;
		bool is_time = event->unit == UNIT_CPU_NS || event->unit == UNIT_OFF_CPU_NS;

		name.length = 0;
		buffer_str(&name, event->name);
		buffer_text(&name, event->lacks_periods ? "" : "_samples");
		put_sample_type(self, buffer_view(&name), "count");
		if (!event->lacks_periods)
			put_sample_type(self, event->name, is_time ? "nanoseconds" : "count");
		if (!first || sampled_event_compare(event, first) < 0)
			first = event;
	}
	if (first)
		put_string(self, PROFILE_DEFAULT_SAMPLE_TYPE, first->name);
}

static void put_labels(struct pprof *self, const struct group *group)
{
	struct buffer *out = &self->message;
	const struct {
		const char *key;
		int64_t id;
	} ids[] = {{"pid", group->pid}, {"tid", group->tid}};

	if (group->name.length) {
		size_t start = proto_begin(out, SAMPLE_LABEL);

		put_string(self, LABEL_KEY, STR("thread"));
		put_string(self, LABEL_STR, group->name);
		proto_end(out, start);
	}
	for (size_t i = 0; i < COUNT_OF(ids); i++) {
		if (ids[i].id <= 0)
			continue;

		size_t start = proto_begin(out, SAMPLE_LABEL);

		put_string(self, LABEL_KEY, str_from(ids[i].key));
		proto_int(out, LABEL_NUM, ids[i].id);
		proto_end(out, start);
	}
}

// A location is the innermost place at an address, and includes those that it is inlined into. Its
// id is one more than the place's. `frames` starts with the stack's owner.
static void put_sample(struct pprof *self, struct stack_owner owner, const frame_list *frames,
		       struct sample_sum sum)
{
	const struct place *places = self->facts->catalog->places.items;
	struct buffer *out = &self->message;
	size_t sample = proto_begin(out, PROFILE_SAMPLE);
	size_t list = proto_begin(out, SAMPLE_LOCATION_ID);

	for (size_t i = frames->count - 1; i > 0; i--) {
		if (i + 1 < frames->count && places[frames->items[i + 1]].inlined_into)
			continue;
		ARRAY_AT(self->is_location, frames->items[i]) = true;
		varint_write(out, frames->items[i] + UINT64_C(1));
	}
	proto_end(out, list);
	list = proto_begin(out, SAMPLE_VALUE);
	ARRAY_EACH(event, self->facts->events) {
		varint_write(out, *event == owner.event ? (uint64_t)sum.samples : 0);
		if (!(*event)->lacks_periods)
			varint_write(out, *event == owner.event ? (uint64_t)sum.period : 0);
	}
	proto_end(out, list);
	if (owner.group)
		put_labels(self, owner.group);
	proto_end(out, sample);
}

// Returns how many there were.
static int64_t put_samples(struct pprof *self)
{
	const struct stack_tree *tree = samples_stacks(self->samples);
	frame_list frames = {0};
	int64_t count = 0;

	ARRAY_EACH(stack, tree->stacks) {
		struct stack_owner owner = samples_stack_owner(self->samples, stack->root_frame);

		if (!owner.is_chosen)
			continue;
		stack_tree_path(tree, stack->leaf, &frames);
		put_sample(self, owner, &frames, stack->sum);
		compress_message(self, Z_NO_FLUSH);
		accumulate(&count, stack->sum.samples);
	}
	free(frames.items);
	return count;
}

// A function is known by the ids of its name and its file.
static uint32_t function_of(struct pprof *self, const struct place *place)
{
	const uint32_t key[] = {intern_id(&self->strings, place->symbol),
				intern_id(&self->strings, place->file)};

	return intern_id(&self->functions, (struct str){(const char *)key, sizeof(key)}) + 1;
}

static void put_location(struct pprof *self, uint32_t id)
{
	const struct place *places = self->facts->catalog->places.items;
	struct buffer *out = &self->message;
	size_t location = proto_begin(out, PROFILE_LOCATION);

	proto_int(out, LOCATION_ID, id + INT64_C(1));
	if (places[id].binary->name.data)
		proto_int(out, LOCATION_MAPPING_ID, places[id].binary->id);
	for (; id != PLACE_UNKNOWN; id = places[id].inlined_into) {
		if (!places[id].symbol.data)
			continue;

		size_t line = proto_begin(out, LOCATION_LINE);

		proto_int(out, LINE_FUNCTION_ID, function_of(self, &places[id]));
		proto_int(out, LINE_LINE, places[id].line);
		proto_end(out, line);
	}
	proto_end(out, location);
}

// pprof takes the first for the main program. It looks for no symbols where it is told of them.
static void put_mappings(struct pprof *self)
{
	struct buffer *out = &self->message;
	SCOPED_BUFFER struct buffer id = {0};

	ARRAY_EACH(usage, self->facts->binaries) {
		const struct binary *binary = usage->binary;

		if (!binary->name.data)
			continue;

		size_t start = proto_begin(out, PROFILE_MAPPING);

		id.length = 0;
		build_id_write(&id, binary->build_id);
		proto_int(out, MAPPING_ID, binary->id);
		put_string(self, MAPPING_FILENAME,
			   binary->kind == BINARY_KERNEL ? binary->name : binary->path);
		put_string(self, MAPPING_BUILD, buffer_view(&id));
		proto_int(out, MAPPING_HAS_FUNCTIONS, true);
		proto_end(out, start);
	}
}

static void put_names(struct pprof *self)
{
	struct buffer *out = &self->message;

	for (uint32_t id = 0; id < self->functions.texts.count; id++) {
		const char *key = intern_text(&self->functions, id).data;
		size_t start = proto_begin(out, PROFILE_FUNCTION);

		proto_int(out, FUNCTION_ID, id + INT64_C(1));
		proto_int(out, FUNCTION_SYMBOL, load_u32(key, false));
		proto_int(out, FUNCTION_FILENAME, load_u32(key + sizeof(uint32_t), false));
		proto_end(out, start);
	}
	ARRAY_EACH(text, self->strings.texts) {
		proto_text(out, PROFILE_STRING_TABLE, *text);
		compress_message(self, Z_NO_FLUSH);
	}
}

static struct error *create(struct context *context, void **out)
{
	enum { GZIP_WINDOW_BITS = MAX_WBITS + 16, MEMORY_LEVEL = 8 };
	const struct samples_request request = {.mode = SAMPLES_ON_CPU,
						.keeps_stacks = true,
						.symbols = {.inlines = true, .lines = true}};
	struct pprof *self = *out = NEW(struct pprof);

	self->context = context;
	intern_id(&self->strings, STR(""));
	if (deflateInit2(&self->gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		out_of_memory();
	return sampling_create(context, request, &self->samples);
}

static struct error *finish(void *state, struct result *result)
{
	struct pprof *self = state;
	int64_t window_ns = context_window_ns(self->context);

	self->facts = samples_finish(self->samples, self->context->filter);
	put_sample_types(self);

	int64_t count = put_samples(self);

	put_mappings(self);
	for (uint32_t id = 0; id < self->is_location.count; id++) {
		if (self->is_location.items[id])
			put_location(self, id);
		compress_message(self, Z_NO_FLUSH);
	}
	put_names(self);
	if (window_ns != UNKNOWN)
		proto_int(&self->message, PROFILE_DURATION_NANOS, window_ns);
	compress_message(self, Z_FINISH);
	sampling_warn_of_gaps(self->facts, result);
	sampling_warn_of_symbols(self->facts, NULL, NULL, result);
	result_remark(result, "wrote %s sample%s", format_count(count).text, plural(count));
	return NULL;
}

static void destroy(void *state)
{
	struct pprof *self = state;

	deflateEnd(&self->gzip);
	samples_destroy(self->samples);
	intern_deinit(&self->strings);
	intern_deinit(&self->functions);
	buffer_deinit(&self->message);
	free(self->is_location.items);
	free(self);
}

static const struct analysis capture = {
	.manual.name = "export --as pprof",
	.coverage = sampling_coverage,
	.create = create,
	.finish = finish,
	.destroy = destroy,
};

static struct error *run(struct job job, const char *path, struct result *result)
{
	return exporter_write_file(&capture, job, path, result);
}

const struct exporter pprof_exporter = {.name = "pprof", .run = run};
