// Tasks: a task is a tid during one lifetime. They live as long as the model, and never move.
#pragma once

#include "base/intern.h"
#include "base/map.h"
#include "base/name_equal.h"
#include "trace/event.h"

enum __attribute__((packed)) task_state {
	TASK_RUNNING,
	TASK_WAITING, // runnable, without a CPU
	TASK_ASLEEP,
	TASK_BLOCKED,
	TASK_UNKNOWN,
	TASK_STATE_COUNT, // of the states above, in which time is spent
	TASK_UNSEEN = TASK_STATE_COUNT, // no switch or wake has named it yet
	TASK_GONE,
};

// "running", "waiting", "asleep", "blocked" or "unknown".
const char *task_state_name(enum task_state state);

// What ended a sleep.
struct waker {
	const struct task
		*task; // the task on that CPU, which an interrupt merely borrowed; or NULL
	int32_t cpu;
	uint8_t interrupt; // EVENT_HARDIRQ, EVENT_SOFTIRQ or 0
	bool known;
};

// One for each path. It lives as long as the model.
struct cgroup {
	struct str path;
	uint32_t index; // dense, in order of first sight
};

// The cgroups that a task has been in, latest first.
struct membership {
	const struct cgroup *cgroup;
	const struct membership *earlier;
};

// What a switch or a wake needs comes first, to take few cache lines. The first line seldom
// changes, so another core can read `index` without taking it from the model's.
struct task {
	int32_t tid, pid;
	uint32_t index; // dense, in order of first sight; for state that an analysis keeps by task
	int64_t id; // `task_id`: made of its first tid and its life, so the same in every pass
	struct str name; // the latest, or unknown; to show a name, see model/naming.h
	char comm[COMM_BYTES]; // the name as an event last gave it, to spare a look-up
	const struct cgroup *cgroup; // the latest, or NULL

	int64_t prio; // the latest, or UNKNOWN
	int64_t since_ns; // when its state began
	int64_t spent_ns[TASK_STATE_COUNT]; // in intervals that have ended
	int64_t accounted_ns; // by the kernel; see `model_add_up_runtime`
	int32_t cpu; // where it runs, or is queued; or NO_ID
	int32_t last_cpu; // where it last ran, or NO_ID
	enum task_state state;

	// The scheduler model's own.
	uint8_t leave; // enum leave_state: how it last left a CPU, or is about to
	bool in_softirq; // it left its CPU in one, as only PREEMPT_RT allows
	bool wake_pending, wait_uncertain, wait_after_preemption;
	bool wake_in_flight; // sched_waking began its wait, and no sched_wakeup has followed
	bool woken_twice; // as in `struct interval`
	bool first_state; // it has had no other state than the present one
	bool exited, name_is_firm;
	bool recorded; // it wrote events itself; matters in a recording of chosen tasks
	int64_t queued_ns; // when it joined the queue of `cpu`
	struct waker waker;
	struct cpu *private_cpu; // stands in where the trace names no CPU

	uint32_t life; // how many tasks had this tid before
	int32_t ceded_tid; // that it gave up to a thread that called exec, and ends with; or 0
	const struct task
		*original; // this task in the first pass, with the name that it ended with

	// Where it came from; see model/lineage.h.
	const struct task *parent; // the thread that forked it, or NULL
	int64_t forked_ns; // or UNKNOWN
	struct str program; // the path that it last passed to exec, or unknown
	const struct membership *memberships;
	uint64_t cgroup_id; // as its latest switch gave it
	bool has_children;
};

enum { TASK_HOT_BYTES = offsetof(struct task, private_cpu) };

enum { RECENT_TASKS = 2048 };

struct task_set {
	ARRAY(struct task *) all; // by index; 0 is the idle task, which stands for every CPU's
	struct map by_tid; // the latest task of each tid
	struct intern names, cgroup_paths;
	ARRAY(struct cgroup *) cgroups; // by index
	struct map expected; // in a later pass: the tasks that are yet to appear, by id
	struct arena arena;
	struct task *recent[RECENT_TASKS]; // a cache of `by_tid`, by a tid's low bits; never NULL
};

void task_set_init(struct task_set *set);
void task_set_deinit(struct task_set *set);

// For a new set that will see the same trace as `first` did: each task gets the same index there.
void task_set_expect(struct task_set *set, const struct task_set *first);

// Starts a new task for a tid, whether or not it had one.
struct task *task_set_add(struct task_set *set, int32_t tid) RARE;

void task_set_exchange_tids(struct task_set *set, struct task *a, struct task *b);

static inline struct task *task_set_find(const struct task_set *set, int32_t tid)
{
	return map_get(&set->by_tid, (uint32_t)tid);
}

// For `task_set_get`.
struct task *task_set_look_up(struct task_set *set, int32_t tid) RARE;

// The present task of a tid that is not NO_ID; it is created at first sight.
static inline struct task *task_set_get(struct task_set *set, int32_t tid)
{
	struct task *task = set->recent[(uint32_t)tid % RECENT_TASKS];

	return LIKELY(task->tid == tid) ? task : task_set_look_up(set, tid);
}

static inline bool task_is_idle(const struct task *task)
{
	return task->tid == 0;
}

// Only a thread that has called exec has another now.
static inline int32_t task_first_tid(const struct task *task)
{
	return (int32_t)task->id;
}

// For a table's cell. `task` may be NULL.
static inline int64_t task_id_of(const struct task *task)
{
	return task ? task->id : UNKNOWN;
}

// Unknown text changes nothing.
void task_rename(struct task_set *set, struct task *task, struct str name);
void task_rename_from(struct task_set *set, struct task *task, const struct event *ev,
		      unsigned arg) NEVER_INLINE;

// Takes the name in an event's argument. It is nearly always the name that the task has. `args` are
// those of the event's type.
static ALWAYS_INLINE void task_learn_name(struct task_set *set, struct task *task,
					  const struct event *ev, const struct arg *args,
					  unsigned arg)
{
	const struct arg *field = &args[arg];
	const char *at = (const char *)ev->args + field->offset;

	// The idle task's name differs by CPU, and is not taken. One test covers both, since which
	// task is idle cannot be predicted.
	if (field->layout == ARG_COMM) {
		if (LIKELY(!(((load_u64(at, false) ^ load_u64(task->comm, false)) |
			      (load_u64(at + 8, false) ^ load_u64(task->comm + 8, false))) &
			     -(uint64_t)!task_is_idle(task))))
			return;
	} else if (field->layout == ARG_DECODED) {
		struct str name = ((const union arg_value *)ev->args)[arg].text;

		if (task_is_idle(task) ||
		    LIKELY(name.length - 1 < COMM_BYTES && task->name_is_firm &&
			   name_equal((struct str){task->comm, task->name.length}, name)))
			return;
	}
	task_rename_from(set, task, ev, arg);
}
