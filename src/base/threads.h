// The process's budget of busy threads. Every thread that is there for speed starts through here,
// and whoever is refused one does the work itself.
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

// The CPUs that the process may keep busy: the least of its affinity and its cgroups' quotas.
size_t usable_cpus(void);

// The least quota, in CPUs rounded up, of the cgroups that `membership` names and their ancestors;
// or SIZE_MAX. The paths are those of /proc/self/cgroup and /sys/fs/cgroup.
size_t cgroup_quota_cpus(const char *membership, const char *mount);

// How many threads may be busy, the first included. The default is `usable_cpus`.
void threads_set_limit(size_t count);

struct thread {
	pthread_t id;
	void (*run)(void *context);
	void *context;
	int starter_cpu;
};

// False if the budget is used up, or the system has no thread to give. The thread must not move
// until it is joined. Its share of the budget is free again as soon as `run` returns.
bool thread_start(struct thread *thread, void (*run)(void *context), void *context);
void thread_join(struct thread *thread);

// Moves the calling thread off that CPU, if it is there and may use another. In a virtual machine
// an idle CPU looks preempted, so the kernel wakes a thread on its waker's CPU and leaves it there.
void thread_leave_cpu(int cpu);
