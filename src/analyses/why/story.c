// The sentences that explain a stall.
#include "analyses/why/watch.h"
#include "analyses/why/words.h"
#include "base/buffer.h"

enum { MOST_HOLDERS = 3 };

struct story {
	const struct second_pass *pass;
	const struct watch *watch;
	struct table *table;
	struct buffer text; // of the present paragraph
	int64_t ns; // of the stall
};

#define SAY(story, ...) buffer_format(&(story)->text, __VA_ARGS__)

static void end_paragraph(struct story *story)
{
	if (story->text.length)
		TABLE_ADD(story->table, CELL_TEXT(str_trim(buffer_view(&story->text))));
	story->text.length = 0;
}

static struct phrase name_of(const struct story *story, const struct task *task)
{
	return phrase_name(story->pass->context, second_pass_original(story->pass, task));
}

static struct phrase task_of(const struct story *story, const struct task *task)
{
	return phrase_task(story->pass->context, second_pass_original(story->pass, task));
}

static struct phrase interrupt_of(const struct pair_name *name)
{
	return phrase_format("the %s %s", name->text.data,
			     name->kind == PAIR_IRQ ? "interrupt" : "softirq");
}

static struct phrase waker_of(const struct story *story, const struct episode *sleep)
{
	if (!waker_is_interrupt(&sleep->waker))
		return task_of(story, sleep->waker.task);
	if (sleep->interrupt)
		return interrupt_of(sleep->interrupt);
	return phrase_format(sleep->waker.interrupt == EVENT_SOFTIRQ ? "a softirq"
								     : "an interrupt");
}

static bool knows_waker(const struct episode *sleep)
{
	return sleep->waker.known && (sleep->waker.task || sleep->waker.interrupt);
}

// " in futex", " on a lock (rwsem:W) in mmap", or nothing.
static struct phrase place_of(const struct pair_name *call, const struct pair_name *lock)
{
	struct phrase on =
		lock ? phrase_format(" on a lock (%s)", lock->text.data) : (struct phrase){0};

	if (!call)
		return on;
	return phrase_format(call->kind == PAIR_KVM ? "%s in a %s exit" : "%s in %s", on.text,
			     call->text.data);
}

static struct phrase part_of(int64_t ns, int64_t whole_ns, const char *whole)
{
	if (ns >= whole_ns)
		return phrase_format("all of %s", whole);
	if (ns >= whole_ns - whole_ns / 10)
		return phrase_format("nearly all of %s (%s)", whole, phrase_exactly(ns).text);
	return phrase_format("%s of %s", format_duration(ns).text, whole);
}

static void tell_start_of_wait(struct story *story)
{
	const struct interval *stall = story->watch->stall;
	struct episode woken = {.waker = stall->waker};
	struct phrase task = task_of(story, stall->task), cpu = phrase_cpu(stall->cpu);

	ARRAY_EACH(each, story->watch->history.episodes)
		if (each->end_ns == stall->start_ns && state_is_rest(each->state))
			woken.interrupt = each->interrupt;
	ARRAY_EACH(cause, story->watch->causes.rows)
		if (cause->cpu != NO_ID && cause->cpu != stall->cpu)
			cpu = phrase_cpu(NO_ID);
	SAY(story,
	    stall->open ? "%s had waited %s for %s when the trace ended" : "%s waited %s for %s",
	    task.text, phrase_exactly(story->ns).text, cpu.text);
	if (stall->after_preemption)
		SAY(story, ", after it was preempted at");
	else if (knows_waker(&woken))
		SAY(story, ", after %s woke it at", waker_of(story, &woken).text);
	else
		SAY(story, ", from");
	SAY(story, " %s s. ", format_time(stall->start_ns).text);
}

// The largest causes that are tasks; one that had under a fiftieth of the stall is left out.
static size_t find_holders(const struct story *story, const struct cause **holders, size_t *others)
{
	size_t count = 0;

	*others = 0;
	ARRAY_EACH(cause, story->watch->causes.rows) {
		if (cause->kind != CAUSE_TASK)
			continue;
		if (count < MOST_HOLDERS && (!count || cause->ns >= story->ns / 50))
			holders[count++] = cause;
		else
			++*others;
	}
	return count;
}

static void tell_holders(struct story *story, const struct cause **holders, size_t count,
			 size_t others)
{
	int64_t rest_ns = causes_total(&story->watch->causes, CAUSE_TASK);
	int32_t cpu = story->watch->stall->cpu;

	for (size_t i = 0; i < count; i++) {
		const struct cause *holder = holders[i];
		bool names_cpu = holder->cpu != cpu;

		SAY(story, "%s%s ", list_separator(i, count + (others > 0)),
		    task_of(story, holder->task).text);
		if (!i || names_cpu)
			SAY(story, "held %s ",
			    names_cpu ? phrase_cpu(holder->cpu).text : "the CPU");
		SAY(story, "for %s",
		    holder->ns == story->ns ? "all of that time"
					    : format_duration(holder->ns).text);
		cpu = holder->cpu;
		rest_ns -= holder->ns;
	}
	if (others)
		SAY(story, " and %s for %s", others == 1 ? "one other task" : "other tasks",
		    format_duration(rest_ns).text);
	SAY(story, ". ");
}

