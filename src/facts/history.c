#include "facts/history.h"

#include <string.h>

#include "base/number.h"

// A coarse read keeps a turn in its place if it is this long, and so large a part of its block.
enum { MOST_LONG_TURNS = 8 };
static const int64_t LONG_TURN_NS = 5 * NS_PER_MS;

static void block_deinit(struct history_block *block)
{
	free(block->entries.items);
	free(block->digest.items);
}

void history_deinit(struct history *history)
{
	ARRAY_EACH(block, history->blocks)
		block_deinit(block);
	block_deinit(&history->open);
	free(history->blocks.items);
}

void history_close_block(struct history *history)
{
	ARRAY_PUSH(history->blocks, history->open);
	history->open = (struct history_block){.start_ns = history->end_ns};
	ARRAY_RESERVE(history->open.entries, HISTORY_BLOCK_ENTRIES);
}

void history_forget(struct history *history, int64_t before_ns)
{
	struct history_block *blocks = history->blocks.items;
	size_t dropped = 0;

	while (dropped + 1 < history->blocks.count && blocks[dropped + 1].start_ns <= before_ns)
		block_deinit(&blocks[dropped++]);
	history->blocks.count -= dropped;
	if (dropped)
		memmove(blocks, blocks + dropped, history->blocks.count * sizeof(*blocks));
}

static int compare_holders(const void *left, const void *right)
{
	const struct history_entry *a = left, *b = right;

	return a->holder != b->holder ? COMPARE(a->holder, b->holder) : COMPARE(a->tag, b->tag);
}

void history_condense(struct history_block *block)
{
	struct history_entry *entries = block->entries.items;
	int64_t at_ns = block->start_ns;
	size_t kept = 0;

	// While they are sorted, `end_ns` holds a length.
	for (size_t i = block->entries.count; i--;)
		entries[i].end_ns -= i ? entries[i - 1].end_ns : block->start_ns;
	sort_items(entries, block->entries.count, sizeof(*entries), compare_holders);
	for (size_t i = 0; i < block->entries.count; i++) {
		at_ns += entries[i].end_ns;
		if (!kept || compare_holders(&entries[kept - 1], &entries[i]) != 0)
			entries[kept++] = entries[i];
		entries[kept - 1].end_ns = at_ns;
	}
	block->entries.items = xrealloc(entries, kept, sizeof(*entries));
	block->entries.count = block->entries.capacity = kept;
}

// Entries, of which the first began at `start_ns` and the last is cut at `end_ns`.
struct run {
	const struct history_entry *first, *after;
	int64_t start_ns, end_ns;
};

static inline int64_t length_in(const struct run *run, const struct history_entry *entry)
{
	return MIN(entry->end_ns, run->end_ns) -
	       (entry == run->first ? run->start_ns : entry[-1].end_ns);
}

// Whoever has over a quarter of the time is among the candidates that stay (Misra and Gries).
static const struct history_entry *likely_heaviest(const struct run *run)
{
	enum { CANDIDATES = 3 };
	const struct history_entry *candidates[CANDIDATES] = {run->first, run->first, run->first};
	int64_t leads[CANDIDATES] = {0};
	size_t best = 0;

	for (const struct history_entry *entry = run->first; entry < run->after; entry++) {
		int64_t ns = length_in(run, entry);
		size_t same = 0, least = 0;

		while (same < CANDIDATES && candidates[same]->holder != entry->holder)
			same++;
		if (same < CANDIDATES) {
			leads[same] += ns;
			continue;
		}
		for (size_t i = 1; i < CANDIDATES; i++)
			least = leads[i] < leads[least] ? i : least;

		int64_t cancelled_ns = MIN(ns, leads[least]);

		for (size_t i = 0; i < CANDIDATES; i++)
			leads[i] -= cancelled_ns;
		if (ns > cancelled_ns) {
			candidates[least] = entry;
			leads[least] = ns - cancelled_ns;
		}
	}
	for (size_t i = 1; i < CANDIDATES; i++)
		best = leads[i] > leads[best] ? i : best;
	return candidates[best];
}

static void add_short_turns(const struct run *run, history_entries *out)
{
	if (run->first == run->after)
		return;

	const struct history_entry *heaviest = likely_heaviest(run);
	int64_t end_ns = MIN(run->after[-1].end_ns, run->end_ns), ns = 0;

	for (const struct history_entry *entry = run->first; entry < run->after; entry++)
		ns += entry->holder == heaviest->holder ? length_in(run, entry) : 0;
	if (ns < (end_ns - run->start_ns) / 4)
		ns = 0;
	if (ns)
		ARRAY_PUSH(*out, (struct history_entry){run->start_ns + ns, heaviest->holder,
							heaviest->tag});
	if (run->start_ns + ns < end_ns)
		ARRAY_PUSH(*out,
			   (struct history_entry){.end_ns = end_ns, .holder = HOLDER_SEVERAL});
}

static void coarsen(const struct run *all, history_entries *out)
{
	struct run shorts = *all;
	int64_t span_ns = MIN(all->after[-1].end_ns, all->end_ns) - all->start_ns;
	int64_t long_ns = MAX(LONG_TURN_NS, span_ns / MOST_LONG_TURNS);

	for (const struct history_entry *entry = all->first; entry < all->after; entry++) {
		if (entry->holder && entry->holder != HOLDER_UNKNOWN &&
		    length_in(all, entry) < long_ns)
			continue;
		shorts.after = entry;
		add_short_turns(&shorts, out);
		ARRAY_PUSH(*out, *entry);
		shorts.first = entry + 1;
		shorts.start_ns = entry->end_ns;
	}
	shorts.after = all->after;
	add_short_turns(&shorts, out);
}

