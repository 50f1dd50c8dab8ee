#include "facts/pictures/lanes.h"

enum {
	TRACK_BYTES = 800 << 10,
	ALL_BYTES = 24 << 20,
	LEAST_PIECE_BYTES = 4,
	PIECES_PER_DETAIL = 1500
};

enum { MOST_LABELS = 2000, THROTTLED_BYTES = 100 << 10 };

// What a lane costs besides its tracks.
enum { LANE_OVERHEAD_BYTES = 56 };

struct piece {
	int64_t start_ns, end_ns;
	uint32_t holds;
	const struct task *other;
};

static void append(const struct lanes *lanes, struct track *track, const struct piece *piece)
{
	const struct picture_scope *scope = lanes->scope;

	track_add(track, piece->start_ns - scope->from_ns, piece->end_ns - scope->from_ns,
		  piece->holds);
	pack_uint(&track->packed, (uint64_t)MAX(task_number(&scope->index, piece->other) + 1, 0));
}

static void give_up_whole(struct lanes *lanes, struct lane_track *track)
{
	lanes->whole_bytes -= track->whole.packed.length;
	buffer_deinit(&track->whole.packed);
	track->whole = (struct track){0};
	track->is_whole = false;
}

static bool is_detail(const struct picture_scope *scope, struct lane *lane, enum lane_part part,
		      const struct piece *piece)
{
	for (uint32_t left = lane->details; left; left &= left - 1) {
		size_t i = (size_t)__builtin_ctz(left);

		if (UNLIKELY(detail_meets(&scope->details.items[i], piece->start_ns,
					  piece->end_ns)) &&
		    lane->room[(size_t)part * MOST_DETAILS + i]-- > 0)
			return true;
	}
	return false;
}

// Cuts the piece to the window, and returns whether anything is left.
static bool clip(const struct picture_scope *scope, struct piece *piece)
{
	piece->start_ns = MAX(piece->start_ns, scope->from_ns);
	piece->end_ns = MIN(piece->end_ns, scope->to_ns);
	return piece->start_ns <= piece->end_ns;
}

static bool is_collected(const struct lanes *lanes, const struct task *task)
{
	int32_t number = task_number(&lanes->scope->index, task);

	return number >= 0 && lanes->is_collected.items[number];
}

static void add(struct lanes *lanes, const struct task *task, enum lane_part part,
		struct piece piece)
{
	if (!is_collected(lanes, task) || !clip(lanes->scope, &piece))
		return;

	struct lane *lane = &lanes->by_task.items[task_number(&lanes->scope->index, task)];
	struct lane_track *track = &lane->parts[part];
	size_t before = track->whole.packed.length;

	if (is_detail(lanes->scope, lane, part, &piece))
		append(lanes, &track->detailed, &piece);
	if (!track->is_whole)
		return;
	append(lanes, &track->whole, &piece);
	lanes->whole_bytes += track->whole.packed.length - before;
	if (UNLIKELY(before > TRACK_BYTES || lanes->whole_bytes > ALL_BYTES))
		give_up_whole(lanes, track);
}

// Details are told apart by their addresses. Past the limit, a new one is left out.
static uint32_t label_of(struct lanes *lanes, struct lane_label label, uint8_t cause)
{
	uint64_t key = (uint64_t)(uintptr_t)label.detail << 16 | (unsigned)cause << 8 | label.state;
	uintptr_t id = (uintptr_t)map_get(&lanes->label_ids, key);

	if (LIKELY(id))
		return (uint32_t)id - 1;
	if (label.detail && lanes->labels.count >= MOST_LABELS) {
		label.detail = NULL;
		key = (uint16_t)key;
		id = (uintptr_t)map_get(&lanes->label_ids, key);
	}
	if (!id) {
		ARRAY_PUSH(lanes->labels, label);
		id = lanes->labels.count;
		map_put(&lanes->label_ids, key, (void *)id);
	}
	return (uint32_t)id - 1;
}

