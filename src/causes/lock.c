// Waiting for a lock: a futex that facts/futexes.h judges to be one, a file lock, or the kernel's.
//
// A trace shows who releases a lock, since that wakes a waiter, and never who takes it. So each
// part of a wait is charged to the task that released the lock next:
//
//	releases        A             B
//	C waits  |behind A|behind B   |
#include "causes/lock.h"

#include "causes/common/range_claims.h"
#include "facts/futexes.h"

enum { KEPT_RELEASES = 32, MOST_LOCKS = 8192 };
enum { FCNTL_SETLKW = 7, FCNTL_SETLKW64 = 14, FCNTL_OFD_SETLKW = 38 };

struct release {
	const struct task *task;
	int64_t at_ns;
};

// A ring of the latest releases.
struct lock_history {
	struct release releases[KEPT_RELEASES];
	size_t count;
};

struct locks {
	struct claimant claimant;
	struct calls *calls;
	struct futexes *futexes;
	struct ranges kernel_waits; // on the CPU, they are spinning
	struct map histories;
	struct arena arena;
	unsigned user_mark, file_mark, kernel_mark, condition_mark;
};

static struct lock_history *history_of(struct locks *self, uint64_t key)
{
	struct lock_history *history = map_get(&self->histories, key);

	if (history)
		return history;
	if (self->histories.count >= MOST_LOCKS) {
		map_deinit(&self->histories);
		self->histories = (struct map){0};
		arena_reset(&self->arena);
	}
	map_put(&self->histories, key, history = ARENA_NEW(&self->arena, struct lock_history));
	return history;
}

// `segment` is the whole sleep, with whoever holds the lock at its end.
static void claim_by_releases(struct locks *self, uint64_t key, const struct interval_facts *facts,
			      struct segment segment, struct division *division)
{
	struct lock_history *history = history_of(self, key);
	size_t oldest = history->count - MIN(history->count, KEPT_RELEASES), first = history->count;

	while (first > oldest &&
	       history->releases[(first - 1) % KEPT_RELEASES].at_ns > segment.start_ns)
		first--;
	for (size_t i = first; i < history->count; i++) {
		const struct release *release = &history->releases[i % KEPT_RELEASES];
		struct segment part = segment;
		bool is_known = (i > oldest || !oldest) && release->task != facts->interval->task;

		part.end_ns = release->at_ns;
		part.culprit = is_known ? release->task : NULL;
		division_claim(division, part);
	}
	division_claim(division, segment);
	if (facts->waker)
		history->releases[history->count++ % KEPT_RELEASES] =
			(struct release){facts->waker, segment.end_ns};
}

static bool waits_for_file(const struct interval_facts *facts)
{
	int64_t command = call_is(facts, CALL_FCNTL) ? facts->call->args[1] : UNKNOWN;

	return facts->interval->state == TASK_ASLEEP &&
	       (call_is(facts, CALL_LOCKS_FILE) || command == FCNTL_SETLKW ||
		command == FCNTL_SETLKW64 || command == FCNTL_OFD_SETLKW);
}

static void claim_sleep(struct locks *self, const struct interval_facts *facts,
			struct division *division)
{
	struct segment segment = whole_of(facts->interval, CAUSE_LOCK);
	struct futex_verdict futex = {0};

	segment.culprit = facts->waker;
	if (facts->kernel_lock) {
		segment.detail = facts->kernel_lock->name->text.data;
		claim_by_releases(self, (uint64_t)facts->kernel_lock->detail, facts, segment,
				  division);
		return;
	}
	if (call_is(facts, CALL_FUTEX) && facts->interval->state == TASK_ASLEEP)
		futex = futexes_judge(self->futexes, facts->interval, facts->call, facts->waker);
	// An interpreter waits for its lock on a condition variable.
	if (stack_has(facts, self->user_mark))
		futex.is_lock = futex.is_inferred = true;
	else if (stack_has(facts, self->condition_mark) && !futex.running)
		futex.is_lock = false;
	if (futex.is_lock && futex.name) {
		segment.detail = futex.name;
		segment.is_inferred = futex.is_inferred;
		segment.culprit = facts->waker ? facts->waker : futex.running;
		claim_by_releases(self, futex.key, facts, segment, division);
		return;
	}
	segment.detail = futex.is_lock ? LOCK_BY_USER_STACK
			 : waits_for_file(facts) || stack_has(facts, self->file_mark)
				 ? LOCK_OF_A_FILE
			 : stack_has(facts, self->kernel_mark) ? LOCK_BY_KERNEL_STACK
							       : NULL;
	segment.is_inferred = futex.is_lock;
	if (segment.detail)
		division_claim(division, segment);
}

