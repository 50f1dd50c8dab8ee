#include "record/process_tree.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/map.h"
#include "record/machine.h"
#include "record/procfs.h"

void process_tree_adopt_orphans(void)
{
	prctl(PR_SET_CHILD_SUBREAPER, 1);
}

void process_tree_reap_orphans(const struct child *const *others)
{
	for (;;) {
		siginfo_t info = {0};

		if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) || !info.si_pid)
			return;
		for (const struct child *const *other = others; *other; other++)
			if ((*other)->pid == info.si_pid && !(*other)->ended)
				return;
		waitpid(info.si_pid, NULL, 0);
	}
}

struct process {
	int64_t pid, parent, start_ticks;
	bool is_zombie;
};

static bool read_process(int32_t pid, struct process *out)
{
	SCOPED_BUFFER struct buffer text = {0};
	struct stat_line line;

	if (!stat_line_parse(machine_read(NULL, &text, "/proc/%d/stat", pid), &line))
		return false;
	*out = (struct process){
		pid, stat_line_int(&line, STAT_PARENT), stat_line_int(&line, STAT_START),
		str_is(line.fields[STAT_STATE], "Z") && stat_line_int(&line, STAT_THREADS) == 1};
	return true;
}

// We may have had children before the command: a shell's, if it exec'd us.
static bool is_in_tree(struct process process, const struct process *command)
{
	while (process.parent != getpid())
		if (process.parent <= 0 || !read_process((int32_t)process.parent, &process))
			return false;
	return process.start_ticks >= command->start_ticks;
}

// Signals those that have not had it yet. Returns whether any is left, signalled before or now.
static bool signal_tree(const struct process *command, int signal, struct map *signalled)
{
	id_list all = {0}, tree = {0};

	procfs_processes(NULL, &all);
	ARRAY_EACH(pid, all) {
		struct process process;

		if (read_process(*pid, &process) && !process.is_zombie &&
		    process.start_ticks >= command->start_ticks && is_in_tree(process, command))
			ARRAY_PUSH(tree, *pid);
	}
	ARRAY_EACH(pid, tree) {
		if (!map_get(signalled, (uint64_t)*pid))
			kill(*pid, signal);
		map_put(signalled, (uint64_t)*pid, signalled);
	}
	free(all.items);
	free(tree.items);
	return tree.count > 0;
}

// A /proc of another PID namespace has other processes under the same ids.
static bool procfs_is_ours(void)
{
	char link[16];
	ssize_t length = readlink("/proc/self", link, sizeof(link));

	return length > 0 && procfs_int((struct str){link, (size_t)length}) == getpid();
}

void process_tree_stop(struct child *command, int signal)
{
	if (!command->pid || child_await(command, 0))
		return;

	int64_t end_ns = clock_ns(CLOCK_MONOTONIC) + 3 * NS_PER_S;
	CLEANUP(map_deinit) struct map signalled = {0};
	struct process root = {0};
	bool sees_tree = signal && procfs_is_ours() && read_process(command->pid, &root);

	if (sees_tree)
		signal_tree(&root, signal, &signalled);
	else if (signal)
		kill(command->pid, signal);
	// What the command starts in order to clean up is spared for as long as the command lives.
	if (!child_await(command, 3 * NS_PER_S) || !sees_tree)
		return;
	while (signal_tree(&root, signal, &signalled) && clock_ns(CLOCK_MONOTONIC) < end_ns)
		usleep(50 * 1000);
}