bool lane_piece_is_shown(const struct picture_scope *scope, const struct lane_piece *piece)
{
	return filter_has_cpu(scope->filter, piece->cpu) &&
	       clip(scope, &(struct piece){piece->segment.start_ns, piece->segment.end_ns});
}

void lanes_add_all(struct lanes *lanes, size_t room,
		   void (*add_task)(void *self, const struct task *task), void *self)
{
	size_t bytes = 0;

	ARRAY_EACH(task, lanes->shortest) {
		struct lane *lane =
			&lanes->by_task.items[*task - lanes->scope->index.entries.items];

		if (lane->details || bytes <= room)
			add_task(self, (*task)->group.first);
		else
			for (enum lane_part part = 0; part < LANE_PARTS; part++)
				give_up_whole(lanes, &lane->parts[part]);
		bytes += lane->parts[LANE_PIECES].whole.packed.length;
	}
}

int64_t lanes_next_wanted(const struct lanes *lanes, const struct task *task, int64_t time_ns)
{
	int64_t next_ns = INT64_MAX;

	if (!is_collected(lanes, task))
		return next_ns;

	const struct lane *lane = &lanes->by_task.items[task_number(&lanes->scope->index, task)];

	if (lane->parts[LANE_PIECES].is_whole || lane->parts[LANE_WAKES].is_whole)
		return time_ns;
	for (uint32_t left = lane->details; left; left &= left - 1) {
		const struct detail *detail = &lanes->scope->details.items[__builtin_ctz(left)];

		if (time_ns < detail->to_ns)
			next_ns = MIN(next_ns, MAX(time_ns, detail->from_ns));
	}
	return next_ns;
}

static struct piece labelled(struct lanes *lanes, const struct lane_piece *piece)
{
	const struct segment *segment = &piece->segment;
	struct lane_label label = {piece->state, piece->cause, segment->detail};

	return (struct piece){segment->start_ns, segment->end_ns,
			      label_of(lanes, label, segment->cause), segment->culprit};
}

void lanes_add_piece(struct lanes *lanes, struct lane_piece piece)
{
	if (lane_piece_is_shown(lanes->scope, &piece))
		add(lanes, piece.task, LANE_PIECES, labelled(lanes, &piece));
}

void lanes_add_throttled(struct lanes *lanes, struct lane_piece whole)
{
	struct piece piece = labelled(lanes, &whole);
	int64_t from_ns = lanes->scope->from_ns;

	lanes->lacks_throttled |= lanes->throttled.packed.length >= THROTTLED_BYTES;
	if (!lanes->lacks_throttled && clip(lanes->scope, &piece))
		track_add(&lanes->throttled, piece.start_ns - from_ns, piece.end_ns - from_ns,
			  piece.holds);
}

void lanes_add_wake(struct lanes *lanes, const struct interval *sleep, const struct task *waker)
{
	add(lanes, sleep->task, LANE_WAKES,
	    (struct piece){.start_ns = sleep->end_ns, .end_ns = sleep->end_ns, .other = waker});
}

void lanes_add_call(struct lanes *lanes, const struct duration *call)
{
	add(lanes, lanes->scope->first->tasks.all.items[call->task_index], LANE_CALLS,
	    (struct piece){call->start_ns, call->end_ns, call->name->index});
}

static void involve(struct lanes *lanes, int32_t number, size_t detail)
{
	struct lane *lane = &lanes->by_task.items[number];
	size_t count = (size_t)LANE_PARTS * MOST_DETAILS;

	// The tasks of a merged row may be in different states at once.
	if (lanes->scope->index.entries.items[number].group.tasks > 1)
		return;
	lane->details |= 1U << detail;
	if (lane->room)
		return;
	lane->room = arena_alloc(&lanes->arena, count * sizeof(*lane->room));
	for (size_t i = 0; i < count; i++)
		lane->room[i] = PIECES_PER_DETAIL;
}

