#include "base/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

struct pattern {
	pcre2_code *code;
};

struct error *pattern_create(struct str expression, const char *origin, struct pattern **out)
{
	PCRE2_SIZE place;
	int failure;
	pcre2_code *code = pcre2_compile((PCRE2_SPTR)(expression.data ? expression.data : ""),
					 expression.length, 0, &failure, &place, NULL);

	if (!code && failure == PCRE2_ERROR_HEAP_FAILED)
		out_of_memory();
	if (!code) {
		PCRE2_UCHAR reason[128];

		pcre2_get_error_message(failure, reason, sizeof(reason));
		return error_remedy(
			error_create(ERR_USAGE,
				     "%s: '%.*s' is not a regular expression: %s at character %zu",
				     origin, STR_ARGS(expression), reason, place),
			"Write .* for any text, and put a backslash before a literal [ ( * + or "
			"?.");
	}
	*out = NEW(struct pattern);
	(*out)->code = code;
	return NULL;
}

void pattern_destroy(struct pattern *pattern)
{
	if (pattern)
		pcre2_code_free(pattern->code);
	free(pattern);
}

bool pattern_matches(const struct pattern *pattern, struct str text)
{
	pcre2_match_data *match = pcre2_match_data_create(1, NULL);

	if (!match)
		out_of_memory();

	int found = pcre2_match(pattern->code, (PCRE2_SPTR)(text.data ? text.data : ""),
				text.length, 0, 0, match, NULL);

	pcre2_match_data_free(match);
	if (found == PCRE2_ERROR_NOMEMORY)
		out_of_memory();
	return found >= 0;
}