static void tell_priorities(struct story *story, const struct cause **holders, size_t count)
{
	int64_t own = story->watch->prio, first = holders[0]->prio;
	struct phrase name = name_of(story, story->watch->stall->task);
	size_t alike = 1;

	if (own == UNKNOWN || first == UNKNOWN)
		return;
	while (alike < count && holders[alike]->prio == first)
		alike++;
	if (alike > 1 && alike == count)
		SAY(story, "They");
	for (size_t i = 0; i < alike && (alike == 1 || alike < count); i++)
		SAY(story, "%s%s", list_separator(i, alike), name_of(story, holders[i]->task).text);
	if (first == own)
		SAY(story, " had the same priority as %s, %s. ", name.text,
		    phrase_priority(own).text);
	else
		SAY(story, " had priority %s, %s %s's %s. ", phrase_priority(first).text,
		    first < own ? "which outranks" : "which ranks below", name.text,
		    phrase_priority(own).text);
}

static void tell_interrupts(struct story *story)
{
	const struct causes *causes = &story->watch->causes;
	int64_t ns = causes_total(causes, CAUSE_IRQ) + causes_total(causes, CAUSE_SOFTIRQ);

	ARRAY_EACH(cause, causes->rows) {
		if (!cause->interrupt)
			continue;
		if (cause->ns == ns)
			SAY(story, "T%s took %s. ", interrupt_of(cause->interrupt).text + 1,
			    format_duration(ns).text);
		else
			SAY(story, "Interrupts took %s, of which %s took %s. ",
			    format_duration(ns).text, interrupt_of(cause->interrupt).text,
			    format_duration(cause->ns).text);
		return;
	}
}

static void tell_remainder(struct story *story)
{
	const struct causes *causes = &story->watch->causes;
	int64_t wakeup_ns = causes_total(causes, CAUSE_WAKEUP), idle_ns = 0;
	int64_t unknown_ns = causes_total(causes, CAUSE_UNKNOWN);

	ARRAY_EACH(cause, causes->rows)
		idle_ns += cause->kind == CAUSE_WAKEUP && cause->cpu != NO_ID ? cause->ns : 0;
	if (idle_ns > story->ns / 2)
		SAY(story,
		    "For %s the CPU was idle: it was slow to wake up, as it is in a deep idle "
		    "state or when a hypervisor holds it back. ",
		    part_of(idle_ns, story->ns, "the wait").text);
	else if (wakeup_ns)
		SAY(story, "The wakeup itself took %s. ", format_duration(wakeup_ns).text);
	if (unknown_ns)
		SAY(story, "The trace does not show who had the CPU for %s. ",
		    part_of(unknown_ns, story->ns, "the wait").text);
	if (story->watch->queue_is_assumed)
		SAY(story,
		    "The trace has neither sched_wakeup nor sched_migrate_task, so the task is "
		    "taken to have waited where it next ran. ");
}

static void tell_idle_cpus(struct story *story)
{
	const struct causes *causes = &story->watch->causes;
	const struct task *task = story->watch->stall->task;
	const struct visit *idlest = causes->visits.items;
	int64_t idle_ns = causes_idle_ns(causes);

	if (!trace_shows_idle_cpus(story->pass->context->model))
		return;
	if (!idle_ns) {
		SAY(story, "No other CPU was seen to be idle meanwhile.");
		return;
	}
	ARRAY_EACH(visit, causes->visits)
		if (visit->idle_ns > idlest->idle_ns)
			idlest = visit;
	if (idlest->idle_ns >= idle_ns - idle_ns / 100)
		SAY(story, "Meanwhile CPU %td was idle for %s.", idlest - causes->visits.items,
		    part_of(idlest->idle_ns, story->ns, "the wait").text);
	else
		SAY(story, "Meanwhile some other CPU was idle for %s, and CPU %td alone for %s.",
		    part_of(idle_ns, story->ns, "the wait").text, idlest - causes->visits.items,
		    format_duration(idlest->idle_ns).text);
	if (idlest->idle_ns > story->ns / 2 && causes_total(causes, CAUSE_TASK) > story->ns / 2)
		SAY(story, " Check whether %s is allowed to run there (taskset -cp %d).",
		    name_of(story, task).text, task->tid);
}

static void tell_wait(struct story *story)
{
	const struct cause *holders[MOST_HOLDERS];
	size_t others, count = find_holders(story, holders, &others);
	bool interrupts_lead =
		story->watch->causes.rows.count && story->watch->causes.rows.items[0].interrupt;

	tell_start_of_wait(story);
	if (story->watch->stall->woken_twice) {
		SAY(story, "Do not trust this wait: the task was woken again during it, so it must "
			   "have run and slept where the trace does not show it.");
		return;
	}
	if (interrupts_lead)
		tell_interrupts(story);
	if (count)
		tell_holders(story, holders, count, others);
	if (count && causes_total(&story->watch->causes, CAUSE_TASK) >= story->ns / 10)
		tell_priorities(story, holders, count);
	if (!interrupts_lead)
		tell_interrupts(story);
	tell_remainder(story);
	end_paragraph(story);
	tell_idle_cpus(story);
}