static void claim(void *state, const struct interval_facts *facts, struct division *division)
{
	struct locks *self = state;
	const struct interval *interval = facts->interval;

	if (interval->state != TASK_RUNNING) {
		claim_sleep(self, facts, division);
		return;
	}

	const struct pair_start *open = calls_open_pair(self->calls, interval->task, PAIR_LOCK);
	struct segment segment = whole_of(interval, CAUSE_LOCK);

	claim_ranges(&self->kernel_waits, interval, CAUSE_LOCK, division);
	if (open && interval->switched_out) {
		segment.start_ns = open->at.time_ns;
		segment.detail = open->name->text.data;
		division_claim(division, segment);
	}
}

static void on_pair(void *state, const struct pair *pair)
{
	struct locks *self = state;

	if (pair->name->kind == PAIR_LOCK && pair->fate == PAIR_COMPLETE && pair->task &&
	    !task_is_idle(pair->task))
		ranges_add(&self->kernel_waits, pair->task,
			   (struct range){pair->start_ns, pair->end_ns, pair->name->text.data});
}

static void on_contention(void *state, UNUSED const struct event *ev)
{
	claimant_ask_always(&((struct locks *)state)->claimant, TASK_RUNNING);
}

static void init(void *state, struct facts *facts)
{
	struct locks *self = state;
	struct sleep_stacks *stacks = sleep_stacks_of(facts);

	self->calls = calls_of(facts);
	self->futexes = futexes_of(facts);
	self->kernel_waits.filter = facts->filter;
	self->user_mark = sleep_stacks_mark(
		stacks, "__lll_lock_wait*|__GI___lll_lock_wait*|pthread_mutex_lock|"
			"__pthread_mutex_lock*|___pthread_mutex_lock|pthread_rwlock_rdlock|"
			"pthread_rwlock_wrlock|__pthread_rwlock_*|take_gil|futex_lock_pi");
	self->condition_mark =
		sleep_stacks_mark(stacks, "pthread_cond_wait|pthread_join|"
					  "__pthread_cond_wait*|___pthread_cond_wait|"
					  "pthread_barrier_wait|sem_wait");
	self->file_mark = sleep_stacks_mark(stacks, "locks_lock_inode_wait|do_lock_file_wait|"
						    "flock_lock_inode_wait|fcntl_setlk");
	self->kernel_mark =
		sleep_stacks_mark(stacks, "__mutex_lock*|rwsem_down_*|rt_mutex_slowlock*|"
					  "__rt_mutex_slowlock*|percpu_rwsem_wait");
	calls_listen(self->calls, on_pair, self);
	model_observe(facts->model, &(struct observer){self, KIND(EV_LOCK_BEGIN), on_contention});
}

static void deinit(void *state)
{
	struct locks *self = state;

	ranges_deinit(&self->kernel_waits);
	map_deinit(&self->histories);
	arena_deinit(&self->arena);
}

struct phrase lock_phrase(const char *detail)
{
	if (!detail)
		return phrase_format("a lock");
	if (str_starts(str_from(detail), "0x"))
		return phrase_format("the lock at %s", detail);
	return phrase_format(str_ends(str_from(detail), " lock") ? "a %s" : "a kernel lock (%s)",
			     detail);
}

static void explain(struct prose *prose, const struct cause_share *share)
{
	SAY(prose, "For %s it waited for %s",
	    phrase_part(share->ns, share->stall_ns, "that time").text,
	    lock_phrase(share->detail).text);
	if (share->culprit)
		SAY(prose, ", which %s held", phrase_task(prose, share->culprit).text);
	if (share->culprit && share->culprit_ns < share->ns - share->ns / 100)
		SAY(prose, " for %s of that", phrase_percent(share->culprit_ns, share->ns).text);
	SAY(prose, share->is_inferred ? " (inferred: a futex shows only who released it). " : ". ");
}

const struct cause lock_cause = {
	.name = "lock",
	.precedence = 100,
	.is_delay = true,
	.activity = "waiting for a lock",
	.activity_with_culprit = "behind the lock that %s holds",
	.needs = EVIDENCE_SYSCALLS,
	.events = "raw_syscalls:sys_enter|raw_syscalls:sys_exit|lock:contention_begin|"
		  "lock:contention_end|sched:sched_pi_setprio",
	.clues = {WHEN_SLEEPING(CLUE_CALL | CLUE_KERNEL_LOCK | CLUE_STACK)},
	.state = {.size = sizeof(struct locks), .init = init, .deinit = deinit},
	.claim = claim,
	.explain = explain,
};
