#include "record/child.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

static bool is_secret(const char *variable)
{
	struct str name = {variable, strcspn(variable, "=")};

	if (str_is(name, "OS_AUTH_URL"))
		return strchr(variable, '@'); // https://USER:PASSWORD@HOST
	return str_starts(name, "OS_") &&
	       (str_contains(name, "PASS") || str_contains(name, "SECRET") ||
		str_contains(name, "TOKEN"));
}

// The caller frees the list, and not its strings.
static char **environment_for(const struct child_setup *setup)
{
	ARRAY(char *) kept = {0};

	for (char **variable = environ; variable && *variable; variable++)
		if (!setup->hides_secrets || !is_secret(*variable))
			ARRAY_PUSH(kept, *variable);
	ARRAY_PUSH(kept, NULL);
	return kept.items;
}

int child_start(struct child *child, const struct child_setup *setup)
{
	SCOPED_FREE char **environment = environment_for(setup);
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t signals;
	pid_t pid;

	// Whoever started us may have had it ignored, which throws exit statuses away.
	signal(SIGCHLD, SIG_DFL);
	if (posix_spawn_file_actions_init(&actions) || posix_spawnattr_init(&attributes))
		out_of_memory();
	for (int fd = 0; setup->streams && fd <= STDERR_FILENO; fd++)
		if (posix_spawn_file_actions_adddup2(&actions, setup->streams[fd], fd))
			out_of_memory();
	sigemptyset(&signals);
	posix_spawnattr_setsigmask(&attributes, &signals);
	sigaddset(&signals, SIGPIPE);
	sigaddset(&signals, SIGXFSZ);
	posix_spawnattr_setsigdefault(&attributes, &signals);
	posix_spawnattr_setflags(&attributes,
				 POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
					 (setup->own_group ? POSIX_SPAWN_SETPGROUP : 0));

	int64_t started_ns = clock_ns(CLOCK_MONOTONIC);
	int failure = posix_spawnp(&pid, setup->argv[0], &actions, &attributes,
				   (char *const *)setup->argv, environment);

	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	if (!failure)
		*child = (struct child){.pid = pid, .started_ns = started_ns};
	return failure;
}

struct error *child_start_command(struct child *child, const char *const *argv, bool hides_secrets)
{
	return child_start_command_with(
		child, &(struct child_setup){argv, .hides_secrets = hides_secrets});
}

struct error *child_start_command_with(struct child *child, const struct child_setup *setup)
{
	int failure = child_start(child, setup);

	if (!failure)
		return NULL;
	return error_remedy(
		error_create(ERR_SYSTEM, "cannot run '%s': %s", setup->argv[0], strerror(failure)),
		"Give a program and its arguments as separate words. For a shell's syntax, write: "
		"-- sh -c '...'");
}

static int64_t ns_of(struct timeval time)
{
	return time.tv_sec * NS_PER_S + time.tv_usec * NS_PER_US;
}

static bool child_reap(struct child *child)
{
	struct rusage usage = {0};
	int status = 0;

	if (child->pid && !child->ended && wait4(child->pid, &status, WNOHANG, &usage)) {
		child->real_ns = clock_ns(CLOCK_MONOTONIC) - child->started_ns;
		child->user_ns = ns_of(usage.ru_utime);
		child->system_ns = ns_of(usage.ru_stime);
		child->ended = true;
		child->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
		child->exit_status = child->signal ? 128 + child->signal : WEXITSTATUS(status);
	}
	return child->ended;
}

bool child_await(struct child *child, int64_t patience_ns)
{
	int64_t start_ns = clock_ns(CLOCK_MONOTONIC);

	while (!child_reap(child) && child->pid &&
	       clock_ns(CLOCK_MONOTONIC) - start_ns < patience_ns)
		usleep(5000);
	return child->ended;
}
