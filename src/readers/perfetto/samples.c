// CPU samples, whose stacks the recorder has unwound and, as far as it could, named.
#include "base/limits.h"
#include "base/units.h"
#include "readers/common/wire.h"
#include "readers/perfetto/survey.h"
#include "trace/sample.h"

// perf's names for the values of PerfEvents.Counter.
static const char *const counter_names[] = {
	"cpu-clock",
	"cpu-clock",
	"page-faults",
	"task-clock",
	"context-switches",
	"cpu-migrations",
	"minor-faults",
	"major-faults",
	"alignment-faults",
	"emulation-faults",
	"cycles",
	"instructions",
	"cache-references",
	"cache-misses",
	"branches",
	"branch-misses",
	"bus-cycles",
	"stalled-cycles-frontend",
	"stalled-cycles-backend",
	"ref-cycles",
	"dummy",
};

static uint32_t counter_of(struct survey *survey, const struct sequence *sequence)
{
	enum { SAMPLE_DEFAULTS = 12, TIMEBASE = 1, TRACEPOINT_NAME = 1 };
	enum { PERIOD = 1, FREQUENCY, TRACEPOINT, COUNTER, RAW_EVENT };
	struct str timebase = wire_bytes(wire_bytes(sequence->defaults, SAMPLE_DEFAULTS), TIMEBASE);
	struct str name = wire_bytes(wire_bytes(timebase, TRACEPOINT), TRACEPOINT_NAME);
	uint64_t number = wire_int(timebase, COUNTER), period = wire_int(timebase, PERIOD);

	if (!name.data)
		name = str_from(number < COUNT_OF(counter_names) &&
						!wire_bytes(timebase, RAW_EVENT).data
					? counter_names[number]
					: "raw");

	struct counter counter = {sequences_keep(&survey->sequences, name),
				  known_if(period, event_time(period)),
				  event_time(wire_int(timebase, FREQUENCY))};

	if (counter.rate_hz && str_ends(name, "-clock"))
		counter.period = NS_PER_S / counter.rate_hz;
	return intern_id(&survey->counters, (struct str){(const char *)&counter, sizeof(counter)});
}

// The numbers in a repeated field, which may or may not be packed.
typedef ARRAY(uint64_t) number_list;

static void list_numbers(struct str message, uint32_t number, size_t most, number_list *out)
{
	struct wire_field field;

	WIRE_EACH(field, message) {
		struct wire packed = wire_over(field.bytes);

		if (field.number != number)
			continue;
		if (!field.bytes.data && out->count < most)
			ARRAY_PUSH(*out, field.value);
		for (uint64_t value; out->count < most && wire_varint(&packed, &value);)
			ARRAY_PUSH(*out, value);
	}
}

static struct str path_of(struct sequence *sequence, struct str mapping)
{
	enum { PATH_PARTS = 7, LONGEST_PART = 256 };
	SCOPED_BUFFER struct buffer path = {0};
	number_list parts = {0};

	list_numbers(mapping, PATH_PARTS, LIMIT_NESTING, &parts);
	ARRAY_EACH(number, parts) {
		struct str part = sequence_text(sequence, INTERNED_PATH, *number);

		if (!str_starts(part, "/") && !str_starts(part, "["))
			buffer_char(&path, '/');
		buffer_str(&path, str_head(part, LONGEST_PART));
	}
	free(parts.items);
	if (str_is(buffer_view(&path), "/kernel"))
		return STR("[kernel.kallsyms]");
	return path.length ? sequences_keep(sequence->all, buffer_view(&path)) : STR_UNKNOWN;
}

static struct named_frame frame_of(struct sequence *sequence, uint64_t number)
{
	enum { FUNCTION = 2, MAPPING = 3, RELATIVE_PC = 4 };
	struct str frame = sequence_find(sequence, INTERNED_FRAME, number);
	struct str name = sequence_text(sequence, INTERNED_FUNCTION, wire_int(frame, FUNCTION));

