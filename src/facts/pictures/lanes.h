// Each task's lane: its time by cause, who woke it, and the syscalls and markers that it was in.
//
// A lane is collected twice: whole, until it grows too long, and around the stalls in which its
// task is involved. Once the sizes are known, `lanes_choose` keeps whole as many as there is room
// for: those of the involved tasks, and then the shortest.
#pragma once

#include "facts/interval_log.h"
#include "facts/pictures/duration_log.h"
#include "facts/pictures/scope.h"
#include "facts/pictures/track.h"

// In each, a piece has a fourth number: that of another task plus 1, or 0.
enum lane_part {
	LANE_PIECES, // hold a label; the other task is the culprit
	LANE_WAKES, // have no length; the other task is the waker
	LANE_CALLS, // hold the index of a pair's name
	LANE_PARTS
};

struct lane_track {
	struct track whole, detailed;
	bool is_whole; // otherwise only `detailed` holds
};

struct lane {
	struct lane_track parts[LANE_PARTS];
	uint32_t details; // a bit for each in which the task is involved
	int32_t *room; // by part and detail: how many more pieces it may keep
};

struct lane_label {
	enum task_state state;
	const char *cause;
	const char *detail; // or NULL
};

struct lanes {
	const struct picture_scope *scope;
	ARRAY(const struct indexed_task *) shortest; // all, in order of their lanes' likely lengths
	ARRAY(struct lane) by_task; // by number
	ARRAY(bool) is_collected; // by number: it is involved in a stall, or may fit whole
	ARRAY(struct lane_label) labels;
	struct track throttled; // the pieces of all tasks that a cgroup's quota held back
	bool lacks_throttled; // the later ones

	struct map label_ids;
	size_t whole_bytes;
	struct arena arena;
};

// `most_room` is the most that `lanes_choose` can be given.
void lanes_init(struct lanes *lanes, const struct picture_scope *scope, size_t most_room);
void lanes_deinit(struct lanes *lanes);

void lanes_add_call(struct lanes *lanes, const struct duration *call);

// A segment of an interval. The caller names its cause.
struct lane_piece {
	const struct task *task;
	enum task_state state;
	int32_t cpu;
	struct segment segment;
	const char *cause;
};

bool lane_piece_is_shown(const struct picture_scope *scope, const struct lane_piece *piece);

// After the calls: calls `add_task` for each task whose lane there may be room for. That adds its
// pieces and wakes.
void lanes_add_all(struct lanes *lanes, size_t room,
		   void (*add_task)(void *self, const struct task *task), void *self);

// The first time, from that one on, of which the task's lane can keep pieces; or INT64_MAX.
int64_t lanes_next_wanted(const struct lanes *lanes, const struct task *task, int64_t time_ns);

// Each task's come in time order, and so do the throttled pieces of all tasks.
void lanes_add_piece(struct lanes *lanes, struct lane_piece piece);
void lanes_add_throttled(struct lanes *lanes, struct lane_piece whole);
void lanes_add_wake(struct lanes *lanes, const struct interval *sleep, const struct task *waker);

// At the end: gives up tracks until the rest take about `room` bytes at most.
void lanes_choose(struct lanes *lanes, size_t room);

static inline const struct buffer *lane_track_packed(const struct lane_track *track)
{
	return track->is_whole ? &track->whole.packed : &track->detailed.packed;
}