static inline void add_turns(struct run run, int32_t cpu, turn_list *turns)
{
	ARRAY_RESERVE(*turns, turns->count + (size_t)(run.after - run.first));
	for (const struct history_entry *entry = run.first; entry < run.after; entry++) {
		int64_t end_ns = MIN(entry->end_ns, run.end_ns);

		turns->items[turns->count++] =
			(struct turn){run.start_ns, end_ns, entry->holder, entry->tag, cpu};
		run.start_ns = end_ns;
	}
}

static bool is_whole_block(const struct history_block *block, const struct run *run)
{
	return run->start_ns == block->start_ns && run->end_ns >= history_block_end_ns(block) &&
	       block->entries.count == HISTORY_BLOCK_ENTRIES;
}

static NEVER_INLINE void add_condensed_turns(struct history_block *block, struct run run,
					     int32_t cpu, turn_list *turns)
{
	if (!block->digest.count) {
		struct history_block copy = {.start_ns = block->start_ns};

		ARRAY_EACH(entry, block->entries)
			ARRAY_PUSH(copy.entries, *entry);
		history_condense(&copy);
		block->digest = copy.entries;
	}
	run.first = block->digest.items;
	run.after = run.first + block->digest.count;
	add_turns(run, cpu, turns);
}

static NEVER_INLINE void add_coarse_turns(struct history_block *block, struct run run, int32_t cpu,
					  turn_list *turns)
{
	history_entries part = {0}, *coarse = is_whole_block(block, &run) ? &block->digest : &part;

	if (!coarse->count)
		coarsen(&run, coarse);
	run.first = coarse->items;
	run.after = coarse->items + coarse->count;

	struct turn *last = turns->count ? &turns->items[turns->count - 1] : NULL;

	if (last && last->holder == HOLDER_SEVERAL && last->cpu == cpu &&
	    last->end_ns == run.start_ns && coarse->count && run.first->holder == HOLDER_SEVERAL) {
		run.start_ns = last->end_ns = MIN(run.first->end_ns, run.end_ns);
		run.first++;
	}
	add_turns(run, cpu, turns);
	free(part.items);
}

// Most reads are of the last few entries, so the search runs backwards.
static ALWAYS_INLINE void read_block(struct history_block *block, int64_t from_ns, int64_t to_ns,
				     enum history_detail detail, int32_t cpu, turn_list *turns)
{
	const struct history_entry *entries = block->entries.items;
	struct run run = {.start_ns = MAX(from_ns, block->start_ns), .end_ns = to_ns};

	if (!block->entries.count || run.start_ns >= MIN(to_ns, history_block_end_ns(block)))
		return;
	for (run.after = entries + block->entries.count;
	     run.after - entries > 1 && run.after[-2].end_ns >= to_ns;)
		run.after--;
	run.first = from_ns <= block->start_ns ? entries : run.after - 1;
	while (run.first > entries && run.first[-1].end_ns > from_ns)
		run.first--;
	if (UNLIKELY(detail == READ_COARSE))
		add_coarse_turns(block, run, cpu, turns);
	else if (UNLIKELY(detail == READ_CONDENSED) && is_whole_block(block, &run))
		add_condensed_turns(block, run, cpu, turns);
	else
		add_turns(run, cpu, turns);
}

static NEVER_INLINE void read_full_blocks(struct history *history, int64_t from_ns, int64_t to_ns,
					  enum history_detail detail, int32_t cpu, turn_list *turns)
{
	struct history_block *blocks = history->blocks.items;
	size_t first = history->blocks.count - 1;

	while (first && blocks[first].start_ns > from_ns)
		first--;
	if (blocks[first].start_ns > from_ns)
		ARRAY_PUSH(*turns, (struct turn){from_ns, MIN(blocks[first].start_ns, to_ns),
						 HOLDER_UNKNOWN, .cpu = cpu});
	for (; first < history->blocks.count; first++)
		read_block(&blocks[first], from_ns, to_ns, detail, cpu, turns);
}

static NEVER_INLINE void read_blocks(struct history *history, int64_t from_ns, int64_t to_ns,
				     enum history_detail detail, int32_t cpu, turn_list *turns)
{
	if (UNLIKELY(from_ns < history->open.start_ns) && history->blocks.count)
		read_full_blocks(history, from_ns, to_ns, detail, cpu, turns);
	read_block(&history->open, from_ns, to_ns, detail, cpu, turns);
}

void history_read(struct history *history, int64_t from_ns, int64_t to_ns,
		  enum history_detail detail, int32_t cpu, turn_list *turns)
{
	if (from_ns >= to_ns)
		return;

	size_t count = history->open.entries.count;
	const struct history_entry *entries = history->open.entries.items;

	// Most waits lie within one turn.
	if (count > 1 && detail == READ_EXACT && from_ns >= entries[count - 2].end_ns &&
	    from_ns < entries[count - 1].end_ns) {
		const struct history_entry *last = &entries[count - 1];

		ARRAY_PUSH(*turns, (struct turn){from_ns, MIN(to_ns, last->end_ns), last->holder,
						 last->tag, cpu});
	} else {
		read_blocks(history, from_ns, to_ns, detail, cpu, turns);
	}
}
