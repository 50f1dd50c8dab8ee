// The pair matcher's state, and the steps that its rules are made of. For the pair*.c files alone.
#pragma once

#include "model/pairs.h"
#include "model/pending.h"

// The pairs of which a thread or a CPU has one open at most.
enum slot { SLOT_SYSCALL, SLOT_EXIT, SLOT_GUEST, SLOT_VECTOR, SLOT_SOFTIRQ, SLOT_COUNT };

// Open starts that nest, the innermost last.
typedef ARRAY(struct pair_start) start_stack;

// A thread, a CPU's idle task, or a CPU.
struct owner {
	struct pair_start *slots[SLOT_COUNT]; // each is allocated on first use
	start_stack locks, handlers, markers, calls;
	int64_t call_number; // of a raw syscall that is open
	uint32_t index;

	// A trace may have each syscall twice, as a raw and as a named event.
	bool call_is_raw, call_is_doubled, awaits_second_exit;
	bool call_ran_guest, is_vcpu;
};

// What an event type's name says, worked out at first sight.
struct type_plan {
	struct pair_name *name;
	enum pair_side side;
	bool known;
};

typedef ARRAY(struct owner *) owner_list;

struct pair_matcher {
	struct model *model;
	struct pair_request request;
	struct offload_stream *stream; // if the request has `pairs`
	unsigned batched_kinds;
	struct pair_names names;
	struct losses losses;
	const struct pair_name *guest;
	int64_t threadless;

	owner_list owners, by_task, idle_by_cpu, by_cpu;
	struct owner *everyone; // in a trace that names neither threads nor CPUs
	ARRAY(struct type_plan) plans; // by type id
	struct map stacks; // of PAIR_OTHER, by owner and name
	struct {
		struct pending requests, bios;
		size_t requeued; // of the requests
		struct map devices; // by number
		struct block_device *other_devices; // past the limit
	} block;
	struct {
		struct pending by_key;
		struct map tracks; // of `start_stack`
	} slices;
	struct arena arena;
};

// Who wrote the present event, and where: of its moment, what every rule needs.
struct writer {
	const struct task *task; // NULL if unknown
	int32_t cpu;
};

static inline struct writer writer_at(const struct moment *moment)
{
	return (struct writer){moment->task, moment->cpu};
}

static inline bool is_requested(const struct pair_matcher *self, const struct pair_name *name)
{
	return self->request.kinds & PAIR_KIND(name->kind);
}

// Where a pair is made before it is told: in the next batch, or else in `own`.
static ALWAYS_INLINE struct pair *room_for_pair(const struct pair_matcher *self,
						const struct pair_name *name, struct pair *own)
{
	return self->batched_kinds & PAIR_KIND(name->kind) ? offload_add(self->stream, sizeof(*own))
							   : own;
}

static inline void tell(const struct pair_matcher *self, const struct pair *pair)
{
	if (self->request.pair)
		self->request.pair(self->request.self, pair);
}

void pair_report(const struct pair_matcher *self, const struct pair *pair);
void pair_report_alone(const struct pair_matcher *self, const struct pair_name *name,
		       const struct moment *at, enum pair_fate fate);

// Gives up a start, if one is open.
static inline void abandon(const struct pair_matcher *self, struct pair_start *start,
			   enum pair_fate fate)
{
	if (UNLIKELY(start->name))
		pair_report_alone(self, TAKE(start->name), &start->at, fate);
}

static inline bool is_broken(struct pair_matcher *self, const struct pair_start *start,
			     const struct moment *now)
{
	enum pair_kind kind = start->name->kind;

	if (kind == PAIR_BLOCK)
		return losses_anywhere(&self->losses, &start->at);
	// None of these can change its CPU.
	if (kind == PAIR_IRQ || kind == PAIR_SOFTIRQ || kind == PAIR_GUEST)
		return start->at.cpu != now->cpu || losses_on_cpu(&self->losses, &start->at);
	return losses_touch_thread(&self->losses, &start->at, now);
}

static inline bool is_error(int64_t result)
{
	enum { HIGHEST_ERRNO = 4095 };

	return result < 0 && result >= -HIGHEST_ERRNO;
}

void pair_complete(struct pair_matcher *self, struct pair_start *start, const struct moment *now,
		   int64_t result, bool deliberate);

static ALWAYS_INLINE void begin(struct pair_matcher *self, struct pair_start *start,
				const struct pair_name *name, struct writer writer, int64_t detail)
{
	abandon(self, start, PAIR_BROKEN);
	start->name = name;
	start->detail = detail;
	moment_take(&start->at, &self->losses, writer.task, writer.cpu);
}

// False for an event without a time.
static ALWAYS_INLINE bool take_moment(struct pair_matcher *self, const struct event *ev,
				      struct moment *now)
{
	moment_take(now, &self->losses, model_current(self->model, ev), ev->cpu);
	return !(ev->flags & EVENT_UNTIMED);
}

struct owner *pair_owner_create(struct pair_matcher *self) RARE;

static ALWAYS_INLINE struct owner *owner_at(struct pair_matcher *self, owner_list *list,
					    size_t index)
{
	struct owner **owner = &ARRAY_AT(*list, index);

	return LIKELY(*owner) ? *owner : (*owner = pair_owner_create(self));
}

// NULL if the thread is unknown. Such an event must match nothing: another thread's is no partner.
static ALWAYS_INLINE struct owner *thread_of(struct pair_matcher *self, struct writer writer)
{
	if (LIKELY(writer.task && !task_is_idle(writer.task)))
		return owner_at(self, &self->by_task, writer.task->index);
	if (writer.cpu == NO_ID)
		return writer.task || self->model->trace->names_cpus ? NULL : self->everyone;
	return writer.task ? owner_at(self, &self->idle_by_cpu, (size_t)writer.cpu) : NULL;
}

// Starts whose ends never come must not pile up, so a full stack gives up its outer half.
// Returns the new innermost, for the caller to fill.
static inline struct pair_start *stack_push(struct pair_matcher *self, start_stack *stack,
					    size_t depth)
{
	if (UNLIKELY(stack->count >= depth)) {
		size_t dropped = stack->count - depth / 2;

		for (size_t i = 0; i < dropped; i++)
			abandon(self, &stack->items[i], PAIR_BROKEN);
		stack->count -= dropped;
		memmove(stack->items, stack->items + dropped, stack->count * sizeof(*stack->items));
	}
	ARRAY_RESERVE(*stack, stack->count + 1);
	return &stack->items[stack->count++];
}

// Reports a start that will see no end, if it is open.
void pair_give_up(struct pair_matcher *matcher, struct pair_start *start);

void pair_block_init(struct pair_matcher *self);
void pair_block_deinit(struct pair_matcher *self);
void pair_block_event(void *matcher, const struct event *ev);

void pair_slices_init(struct pair_matcher *self);
void pair_slices_finish(struct pair_matcher *self);
void pair_slices_deinit(struct pair_matcher *self);
void pair_marker_event(void *matcher, const struct event *ev);
void pair_function_event(void *matcher, const struct event *ev);

// Adds an observer for each kind of pair that was requested.
void pair_rules_observe(struct pair_matcher *self);
