// Times as logs write them: "14:03:07", "14:03:07.250", "2031-03-02 14:03:07,250" or
// "2031-03-02T14:03:07+02:00". One without a zone is in the local zone, which $TZ sets.
#pragma once

#include <time.h>

#include "base/str.h"

struct time_of_day {
	struct tm fields;
	int64_t fraction_ns;
	bool has_date, has_zone;
};

bool time_of_day_parse(const char *text, struct time_of_day *out);

// Nanoseconds since 1970. Without a date, it is on whichever day brings it nearest to `near_ns`.
int64_t time_of_day_resolve(const struct time_of_day *time, int64_t near_ns);

// "2031-03-02 14:03:07 CET", in the local zone. The caller frees it.
char *time_of_day_format(int64_t since_1970_ns);
