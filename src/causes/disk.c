// Waiting for block I/O or for a journal.
//
// A sleep is the disk's if a request's completion ended it, if the task's own requests completed
// during it, or if its syscall, stack or waker says so. With block events it is divided by whom the
// device served meanwhile (facts/block_requests.h); the task's own requests and the journal's have
// no culprit. Among many submitters, only the heavy ones are named.
#include "causes/cause.h"
#include "facts/block_requests.h"

// From a completion to the wake: in the same interrupt, or by way of a worker.
static const int64_t IN_INTERRUPT_NS = 200 * NS_PER_US, BY_WORKER_NS = 5 * NS_PER_MS;

struct disks {
	struct claimant claimant;
	struct block_requests *requests;
	unsigned io_mark;
	turn_list turns;
};

static bool is_journal(const struct task *task)
{
	return task && str_is_among(task->name, "jbd2/*|xfsaild/*|btrfs-transacti*|f2fs_ckpt*");
}

static bool is_told(const struct disks *self, const struct interval_facts *facts)
{
	const struct open_interrupt *interrupt = facts->interrupt;

	return call_is(facts, CALL_SYNCS) || stack_has(facts, self->io_mark) ||
	       (facts->stack && facts->stack->is_iowait) || is_journal(facts->waker) ||
	       (interrupt &&
		(str_is_among(interrupt->name->text, "BLOCK|nvme*|ahci*|mmc*|ufshcd*") ||
		 str_contains(interrupt->name->text, "-req.")));
}

// The device whose work the sleep waited for, or NULL.
static struct block_device *device_of(struct disks *self, const struct interval_facts *facts,
				      bool is_io)
{
	const struct interval *sleep = facts->interval;
	struct block_requests *requests = self->requests;
	const struct task_requests *own = block_requests_by(requests, sleep->task);
	bool completed_own = own->latest.device && own->latest.at_ns >= sleep->start_ns;

	if (completed_own &&
	    (is_io || own->in_flight || sleep->end_ns - own->latest.at_ns < BY_WORKER_NS))
		return own->latest.device;
	if (sleep->state != TASK_BLOCKED)
		return NULL;
	if (waker_is_interrupt(&sleep->waker) && !facts->expiry && sleep->waker.cpu != NO_ID) {
		const struct completion *last = &ARRAY_AT(requests->by_cpu, sleep->waker.cpu);

		if (last->device && sleep->end_ns - last->at_ns < IN_INTERRUPT_NS)
			return last->device;
	}
	if (own->in_flight && (is_io || sleep->open))
		return own->device;
	return is_io && requests->latest.at_ns >= sleep->start_ns ? requests->latest.device : NULL;
}

static void claim_by_service(struct disks *self, const struct interval *sleep,
			     struct block_device *device, struct division *division)
{
	struct segment segment = whole_of(sleep, CAUSE_DISK);

	segment.detail = device->name;
	self->turns.count = 0;
	history_read(&device->served, sleep->start_ns, sleep->end_ns,
		     self->requests->submitters > LONG_QUEUE ? READ_COARSE : READ_EXACT, NO_ID,
		     &self->turns);
	for (size_t i = 0; i < self->turns.count; i++) {
		const struct turn *turn = &self->turns.items[i];
		struct segment part = segment;

		if (i + 1 < self->turns.count && turn[1].holder == turn->holder)
			continue;
		part.end_ns = turn->end_ns;
		if (turn->holder && turn->holder < HOLDER_SEVERAL &&
		    turn->holder != sleep->task->index)
			part.culprit = self->requests->model->tasks.all.items[turn->holder];
		if (is_journal(part.culprit))
			part.culprit = NULL;
		part.is_inferred = part.culprit && turn->tag;
		division_claim(division, part);
	}
	division_claim(division, segment);
}

static void claim(void *state, const struct interval_facts *facts, struct division *division)
{
	struct disks *self = state;
	const struct interval *sleep = facts->interval;

	if (sleep->state == TASK_ASLEEP && !call_is(facts, CALL_AWAITS_IO))
		return;

	bool is_io = sleep->state == TASK_BLOCKED && is_told(self, facts);
	struct block_device *device =
		self->requests->devices.count ? device_of(self, facts, is_io) : NULL;
	struct segment segment = whole_of(sleep, CAUSE_DISK);

	segment.is_inferred =
		!facts->stack || !(facts->stack->is_iowait || stack_has(facts, self->io_mark));
	if (device)
		claim_by_service(self, sleep, device, division);
	else if (is_io)
		division_claim(division, segment);
}

static void init(void *state, struct facts *facts)
{
	struct disks *self = state;

	self->requests = block_requests_of(facts);
	self->io_mark = sleep_stacks_mark(
		sleep_stacks_of(facts),
		"io_schedule*|blk_io_schedule|submit_bio_wait|jbd2_log_wait_commit|"
		"wait_transaction_locked|balance_dirty_pages*|xlog_wait*|xlog_force_lsn|"
		"wb_wait_for_completion|wait_for_commit|folio_wait_writeback|wait_on_page_"
		"writeback");
}

static void deinit(void *state)
{
	free(((struct disks *)state)->turns.items);
}

static void explain(struct prose *prose, const struct cause_share *share)
{
	SAY(prose, "For %s it waited for ",
	    phrase_part(share->ns, share->stall_ns, "that time").text);
	if (!share->detail)
		SAY(prose, "a disk. To see whose requests were ahead, record with `coresift record "
			   "--with causes`. ");
	else if (share->culprit && share->culprit_ns >= share->ns / 10)
		SAY(prose, "the disk %s, which spent %s of that on requests of %s. ", share->detail,
		    phrase_percent(share->culprit_ns, share->ns).text,
		    phrase_task(prose, share->culprit).text);
	else
		SAY(prose, "the disk %s, where no single other task's requests took much of that. ",
		    share->detail);
}

const struct cause disk_cause = {
	.name = "disk",
	.precedence = 110,
	.is_delay = true,
	.activity = "waiting for a disk",
	.activity_with_culprit = "behind the disk requests of %s",
	.needs = EVIDENCE_BLOCK_IO,
	.events = "block:block_rq_insert|block:block_rq_issue|block:block_rq_complete|"
		  "writeback:writeback_dirty_folio|writeback:writeback_dirty_page",
	.clues = {[TASK_ASLEEP] = CLUE_CALL, [TASK_BLOCKED] = CLUE_ALWAYS},
	.state = {.size = sizeof(struct disks), .init = init, .deinit = deinit},
	.claim = claim,
	.explain = explain,
};
