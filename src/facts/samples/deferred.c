#include "facts/samples/deferred.h"

// Of one task in one system call. Further samples push the older ones on, without their user half.
enum { MOST_HELD_FRAMES = 1 << 20 };

struct deferred_task {
	ARRAY(struct observation) held; // all have one cookie
	frame_list held_frames; // their stacks, one after another

	// The last user half. Time off the CPU is known only after that has come.
	uint64_t cookie;
	frame_list user_stack;
};

void deferred_stacks_deinit(struct deferred_stacks *self)
{
	ARRAY_EACH(task, self->by_task) {
		free(task->held.items);
		free(task->held_frames.items);
		free(task->user_stack.items);
	}
	free(self->by_task.items);
	free(self->joined.items);
}

static void pass_on(struct deferred_stacks *self, const struct deferred_task *task,
		    struct observation seen)
{
	if (seen.cookie == task->cookie) {
		self->joined.count = 0;
		frame_list_append(&self->joined, seen.stack.ids, seen.stack.count);
		frame_list_append(&self->joined, task->user_stack.items, task->user_stack.count);
		seen.stack = (struct place_list){self->joined.items, self->joined.count};
	} else {
		self->sums->facts->gaps.without_user_stack++;
	}
	sample_sums_add(self->sums, &seen);
}

static void release(struct deferred_stacks *self, struct deferred_task *task)
{
	const uint32_t *ids = task->held_frames.items;

	ARRAY_EACH(seen, task->held) {
		seen->stack.ids = ids;
		ids += seen->stack.count;
		pass_on(self, task, *seen);
	}
	task->held.count = task->held_frames.count = 0;
}

void deferred_stacks_hold(struct deferred_stacks *self, const struct observation *seen)
{
	struct deferred_task *task = &ARRAY_AT(self->by_task, seen->task->index);

	if (seen->cookie == task->cookie) {
		pass_on(self, task, *seen);
		return;
	}
	if (task->held.count && (task->held.items[0].cookie != seen->cookie ||
				 task->held_frames.count > MOST_HELD_FRAMES))
		release(self, task);
	ARRAY_PUSH(task->held, *seen);
	frame_list_append(&task->held_frames, seen->stack.ids, seen->stack.count);
}

void deferred_stacks_complete(struct deferred_stacks *self, const struct task *owner,
			      uint64_t cookie, struct place_list user_stack)
{
	struct deferred_task *task = &ARRAY_AT(self->by_task, owner->index);

	task->cookie = cookie;
	task->user_stack.count = 0;
	frame_list_append(&task->user_stack, user_stack.ids, user_stack.count);
	release(self, task);
}

void deferred_stacks_finish(struct deferred_stacks *self)
{
	ARRAY_EACH(task, self->by_task)
		release(self, task);
}
