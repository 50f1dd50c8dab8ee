// Who has had a resource, such as a CPU or a disk, from one moment to the next.
//
// Entries come in time order and leave no holes. They are kept in blocks, so that old ones can be
// dropped, and so that a long stretch can be read without looking at each. A block can be
// *condensed*: the entries of one holder become one, which loses their order but no total.
//
//	appended   |a|b|a|b|a|b|c|a|
//	condensed  |a      |b    |c|
//
// A task that waits in a long queue cannot afford to look at each entry. In a *coarse* read, short
// turns between two idle, unknown or long ones become at most two: the task that took a quarter of
// them, and HOLDER_SEVERAL. A *condensed* read takes whole blocks as if they had been condensed.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/memory.h"

// Otherwise a holder is a task's index, where 0 is the idle task, or nobody.
#define HOLDER_UNKNOWN UINT32_MAX
#define HOLDER_SEVERAL (UINT32_MAX - 1)

struct history_entry {
	int64_t end_ns;
	uint32_t holder;
	int32_t tag; // the owner's own, such as a priority
};

typedef ARRAY(struct history_entry) history_entries;

struct history_block {
	int64_t start_ns;
	history_entries entries, digest; // the second is made by the first read that is not exact
};

enum { HISTORY_BLOCK_ENTRIES = 64 };

struct history {
	ARRAY(struct history_block) blocks; // that are full, oldest first
	struct history_block open;
	int64_t end_ns;
};

// One holder's turn, as it is read.
struct turn {
	int64_t start_ns, end_ns;
	uint32_t holder;
	int32_t tag;
	int32_t cpu;
};

typedef ARRAY(struct turn) turn_list;

static inline struct history history_from(int64_t start_ns)
{
	return (struct history){.open.start_ns = start_ns, .end_ns = start_ns};
}

void history_deinit(struct history *history);
void history_close_block(struct history *history) RARE;

// The holder has had it since the last entry's end. Returns whether that filled a block.
static inline bool history_append(struct history *history, int64_t end_ns, uint32_t holder,
				  int32_t tag)
{
	if (end_ns <= history->end_ns)
		return false;
	history->end_ns = end_ns;
	ARRAY_PUSH(history->open.entries, (struct history_entry){end_ns, holder, tag});
	if (LIKELY(history->open.entries.count < HISTORY_BLOCK_ENTRIES))
		return false;
	history_close_block(history);
	return true;
}

// Drops the blocks that end before that time, but never the latest full one.
void history_forget(struct history *history, int64_t before_ns);

static inline int64_t history_block_end_ns(const struct history_block *block)
{
	return block->entries.items[block->entries.count - 1].end_ns;
}

void history_condense(struct history_block *block);

// A history is read exactly, and in one of the other ways.
enum history_detail { READ_EXACT, READ_COARSE, READ_CONDENSED };

// Appends turns that tile the time from `from_ns` to `to_ns`, or to the history's end if that is
// sooner. What was dropped is HOLDER_UNKNOWN.
void history_read(struct history *history, int64_t from_ns, int64_t to_ns,
		  enum history_detail detail, int32_t cpu, turn_list *turns);
