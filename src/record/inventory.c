#include "record/inventory.h"

#include "base/clock.h"
#include "base/escape.h"
#include "record/cgroups.h"
#include "record/machine.h"

enum {
	LONGEST_COMMAND = 4096,
	MOST_NEW_TASKS = 512, // at one poll; the next scan finds those that are left
	// Each pause is so many times the work that was done before it.
	POLL_REST = 50,
	SCAN_REST = 200,
};

// A new task usually soon execs, and is given its cgroup, its CPUs and its policy.
#define YOUTH_NS (500 * NS_PER_MS)

// Their text is their own.
struct known_task {
	struct machine_task is;
	int64_t start_ticks; // tells the lifetimes of a tid apart
	int64_t first_seen_ns;
};

struct known_cgroup {
	struct machine_cgroup is;
	struct cgroup_counters next_before;
};

static void set_text(struct str *field, struct str text)
{
	if (!text.length || str_equal(*field, text))
		return;
	free((char *)field->data);
	*field = (struct str){str_dup(text), text.length};
}

static void task_destroy(struct known_task *task)
{
	const struct machine_task *is = &task->is;
	const struct str texts[] = {is->name, is->command, is->cgroup, is->memory_cgroup,
				    is->affinity};

	for (size_t i = 0; i < COUNT_OF(texts); i++)
		free((char *)texts[i].data);
	free(task);
}

static void cgroup_destroy(struct known_cgroup *cgroup)
{
	free((char *)cgroup->is.path.data);
	free(cgroup);
}

void inventory_deinit(struct inventory *self)
{
	ARRAY_EACH(task, self->tasks)
		task_destroy(*task);
	ARRAY_EACH(cgroup, self->cgroups)
		cgroup_destroy(*cgroup);
	free(self->tasks.items);
	free(self->young_tasks.items);
	free(self->cgroups.items);
	map_deinit(&self->tasks_by_tid);
	map_deinit(&self->cgroups_by_hash);
	vm_threads_deinit(&self->vm_threads);
	buffer_deinit(&self->text);
	buffer_deinit(&self->other_text);
}

// Reads a cgroup and those above it, unless that was done after `stale_ns`.
static void visit_cgroup(struct inventory *self, struct str path, int64_t stale_ns)
{
	for (; path.length; path = cgroup_parent(path)) {
		struct known_cgroup *cgroup = map_get(&self->cgroups_by_hash, str_hash(path));
		struct machine_cgroup fresh = {path};

		if (cgroup && cgroup->is.after.at_ns >= stale_ns)
			return;
		if (cgroup) {
			cgroup_read(self->root, &cgroup->is);
		} else if (cgroup_read(self->root, &fresh)) {
			cgroup = NEW(struct known_cgroup);
			cgroup->is = fresh;
			cgroup->is.path.data = str_dup(path);
			cgroup->is.before = cgroup->next_before = fresh.after;
			map_put(&self->cgroups_by_hash, str_hash(path), cgroup);
			ARRAY_PUSH(self->cgroups, cgroup);
		}
	}
}

static struct str read_of(struct inventory *self, struct buffer *into, int32_t tid,
			  const char *file)
{
	return machine_read(self->root, into, "/proc/%d/task/%d/%s", tid, tid, file);
}

static void read_command(struct inventory *self, struct machine_task *task)
{
	struct str words = str_head(read_of(self, &self->other_text, (int32_t)task->tid, "cmdline"),
				    LONGEST_COMMAND);

	while (words.length && !words.data[words.length - 1])
		words.length--;
	self->text.length = 0;
	for (struct str word; words.length && str_split(&words, '\0', &word);) {
		buffer_text(&self->text, self->text.length ? " " : "");
		escape_shell(&self->text, word);
	}
	set_text(&task->command, buffer_view(&self->text));
}

static struct known_task *lifetime_of(struct inventory *self, int32_t tid,
				      const struct stat_line *line, int64_t now_ns)
{
	struct known_task *task = map_get(&self->tasks_by_tid, (uint64_t)tid);

	if (task && task->start_ticks == stat_line_int(line, STAT_START))
		return task;
	task = NEW(struct known_task);
	*task = (struct known_task){
		{tid, UNKNOWN, stat_line_int(line, STAT_PARENT), .affinity_since_ns = UNKNOWN},
		stat_line_int(line, STAT_START),
		now_ns};
	map_put(&self->tasks_by_tid, (uint64_t)tid, task);
	ARRAY_PUSH(self->tasks, task);
	if (self->last_scan_ns)
		ARRAY_PUSH(self->young_tasks, task);
	return task;
}

// One that is exiting has already left its cgroups.
static bool read_stat(struct inventory *self, int32_t tid, struct stat_line *line)
{
	enum { PF_EXITING = 4 };

	return stat_line_parse(read_of(self, &self->text, tid, "stat"), line) &&
	       !(stat_line_int(line, STAT_FLAGS) & PF_EXITING);
}