static int compare_lengths(const void *left, const void *right)
{
	const struct indexed_task *const *a = left, *const *b = right;

	return COMPARE((*a)->intervals, (*b)->intervals) ?: COMPARE(*a, *b);
}

// The first pass has counted each task's intervals, so the lanes that cannot fit are known.
static void choose_collected(struct lanes *lanes, size_t room)
{
	const struct task_index *index = &lanes->scope->index;
	int64_t bytes = 0;

	ARRAY_EACH(task, index->entries)
		ARRAY_PUSH(lanes->shortest, task);
	sort_items(lanes->shortest.items, lanes->shortest.count, sizeof(void *), compare_lengths);
	ARRAY_EACH(task, lanes->shortest) {
		size_t number = (size_t)(*task - index->entries.items);
		struct lane *lane = &lanes->by_task.items[number];

		bytes += (*task)->intervals * LEAST_PIECE_BYTES;
		ARRAY_AT(lanes->is_collected, number) =
			(*task)->group.tasks == 1 && (lane->details || bytes <= (int64_t)room);
		for (enum lane_part part = 0; part < LANE_PARTS; part++)
			lane->parts[part].is_whole = lanes->is_collected.items[number];
	}
}

void lanes_init(struct lanes *lanes, const struct picture_scope *scope, size_t most_room)
{
	*lanes = (struct lanes){scope};
	for (size_t number = 0; number < scope->index.entries.count; number++)
		ARRAY_PUSH(lanes->by_task, (struct lane){0});
	for (size_t i = 0; i < scope->details.count; i++)
		for (size_t k = 0; k < scope->details.items[i].task_count; k++)
			involve(lanes, scope->details.items[i].tasks[k], i);
	choose_collected(lanes, most_room);
}

void lanes_deinit(struct lanes *lanes)
{
	ARRAY_EACH(lane, lanes->by_task) {
		for (enum lane_part part = 0; part < LANE_PARTS; part++) {
			buffer_deinit(&lane->parts[part].whole.packed);
			buffer_deinit(&lane->parts[part].detailed.packed);
		}
	}
	buffer_deinit(&lanes->throttled.packed);
	free(lanes->by_task.items);
	free(lanes->is_collected.items);
	free(lanes->shortest.items);
	free(lanes->labels.items);
	map_deinit(&lanes->label_ids);
	arena_deinit(&lanes->arena);
}

struct candidate {
	struct lane_track *track;
	enum lane_part part;
	bool is_involved;
};

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	if (a->is_involved != b->is_involved)
		return COMPARE(b->is_involved, a->is_involved);
	return COMPARE(a->part, b->part) ?: COMPARE(a->track->whole.packed.length, b->track->whole.packed.length) ?: COMPARE(a->track, b->track);
}

void lanes_choose(struct lanes *lanes, size_t room)
{
	ARRAY(struct candidate) candidates = {0};

	ARRAY_EACH(lane, lanes->by_task)
		for (enum lane_part part = 0; part < LANE_PARTS; part++)
			ARRAY_PUSH(candidates,
				   (struct candidate){.track = &lane->parts[part],
						      .part = part,
						      .is_involved = lane->details != 0});
	sort_items(candidates.items, candidates.count, sizeof(struct candidate),
		   compare_candidates);
	ARRAY_EACH(each, candidates) {
		struct buffer *detailed = &each->track->detailed.packed;

		detailed->length = detailed->length <= room ? detailed->length : 0;
		room -= detailed->length;
	}
	ARRAY_EACH(each, candidates) {
		size_t available = room + each->track->detailed.packed.length;
		size_t bytes = each->track->whole.packed.length +
			       (each->part == LANE_PIECES ? LANE_OVERHEAD_BYTES : 0);

		if (each->track->is_whole && bytes <= available)
			room = available - bytes;
		else
			give_up_whole(lanes, each->track);
	}
	free(candidates.items);
}
