#include "report/lane_pieces.h"

// More than the lanes have room for.
enum { MOST_THROTTLED = 30000 };

static struct lane_piece piece_of(const struct interval *interval, const struct segment *segment)
{
	return (struct lane_piece){interval->task, interval->state, interval->cpu, *segment,
				   causes[segment->cause]->name};
}

struct source {
	struct lanes *lanes;
	struct interval_log *log;
};

static void add_task(void *self, const struct task *task)
{
	struct lanes *lanes = ((struct source *)self)->lanes;
	struct interval_log *log = ((struct source *)self)->log;

	// A wake at the window's first moment ends a sleep that lies before it.
	for (int64_t at_ns = lanes_next_wanted(lanes, task, lanes->scope->from_ns) - 1;
	     at_ns < lanes->scope->to_ns;) {
		const struct logged_interval *logged = interval_log_after(log, task, at_ns);

		if (!logged)
			return;
		for (size_t i = 0; i < logged->segment_count; i++)
			lanes_add_piece(lanes, piece_of(&logged->interval, &logged->segments[i]));
		if (logged->context.is_woken_by_task)
			lanes_add_wake(lanes, &logged->interval, logged->interval.waker.task);
		at_ns = lanes_next_wanted(lanes, task, logged->interval.end_ns);
	}
}

typedef ARRAY(struct lane_piece) piece_list;

static int compare_ends(const void *left, const void *right)
{
	const struct lane_piece *a = left, *b = right;

	return COMPARE(a->segment.end_ns, b->segment.end_ns)
		       ?: COMPARE(a->task->index, b->task->index);
}

static void keep_earliest(piece_list *pieces)
{
	sort_items(pieces->items, pieces->count, sizeof(*pieces->items), compare_ends);
	pieces->count = MIN(pieces->count, MOST_THROTTLED);
}

static void find_throttled(const struct picture_scope *scope, struct interval_log *log,
			   const struct task *task, piece_list *pieces)
{
	INTERVAL_LOG_EACH(logged, log, task, scope->from_ns, scope->to_ns) {
		for (size_t i = 0; i < logged->segment_count; i++) {
			struct lane_piece piece = piece_of(&logged->interval, &logged->segments[i]);

			if (piece.segment.cause != CAUSE_THROTTLED ||
			    !lane_piece_is_shown(scope, &piece))
				continue;
			ARRAY_PUSH(*pieces, piece);
			if (pieces->count == 2 * (size_t)MOST_THROTTLED)
				keep_earliest(pieces);
		}
	}
}

struct error *lanes_add_pieces(struct lanes *lanes, struct resolved_log *log, size_t room)
{
	const struct picture_scope *scope = lanes->scope;
	piece_list throttled = {0};

	lanes_add_all(lanes, room, add_task, &(struct source){lanes, log->log});
	ARRAY_EACH(task, scope->first->tasks.all) {
		if (resolved_log_life(log, *task).causes >> CAUSE_THROTTLED & 1 &&
		    task_number(&scope->index, *task) != TASK_FILTERED)
			find_throttled(scope, log->log, *task, &throttled);
	}
	keep_earliest(&throttled);
	ARRAY_EACH(piece, throttled)
		lanes_add_throttled(lanes, *piece);
	lanes->lacks_throttled |= throttled.count == MOST_THROTTLED;
	free(throttled.items);
	return interval_log_error(log->log);
}
