#include "facts/pictures/duration_log.h"

#include "base/varint.h"
#include "facts/pictures/state_log.h"

enum { MOST_RECORD_BYTES = 1 + 7 * VARINT_BYTES };

// One that is no interval of the model's.
struct placed_duration {
	struct duration duration;
	uint64_t place; // how many of those came before it
};

struct duration_log {
	struct model *model;
	const struct filter *filter;
	struct pair_matcher *exits, *calls;
	struct offload_stream *stream;
	ARRAY(bool) is_vcpu; // by task index

	char gap[64]; // until the pass ends, another thread may change the rest
	struct state_log states;
	struct spool spool; // of the other durations
	int64_t last_end_ns;
	uint64_t last_place;
	struct error *failure;
};

static bool has_name(enum duration_kind kind)
{
	return kind == DURATION_HOST || kind == DURATION_CALL;
}

// Differences wrap around, so any two times will do.
static inline char *put_duration(char *at, const struct duration *duration, int64_t last_end_ns)
{
	*at++ = (char)duration->kind;
	at = varint_put(at, (uint64_t)duration->end_ns - (uint64_t)last_end_ns);
	at = varint_put(at, (uint64_t)duration->end_ns - (uint64_t)duration->start_ns);
	at = varint_put(at, duration->task_index);
	at = varint_put(at, (uint32_t)(duration->cpu + 1));
	if (has_name(duration->kind))
		at = varint_put(at, duration->name->index);
	return duration->kind == DURATION_HOST ? varint_put(at, (uint64_t)duration->ns) : at;
}

static void write_durations(void *self, const struct offload_job *job)
{
	struct duration_log *log = self;
	const struct placed_duration *placed = job->first, *end = job->end;
	struct buffer *out = &log->spool.pending;

	if (log->failure)
		return;

	char *at = buffer_reserve(out, (size_t)(end - placed) * MOST_RECORD_BYTES);

	for (; placed < end; placed++) {
		at = varint_put(at, placed->place - log->last_place);
		at = put_duration(at, &placed->duration, log->last_end_ns);
		log->last_place = placed->place;
		log->last_end_ns = placed->duration.end_ns;
	}
	buffer_advance_to(out, at);
	log->failure = spool_end_record(&log->spool);
}

static ALWAYS_INLINE void add(struct duration_log *log, struct duration duration)
{
	if (duration.end_ns < log->filter->from_ns || duration.start_ns > log->filter->to_ns)
		return;

	struct placed_duration *placed = offload_add(log->stream, sizeof(*placed));

	*placed = (struct placed_duration){duration, model_interval_count(log->model)};
}

static void on_span(void *self, const struct cpu_span *span)
{
	if (UNLIKELY(!span->task))
		add(self, (struct duration){span->start_ns, span->end_ns, .cpu = span->cpu,
					    .kind = DURATION_UNWATCHED});
}

// The kernel's own account of a sleep serves where there are no switches to measure it by.
static void on_sleep(void *self, const struct event *ev)
{
	struct model *model = ((struct duration_log *)self)->model;

	if (trace_splits_time(model->trace))
		return;

	int32_t tid = event_id(ev, TASK_TID);
	int64_t slept_ns = event_int(ev, STAT_NS);

	if (tid <= 0 || slept_ns < 0)
		return;

	// To make the task here would number it otherwise than the commands do.
	const struct task *task = task_set_find(&model->tasks, tid);

	add(self,
	    (struct duration){add_saturating(model->now_ns, -slept_ns), model->now_ns,
			      .task_index = task ? task->index : (uint32_t)tid, .cpu = ev->cpu,
			      .kind = task ? DURATION_REPORTED_SLEEP : DURATION_FIRST_SLEEP});
}

static void on_pair(void *self, const struct pair *pair)
{
	struct duration_log *log = self;
	enum duration_kind kind = pair->name->kind == PAIR_KVM     ? DURATION_HOST
				  : pair->name->kind == PAIR_GUEST ? DURATION_GUEST
								   : DURATION_CALL;

	if (pair->fate != PAIR_COMPLETE || !pair->task)
		return;
	if (kind != DURATION_CALL && filter_has_time(log->filter, pair->end_ns))
		ARRAY_AT(log->is_vcpu, pair->task->index) = true;
	add(log, (struct duration){pair->start_ns, pair->end_ns,
				   kind == DURATION_HOST ? pair_unswitched_ns(pair) : 0, pair->name,
				   pair->task->index, pair->cpu, kind});
}

static struct pair_matcher *match(struct duration_log *log, unsigned kinds, const char *arch)
{
	return pair_matcher_create(log->model, &(struct pair_request){kinds, arch, on_pair, log});
}

