#include "facts/calls.h"

#include "facts/bindings.h"

enum { TRAITS_ARE_KNOWN = 1 << 30 };

struct listener {
	void (*pair)(void *self, const struct pair *pair);
	void *self;
};

struct task_call {
	struct call call;
	int64_t args_ns; // the start of the call whose arguments these are
};

struct calls {
	struct model *model;
	struct pair_matcher *matcher;
	struct field_reader args;
	ARRAY(struct listener) listeners;
	ARRAY(unsigned) traits; // by the name's index
	ARRAY(struct task_call) by_task;
};

static RARE unsigned judge(struct str name)
{
	static const struct {
		unsigned traits;
		const char *names;
	} kinds[] = {
		{CALL_FUTEX, "futex|futex_time64"},
		{CALL_SLEEPS, "nanosleep*|clock_nanosleep*"},
		{CALL_POLLS, "poll|ppoll*|select|_newselect|pselect6*|epoll_wait|epoll_pwait*|"
			     "accept*|recv*|mq_timedreceive*|msgrcv"},
		{CALL_SYNCS, "fsync|fdatasync|sync|syncfs|msync|sync_file_range*"},
		{CALL_AWAITS_IO, "io_getevents|io_pgetevents*|io_uring_enter"},
		{CALL_SENDS, "send*|write|writev|connect|shutdown|close|splice"},
		{CALL_STREAMS, "read|readv|write|writev|splice|vmsplice|tee|sendfile*"},
		{CALL_LOCKS_FILE, "flock"},
		{CALL_FCNTL, "fcntl*"},
		{CALL_FORKS, "vfork|clone|clone3"},
		{CALL_AWAITS_SIGNAL, "sigsuspend|rt_sigsuspend"},
	};
	unsigned traits = TRAITS_ARE_KNOWN;

	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		traits |= str_is_among(name, kinds[i].names) ? kinds[i].traits : 0;
	return traits;
}

unsigned calls_traits(struct calls *calls, const struct pair_name *syscall)
{
	unsigned *traits = &ARRAY_AT(calls->traits, syscall->index);

	return LIKELY(*traits) ? *traits : (*traits = judge(syscall->text));
}

bool calls_lack_names(const struct calls *calls)
{
	return pair_matcher_names(calls->matcher)->lacked_arch;
}

// The matcher has seen this event already.
static void on_enter(void *self, const struct event *ev)
{
	struct calls *calls = self;
	const struct task *task = model_current(calls->model, ev);
	const struct pair_start *start = pair_matcher_open(calls->matcher, task, PAIR_SYSCALL);
	struct field_value values[MOST_BOUND_FIELDS];

	if (!start || !task ||
	    !(calls_traits(calls, start->name) & (CALL_FUTEX | CALL_FCNTL | CALL_SLEEPS)))
		return;

	struct task_call *own = &ARRAY_AT(calls->by_task, task->index);

	field_reader_read(&calls->args, ev, values);
	for (size_t i = 0; i < CALL_ARGS; i++) {
		uint64_t bits;

		// ftrace prints the arguments of a named syscall in hexadecimal.
		own->call.args[i] = values[i].text.data && str_to_hex(values[i].text, &bits)
					    ? (int64_t)bits
					    : values[i].number;
	}
	own->args_ns = start->at.time_ns;
}

static void on_pair(void *self, const struct pair *pair)
{
	ARRAY_EACH(listener, ((struct calls *)self)->listeners)
		listener->pair(listener->self, pair);
}

static void init(void *self, struct facts *facts)
{
	static field_names args = {"args[0]|uaddr", "args[1]|op|cmd|flags", "args[2]|val",
				   "args[3]|utime"};
	struct calls *calls = self;
	const struct pair_request request = {
		.kinds = PAIR_KIND(PAIR_SYSCALL) | PAIR_KIND(PAIR_LOCK) | PAIR_KIND(PAIR_KVM),
		.arch = facts->arch,
		.pair = on_pair,
		.self = calls,
	};

	calls->model = facts->model;
	calls->args.names = args;
	calls->matcher = pair_matcher_create(facts->model, &request);
	model_observe(facts->model, &(struct observer){calls, KIND(EV_SYSCALL_ENTER), on_enter});
	bindings_want_fields(facts, "sys_enter|sys_enter_futex*|sys_enter_fcntl*|"
				    "sys_enter_clock_nanosleep*|syscall_entry_futex*|"
				    "syscall_entry_fcntl*|syscall_entry_clock_nanosleep*");
}

static void deinit(void *self)
{
	struct calls *calls = self;

	pair_matcher_destroy(calls->matcher);
	field_reader_deinit(&calls->args);
	free(calls->listeners.items);
	free(calls->traits.items);
	free(calls->by_task.items);
}

struct calls *calls_of(struct facts *facts)
{
	static const struct fact fact = {
		.size = sizeof(struct calls), .init = init, .deinit = deinit};

	return facts_get(facts, &fact);
}

void calls_listen(struct calls *calls, void (*pair)(void *self, const struct pair *pair),
		  void *self)
{
	ARRAY_PUSH(calls->listeners, (struct listener){pair, self});
}

const struct call *calls_open(struct calls *calls, const struct task *task)
{
	const struct pair_start *start = pair_matcher_open(calls->matcher, task, PAIR_SYSCALL);

	if (!start)
		return NULL;

	struct task_call *own = &ARRAY_AT(calls->by_task, task->index);

	if (own->args_ns != start->at.time_ns || !own->args_ns)
		for (size_t i = 0; i < CALL_ARGS; i++)
			own->call.args[i] = UNKNOWN;
	own->call.name = start->name;
	own->call.traits = calls_traits(calls, start->name);
	return &own->call;
}

const struct pair_start *calls_open_pair(struct calls *calls, const struct task *task,
					 enum pair_kind kind)
{
	return pair_matcher_open(calls->matcher, task, kind);
}
