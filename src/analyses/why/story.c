// The sentences that explain a stall.
#include "analyses/why/watch.h"
#include "causes/common/activity.h"

enum { MOST_CULPRITS = 3 };

struct story {
	struct prose prose; // of the present paragraph
	struct watching *watching;
	const struct watch *watch;
	struct table *table;
	int64_t ns; // of the stall
	bool knows_cause; // of a sleep, so that the chain of its wakers would add nothing
};

#define TELL(story, ...) SAY(&(story)->prose, __VA_ARGS__)

static void end_paragraph(struct story *story)
{
	if (story->prose.text.length)
		TABLE_ADD(story->table, CELL_TEXT(str_trim(buffer_view(&story->prose.text))));
	story->prose.text.length = 0;
}

// The table of causes has such a part, and the sentences leave it out.
static bool is_negligible(const struct story *story, int64_t ns)
{
	return ns <= story->ns / 500;
}

static struct phrase name_of(const struct story *story, const struct task *task)
{
	return phrase_name(&story->prose, task);
}

static struct phrase task_of(const struct story *story, const struct task *task)
{
	return phrase_task(&story->prose, task);
}

static struct phrase interrupt_of(const char *name, bool is_hard)
{
	return phrase_format("the %s %s", name, is_hard ? "interrupt" : "softirq");
}

static struct phrase waker_of(const struct story *story, const struct waker *waker,
			      const struct pair_name *interrupt)
{
	if (!waker_is_interrupt(waker))
		return task_of(story, waker->task);
	if (interrupt)
		return interrupt_of(interrupt->text.data, interrupt->kind == PAIR_IRQ);
	return phrase_format(waker->interrupt == EVENT_SOFTIRQ ? "a softirq" : "an interrupt");
}