	return (struct named_frame){
		wire_int(frame, RELATIVE_PC),
		name.length ? sequences_keep(sequence->all, name) : STR_UNKNOWN,
		path_of(sequence,
			sequence_find(sequence, INTERNED_MAPPING, wire_int(frame, MAPPING))),
	};
}

// Its id, or -1 if the sequence has no such stack.
static int64_t stack_of(struct survey *survey, struct sequence *sequence, uint64_t number)
{
	enum { FRAMES = 2 };
	uintptr_t known = (uintptr_t)map_get(&sequence->stacks, number);
	number_list numbers = {0};

	if (known)
		return (int64_t)known - 1;
	list_numbers(sequence_find(sequence, INTERNED_CALLSTACK, number), FRAMES, LIMIT_STACK_DEPTH,
		     &numbers);
	if (!numbers.count)
		return -1;

	SCOPED_FREE struct named_frame *frames = xcalloc(numbers.count, sizeof(*frames));
	size_t size = numbers.count * sizeof(*frames), before = survey->stacks.texts.count;

	for (size_t i = 0; i < numbers.count; i++)
		frames[numbers.count - 1 - i] = frame_of(sequence, numbers.items[i]);
	free(numbers.items);

	uintptr_t id = intern_id(&survey->stacks, (struct str){(const char *)frames, size});

	sequence->all->held_bytes += id == before ? size : 0;
	map_put(&sequence->stacks, number, (void *)(id + 1));
	return (int64_t)id;
}

struct error *survey_sample(struct survey *survey, struct packet_context at, struct str sample)
{
	enum { CPU = 1, PID, TID, CALLSTACK, RECORDS_LOST = 17 };
	uint64_t cpu = wire_int(sample, CPU);

	trace_note(survey->trace, ANOMALY_LOST_EVENTS, event_time(wire_int(sample, RECORDS_LOST)),
		   "samples on CPU %u", (unsigned)cpu);
	// Without a thread, it is a notice from the recorder.
	if (!wire_find(sample, TID).number || at.time_ns == UNKNOWN)
		return NULL;
	survey->trace->has_stacks = true;
	return blocks_add_record(
		&survey->blocks,
		(struct record){at.time_ns,
				.value = stack_of(survey, at.sequence, wire_int(sample, CALLSTACK)),
				.tid = id_from(wire_int(sample, TID)),
				.cpu = cpu < LIMIT_CPUS ? (int32_t)cpu : NO_ID,
				.number = (int32_t)counter_of(survey, at.sequence),
				.pid = id_from(wire_int(sample, PID)), .form = RECORD_SAMPLE});
}

static uint64_t place_key(struct str path, uint64_t address)
{
	return str_hash(path) + address;
}

void survey_symbols(struct survey *survey, struct str module)
{
	enum { PATH = 1, SYMBOLS = 3, ADDRESS = 1, LINE = 2, FUNCTION = 1, ENTRY_BYTES = 64 };
	struct sequences *all = &survey->sequences;
	struct str path = wire_bytes(module, PATH);
	struct wire_field entry, line;

	WIRE_EACH(entry, module) {
		struct str name = STR_UNKNOWN;

		// The last is the function that the others were inlined into.
		WIRE_EACH(line, entry.number == SYMBOLS ? entry.bytes : STR(""))
			name = line.number == LINE ? wire_bytes(line.bytes, FUNCTION) : name;
		if (!name.length)
			continue;
		map_put(&survey->late_symbols, place_key(path, wire_int(entry.bytes, ADDRESS)),
			(void *)sequences_keep(all, name).data);
		all->held_bytes += ENTRY_BYTES;
	}
}

void survey_name_frames(struct survey *survey)
{
	// No stack is looked up from now on, so they may change where they lie.
	ARRAY_EACH(stack, survey->stacks.texts) {
		struct named_frame *frame = (void *)stack->data;

		for (size_t left = stack->length / sizeof(*frame); left; left--, frame++)
			if (!frame->symbol.data)
				frame->symbol =
					str_from(map_get(&survey->late_symbols,
							 place_key(frame->binary, frame->address)));
	}
}
