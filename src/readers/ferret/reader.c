// A ferret trace as events: one for each frequency and each thread of a sample.
#include <inttypes.h>

#include "base/limits.h"
#include "readers/ferret/samples.h"

// What one event points to. A poll's arguments are followed by what only its fields show.
enum { SHOWN_START = POLL_KHZ + 1, SHOWN_TICKS, VALUE_COUNT };
typedef union arg_value event_values[VALUE_COUNT];

struct ferret_reader {
	struct ferret ferret;
	struct event_type *thread, *frequency;
	const struct event_type *name, *exit, *fork, *no_frequency;
	ARRAY(int32_t) were_clocked; // the CPUs of the previous sample
	size_t next_gone, next_cpu, next_poll;
	bool at_end;
	event_values values[BATCH_EVENTS];
};

static int probe(const struct input *input UNUSED, struct str head)
{
	return ferret_detect(head) ? 95 : 0;
}

static void put_khz(struct field_sink *sink, int64_t khz)
{
	if (khz == UNKNOWN)
		field_put_mark(sink, STR("khz"), FIELD_NULL);
	else
		field_put_int(sink, STR("khz"), khz);
}

static void thread_fields(const struct event *ev, struct field_sink *sink)
{
	const union arg_value *values = ev->args;

	field_put_int(sink, STR("starttime"), values[SHOWN_START].number);
	field_put_int(sink, STR("ticks"), values[SHOWN_TICKS].number);
	field_put_int(sink, STR("active_ns"), values[POLL_ACTIVE_NS].number);
	put_khz(sink, values[POLL_KHZ].number);
}

static void frequency_fields(const struct event *ev, struct field_sink *sink)
{
	put_khz(sink, event_int(ev, POWER_VALUE));
}

static struct error *open_ferret(struct trace *trace)
{
	static const struct event_ops thread_ops = {thread_fields};
	static const struct event_ops frequency_ops = {frequency_fields};
	struct ferret_reader *reader = trace->state = NEW(struct ferret_reader);
	struct str head;

	TRY(input_head(trace->input, &head));
	reader->ferret.version = ferret_detect(head);
	reader->ferret.trace = trace;
	lines_init(&reader->ferret.lines, trace->input);
	TRY(trace_add_type(trace, STR("thread"), EV_POLL, &reader->thread));
	TRY(trace_add_type(trace, STR("frequency"), EV_CPU_FREQUENCY, &reader->frequency));
	event_type_use_decoded(reader->thread);
	event_type_use_decoded(reader->frequency);
	reader->thread->ops = &thread_ops;
	reader->frequency->ops = &frequency_ops;
	reader->name = trace_sideband_type(trace, EV_NAME);
	reader->exit = trace_sideband_type(trace, EV_EXIT);
	reader->fork = trace_sideband_type(trace, EV_FORK);
	reader->no_frequency = trace_sideband_type(trace, EV_CPU_FREQUENCY);
	return NULL;
}

static void close_ferret(struct trace *trace)
{
	struct ferret_reader *reader = trace->state;

	ferret_deinit(&reader->ferret);
	free(reader->were_clocked.items);
	free(reader);
}

// Returns the event's arguments, for the caller to set.
static union arg_value *add_event(struct ferret_reader *reader, struct batch *batch,
				  const struct event_type *type, int32_t tid, int32_t cpu)
{
	union arg_value *values = reader->values[batch->count];
	bool is_record = type == reader->thread || type == reader->frequency;

	batch->events[batch->count++] = (struct event){
		.time_ns = reader->ferret.time_ns,
		.type = type,
		.args = values,
		.tid = tid,
		.pid = NO_ID,
		.cpu = cpu,
		.kind = (uint8_t)type->kind,
		.flags = is_record ? 0 : EVENT_SIDEBAND,
	};
	return values;
}

static void add_frequency(struct ferret_reader *reader, struct batch *batch,
			  const struct event_type *type, int32_t cpu)
{
	union arg_value *values = add_event(reader, batch, type, NO_ID, cpu);

	values[POWER_VALUE].number = ferret_khz(&reader->ferret, cpu);
	values[POWER_CPU].number = cpu;
}

