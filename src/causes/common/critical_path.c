#include "causes/common/critical_path.h"

#include "causes/common/resolved_log.h"
#include "model/lineage.h"

// Moves from task to task at one moment; more can only be a circle in a trace that contradicts
// itself.
enum { MOST_MOVES = 64 };

void critical_path_prepare(struct facts *facts)
{
	resolved_log_of(facts);
}

static bool is_named_by_tid(const struct filter *filter, const struct task *task)
{
	ARRAY_EACH(id, filter->ids)
		if (*id == task->tid)
			return true;
	return false;
}

// Of several that the filter chooses, the one whose tid it names, or else the longest-lived.
const struct task *critical_path_root(struct facts *facts)
{
	struct resolved_log *self = resolved_log_of(facts);
	const struct task *root = NULL, *subject = facts->model->subject;
	int64_t best = 0;

	if (!filter_chooses_tasks(facts->filter))
		return subject && resolved_log_life(self, subject).end_ns ? subject : NULL;
	ARRAY_EACH(task, facts->model->tasks.all) {
		struct logged_life life = resolved_log_life(self, *task);
		int64_t merit = (life.end_ns - life.start_ns) / 2 + 1 +
				(is_named_by_tid(facts->filter, *task) ? INT64_MAX / 2 : 0);

		if (life.end_ns && merit > best && filter_has_task(facts->filter, *task)) {
			root = *task;
			best = merit;
		}
	}
	return root;
}

// A task to go back to, once the walk has reached the time at which it fell asleep.
struct sleeper {
	const struct task *task;
	int64_t since_ns;
};

struct walk {
	struct resolved_log *self;
	struct critical_path *path;
	const struct task *root, *task;
	int64_t at_ns, start_ns;
	size_t moves; // since the time last changed
	ARRAY(struct sleeper) sleepers;
	ARRAY(uint8_t) kinship; // by task index: 0 if not yet judged, 1 outside the tree, 2 inside
};

static int64_t floor_of(const struct walk *walk)
{
	return walk->sleepers.count ? walk->sleepers.items[walk->sleepers.count - 1].since_ns
				    : walk->start_ns;
}

static void step_back(struct walk *walk, int64_t to_ns, uint8_t cause, uint8_t state)
{
	struct critical_path *path = walk->path;
	struct path_step step = {MAX(to_ns, floor_of(walk)), walk->task->index, cause, state};
	struct path_step *later =
		path->steps.count ? &path->steps.items[path->steps.count - 1] : NULL;

	if (later && later->task == step.task && later->cause == cause)
		later->start_ns = step.start_ns;
	else
		ARRAY_PUSH(path->steps, step);
	walk->at_ns = step.start_ns;
	walk->moves = 0;
}

static bool move_to(struct walk *walk, const struct task *task)
{
	if (!task || task->index == walk->task->index || walk->moves >= MOST_MOVES ||
	    !resolved_log_life(walk->self, task).end_ns ||
	    resolved_log_life(walk->self, task).start_ns >= walk->at_ns)
		return false;
	walk->moves++;
	walk->task = task;
	return true;
}

static bool is_in_tree(struct walk *walk, const struct task *task)
{
	uint8_t *kinship = &ARRAY_AT(walk->kinship, task->index);
	int32_t pid = walk->root->pid > 0 ? walk->root->pid : walk->root->tid;

	if (!*kinship)
		*kinship = 1 + task_descends_from(task->original, pid);
	return *kinship == 2;
}

static bool follow(struct walk *walk, const struct segment *segment)
{
	struct sleeper sleeper = {walk->task, MAX(segment->start_ns, floor_of(walk))};

	if ((segment->cause != CAUSE_PEER && segment->cause != CAUSE_LOCK) ||
	    !move_to(walk, segment->culprit))
		return false;
	if (segment->cause == CAUSE_LOCK || !is_in_tree(walk, walk->task))
		ARRAY_PUSH(walk->sleepers, sleeper);
	return true;
}

// The task has no earlier interval.
static void leave_newborn(struct walk *walk)
{
	const struct task *original = walk->task->original;

	if (original->forked_ns != UNKNOWN && move_to(walk, original->parent))
		return;
	if (!walk->sleepers.count && move_to(walk, walk->root)) {
		// It would only lead here again.
		walk->moves = MOST_MOVES;
		return;
	}
	step_back(walk, walk->start_ns, CAUSE_UNKNOWN, TASK_UNKNOWN);
}

static void take_step(struct walk *walk)
{
	const struct logged_interval *logged =
		interval_log_before(walk->self->log, walk->task, walk->at_ns);

	if (!logged) {
		leave_newborn(walk);
		return;
	}
	if (logged->interval.end_ns < walk->at_ns) {
		step_back(walk, logged->interval.end_ns, CAUSE_UNKNOWN, TASK_UNKNOWN);
		return;
	}
	for (size_t i = logged->segment_count; i-- && walk->at_ns > floor_of(walk);) {
		const struct segment *segment = &logged->segments[i];

		if (segment->start_ns >= walk->at_ns)
			continue;
		if (follow(walk, segment))
			return;
		step_back(walk, segment->start_ns, segment->cause, (uint8_t)logged->interval.state);
	}
}

struct error *critical_path_find(struct facts *facts, const struct task *root,
				 struct critical_path *path)
{
	struct resolved_log *self = resolved_log_of(facts);
	struct logged_life life = resolved_log_life(self, root);
	struct walk walk = {.self = self,
			    .path = path,
			    .root = root,
			    .task = root,
			    .at_ns = MIN(life.end_ns, facts->filter->to_ns),
			    .start_ns = MAX(life.start_ns, facts->filter->from_ns)};

	*path = (struct critical_path){.end_ns = walk.at_ns};
	while (walk.at_ns > walk.start_ns) {
		if (walk.at_ns <= floor_of(&walk))
			walk.task = walk.sleepers.items[--walk.sleepers.count].task;
		else
			take_step(&walk);
	}
	for (size_t i = 0; i < path->steps.count / 2; i++) {
		struct path_step *early = &path->steps.items[i],
				 *late = &path->steps.items[path->steps.count - 1 - i];
		struct path_step step = *early;

		*early = *late;
		*late = step;
	}
	free(walk.sleepers.items);
	free(walk.kinship.items);
	return interval_log_error(self->log);
}