static bool knows_waker(const struct waker *waker)
{
	return waker->known && (waker->task || waker->interrupt);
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

static void tell_start_of_wait(struct story *story)
{
	const struct interval *stall = story->watch->stall;
	struct phrase task = task_of(story, stall->task), cpu = phrase_cpu(stall->cpu);

	ARRAY_EACH(part, story->watch->parts)
		if (part->like.cpu != NO_ID && part->like.cpu != stall->cpu)
			cpu = phrase_cpu(NO_ID);
	TELL(story,
	     stall->open ? "%s had waited %s for %s when the trace ended" : "%s waited %s for %s",
	     task.text, phrase_exactly(story->ns).text, cpu.text);
	if (watch_total(story->watch, CAUSE_TIMER))
		TELL(story, ", after it yielded at");
	else if (stall->after_preemption)
		TELL(story, ", after it was preempted at");
	else if (knows_waker(&stall->waker))
		TELL(story, ", after %s woke it at",
		     waker_of(story, &stall->waker, story->watch->context.interrupt).text);
	else
		TELL(story, ", from");
	TELL(story, " %s s. ", format_time(stall->start_ns).text);
}

// The largest parts that are tasks'; one that had under a fiftieth of the stall is left out.
static size_t find_culprits(const struct story *story, const struct stall_part **culprits,
			    size_t *others)
{
	size_t count = 0;

	*others = 0;
	ARRAY_EACH(part, story->watch->parts) {
		if (part->like.cause != CAUSE_TASK)
			continue;
		if (part->like.culprit && count < MOST_CULPRITS &&
		    (!count || part->ns >= story->ns / 50))
			culprits[count++] = part;
		else
			++*others;
	}
	return count;
}

static void tell_culprits(struct story *story, const struct stall_part **culprits, size_t count,
			  size_t others)
{
	int64_t rest_ns = watch_total(story->watch, CAUSE_TASK);
	int32_t cpu = story->watch->stall->cpu;

	for (size_t i = 0; i < count; i++) {
		const struct stall_part *part = culprits[i];
		bool names_cpu = part->like.cpu != cpu;

		TELL(story, "%s%s ", list_separator(i, count + (others > 0)),
		     task_of(story, part->like.culprit).text);
		if (!i || names_cpu)
			TELL(story, "held %s ",
			     names_cpu ? phrase_cpu(part->like.cpu).text : "the CPU");
		TELL(story, "for %s",
		     part->ns == story->ns ? "all of that time" : format_duration(part->ns).text);
		cpu = part->like.cpu;
		rest_ns -= part->ns;
	}
	if (others)
		TELL(story, " and %s for %s", others == 1 ? "one other task" : "other tasks",
		     format_duration(rest_ns).text);
	TELL(story, ". ");
}

static void tell_priorities(struct story *story, const struct stall_part **culprits, size_t count)
{
	int64_t own = story->watch->stall->prio, first = culprits[0]->like.culprit_prio;
	struct phrase name = name_of(story, story->watch->stall->task);
	size_t alike = 1;

	if (own == UNKNOWN || first == NO_TAG)
		return;
	while (alike < count && culprits[alike]->like.culprit_prio == first)
		alike++;
	if (alike > 1 && alike == count)
		TELL(story, "They");
	for (size_t i = 0; i < alike && (alike == 1 || alike < count); i++)
		TELL(story, "%s%s", list_separator(i, alike),
		     name_of(story, culprits[i]->like.culprit).text);
	if (first == own)
		TELL(story, " had the same priority as %s, %s. ", name.text,
		     phrase_priority(own).text);
	else
		TELL(story, " had priority %s, %s %s's %s. ", phrase_priority(first).text,
		     first < own ? "which outranks" : "which ranks below", name.text,
		     phrase_priority(own).text);
}

static void tell_tasks(struct story *story)
{
	const struct stall_part *culprits[MOST_CULPRITS];
	size_t others, count = find_culprits(story, culprits, &others);

	if (!count)
		return;
	tell_culprits(story, culprits, count, others);
	if (watch_total(story->watch, CAUSE_TASK) >= story->ns / 10)
		tell_priorities(story, culprits, count);
}

static bool is_interrupt(const struct stall_part *part)
{
	return part->like.cause == CAUSE_IRQ || part->like.cause == CAUSE_SOFTIRQ;
}

static void tell_interrupts(struct story *story)
{
	const struct stall_part *largest = NULL;
	int64_t ns = 0, largest_ns = 0;

	ARRAY_EACH(part, story->watch->parts) {
		if (!is_interrupt(part))
			continue;
		largest = largest ? largest : part;
		ns += part->ns;
		largest_ns += part->like.detail == largest->like.detail ? part->ns : 0;
	}
	if (!largest || is_negligible(story, ns))
		return;

	struct phrase name = interrupt_of(largest->like.detail, largest->like.cause == CAUSE_IRQ);

	if (largest_ns >= ns - ns / 100)
		TELL(story, "T%s took %s. ", name.text + 1, format_duration(largest_ns).text);
	else
		TELL(story, "Interrupts took %s, of which %s took %s. ", format_duration(ns).text,
		     name.text, format_duration(largest_ns).text);
}

static struct cause_share share_of(const struct story *story, enum cause_id cause)
{
	struct cause_share share = {.task = story->watch->stall->task, .stall_ns = story->ns};

	ARRAY_EACH(part, story->watch->parts) {
		if (part->like.cause != cause)
			continue;
		if (!share.ns) {
			share.detail = part->like.detail;
			share.is_inferred = part->like.is_inferred;
		}
		share.culprit = share.culprit ? share.culprit : part->like.culprit;
		share.culprit_ns +=
			share.culprit && part->like.culprit == share.culprit ? part->ns : 0;
		share.ns += part->ns;
		share.count += part->count;
	}
	return share;
}

// Of the task that held a lock longest. If that one ended the sleep, and waited for yet another
// task itself, the chain of wakers says more.
static void tell_holder(struct story *story)
{
	const struct interval *stall = story->watch->stall;

	ARRAY_EACH(part, story->watch->parts) {
		const struct segment *longest = &part->like;

		if (longest->cause != CAUSE_LOCK || !longest->culprit)
			continue;

		struct activity activity = activity_between(story->watching->log, longest->culprit,
							    longest->start_ns, longest->end_ns);
		bool is_waker =
			stall->waker.task && stall->waker.task->index == longest->culprit->index;
		bool leads_on = activity.cause == CAUSE_PEER || activity.cause == CAUSE_LOCK ||
				activity.cause == CAUSE_INPUT || activity.cause == CAUSE_BLOCKED;

		if (activity.cause == CAUSE_UNKNOWN || (is_waker && leads_on && !activity.site))
			return;
		story->knows_cause = !leads_on && part->ns >= story->ns / 2;
		TELL(story, "%s ", name_of(story, longest->culprit).text);
		if (segment_ns(longest) < story->ns)
			TELL(story, "kept it for %s at once, and ",
			     format_duration(segment_ns(longest)).text);
		activity_say(&story->prose, &activity, segment_ns(longest));
		TELL(story, ". ");
		if (activity_is_inversion(&activity, stall->prio, segment_ns(longest)))
			TELL(story,
			     "That is a priority inversion: %s, at priority %s, outranks %s, at "
			     "%s. ",
			     name_of(story, stall->task).text, phrase_priority(stall->prio).text,
			     name_of(story, activity.culprit).text,
			     phrase_priority(activity.culprit_prio).text);
		return;
	}
}

// Lets each cause that took a tenth of the stall say how it is known, the largest first.
static void tell_causes(struct story *story)
{
	bool is_told[CAUSE_COUNT] = {0};

	ARRAY_EACH(part, story->watch->parts) {
		enum cause_id cause = part->like.cause;

		if (is_told[cause] || !causes[cause]->explain)
			continue;
		is_told[cause] = true;

		struct cause_share share = share_of(story, cause);

		if (share.ns < story->ns / 10)
			continue;
		causes[cause]->explain(&story->prose, &share);
		if (cause == CAUSE_LOCK)
			tell_holder(story);
	}
}

static void tell_remainder(struct story *story)
{
	int64_t wakeup_ns = watch_total(story->watch, CAUSE_WAKEUP), idle_ns = 0;
	int64_t unknown_ns = watch_total(story->watch, CAUSE_UNKNOWN);

	ARRAY_EACH(part, story->watch->parts)
		idle_ns +=
			part->like.cause == CAUSE_WAKEUP && part->like.cpu != NO_ID ? part->ns : 0;
	if (idle_ns > story->ns / 2)
		TELL(story,
		     "For %s the CPU was idle: it was slow to wake up, as it is in a deep idle "
		     "state or when a hypervisor holds it back. ",
		     phrase_part(idle_ns, story->ns, "the wait").text);
	else if (!is_negligible(story, wakeup_ns))
		TELL(story, "The wakeup itself took %s. ", format_duration(wakeup_ns).text);
	if (unknown_ns)
		TELL(story, "The trace does not show who had the CPU for %s. ",
		     phrase_part(unknown_ns, story->ns, "the wait").text);
	if (story->watch->queue_is_assumed)
		TELL(story,
		     "The trace has neither sched_wakeup nor sched_migrate_task, so the task is "
		     "taken to have waited where it next ran. ");
}

static void tell_idle_cpus(struct story *story)
{
	const struct idle_time *idle = &story->watch->idle;
	const struct task *task = story->watch->stall->task;
	int64_t idle_ns = idle_time_of_any(idle);
	int32_t idlest = 0;

	if (!trace_shows_idle_cpus(story->watching->context->model))
		return;
	if (!idle_ns) {
		TELL(story, "No other CPU was seen to be idle meanwhile.");
		return;
	}
	for (int32_t cpu = 0; (size_t)cpu < idle->by_cpu.count; cpu++)
		idlest = idle_time_of(idle, cpu) > idle_time_of(idle, idlest) ? cpu : idlest;

	int64_t idlest_ns = idle_time_of(idle, idlest);

	if (idlest_ns >= idle_ns - idle_ns / 100)
		TELL(story, "Meanwhile CPU %d was idle for %s.", idlest,
		     phrase_part(idlest_ns, story->ns, "the wait").text);
	else
		TELL(story, "Meanwhile some other CPU was idle for %s, and CPU %d alone for %s.",
		     phrase_part(idle_ns, story->ns, "the wait").text, idlest,
		     format_duration(idlest_ns).text);
	if (idlest_ns > story->ns / 2 && watch_total(story->watch, CAUSE_TASK) > story->ns / 2)
		TELL(story, " Check whether %s is allowed to run there (taskset -cp %d).",
		     name_of(story, task).text, task->tid);
}

static void tell_wait(struct story *story)
{
	const struct watch *watch = story->watch;
	bool interrupts_lead = watch->parts.count && is_interrupt(watch->parts.items);

	tell_start_of_wait(story);
	if (watch->stall->woken_twice) {
		TELL(story,
		     "Do not trust this wait: the task was woken again during it, so it must "
		     "have run and slept where the trace does not show it.");
		return;
	}
	if (interrupts_lead)
		tell_interrupts(story);
	tell_causes(story);
	tell_tasks(story);
	if (!interrupts_lead)
		tell_interrupts(story);
	tell_remainder(story);
	end_paragraph(story);
	// An idle CPU is of no use to a task that may not run.
	if (watch_total(watch, CAUSE_THROTTLED) + watch_total(watch, CAUSE_RT_THROTTLED) +
		    watch_total(watch, CAUSE_TIMER) <
	    story->ns / 2)
		tell_idle_cpus(story);
}

// What a waker had been doing during the sleep that it ended.
static void tell_waker(struct story *story, const struct link *link)
{
	static const char *const doing[] = {"running", "waiting for a CPU", "asleep", "blocked"};
	const struct interval *interval = &link->interval;
	const struct sleep_context *context = &link->context;
	struct phrase name = name_of(story, interval->task);
	struct phrase part = phrase_part(link->state_ns, link->during_ns, "that time");
	bool sleeps = state_is_sleep(interval->state), once = link->intervals == 1;

	if (interval->state == TASK_UNKNOWN) {
		TELL(story, "The trace does not show what %s did for %s. ", name.text, part.text);
		return;
	}
	if (link->call && (!sleeps || context->call == link->call))
		TELL(story, "%s had been in %s for %s, %s%s for %s", name.text,
		     link->call->text.data,
		     phrase_part(link->call_ns, link->during_ns, "that time").text,
		     doing[interval->state], place_of(NULL, once ? context->lock : NULL).text,
		     link->state_ns == link->call_ns ? "all of it"
						     : format_duration(link->state_ns).text);
	else
		TELL(story, "%s had been %s%s for %s", name.text, doing[interval->state],
		     once ? place_of(context->call, context->lock).text : "", part.text);
	if (!once && interval->state != TASK_RUNNING)
		TELL(story, " in %zu stretches. The longest lasted %s%s", link->intervals,
		     format_duration(interval_ns(interval)).text,
		     place_of(context->call == link->call ? NULL : context->call, context->lock)
			     .text);
	if (sleeps && knows_waker(&interval->waker))
		TELL(story, ", until %s woke it",
		     waker_of(story, &interval->waker, context->interrupt).text);
	TELL(story, ". ");
}

static void tell_sleep(struct story *story)
{
	const struct watch *watch = story->watch;
	const struct interval *own = watch->stall;
	const struct sleep_context *context = &watch->context;

	TELL(story, own->state == TASK_BLOCKED ? "%s was blocked for %s%s" : "%s slept %s%s",
	     task_of(story, own->task).text, phrase_exactly(story->ns).text,
	     place_of(context->call, context->lock).text);
	if (context->site)
		TELL(story, ", called from %s", context->site);
	TELL(story, ", from %s s", format_time(own->start_ns).text);
	if (own->open)
		TELL(story, " until the trace ended. ");
	else if (knows_waker(&own->waker))
		TELL(story, ", until %s woke it%s%s. ",
		     waker_of(story, &own->waker, context->interrupt).text,
		     watch->waker_site ? " from " : "", watch->waker_site ? watch->waker_site : "");
	else
		TELL(story, ". The trace does not show what woke it. ");
	tell_causes(story);
	// Whoever passes a disk's news on is not what the task waited for.
	story->knows_cause |= watch_total(watch, CAUSE_DISK) >= story->ns / 2;
	for (size_t i = 1; i < watch->links.count && !story->knows_cause; i++) {
		const struct link *link = &watch->links.items[i];

		if (link->kind == LINK_TASK)
			tell_waker(story, link);
		else if (link->kind == LINK_CULPRIT)
			TELL(story, "%s held its CPU, %d, for %s. ",
			     task_of(story, link->interval.task).text, link->interval.cpu,
			     phrase_part(link->state_ns, link->during_ns, "that wait").text);
	}
	end_paragraph(story);
	if (watch->next_wait_ns != UNKNOWN && watch->next_wait_ns >= story->ns / 10)
		TELL(story, "Once awake, %s waited another %s for a CPU. ",
		     name_of(story, own->task).text, format_duration(watch->next_wait_ns).text);
	if (!context->call && !context->lock &&
	    !trace_has(story->watching->context->model->trace, KIND(EV_SYSCALL_ENTER)))
		TELL(story, "To see which syscall a task sleeps in, and so to tell a lock from a "
			    "peer, record "
			    "with `coresift record --with causes`.");
}

static void tell_work(struct story *story)
{
	enum { MOST_LISTED = 4 };
	const struct watch *watch = story->watch;
	const struct interval *work = watch->stall;
	int64_t totals_ns[CAUSE_COUNT] = {0};
	size_t listed[MOST_LISTED], count = 0;

	if (story->ns - watch_total(watch, CAUSE_RUNNING) <= story->ns / 50) {
		TELL(story,
		     "%s was not stalled: %s took %s, from %s s, and it ran for "
		     "%s. ",
		     task_of(story, work->task).text,
		     slice_setting_name(&watch->slices, "its stretch of work").text,
		     phrase_exactly(story->ns).text, format_time(work->start_ns).text,
		     phrase_part(watch_total(watch, CAUSE_RUNNING), story->ns, "that").text);
		tell_interrupts(story);
		return;
	}
	ARRAY_EACH(part, watch->parts) {
		size_t cause = part->like.cause;

		if (totals_ns[cause] || count == MOST_LISTED)
			continue;
		totals_ns[cause] = watch_total(watch, cause);
		if (totals_ns[cause] >= story->ns / 100)
			listed[count++] = cause;
	}
	TELL(story, "%s took %s for %s, from %s s. It spent ", task_of(story, work->task).text,
	     phrase_exactly(story->ns).text,
	     slice_setting_name(&watch->slices, "a stretch of work").text,
	     format_time(work->start_ns).text);
	for (size_t i = 0; i < count; i++)
		TELL(story, "%s%s %s", list_separator(i, count),
		     format_duration(totals_ns[listed[i]]).text, causes[listed[i]]->activity);
	TELL(story, ".");
	end_paragraph(story);
	if (totals_ns[CAUSE_IRQ] + totals_ns[CAUSE_SOFTIRQ] >= story->ns / 10)
		tell_interrupts(story);
	tell_causes(story);
	if (totals_ns[CAUSE_TASK] >= story->ns / 10)
		tell_tasks(story);
}

void story_tell(struct watching *watching, const struct watch *watch, struct table *table)
{
	const struct interval *stall = watch->stall;
	struct story story = {.prose = {watching->context->facts},
			      .watching = watching,
			      .watch = watch,
			      .table = table,
			      .ns = interval_ns(stall)};

	if (stall->state == TASK_WAITING)
		tell_wait(&story);
	else if (state_is_sleep(stall->state))
		tell_sleep(&story);
	else if (stall->state == TASK_RUNNING)
		tell_work(&story);
	else
		TELL(&story, "The trace does not show what %s did for %s, from %s s%s.",
		     task_of(&story, stall->task).text, phrase_exactly(story.ns).text,
		     format_time(stall->start_ns).text,
		     stall->uncertain_wait ? ": it began to wait for a CPU, but events are missing "
					     "there, so it may have run unseen"
					   : "");
	end_paragraph(&story);
	slice_setting_tell(&watch->slices, &story.prose);
	end_paragraph(&story);
	buffer_deinit(&story.prose.text);
}
