#include "base/time_of_day.h"

#include "base/memory.h"
#include "base/number.h"
#include "base/units.h"

// Advances `*text` if it starts with that form.
static bool eat_form(const char **text, const char *form, struct tm *fields)
{
	struct tm parsed = *fields;
	const char *rest = strptime(*text, form, &parsed);

	if (rest) {
		*text = rest;
		*fields = parsed;
	}
	return rest != NULL;
}

bool time_of_day_parse(const char *text, struct time_of_day *out)
{
	struct time_of_day time = {0};

	time.has_date = eat_form(&text, "%Y-%m-%dT", &time.fields) ||
			eat_form(&text, "%Y-%m-%d ", &time.fields);
	if (!eat_form(&text, "%H:%M", &time.fields))
		return false;
	if (eat_form(&text, ":%S", &time.fields) && (*text == '.' || *text == ',')) {
		int64_t digit_ns = NS_PER_S;

		while (is_digit(*++text))
			time.fraction_ns += (*text - '0') * (digit_ns /= 10);
	}
	time.has_zone =
		eat_form(&text, " %z", &time.fields) || eat_form(&text, " UTC", &time.fields);
	*out = time;
	return !*text;
}

static int64_t on_its_day(const struct time_of_day *time, struct tm fields)
{
	fields.tm_isdst = -1;

	int64_t seconds =
		time->has_zone ? timegm(&fields) - time->fields.tm_gmtoff : mktime(&fields);

	return MIN(MAX(seconds, 0), INT64_MAX / NS_PER_S - 1) * NS_PER_S + time->fraction_ns;
}

int64_t time_of_day_resolve(const struct time_of_day *time, int64_t near_ns)
{
	struct tm fields = time->fields, near;
	int64_t best_ns = 0;

	if (time->has_date)
		return on_its_day(time, fields);
	gmtime_r(&(time_t){near_ns / NS_PER_S}, &near);
	fields.tm_year = near.tm_year;
	fields.tm_mon = near.tm_mon;
	for (fields.tm_mday = near.tm_mday - 1; fields.tm_mday <= near.tm_mday + 1;
	     fields.tm_mday++) {
		int64_t candidate_ns = on_its_day(time, fields);

		if (llabs(candidate_ns - near_ns) < llabs(best_ns - near_ns))
			best_ns = candidate_ns;
	}
	return best_ns;
}

char *time_of_day_format(int64_t since_1970_ns)
{
	struct tm fields;
	char text[64] = "";

	tzset();
	if (localtime_r(&(time_t){since_1970_ns / NS_PER_S}, &fields))
		strftime(text, sizeof(text), "%F %T %Z", &fields);
	return xstrdup(text);
}
