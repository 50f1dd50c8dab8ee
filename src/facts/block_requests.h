// Block requests from their submission to their completion: whose each is, and whom each device has
// been serving.
//
// A request belongs to the task that inserted it, or else to the one that issued it. Writeback
// belongs to the task that dirtied most of the device's pages, where the trace shows that. The time
// up to a completion, since the one before or since the request came, counts as service to that
// request's owner:
//
//	submitted  a1 a2    b1
//	completed        a1      a2   b1
//	served     |a    |a      |b   |
//
// A small request may complete just ahead of a far larger one that the device got first. The time
// was then the larger one's.
#pragma once

#include <sys/queue.h>

#include "facts/facts.h"
#include "facts/history.h"

struct block_device {
	const char *name; // "8:0"
	struct history served; // a holder of 0 is nobody's request; a tag of 1 marks writeback
	TAILQ_HEAD(, block_request) issued; // that it has and has not completed, oldest first
};

// The latest completion of something: on a CPU, or of a task's requests.
struct completion {
	struct block_device *device; // NULL if there has been none
	const struct task *owner; // or NULL
	int64_t at_ns;
};

struct task_requests {
	struct completion latest;
	struct block_device *device; // of the latest that it submitted
	int64_t submitted_ns;
	uint32_t in_flight;
};

struct block_requests {
	struct model *model;
	struct map devices, in_flight;
	ARRAY(struct task_requests) by_task;
	ARRAY(struct completion) by_cpu;
	struct completion latest;
	size_t submitters; // the tasks that have requests in flight
	struct block_request *spare;
	struct arena arena;

	// A majority vote among those who dirty pages, which fades as writeback takes them.
	struct {
		const struct task *task;
		int64_t lead;
	} dirtier;
};

struct block_requests *block_requests_of(struct facts *facts);

static inline const struct task_requests *block_requests_by(struct block_requests *self,
							    const struct task *task)
{
	return &ARRAY_AT(self->by_task, task->index);
}
