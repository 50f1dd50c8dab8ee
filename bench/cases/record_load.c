// Loads for the recorder's benchmarks: MODE COUNT [PAUSE_US]. It prints the CPU time of one round,
// in nanoseconds. A count of 0 has no end.
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static int there[2], back[2], zero;
static char bytes[4096];

static void must(long result)
{
	if (result < 0)
		exit(1);
}

// Half of it is the echo's.
static void switch_twice(void)
{
	must(write(there[1], bytes, 1));
	must(read(back[0], bytes, 1));
}

// One syscall that can block, and three that cannot.
static void call_four_times(void)
{
	struct stat status;

	must(read(zero, bytes, sizeof(bytes)));
	must(lseek(zero, 0, SEEK_SET));
	must(fstat(zero, &status));
	must(getppid());
}

static void fork_and_exec(void)
{
	if (!fork())
		_exit(execlp("true", "true", (char *)NULL));
	wait(NULL);
}

static void start_echo(void)
{
	cpu_set_t one = {0};

	CPU_SET(sched_getcpu(), &one);
	must(sched_setaffinity(0, sizeof(one), &one));
	must(pipe(there) | pipe(back));
	if (fork())
		return;
	close(there[1]);
	while (read(there[0], bytes, 1) == 1)
		must(write(back[1], bytes, 1));
	_exit(0);
}

int main(int count, char **words)
{
	if (count < 3)
		return 2;

	long rounds = strtol(words[2], NULL, 10),
	     pause_us = count > 3 ? strtol(words[3], NULL, 10) : 0;
	void (*round)(void) = !strcmp(words[1], "switches")   ? switch_twice
			      : !strcmp(words[1], "syscalls") ? call_four_times
							      : fork_and_exec;

	zero = open("/dev/zero", O_RDONLY);
	if (round == switch_twice)
		start_echo();
	for (long done = 0; !rounds || done < rounds; done++) {
		round();
		if (pause_us && done % 10 == 0)
			usleep((useconds_t)pause_us * 10);
	}
	printf("%f\n", (double)clock() / CLOCKS_PER_SEC * 1e9 / (double)rounds);
	return 0;
}