static bool visit_task(struct inventory *self, int32_t tid, int64_t stale_ns)
{
	int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	struct cgroup_paths paths =
		cgroup_paths_parse(read_of(self, &self->other_text, tid, "cgroup"));
	struct stat_line line;

	if (!read_stat(self, tid, &line))
		return false;

	struct machine_task *task = &lifetime_of(self, tid, &line, now_ns)->is;

	task->seen_ns = now_ns;
	task->policy = stat_line_int(&line, STAT_POLICY);
	task->rt_priority = stat_line_int(&line, STAT_RT_PRIORITY);
	task->nice = stat_line_int(&line, STAT_NICE);
	set_text(&task->name, line.name);
	set_text(&task->cgroup, paths.cpu);
	set_text(&task->memory_cgroup, paths.memory);
	visit_cgroup(self, paths.cpu, stale_ns);
	visit_cgroup(self, paths.memory, stale_ns);
	visit_cgroup(self, paths.unified, stale_ns);

	struct str status = read_of(self, &self->text, tid, "status");
	struct str affinity = procfs_value(status, "Cpus_allowed_list:");

	if (affinity.length && !str_equal(affinity, task->affinity))
		task->affinity_since_ns = now_ns;
	set_text(&task->affinity, affinity);
	if (task->pid == UNKNOWN)
		task->pid = procfs_int(procfs_value(status, "Tgid:"));
	if (task->pid == tid && !self->omits_commands)
		read_command(self, task);
	return true;
}

// The ages at which a young task is looked at grow threefold.
static void visit_young_tasks(struct inventory *self, int64_t now_ns)
{
	size_t kept = 0;

	// A visit may add to the list.
	for (size_t i = 0; i < self->young_tasks.count; i++) {
		struct known_task *task = self->young_tasks.items[i];
		int64_t age_ns = now_ns - task->first_seen_ns;
		bool is_due = age_ns > 3 * (task->is.seen_ns - task->first_seen_ns);

		if (!is_due || (visit_task(self, (int32_t)task->is.tid, now_ns - YOUTH_NS / 5) &&
				age_ns < YOUTH_NS && task->is.seen_ns >= now_ns))
			self->young_tasks.items[kept++] = task;
	}
	self->young_tasks.count = kept;
}

// The last word of /proc/loadavg is the id that was last given out.
static void visit_new_tasks(struct inventory *self, int64_t now_ns)
{
	struct str words = machine_read(self->root, &self->text, "/proc/loadavg");

	for (int skipped = 0; skipped < 4; skipped++)
		str_next_word(&words);

	int64_t newest = MIN(procfs_int(words), INT32_MAX);

	if (newest <= 0)
		return;

	int64_t first = newest < self->newest_id ? 1 : self->newest_id + 1;

	for (int64_t id = MAX(first, newest - MOST_NEW_TASKS); self->newest_id && id <= newest;
	     id++)
		visit_task(self, (int32_t)id, now_ns - YOUTH_NS / 5);
	self->newest_id = newest;
}

// What was last seen before `limit_ns` has gone, and is of no more use.
static void retire(struct inventory *self, int64_t limit_ns)
{
	size_t kept = 0;

	ARRAY_EACH(task, self->young_tasks)
		if ((*task)->is.seen_ns >= limit_ns)
			self->young_tasks.items[kept++] = *task;
	self->young_tasks.count = kept;
	kept = 0;
	ARRAY_EACH(task, self->tasks) {
		if ((*task)->is.seen_ns >= limit_ns) {
			self->tasks.items[kept++] = *task;
			continue;
		}
		if (map_get(&self->tasks_by_tid, (uint64_t)(*task)->is.tid) == *task)
			map_remove(&self->tasks_by_tid, (uint64_t)(*task)->is.tid);
		task_destroy(*task);
	}
	self->tasks.count = kept;
	kept = 0;
	ARRAY_EACH(each, self->cgroups) {
		struct known_cgroup *cgroup = *each;

		if (cgroup->is.after.at_ns < limit_ns) {
			map_remove(&self->cgroups_by_hash, str_hash(cgroup->is.path));
			cgroup_destroy(cgroup);
			continue;
		}
		if (cgroup->next_before.at_ns < limit_ns) {
			cgroup->is.before = cgroup->next_before;
			cgroup->next_before = cgroup->is.after;
		}
		self->cgroups.items[kept++] = cgroup;
	}
	self->cgroups.count = kept;
}

// In time another task gets a dead thread's tid. The next scan finds the living again.
static void retire_vm_threads(struct inventory *self)
{
	bool has_dead = false;

	ARRAY_EACH(thread, self->vm_threads.all) {
		const struct known_task *task =
			map_get(&self->tasks_by_tid, (uint64_t)(*thread)->tid);

		has_dead |= !task || (task->is.pid != (*thread)->pid &&
				      !str_equal(task->is.name, (*thread)->comm));
	}
	if (!has_dead)
		return;
	vm_threads_deinit(&self->vm_threads);
	self->vm_threads = (struct vm_threads){0};
}

