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

struct leave_table leave_table_of_old_kernel(struct str release)
{
	enum { ZOMBIE_OR_DEAD = 16 | 32, TASK_DEAD = 64, NO_LOAD = 1024 };
	struct str major_text, minor_text;
	uint64_t major, minor;
	size_t digits = 0;

	if (!str_cut(release, ".", &major_text, &minor_text))
		return (struct leave_table){0};
	while (digits < minor_text.length && is_digit(minor_text.data[digits]))
		digits++;
	if (!str_to_uint(major_text, &major) ||
	    !str_to_uint(str_head(minor_text, digits), &minor) || major < 2 || major > 4 ||
	    minor > 99 || (major == 4 && minor >= 14))
		return (struct leave_table){0};

	// A preemption is the bit above all others, to which PARKED, NOLOAD and NEW were added.
	uint64_t version = major * 100 + minor;
	uint64_t preempted = version < 309   ? 512
			     : version < 402 ? 1024
			     : version < 408 ? 2048
					     : 4096;

	return (struct leave_table){.lettered = preempted - 1,
				    .blocked = 2,
				    .no_load = NO_LOAD,
				    .dead = ZOMBIE_OR_DEAD | TASK_DEAD};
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