static void init(void *self, struct facts *facts)
{
	struct duration_log *log = self;

	log->model = facts->model;
	log->filter = log->states.filter = facts->filter;
	log->stream = offload_stream_create(facts->model->offload, write_durations, log);
	log->exits = match(log, PAIR_KIND(PAIR_KVM) | PAIR_KIND(PAIR_GUEST), NULL);
	log->calls = match(log, PAIR_KIND(PAIR_SYSCALL) | PAIR_KIND(PAIR_MARKER), facts->arch);
	model_observe(log->model,
		      &(struct observer){log, KIND(EV_STAT_SLEEP) | KIND(EV_STAT_IOWAIT), on_sleep,
					 .cpu_span = on_span});
	model_observe(log->model, &(struct observer){&log->states, .intervals = state_log_add});
}

static void finish(void *self)
{
	offload_stream_finish(((struct duration_log *)self)->stream);
}

static void deinit(void *self)
{
	struct duration_log *log = self;

	pair_matcher_destroy(log->exits);
	pair_matcher_destroy(log->calls);
	offload_stream_destroy(log->stream);
	free(log->is_vcpu.items);
	state_log_deinit(&log->states);
	spool_deinit(&log->spool);
	error_destroy(log->failure);
}

struct duration_log *duration_log_of(struct facts *facts)
{
	static const struct fact fact = {sizeof(struct duration_log), init, finish, deinit};

	return facts_get(facts, &fact);
}

const struct pair_names *duration_log_call_names(const struct duration_log *log)
{
	return pair_matcher_names(log->calls);
}

bool duration_log_has_vcpu(const struct duration_log *log, const struct task *task)
{
	return task->index < log->is_vcpu.count && log->is_vcpu.items[task->index];
}

static bool take_reported_sleep(const struct model *model, struct duration *sleep)
{
	if (sleep->kind == DURATION_FIRST_SLEEP) {
		const struct task *task = task_set_find(&model->tasks, (int32_t)sleep->task_index);

		if (!task || task->life)
			return false;
		sleep->task_index = task->index;
	}
	sleep->kind = DURATION_SLEEP;
	return !trace_splits_time(model->trace);
}

// False for one that the whole trace shows to be of no use.
static inline bool take_duration(const struct duration_log *log, const char **at, uint64_t *end_ns,
				 struct duration *out)
{
	out->kind = (enum duration_kind) * (*at)++;
	out->end_ns = (int64_t)(*end_ns += varint_take(at));
	out->ns = (int64_t)varint_take(at);
	out->start_ns = (int64_t)(*end_ns - (uint64_t)out->ns);
	out->task_index = (uint32_t)varint_take(at);
	out->cpu = (int32_t)varint_take(at) - 1;
	out->name = NULL;
	if (UNLIKELY(out->kind >= DURATION_REPORTED_SLEEP))
		return take_reported_sleep(log->model, out);
	if (!has_name(out->kind))
		return true;
	out->name = pair_matcher_names(out->kind == DURATION_HOST ? log->exits : log->calls)
			    ->all.items[varint_take(at)];
	if (out->kind != DURATION_HOST)
		return true;

	int64_t run_ns = (int64_t)varint_take(at);

	out->ns = trace_splits_time(log->model->trace) ? run_ns : out->ns;
	return out->ns != UNKNOWN;
}

struct reading {
	void (*take)(void *self, const struct duration *first, const struct duration *end);
	void *self;
	struct state_reader states;
	struct duration batch[DURATIONS_AT_ONCE], *next;
};

// Leaves room for one more.
static inline struct error *read_states(struct reading *reading, uint64_t until)
{
	for (const struct duration *full = reading->batch + COUNT_OF(reading->batch);;) {
		if (reading->next == full) {
			reading->take(reading->self, reading->batch, full);
			reading->next = reading->batch;
		}
		if (reading->states.place >= until)
			return NULL;
		TRY(state_reader_read(&reading->states, until, &reading->next, full));
	}
}

struct error *duration_log_read(struct duration_log *log,
				void (*take)(void *self, const struct duration *first,
					     const struct duration *end),
				void *self)
{
	struct reading reading = {take, self, {&log->states}, .next = reading.batch};
	uint64_t end_ns = 0, place = 0;

	TRY(TAKE(log->failure));
	TRY(state_reader_start(&reading.states));
	spool_rewind(&log->spool);
	for (struct str records;;) {
		TRY(spool_next(&log->spool, &records));
		if (!records.length)
			break;
		for (const char *at = records.data, *end = at + records.length; at < end;) {
			TRY(read_states(&reading, place += varint_take(&at)));
			reading.next += take_duration(log, &at, &end_ns, reading.next);
		}
	}
	TRY(read_states(&reading, UINT64_MAX));
	take(self, reading.batch, reading.next);
	return NULL;
}
