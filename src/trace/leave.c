#include "trace/leave.h"

void leave_table_add(struct leave_table *table, uint64_t bits, char letter)
{
	if (letter == 'R' || letter == '+')
		return;
	table->lettered |= bits;
	if (letter == 'D')
		table->blocked |= bits;
	else if (letter == 'N') // with D, an idle worker, before the kernel reported that as I
		table->no_load |= bits;
	else if (letter == 'X' || letter == 'Z' || letter == 'x')
		table->dead |= bits;
}

enum leave_state leave_from_integer(uint64_t bits)
{
	// 16 and 32 are X and Z in every kernel, in one order or the other.
	static const struct leave_table usual = {UINT64_MAX, 2, 1024, 16 | 32};

	if (bits >= 256 && (bits & (bits - 1)) == 0)
		return LEAVE_PREEMPTED;
	return leave_from_table(&usual, bits);
}

enum leave_state leave_from_text(struct str text)
{
	struct leave_table table = {0};
	uint64_t bits;

	if (!text.length)
		return LEAVE_UNKNOWN;
	if (!is_letter(text.data[0]))
		return str_to_uint(text, &bits) ? leave_from_integer(bits) : LEAVE_UNKNOWN;
	for (size_t i = 0; i < text.length; i++)
		if (is_letter(text.data[i]))
			leave_table_add(&table, 1, text.data[i]);
	return leave_from_table(&table, 1);
}