void inventory_scan(struct inventory *self)
{
	int64_t now_ns = clock_ns(CLOCK_MONOTONIC), used_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	int64_t pause_ns = self->last_scan_ns ? now_ns - self->last_scan_ns : 0;
	id_list processes = {0}, threads = {0};

	visit_new_tasks(self, now_ns);
	procfs_processes(self->root, &processes);
	ARRAY_EACH(pid, processes) {
		procfs_threads(self->root, *pid, &threads);
		ARRAY_EACH(tid, threads)
			visit_task(self, *tid, now_ns);
	}
	free(processes.items);
	free(threads.items);
	// One whose tasks have just ended still has their counts.
	ARRAY_EACH(cgroup, self->cgroups)
		if ((*cgroup)->is.after.at_ns < now_ns)
			cgroup_read(self->root, &(*cgroup)->is);
	if (self->memory_ns) {
		retire(self, now_ns - pause_ns - self->memory_ns);
		retire_vm_threads(self);
	}
	vm_threads_scan(&self->vm_threads, self->root);
	used_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - used_ns;
	self->last_scan_ns = now_ns;
	self->next_scan_ns = clock_ns(CLOCK_MONOTONIC) + MAX(NS_PER_S, SCAN_REST * used_ns);
}

void inventory_poll(struct inventory *self)
{
	int64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	if (now_ns >= self->next_scan_ns) {
		inventory_scan(self);
	} else if (now_ns >= self->next_poll_ns) {
		int64_t used_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

		visit_young_tasks(self, now_ns);
		visit_new_tasks(self, now_ns);
		self->next_poll_ns =
			now_ns + POLL_REST * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - used_ns);
	}
}

static struct str read_line(struct inventory *self, struct arena *arena, const char *path)
{
	struct str text = machine_read(self->root, &self->text, "%s", path);

	return text.length ? arena_copy(arena, str_trim(text)) : STR_UNKNOWN;
}

static int64_t read_of_cpu(struct inventory *self, int64_t cpu, const char *file)
{
	return procfs_int(machine_read(self->root, &self->text, "/sys/devices/system/cpu/cpu%d/%s",
				       (int)cpu, file));
}

static void describe_cpus(struct inventory *self, struct machine *machine, struct arena *arena)
{
	enum { MOST_CPUS = 8192, MOST_NODES = 1024 };
	struct str online = read_line(self, arena, "/sys/devices/system/cpu/online");
	struct str nodes = read_line(self, arena, "/sys/devices/system/node/online");

	for (int64_t cpu = 0; cpu < MOST_CPUS; cpu++)
		if (cpu_list_has(online, cpu))
			ARRAY_PUSH(machine->cpus,
				   (struct machine_cpu){
					   cpu,
					   read_of_cpu(self, cpu, "topology/physical_package_id"),
					   read_of_cpu(self, cpu, "topology/core_id"), UNKNOWN,
					   read_of_cpu(self, cpu, "cpu_capacity")});
	for (int node = 0; node < MOST_NODES; node++) {
		if (!cpu_list_has(nodes, node))
			continue;

		struct str cpus = str_trim(machine_read(
			self->root, &self->text, "/sys/devices/system/node/node%d/cpulist", node));

		ARRAY_EACH(each, machine->cpus)
			if (cpu_list_has(cpus, each->cpu))
				each->node = node;
	}
	machine->isolated_cpus = read_line(self, arena, "/sys/devices/system/cpu/isolated");
}

static int64_t read_rt_setting_ns(struct inventory *self, const char *name)
{
	int64_t us = procfs_int(machine_read(self->root, &self->text, "/proc/sys/kernel/%s", name));

	return us == UNKNOWN ? UNKNOWN : us < 0 ? UNLIMITED : MIN(us, INT32_MAX) * NS_PER_US;
}

static int by_tid_and_time(const void *left, const void *right)
{
	const struct machine_task *a = left, *b = right;

	return a->tid != b->tid ? COMPARE(a->tid, b->tid) : COMPARE(a->seen_ns, b->seen_ns);
}

static int by_path(const void *left, const void *right)
{
	const struct machine_cgroup *a = left, *b = right;

	return str_compare(a->path, b->path);
}

void inventory_describe(struct inventory *self, struct machine *machine, struct arena *arena)
{
	ARRAY_EACH(task, self->tasks)
		ARRAY_PUSH(machine->tasks, (*task)->is);
	sort_items(machine->tasks.items, machine->tasks.count, sizeof(struct machine_task),
		   by_tid_and_time);
	ARRAY_EACH(cgroup, self->cgroups)
		ARRAY_PUSH(machine->cgroups, (*cgroup)->is);
	sort_items(machine->cgroups.items, machine->cgroups.count, sizeof(struct machine_cgroup),
		   by_path);
	describe_cpus(self, machine, arena);
	machine->rt_runtime_ns = read_rt_setting_ns(self, "sched_rt_runtime_us");
	machine->rt_period_ns = read_rt_setting_ns(self, "sched_rt_period_us");
}
