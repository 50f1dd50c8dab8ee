#include "facts/pictures/state_log.h"

struct record {
	int32_t after_ns; // from the end of the one before to its own
	uint32_t ns;
	uint32_t tags; // from the top: the task's index, the CPU plus 1, and the kind
};

enum { KIND_BITS = 3, CPU_BITS = 10, TASK_BITS = 32 - CPU_BITS - KIND_BITS };

// Kinds of record that are no duration's. A whole `struct duration` follows the first. The second
// stands for `ns` intervals that no picture shows.
enum { RECORD_WIDE = DURATION_CUT_RUN + 1, RECORD_LEFT_OUT };

enum { MOST_INTERVAL_BYTES = 2 * sizeof(struct record) + sizeof(struct duration) };

void state_log_deinit(struct state_log *log)
{
	spool_deinit(&log->spool);
	error_destroy(log->failure);
}

// Member by member: a copy of the whole would have to wait for the narrow stores.
static inline char *put_record(char *at, int32_t after_ns, uint32_t ns, uint32_t tags)
{
	struct record *record = (void *)at;

	record->after_ns = after_ns;
	record->ns = ns;
	record->tags = tags;
	return (char *)(record + 1);
}

static RARE char *put_wide(char *at, const struct interval *interval, enum duration_kind kind)
{
	const struct duration wide = {interval->start_ns,
				      interval->end_ns,
				      interval->end_ns - interval->start_ns,
				      .task_index = interval->task_index,
				      .cpu = interval->cpu,
				      .kind = kind};

	at = put_record(at, 0, 0, RECORD_WIDE);
	memcpy(at, &wide, sizeof(wide));
	return at + sizeof(wide);
}

static inline char *put_interval(char *at, const struct interval *interval, enum duration_kind kind,
				 int64_t last_end_ns)
{
	int64_t after_ns = (int64_t)((uint64_t)interval->end_ns - (uint64_t)last_end_ns);
	int64_t ns = interval->end_ns - interval->start_ns;
	uint32_t cpu = (uint32_t)interval->cpu + 1, task = interval->task_index;

	return LIKELY(after_ns == (int32_t)after_ns && ns == (uint32_t)ns && !(cpu >> CPU_BITS) &&
		      !(task >> TASK_BITS))
		       ? put_record(at, (int32_t)after_ns, (uint32_t)ns,
				    (task << CPU_BITS | cpu) << KIND_BITS | kind)
		       : put_wide(at, interval, kind);
}

void state_log_add(void *self, const struct interval_batch *batch)
{
	static const uint8_t kinds[] = {DURATION_RUN, DURATION_WAIT, DURATION_SLEEP,
					DURATION_SLEEP};
	struct state_log *log = self;
	const int64_t from_ns = log->filter->from_ns, to_ns = log->filter->to_ns;
	int64_t last_end_ns = log->last_end_ns, left_out = log->left_out;

	if (log->failure)
		return;

	char *at = buffer_reserve(&log->spool.pending,
				  (size_t)(batch->end - batch->first) * MOST_INTERVAL_BYTES);

	for (const struct interval *each = batch->first, *end = batch->end; each < end; each++) {
		bool is_run = each->state == TASK_RUNNING;
		bool is_cut = each->open | (is_run & !(each->switched_in & each->switched_out));
		bool is_shown = each->state != TASK_UNKNOWN && (is_run | !is_cut) &&
				each->end_ns >= from_ns && each->start_ns <= to_ns;

		if (UNLIKELY(left_out) && (is_shown || left_out == UINT32_MAX)) {
			at = put_record(at, 0, (uint32_t)left_out, RECORD_LEFT_OUT);
			left_out = 0;
		}
		if (UNLIKELY(!is_shown)) {
			left_out++;
			continue;
		}
		at = put_interval(at, each, is_cut ? DURATION_CUT_RUN : kinds[each->state],
				  last_end_ns);
		last_end_ns = each->end_ns;
	}
	buffer_advance_to(&log->spool.pending, at);
	log->last_end_ns = last_end_ns;
	log->left_out = left_out;
	log->failure = spool_end_record(&log->spool);
}

struct error *state_reader_start(struct state_reader *reader)
{
	spool_rewind(&reader->log->spool);
	return TAKE(reader->log->failure);
}

struct error *state_reader_read(struct state_reader *reader, uint64_t until, struct duration **next,
				const struct duration *full)
{
	if (!reader->records.length)
		TRY(spool_next(&reader->log->spool, &reader->records));

	const char *at = reader->records.data, *end = at + reader->records.length;
	uint64_t place = at < end ? reader->place : UINT64_MAX;
	int64_t end_ns = reader->last_end_ns;
	struct duration *out = *next;

	while (at < end && place < until && out < full) {
		const struct record *record = (const void *)at;
		uint32_t tags = record->tags, ns = record->ns, kind = tags % (1 << KIND_BITS);

		at += sizeof(*record);
		if (LIKELY(kind < RECORD_WIDE)) {
			end_ns += record->after_ns;
			*out++ = (struct duration){
				end_ns - ns,
				end_ns,
				ns,
				NULL,
				tags >> (32 - TASK_BITS),
				(int32_t)((tags >> KIND_BITS) % (1 << CPU_BITS)) - 1,
				kind};
		} else if (kind == RECORD_WIDE) {
			memcpy(out, at, sizeof(*out));
			at += sizeof(*out);
			end_ns = out++->end_ns;
		} else {
			place += ns - 1;
		}
		place++;
	}
	*reader = (struct state_reader){reader->log, {at, (size_t)(end - at)}, end_ns, place};
	*next = out;
	return NULL;
}
