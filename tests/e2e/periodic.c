// A periodic thread that overruns now and then, and keeps its own count.
//
// Usage: periodic skip|catch-up|timerfd|relative
// Prints each activation's release and end, in nanoseconds, and the releases that it skipped.
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

enum { PERIODS = 70 };

static const int64_t MS = 1000000, SECOND = 1000 * MS, PERIOD = 20 * MS;

static int64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * SECOND + time.tv_nsec;
}

static struct timespec spec_of(int64_t ns)
{
	return (struct timespec){ns / SECOND, ns % SECOND};
}

static int64_t work_of(int64_t period)
{
	return period == 5 ? 28 * MS : period == 30 ? 68 * MS : period == 50 ? 48 * MS : MS;
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "skip";
	struct {
		long long release, end, skipped;
	} log[PERIODS] = {0};
	size_t count = 0;

	int64_t start = now() + PERIOD;
	int timer = timerfd_create(CLOCK_MONOTONIC, 0);

	if (!strcmp(mode, "timerfd"))
		timerfd_settime(timer, TFD_TIMER_ABSTIME,
				&(struct itimerspec){spec_of(PERIOD), spec_of(start)}, NULL);
	for (int64_t period = -1, steps = 1; period + steps < PERIODS; count++) {
		struct timespec until = spec_of(start + (period + steps) * PERIOD);
		struct timespec length = spec_of(PERIOD);

		if (!strcmp(mode, "relative"))
			nanosleep(&length, NULL);
		else if (strcmp(mode, "timerfd"))
			clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
		else if (read(timer, &steps, sizeof(steps)) < 0)
			return 1;
		if (count)
			log[count - 1].skipped = steps - 1;
		period += steps;
		for (int64_t end = now() + work_of(period); now() < end;)
			continue;
		log[count].release = start + period * PERIOD;
		log[count].end = now();
		steps = strcmp(mode, "skip") ? 1
					     : (log[count].end - log[count].release) / PERIOD + 1;
	}
	for (size_t i = 0; i < count; i++)
		printf("%lld %lld %lld\n", log[i].release, log[i].end, log[i].skipped);
	return 0;
}
