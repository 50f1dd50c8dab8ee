#include "support/test.h"

void assert_ok(struct error *err)
{
	if (err)
		fail_msg("%s", error_describe(err));
}

void assert_fails(struct error *err, const char *words)
{
	if (!err || !strstr(err->cause, words))
		fail_msg("expected '%s', got '%s'", words, err ? err->cause : "no error");
	error_destroy(err);
}

void assert_str(struct str text, const char *expected)
{
	SCOPED_FREE char *copy = str_dup(text);

	assert_string_equal(copy, expected);
}

uint64_t random_below(uint64_t *seed, uint64_t limit)
{
	uint64_t bits = *seed += 0x9e3779b97f4a7c15;

	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
	return (bits ^ bits >> 31) % limit;
}
