// In a page fault that had to sleep, from the fault to the end of that sleep.
//
// No event marks the end of a fault. So a sleep in state D belongs to one if its stack says so, or
// else if it comes soon after page_fault_user, with no syscall between them. The time of a fault
// that never sleeps stays `running`.
#include "causes/cause.h"
#include "facts/bindings.h"

// How long a task may run between a fault and its sleep. Without syscalls in the trace, a later
// sleep may well be a call's.
static const int64_t LONGEST_FAULT_NS = 5 * NS_PER_MS, LONGEST_UNCHECKED_NS = 500 * NS_PER_US;

struct fault {
	int64_t at_ns; // 0 if the task is in none
	int64_t run_ns; // since then, apart from what other causes took
};

struct page_faults {
	struct claimant claimant;
	struct model *model;
	struct calls *calls;
	struct sleep_stacks *stacks;
	unsigned fault_mark, swap_mark;
	ARRAY(struct fault) by_task;
};

static void on_fault(void *state, const struct event *ev, UNUSED const struct field_value *values)
{
	struct page_faults *self = state;
	const struct task *task = model_current(self->model, ev);

	claimant_ask_always(&self->claimant, TASK_RUNNING);
	claimant_ask_always(&self->claimant, TASK_ASLEEP);
	claimant_ask_always(&self->claimant, TASK_BLOCKED);
	if (task)
		ARRAY_AT(self->by_task, task->index) = (struct fault){.at_ns = self->model->now_ns};
}

static bool sleeps_in_fault(struct page_faults *self, const struct task *task,
			    const struct sleep_stack *stack)
{
	const struct fault *fault = &ARRAY_AT(self->by_task, task->index);

	if (stack && (stack->has_kernel_names || stack->marks & self->fault_mark))
		return stack->marks & self->fault_mark;
	if (!trace_has(self->model->trace, KIND(EV_SYSCALL_ENTER)))
		return fault->at_ns && fault->run_ns <= LONGEST_UNCHECKED_NS;
	return fault->at_ns && fault->run_ns <= LONGEST_FAULT_NS && !calls_open(self->calls, task);
}

static void claim_run(struct page_faults *self, const struct interval *run,
		      struct division *division)
{
	struct fault *fault = &ARRAY_AT(self->by_task, run->task->index);
	struct segment segment = whole_of(run, CAUSE_PAGE_FAULT);

	if (!fault->at_ns)
		return;
	segment.start_ns = MAX(run->start_ns, fault->at_ns);
	accumulate(&fault->run_ns, MIN(segment_ns(&segment), division->unclaimed_ns));
	if (run->switched_out && run->leave == LEAVE_BLOCKED && fault->run_ns <= LONGEST_FAULT_NS &&
	    sleeps_in_fault(self, run->task,
			    sleep_stacks_get(self->stacks, run->task, run->end_ns)))
		division_claim(division, segment);
}

static void claim(void *state, const struct interval_facts *facts, struct division *division)
{
	struct page_faults *self = state;
	const struct interval *interval = facts->interval;
	struct segment segment = whole_of(interval, CAUSE_PAGE_FAULT);

	if (interval->state == TASK_RUNNING) {
		claim_run(self, interval, division);
		return;
	}

	bool is_told = stack_has(facts, self->fault_mark);
	bool is_fault = is_told || (interval->state == TASK_BLOCKED &&
				    sleeps_in_fault(self, interval->task, facts->stack));

	if (!is_fault || !trace_has(self->model->trace, KIND(EV_SYSCALL_ENTER)))
		ARRAY_AT(self->by_task, interval->task->index).at_ns = 0;
	segment.is_inferred = !is_told;
	segment.detail = stack_has(facts, self->swap_mark) ? "swap" : NULL;
	if (is_fault)
		division_claim(division, segment);
}

static void init(void *state, struct facts *facts)
{
	static const struct binding fault = {
		"page_fault_user|x86_exceptions_page_fault_user", {NULL}, on_fault};
	struct page_faults *self = state;

	self->model = facts->model;
	self->calls = calls_of(facts);
	self->stacks = sleep_stacks_of(facts);
	self->fault_mark = sleep_stacks_mark(
		self->stacks, "exc_page_fault|asm_exc_page_fault|do_user_addr_fault|do_page_fault|"
			      "do_mem_abort|handle_mm_fault|filemap_fault|do_swap_page");
	self->swap_mark = sleep_stacks_mark(self->stacks, "do_swap_page|shmem_swapin*");
	bindings_add(facts, &fault, self);
}

static void deinit(void *state)
{
	free(((struct page_faults *)state)->by_task.items);
}

static void explain(struct prose *prose, const struct cause_share *share)
{
	SAY(prose, "Page faults that had to wait%s took %s%s. ", share->detail ? " for swap" : "",
	    format_duration(share->ns).text,
	    share->is_inferred ? ", judging by sleeps that came right after a fault" : "");
}

const struct cause page_fault_cause = {
	.name = "page_fault",
	.precedence = 90,
	.is_delay = true,
	.activity = "in page faults",
	.events = "exceptions:page_fault_user",
	.clues = {WHEN_SLEEPING(CLUE_STACK)},
	.state = {.size = sizeof(struct page_faults), .init = init, .deinit = deinit},
	.claim = claim,
	.explain = explain,
};