// What a waker had been doing during the sleep that it ended.
static void tell_waker(struct story *story, const struct link *link)
{
	static const char *const doing[] = {"running", "waiting for a CPU", "asleep", "blocked"};
	const struct episode *episode = &link->episode;
	struct phrase name = name_of(story, episode->task);
	struct phrase part = part_of(link->state_ns, link->during_ns, "that time");
	bool rests = state_is_rest(episode->state), once = link->episodes == 1;

	if (episode->state == TASK_UNKNOWN) {
		SAY(story, "The trace does not show what %s did for %s. ", name.text, part.text);
		return;
	}
	if (link->call && (!rests || episode->call == link->call))
		SAY(story, "%s had been in %s for %s, %s%s for %s", name.text,
		    link->call->text.data,
		    part_of(link->call_ns, link->during_ns, "that time").text,
		    doing[episode->state], place_of(NULL, once ? episode->lock : NULL).text,
		    link->state_ns == link->call_ns ? "all of it"
						    : format_duration(link->state_ns).text);
	else
		SAY(story, "%s had been %s%s for %s", name.text, doing[episode->state],
		    once ? place_of(episode->call, episode->lock).text : "", part.text);
	if (!once && episode->state != TASK_RUNNING)
		SAY(story, " in %zu stretches. The longest lasted %s%s", link->episodes,
		    format_duration(episode->end_ns - episode->start_ns).text,
		    place_of(episode->call == link->call ? NULL : episode->call, episode->lock)
			    .text);
	if (rests && knows_waker(episode))
		SAY(story, ", until %s woke it", waker_of(story, episode).text);
	SAY(story, ". ");
}

static void tell_sleep(struct story *story)
{
	const struct watch *watch = story->watch;
	const struct episode *own = &watch->own;

	SAY(story,
	    own->state == TASK_BLOCKED ? "%s was blocked for %s%s, from %s s"
				       : "%s slept %s%s, from %s s",
	    task_of(story, own->task).text, phrase_exactly(story->ns).text,
	    place_of(own->call, own->lock).text, format_time(own->start_ns).text);
	if (watch->stall->open)
		SAY(story, " until the trace ended. ");
	else if (knows_waker(own))
		SAY(story, ", until %s woke it. ", waker_of(story, own).text);
	else
		SAY(story, ". The trace does not show what woke it. ");
	for (const struct link *link = watch->links.items + 1;
	     link < watch->links.items + watch->links.count; link++) {
		if (link->kind == LINK_TASK)
			tell_waker(story, link);
		else if (link->kind == LINK_HOLDER)
			SAY(story, "%s held CPU %d, where it next ran, for %s. ",
			    task_of(story, link->episode.task).text, link->episode.cpu,
			    part_of(link->state_ns, link->during_ns, "that wait").text);
	}
	end_paragraph(story);
	if (watch->next_wait_ns != UNKNOWN && watch->next_wait_ns >= story->ns / 10)
		SAY(story, "Once awake, %s waited another %s for a CPU. ",
		    name_of(story, own->task).text, format_duration(watch->next_wait_ns).text);
	if (watch->history.shortest_ns && watch->links.count > 1 &&
	    watch->links.items[1].kind == LINK_TASK)
		SAY(story, "So much happened meanwhile that stretches of up to %s were left out. ",
		    format_duration(watch->history.shortest_ns).text);
	if (!own->call && !own->lock &&
	    !trace_has(story->pass->context->model->trace, KIND(EV_SYSCALL_ENTER)))
		SAY(story, "To see which syscall a task sleeps in, record raw_syscalls:* too.");
}

void story_tell(const struct second_pass *pass, const struct watch *watch, struct table *table)
{
	const struct interval *stall = watch->stall;
	struct story story = {pass, watch, table, .ns = interval_ns(stall)};

	if (stall->state == TASK_WAITING) {
		tell_wait(&story);
	} else if (state_is_rest(stall->state)) {
		tell_sleep(&story);
	} else if (stall->state == TASK_RUNNING) {
		SAY(&story, "%s was not stalled: it ran on %s for %s, from %s s. ",
		    task_of(&story, stall->task).text, phrase_cpu(stall->cpu).text,
		    phrase_exactly(story.ns).text, format_time(stall->start_ns).text);
		tell_interrupts(&story);
	} else {
		SAY(&story, "The trace does not show what %s did for %s, from %s s%s.",
		    task_of(&story, stall->task).text, phrase_exactly(story.ns).text,
		    format_time(stall->start_ns).text,
		    stall->uncertain_wait ? ": it began to wait for a CPU, but events are missing "
					    "there, so it may have run unseen"
					  : "");
	}
	end_paragraph(&story);
	buffer_deinit(&story.text);
}
