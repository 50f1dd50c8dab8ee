#include "model/sequence.h"

#include <string.h>

size_t sequence_size(size_t length, size_t mark_size)
{
	return sizeof(struct sequence) + 2 * length * mark_size;
}

void sequence_init(struct sequence *sequence, size_t length, size_t mark_size)
{
	*sequence = (struct sequence){(uint32_t)length, (uint32_t)mark_size};
}

static void *mark_at(const struct sequence *sequence, size_t index)
{
	return (char *)sequence->marks + index * sequence->mark_size;
}

const void *sequence_marks(const struct sequence *sequence)
{
	return mark_at(sequence, sequence->length);
}

enum sequence_outcome sequence_feed(struct sequence *sequence, uint64_t places, const void *mark)
{
	size_t last = sequence->length - 1;
	bool is_last = places >> last & 1, was_ready = sequence->ready;

	if (is_last && was_ready) {
		memcpy(mark_at(sequence, sequence->length + last), mark, sequence->mark_size);
		sequence->ready = false;
		return SEQUENCE_COMPLETE;
	}
	if (places >> sequence->filled & 1)
		sequence->filled++;
	else if (!sequence->filled || !(places >> (sequence->filled - 1) & 1))
		return places & 1 ? SEQUENCE_OVERLAPPED
		       : is_last  ? SEQUENCE_UNMATCHED
				  : SEQUENCE_IGNORED;
	memcpy(mark_at(sequence, sequence->filled - 1), mark, sequence->mark_size);
	if (sequence->filled < last)
		return SEQUENCE_STORED;
	memcpy(mark_at(sequence, sequence->length), sequence->marks, last * sequence->mark_size);
	sequence->filled = 0;
	sequence->ready = true;
	return was_ready ? SEQUENCE_OVERTOOK : SEQUENCE_STORED;
}
