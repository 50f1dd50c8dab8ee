#include "base/suggest.h"

enum { LONGEST_WORD = 64 };

static bool same_letter(char a, char b)
{
	return a == b || (is_letter(a) && (a ^ b) == 0x20);
}

// Edits that turn one word into the other; exchanging two neighbours is one edit.
static size_t edit_distance(struct str a, struct str b)
{
	uint8_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1];

	if (a.length > LONGEST_WORD || b.length > LONGEST_WORD)
		return SIZE_MAX;
	for (size_t i = 0; i <= a.length; i++) {
		for (size_t j = 0; j <= b.length; j++) {
			if (!i || !j) {
				cost[i][j] = (uint8_t)(i + j);
				continue;
			}

			int best = cost[i - 1][j - 1] + !same_letter(a.data[i - 1], b.data[j - 1]);

			best = MIN(best, MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
			if (i > 1 && j > 1 && a.data[i - 1] == b.data[j - 2] &&
			    a.data[i - 2] == b.data[j - 1])
				best = MIN(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = (uint8_t)best;
		}
	}
	return cost[a.length][b.length];
}

void suggestion_offer(struct suggestion *guess, const char *candidate)
{
	struct str word = str_from(candidate), typed = guess->typed;
	size_t distance = edit_distance(typed, word), allowed = MAX(1, (typed.length + 1) / 3);

	// A column's unit may be left out.
	if (str_ends(word, "_ns")) {
		size_t without = edit_distance(typed, str_head(word, word.length - 3));

		distance = MIN(distance, without);
	}

	if (distance > allowed && typed.length >= 3 &&
	    str_equal(str_head(word, typed.length), typed))
		distance = allowed;
	if (distance <= allowed && (!guess->nearest || distance < guess->distance)) {
		guess->nearest = candidate;
		guess->distance = distance;
	}
	if (guess->offered_count < COUNT_OF(guess->offered))
		guess->offered[guess->offered_count] = candidate;
	guess->offered_count++;
}

struct error *suggestion_error(const struct suggestion *guess, const char *what)
{
	struct error *err =
		error_create(ERR_USAGE, "unknown %s '%.*s'", what, STR_ARGS(guess->typed));
	SCOPED_BUFFER struct buffer choices = {0};

	for (size_t i = 0; i < MIN(guess->offered_count, COUNT_OF(guess->offered)); i++)
		buffer_format(&choices, "%s%s", i ? ", " : "", guess->offered[i]);
	if (guess->nearest)
		err->remedy = xformat("Did you mean '%s'?", guess->nearest);
	else if (guess->offered_count)
		err->remedy =
			xformat("Choose from: %s%s.", buffer_view(&choices).data,
				guess->offered_count > COUNT_OF(guess->offered) ? ", .." : "");
	return err;
}