static void add_task_event(struct ferret_reader *reader, struct batch *batch,
			   const struct event_type *type, int32_t tid, struct str name)
{
	union arg_value *values = add_event(reader, batch, type, tid, NO_ID);

	values[TASK_TID].number = tid;
	values[TASK_NAME].text = name;
	values[TASK_PID].number = values[FORK_PARENT_TID].number = UNKNOWN;
}

static int64_t ticks_to_ns(int64_t ticks, int64_t ticks_per_s)
{
	int64_t ns;

	if (!ticks)
		return 0;
	if (__builtin_mul_overflow(ticks / ticks_per_s, NS_PER_S, &ns))
		return INT64_MAX;
	return add_saturating(ns, (ticks % ticks_per_s * NS_PER_S + ticks_per_s / 2) / ticks_per_s);
}

enum { EVENTS_OF_A_POLL = 4 };

static void add_poll(struct ferret_reader *reader, struct batch *batch,
		     const struct ferret_poll *poll)
{
	const struct ferret *ferret = &reader->ferret;

	if (UNLIKELY(poll->reuses_tid)) {
		add_task_event(reader, batch, reader->exit, poll->tid, STR_UNKNOWN);
		add_task_event(reader, batch, reader->fork, poll->tid, STR_UNKNOWN);
	}
	if (UNLIKELY(poll->is_renamed))
		add_task_event(reader, batch, reader->name, poll->tid, poll->name);

	union arg_value *values = add_event(reader, batch, reader->thread, poll->tid,
					    (uint32_t)poll->cpu < LIMIT_CPUS ? poll->cpu : NO_ID);

	values[POLL_ACTIVE_NS].number = ticks_to_ns(poll->gained_ticks, ferret->ticks_per_s);
	values[POLL_SINCE_NS].number = poll->previous_ns;
	values[POLL_KHZ].number = ferret_khz(ferret, poll->cpu);
	values[SHOWN_START].number = poll->start;
	values[SHOWN_TICKS].number = poll->total_ticks;
}

static struct error *advance(struct ferret_reader *reader, struct trace *trace)
{
	struct ferret *ferret = &reader->ferret;
	bool found;

	reader->were_clocked.count = reader->next_gone = reader->next_cpu = reader->next_poll = 0;
	ARRAY_EACH(cpu, ferret->clocked)
		ARRAY_PUSH(reader->were_clocked, *cpu);
	TRY(ferret_next(ferret, &found));
	if (ferret->cpu_list.count)
		trace->machine_cpus = (int64_t)ferret->cpu_list.count;
	if (found)
		return NULL;
	reader->at_end = true;
	if (ferret->cut_line)
		trace_note(trace, ANOMALY_TRUNCATED, 1,
			   "line %" PRIu64 " has no end, and is ignored", ferret->cut_line);
	trace_note(trace, ANOMALY_BAD_RECORD, ferret->backward_polls, "a thread's CPU time fell");
	return NULL;
}

static struct error *next_batch(struct trace *trace, struct batch *batch)
{
	struct ferret_reader *reader = trace->state;
	const struct ferret *ferret = &reader->ferret;

	while (!reader->at_end && batch->count + EVENTS_OF_A_POLL <= BATCH_EVENTS) {
		if (reader->next_cpu < ferret->clocked.count) {
			add_frequency(reader, batch, reader->frequency,
				      ferret->clocked.items[reader->next_cpu++]);
		} else if (reader->next_poll < ferret->polls.count) {
			add_poll(reader, batch, &ferret->polls.items[reader->next_poll++]);
		} else if (reader->next_gone < reader->were_clocked.count) {
			int32_t cpu = reader->were_clocked.items[reader->next_gone++];

			if (ferret->cpus.items[cpu].sample != ferret->number)
				add_frequency(reader, batch, reader->no_frequency, cpu);
		} else {
			TRY(advance(reader, trace));
		}
	}
	return NULL;
}

const struct reader ferret_reader = {
	.name = "ferret",
	.description = "ferret: polled thread times and CPU frequencies, versions 1 and 2",
	.omits_losses = true,
	.probe = probe,
	.open = open_ferret,
	.next = next_batch,
	.close = close_ferret,
};
