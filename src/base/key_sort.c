#include "base/key_sort.h"

#include <string.h>

enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS, FEW_KEYS = 48 };

static void sort_by_insertion(struct sort_key *keys, size_t count)
{
	for (size_t sorted = 1; sorted < count; sorted++) {
		struct sort_key next = keys[sorted];
		size_t at = sorted;

		for (; at && keys[at - 1].key > next.key; at--)
			keys[at] = keys[at - 1];
		keys[at] = next;
	}
}

static void sort_by_digit(const struct sort_key *from, struct sort_key *to, size_t count,
			  unsigned shift)
{
	size_t next[DIGITS + 1] = {0};

	for (size_t i = 0; i < count; i++)
		next[(from[i].key >> shift) % DIGITS + 1]++;
	for (size_t digit = 1; digit < DIGITS; digit++)
		next[digit] += next[digit - 1];
	for (size_t i = 0; i < count; i++)
		to[next[(from[i].key >> shift) % DIGITS]++] = from[i];
}

// A radix sort, over only those digits in which the keys differ.
void sort_keys(struct sort_key *keys, size_t count)
{
	if (count <= FEW_KEYS) {
		sort_by_insertion(keys, count);
		return;
	}

	SCOPED_FREE struct sort_key *spare = xrealloc(NULL, count, sizeof(*spare));
	struct sort_key *from = keys;
	uint64_t varying = 0;

	for (size_t i = 0; i < count; i++)
		varying |= keys[i].key ^ keys[0].key;
	while (varying) {
		unsigned shift = (unsigned)__builtin_ctzll(varying);
		struct sort_key *to = from == keys ? spare : keys;

		sort_by_digit(from, to, count, shift);
		from = to;
		varying &= ~((uint64_t)(DIGITS - 1) << shift);
	}
	if (from != keys)
		memcpy(keys, from, count * sizeof(*keys));
}

// In place, one cycle of the permutation after another: fresh memory would cost more.
void arrange_items(void *items, size_t size, struct sort_key *keys, size_t count)
{
	SCOPED_FREE char *held = xrealloc(NULL, 1, size);
	char *bytes = items;

	for (size_t first = 0; first < count; first++) {
		size_t at = first;

		if (keys[at].index == at)
			continue;
		memcpy(held, bytes + first * size, size);
		for (size_t from; (from = keys[at].index) != first; at = from) {
			memcpy(bytes + at * size, bytes + from * size, size);
			keys[at].index = at;
		}
		memcpy(bytes + at * size, held, size);
		keys[at].index = at;
	}
}
